from judgegov.base.access.roles import ADMINISTER
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from judgegov.site.webhooks import api, pages

urlpatterns = [
    page("webhooks/", pages.webhooks, name="webhooks", get=ADMINISTER, post=ADMINISTER),
    page("webhooks/<int:webhook_id>/", pages.webhook, name="webhook", get=ADMINISTER, post=ADMINISTER),
    page("webhooks/<int:webhook_id>/test/", pages.test, name="webhook-test", post=ADMINISTER),
    page("webhooks/<int:webhook_id>/pause/", pages.pause, name="webhook-pause", post=ADMINISTER),
    page("webhooks/<int:webhook_id>/rotate/", pages.rotate, name="webhook-rotate", post=ADMINISTER),
    page("webhooks/<int:webhook_id>/resend/", pages.resend, name="webhook-resend", post=ADMINISTER),
    page(
        "webhooks/<int:webhook_id>/messages/<int:message_id>/resend/",
        pages.resend,
        name="webhook-message-resend",
        post=ADMINISTER,
    ),
    page("webhooks/<int:webhook_id>/delete/", pages.delete, name="webhook-delete", post=ADMINISTER),
    endpoint("webhooks/", api.Webhooks, name="webhooks", get=ADMINISTER, post=ADMINISTER),
    endpoint(
        "webhooks/<int:webhook_id>/",
        api.OneWebhook,
        name="webhook",
        get=ADMINISTER,
        patch=ADMINISTER,
        delete=ADMINISTER,
    ),
    endpoint("webhooks/<int:webhook_id>/rotate/", api.Rotate, name="webhook-rotate", post=ADMINISTER),
    endpoint("webhooks/<int:webhook_id>/test/", api.SendTest, name="webhook-test", post=ADMINISTER),
    endpoint("webhooks/<int:webhook_id>/resend/", api.Resend, name="webhook-resend", post=ADMINISTER),
    endpoint("webhooks/<int:webhook_id>/messages/", api.Log, name="webhook-messages", get=ADMINISTER),
]
