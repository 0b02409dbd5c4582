import base64
import secrets
import uuid
from urllib.parse import urlsplit

import orjson
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from judgegov.base.access.models import Workspace
from review.cases.models import Case


class Topic(models.TextChoices):
    DECISIONS_MADE = "decisions.made", "Decisions"
    DECISIONS_CHANGED = "decisions.changed", "Changed decisions"
    LIMIT_BREACHED = "limit.breached", "Missed deadlines and breached limits"
    JUDGE_SUSPENDED = "judge.suspended", "Suspensions"
    QUALITY_FELL = "quality.fell", "Falls in the app's quality"
    SIGNATURE_WANTED = "signature.wanted", "Signatures wanted"
    NOTICE = "notice.sent", "Other notices"


TEST_TOPIC = "webhook.test"


def cases_key(topic: str) -> str:
    """Where a message lists cases. Receivers read whatever is under `cases` as decisions."""
    return "examples" if topic == Topic.QUALITY_FELL else "cases"


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


class Webhook(models.Model):
    class Format(models.TextChoices):
        JSON = "json", "JSON, for a program"
        SLACK = "slack", "Slack-compatible text"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="webhooks")
    url = models.TextField()
    format = models.TextField(choices=Format, default=Format.JSON)
    topics = ArrayField(models.TextField(choices=Topic))
    paused = models.BooleanField(default=False)
    secret = models.TextField(default=new_secret)
    previous_secret = models.TextField(default="")
    rotated_at = models.DateTimeField(null=True)
    read_to = models.BigIntegerField(help_text="The last link of the audit chain that was turned into messages.")
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def host(self) -> str:
        """What may be shown of the address: the path of a Slack address is a credential."""
        return urlsplit(self.url).netloc

    @property
    def topic_labels(self) -> list[str]:
        return [Topic(topic).label for topic in self.topics]


class Message(models.Model):
    """Its body holds outcomes, never case text. Pages don't show it, so that it unblinds no rater."""

    class State(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="messages", db_index=False)
    uid = models.UUIDField(default=uuid.uuid4, help_text="The webhook-id header, the same on every attempt.")
    topic = models.TextField()
    summary = models.TextField()
    body = models.TextField(help_text="Without the cases' ids, which erasure may replace: see `payload`.")
    case_ids = ArrayField(models.BigIntegerField(null=True), default=list, help_text="In the order of its cases.")
    state = models.TextField(choices=State, default=State.PENDING)
    failures = models.PositiveSmallIntegerField(default=0, help_text="Since it was made, or last sent again by hand.")
    next_attempt_at = models.DateTimeField(null=True, default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "id"], name="message_by_webhook"),
            models.Index(fields=["webhook", "id"], condition=Q(state="pending"), name="message_pending"),
        ]

    def payload(self) -> str:
        """What is sent, with each case under the id that it has now."""
        if not self.case_ids:
            return self.body
        names: dict[int | None, str] = dict(
            Case.objects.filter(id__in=[*filter(None, self.case_ids)]).values_list("id", "external_id")
        )
        body, key = orjson.loads(self.body), cases_key(self.topic)
        cases = zip(self.case_ids, body["data"][key], strict=True)
        body["data"][key] = [{"id": names.get(case_id, "erased"), **case} for case_id, case in cases]
        return orjson.dumps(body).decode()


class Attempt(models.Model):
    message = models.ForeignKey(Message, models.CASCADE, related_name="attempts")
    at = models.DateTimeField(default=timezone.now)
    status = models.PositiveSmallIntegerField(null=True, help_text="The HTTP status, if there was an answer.")
    error = models.TextField(default="", help_text="Why there was no answer.")
    milliseconds = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["id"]

    @property
    def succeeded(self) -> bool:
        return self.status is not None and 200 <= self.status < 300
