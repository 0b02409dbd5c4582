from judgegov.base.access.roles import READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from judgegov.site import exports

urlpatterns = [
    page("export/", exports.exports, name="exports", get=READ),
    page("export/download/", exports.download, name="export-download", get=READ),
    endpoint("export/", exports.ExportView, name="export", get=READ),
]
