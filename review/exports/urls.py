from judgegov.access.roles import READ
from judgegov.api.views import endpoint
from judgegov.site import exports
from judgegov.web.pages import page

urlpatterns = [
    page("export/", exports.exports, name="exports", get=READ),
    page("export/download/", exports.download, name="export-download", get=READ),
    endpoint("export/", exports.ExportView, name="export", get=READ),
]
