from django.db.models import Count, Q, QuerySet

from judgegov.base.access.models import Workspace
from judgegov.base.errors import NotFound
from judgegov.webhooks.models import Message, Webhook


def webhooks_of(workspace: Workspace) -> QuerySet[Webhook]:
    """With the number of messages in each state, and of the pending ones that have failed before."""
    counts = {state: Count("messages", filter=Q(messages__state=state)) for state in Message.State.values}
    retrying = Count("messages", filter=Q(messages__state=Message.State.PENDING, messages__failures__gt=0))
    return workspace.webhooks.annotate(**counts, retrying=retrying).order_by("id")


def get_webhook(workspace: Workspace, webhook_id: int) -> Webhook:
    if webhook := webhooks_of(workspace).filter(pk=webhook_id).first():
        return webhook
    raise NotFound("There is no such webhook.")


def delivery_log(webhook: Webhook) -> QuerySet[Message]:
    return webhook.messages.defer("body").prefetch_related("attempts").order_by("-id")
