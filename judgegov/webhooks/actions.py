from collections.abc import Sequence

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from judgegov.base import journal
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record, seal
from judgegov.base.errors import NotFound, Refused
from judgegov.base.outbound import client_for, require_allowed
from judgegov.base.tasks import wake
from judgegov.webhooks import delivery, feed, tasks
from judgegov.webhooks.models import TEST_TOPIC, Message, Topic, Webhook, new_secret

MOST_WEBHOOKS = 20
LONGEST_URL = 2000


def add_webhook(
    *, actor: Actor, workspace: Workspace, url: str, topics: Sequence[str], format: str = Webhook.Format.JSON
) -> Webhook:
    """It gets what happens from now on."""
    require(actor, Ability.ADMINISTER, workspace)
    if workspace.webhooks.count() >= MOST_WEBHOOKS:
        raise Refused(f"A workspace can have {MOST_WEBHOOKS} webhooks. Delete one first.")
    webhook = Webhook(workspace=workspace, url=_checked_url(url), topics=_checked_topics(topics), format=format)
    seal()
    with transaction.atomic():
        webhook.read_to = feed.chain_end()
        webhook.save()
        record(actor, "webhook.added", workspace, webhook, host=webhook.host, topics=webhook.topics, format=format)
    return webhook


@transaction.atomic
def change_webhook(
    *,
    actor: Actor,
    webhook: Webhook,
    url: str | None = None,
    topics: Sequence[str] | None = None,
    paused: bool | None = None,
) -> None:
    """A paused webhook catches up when it is resumed."""
    require(actor, Ability.ADMINISTER, webhook.workspace)
    changes: dict[str, object] = {}
    old_url = webhook.url
    if url is not None:
        changes["url"] = webhook.url = _checked_url(url)
    if topics is not None:
        changes["topics"] = webhook.topics = _checked_topics(topics)
    if paused is not None:
        changes["paused"] = webhook.paused = paused
    if paused or webhook.url != old_url:
        _note_change(webhook)
    if changes:
        Webhook.objects.filter(pk=webhook.pk).update(**changes)
        record(actor, "webhook.changed", webhook.workspace, webhook, host=webhook.host, topics=topics, paused=paused)


@transaction.atomic
def rotate_secret(*, actor: Actor, webhook: Webhook) -> None:
    require(actor, Ability.ADMINISTER, webhook.workspace)
    webhook.secret = new_secret()
    rotated = {"previous_secret": F("secret"), "secret": webhook.secret, "rotated_at": timezone.now()}
    Webhook.objects.filter(pk=webhook.pk).update(**rotated)
    _note_change(webhook)
    record(actor, "webhook.secret_rotated", webhook.workspace, webhook)


@transaction.atomic
def delete_webhook(*, actor: Actor, webhook: Webhook) -> None:
    require(actor, Ability.ADMINISTER, webhook.workspace)
    _note_change(webhook)
    record(actor, "webhook.deleted", webhook.workspace, webhook, host=webhook.host)
    for locked in Webhook.objects.select_for_update().filter(pk=webhook.pk):
        locked.delete()


def _note_change(webhook: Webhook) -> None:
    """Before the audit event, by which a restore tells that the backup has the change."""
    journal.append([journal.WebhookEntry(webhook=webhook.pk, added_at=webhook.created_at, changed_at=timezone.now())])


def send_test(*, actor: Actor, webhook: Webhook) -> Message:
    """Send one message now, and only once, so that the admin sees the answer."""
    require(actor, Ability.ADMINISTER, webhook.workspace)
    message = feed.compose(webhook, TEST_TOPIC, "This is a test message.", f"webhooks/{webhook.pk}/")
    message.next_attempt_at = timezone.now() + delivery.LEASE
    with transaction.atomic():
        message.save()
        record(actor, "webhook.tested", webhook.workspace, webhook)
    with client_for(webhook.url, delivery.TIMEOUT_SECONDS) as client:
        delivery.send(client, message)
    return message


@transaction.atomic
def send_again(*, actor: Actor, webhook: Webhook, message_id: int | None = None) -> int:
    """Start one message's attempts afresh or, without an id, those of all that are not delivered. Returns how many."""
    require(actor, Ability.ADMINISTER, webhook.workspace)
    undelivered = webhook.messages.exclude(state=Message.State.DELIVERED).exclude(topic=TEST_TOPIC)
    chosen = undelivered if message_id is None else webhook.messages.filter(pk=message_id)
    count = chosen.update(state=Message.State.PENDING, failures=0, next_attempt_at=timezone.now())
    if count:
        record(actor, "webhook.resent", webhook.workspace, webhook, messages=count)
        wake(tasks.deliver)
    return count


def _checked_url(url: str) -> str:
    url = url.strip()
    if len(url) > LONGEST_URL:
        raise Refused(f"The address can have at most {LONGEST_URL} characters.", field="url")
    try:
        require_allowed(url)
    except Refused as refusal:
        raise Refused(refusal.message, field="url") from refusal
    return url


def _checked_topics(topics: Sequence[str]) -> list[str]:
    if not topics or not set(topics) <= set(Topic.values):
        raise Refused(f"Choose one or more of: {', '.join(Topic.values)}.", field="topics")
    return [topic for topic in Topic.values if topic in topics]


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
