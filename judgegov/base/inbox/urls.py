from judgegov.base.api.views import endpoint
from judgegov.base.inbox import api, views
from judgegov.base.ui.pages import site_page

urlpatterns = [
    site_page("inbox/", views.inbox, name="inbox", methods=("GET", "POST"), query=["unread"]),
    site_page("inbox/<int:delivery_id>/", views.open_notice, name="inbox-open", methods=("POST",)),
    endpoint("inbox/", api.Notices, name="inbox"),
    endpoint("inbox/read/", api.MarkRead, name="inbox-read"),
]
