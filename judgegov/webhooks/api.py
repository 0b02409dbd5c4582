from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

import django_filters
from pydantic import BaseModel, BeforeValidator, Field, StringConstraints

from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Shown
from judgegov.base.api.signature import Created
from judgegov.base.api.views import WorkspaceView
from judgegov.webhooks import actions
from judgegov.webhooks.actions import delivery_log, get_webhook
from judgegov.webhooks.models import Message, Topic

Format = Literal["json", "slack"]
Address = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Topics = Annotated[list[Topic], Field(min_length=1)]


class NewWebhook(BaseModel):
    url: Address
    format: Format = "json"
    topics: Topics


class WebhookChange(BaseModel):
    url: Address | None = None
    topics: Topics | None = None
    paused: bool | None = None


class StoredWebhook(Shown):
    id: int
    url: str
    format: Format
    topics: list[Topic]
    paused: bool
    created_at: datetime


class WebhookWithSecret(StoredWebhook):
    secret: str


class WebhookAttempt(Shown):
    at: datetime
    status: int | None = Field(description="The HTTP status, if there was an answer.")
    error: str = Field(description="Why there was no answer.")
    milliseconds: int


class WebhookMessage(Shown):
    id: int
    uid: UUID = Field(description="The webhook-id header, the same on every attempt.")
    topic: str
    summary: str
    state: Literal["pending", "delivered", "failed"]
    next_attempt_at: datetime | None
    created_at: datetime
    attempts: Annotated[list[WebhookAttempt], BeforeValidator(lambda related: related.all())]


class WebhookResend(BaseModel):
    message: int | None = Field(None, description="Left out: every message that is not delivered.")


class WebhookResent(BaseModel):
    messages: int


class MessageFilter(django_filters.FilterSet):
    class Meta:
        model = Message
        fields = ["state"]


class Webhooks(WorkspaceView):
    def get(self) -> Page[StoredWebhook]:
        """List webhooks."""
        return self.page(self.workspace.webhooks.all())

    def post(self, body: NewWebhook) -> Created[WebhookWithSecret]:
        """Add a webhook."""
        added = actions.add_webhook(actor=self.actor, workspace=self.workspace, **body.model_dump(mode="json"))
        return WebhookWithSecret.model_validate(added)


class OneWebhook(WorkspaceView):
    def get(self, webhook_id: int) -> StoredWebhook:
        """Read a webhook."""
        return StoredWebhook.model_validate(get_webhook(self.workspace, webhook_id))

    def patch(self, webhook_id: int, body: WebhookChange) -> StoredWebhook:
        """Change, pause or resume a webhook."""
        webhook = get_webhook(self.workspace, webhook_id)
        actions.change_webhook(actor=self.actor, webhook=webhook, **body.model_dump(mode="json"))
        return StoredWebhook.model_validate(webhook)

    def delete(self, webhook_id: int) -> None:
        """Delete a webhook and its log."""
        actions.delete_webhook(actor=self.actor, webhook=get_webhook(self.workspace, webhook_id))


class Rotate(WorkspaceView):
    def post(self, webhook_id: int) -> WebhookWithSecret:
        """Make a new signing secret."""
        webhook = get_webhook(self.workspace, webhook_id)
        actions.rotate_secret(actor=self.actor, webhook=webhook)
        return WebhookWithSecret.model_validate(webhook)


class SendTest(WorkspaceView):
    def post(self, webhook_id: int) -> WebhookMessage:
        """Send a test message now."""
        message = actions.send_test(actor=self.actor, webhook=get_webhook(self.workspace, webhook_id))
        return WebhookMessage.model_validate(message)


class Resend(WorkspaceView):
    def post(self, webhook_id: int, body: WebhookResend) -> WebhookResent:
        """Send messages again."""
        webhook = get_webhook(self.workspace, webhook_id)
        return WebhookResent(messages=actions.send_again(actor=self.actor, webhook=webhook, message_id=body.message))


class Log(WorkspaceView):
    filterset_class = MessageFilter

    def get(self, webhook_id: int) -> Page[WebhookMessage]:
        """Read the delivery log."""
        return self.page(delivery_log(get_webhook(self.workspace, webhook_id)))
