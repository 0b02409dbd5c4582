from judgegov.api.views import endpoint
from judgegov.site import inbox
from judgegov.web.pages import site_page

urlpatterns = [
    site_page("inbox/", inbox.inbox, name="inbox", methods=("GET", "POST")),
    site_page("inbox/<int:delivery_id>/", inbox.open_notice, name="inbox-open", methods=("POST",)),
    endpoint("inbox/", inbox.Notices, name="inbox"),
    endpoint("inbox/read/", inbox.MarkRead, name="inbox-read"),
]
