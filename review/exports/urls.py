from judgegov.base.access.roles import READ
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from review.exports import views

urlpatterns = [
    page("export/", views.exports, name="exports", get=READ),
    page("export/download/", views.download, name="export-download", get=READ, query=views.ExportQuery.model_fields),
    endpoint("export/", views.ExportView, name="export", get=READ),
]
