from judgegov.base.access.roles import ADMINISTER
from judgegov.base.api.views import endpoint
from judgegov.base.ui.pages import page
from judgegov.webhooks import api, views

urlpatterns = [
    page("webhooks/", views.webhooks, name="webhooks", get=ADMINISTER, post=ADMINISTER),
    page("webhooks/<int:webhook_id>/", views.webhook, name="webhook", get=ADMINISTER, post=ADMINISTER, query=["state"]),
    page("webhooks/<int:webhook_id>/test/", views.test, name="webhook-test", post=ADMINISTER),
    page("webhooks/<int:webhook_id>/pause/", views.pause, name="webhook-pause", post=ADMINISTER),
    page("webhooks/<int:webhook_id>/rotate/", views.rotate, name="webhook-rotate", post=ADMINISTER),
    page("webhooks/<int:webhook_id>/resend/", views.resend, name="webhook-resend", post=ADMINISTER),
    page(
        "webhooks/<int:webhook_id>/messages/<int:message_id>/resend/",
        views.resend,
        name="webhook-message-resend",
        post=ADMINISTER,
    ),
    page("webhooks/<int:webhook_id>/delete/", views.delete, name="webhook-delete", post=ADMINISTER),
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
