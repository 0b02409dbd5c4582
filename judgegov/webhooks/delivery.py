"""Sends messages, signed as Standard Webhooks describes, and tries again on a widening schedule."""

import time
from datetime import datetime, timedelta

import httpx
import standardwebhooks
from django.db import transaction
from django.utils import timezone

from judgegov.base.access.roles import SYSTEM, Ability
from judgegov.base.audit.actions import record
from judgegov.base.errors import Refused
from judgegov.base.inbox.actions import notify
from judgegov.base.outbound import client_for
from judgegov.webhooks.feed import FAILURE_NOTICE
from judgegov.webhooks.models import TEST_TOPIC, Attempt, Message, Webhook

RETRY_AFTER = [timedelta(seconds=seconds) for seconds in (5, 60, 300, 1800, 7200, 18_000, 36_000, 86_400, 86_400)]
TIMEOUT_SECONDS = 10
TURN_SECONDS = 10
LEASE = timedelta(minutes=1)
SECRET_OVERLAP = timedelta(days=1)
LOG_KEPT = timedelta(days=30)


def send_due() -> None:
    """Each webhook gets one turn, which a failure ends, so that a dead receiver holds up the others only briefly."""
    for webhook in Webhook.objects.filter(paused=False):
        due = webhook.messages.filter(state=Message.State.PENDING, next_attempt_at__lte=timezone.now()).order_by("id")
        if not due.exists():
            continue
        turn_ends = time.monotonic() + TURN_SECONDS
        with client_for(webhook.url, TIMEOUT_SECONDS) as client:
            while time.monotonic() < turn_ends and (message := due.filter(webhook__paused=False).first()):
                # The lease keeps other senders off it, and brings it back if this one is killed.
                leased = due.filter(pk=message.pk).update(next_attempt_at=timezone.now() + LEASE)
                if leased and not send(client, message).succeeded:
                    break


def send(client: httpx.Client, message: Message) -> Attempt:
    attempt, began = Attempt(message=message), time.monotonic()
    try:
        payload = message.payload()
        headers = _signed_headers(message, payload, attempt.at)
        # Streamed, so that the answer's body is never read.
        with client.stream("POST", message.webhook.url, content=payload, headers=headers) as response:
            attempt.status = response.status_code
    except Refused as refusal:
        attempt.error = refusal.message
    except httpx.TimeoutException:
        attempt.error = f"No answer within {TIMEOUT_SECONDS} seconds."
    except (httpx.ConnectError, UnicodeError) as error:
        attempt.error = f"Could not connect: {error}"
    except httpx.HTTPError:
        attempt.error = "The connection broke, or the answer was not HTTP."
    attempt.milliseconds = round((time.monotonic() - began) * 1000)
    _conclude(message, attempt)
    return attempt


def _signed_headers(message: Message, payload: str, now: datetime) -> dict[str, str]:
    webhook = message.webhook
    secrets = [webhook.secret]
    if webhook.rotated_at and now < webhook.rotated_at + SECRET_OVERLAP:
        secrets.append(webhook.previous_secret)
    signatures = [standardwebhooks.Webhook(secret).sign(str(message.uid), now, payload) for secret in secrets]
    return {
        "webhook-id": str(message.uid),
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }


@transaction.atomic
def _conclude(message: Message, attempt: Attempt) -> None:
    webhook = Webhook.objects.select_for_update().filter(pk=message.webhook_id).first()
    if webhook is None:  # Deleted while the request was under way.
        return
    attempt.save()
    message.next_attempt_at = None
    if attempt.succeeded:
        message.state = Message.State.DELIVERED
    elif message.topic == TEST_TOPIC:
        message.state = Message.State.FAILED
    elif message.failures < len(RETRY_AFTER):
        message.next_attempt_at = timezone.now() + RETRY_AFTER[message.failures]
    else:
        message.state = Message.State.FAILED
        _tell_admins(webhook, "failed", f"Messages to {webhook.host} could not be delivered and were given up.")
    message.failures += not attempt.succeeded
    message.save(update_fields=["state", "failures", "next_attempt_at"])
    if attempt.status == httpx.codes.GONE and not webhook.paused:
        Webhook.objects.filter(pk=webhook.pk).update(paused=True)
        record(SYSTEM, "webhook.changed", webhook.workspace_id, webhook, paused=True)
        _tell_admins(webhook, "gone", f"{webhook.host} answered 410 Gone, so its webhook is paused.")


def _tell_admins(webhook: Webhook, cause: str, text: str) -> None:
    key, path = f"{webhook.pk}:{cause}:{timezone.now().date()}", f"webhooks/{webhook.pk}/"
    notify(webhook.workspace, to=Ability.ADMINISTER, kind=FAILURE_NOTICE, key=key, text=text, path=path)


def prune_log() -> None:
    old = Message.objects.filter(created_at__lt=timezone.now() - LOG_KEPT)
    old.exclude(state=Message.State.PENDING).only("id").delete()
