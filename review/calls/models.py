from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from judgegov.base.jobs.models import Job
from review.cases.models import UNCHECKED, Case, Erasable
from review.judges.models import Judge, Judgment, Run


class Limits(models.Model):
    """How a judge is called. None of it can change a verdict, so it may change without making a new judge."""

    judge = models.OneToOneField(Judge, models.PROTECT, primary_key=True, related_name="+")
    concurrency = models.PositiveSmallIntegerField(default=8)
    calls_per_minute = models.PositiveIntegerField(null=True)
    daily_spend = models.FloatField(null=True)
    input_price = models.FloatField(default=0, help_text="Of a million tokens.")
    output_price = models.FloatField(default=0)
    timeout_seconds = models.FloatField(default=60)
    attempts = models.PositiveSmallIntegerField(default=8)
    shadow_rate = models.FloatField(default=0.1)
    next_call_at = models.DateTimeField(null=True, help_text="Set by the rate limit, and by Retry-After.")

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6


class Caller(models.Model):
    """A process that is calling a judge, and the part of the judge's limits that it may be using."""

    judge = models.ForeignKey(Judge, models.DO_NOTHING, **UNCHECKED)
    threads = models.PositiveSmallIntegerField(default=0)
    money = models.FloatField(default=0)

    @property
    def lock_key(self) -> int:
        return self.pk % 2**31


class Batch(models.Model):
    """Calls that were asked for together. Their job follows, cancels and resumes them."""

    job = models.OneToOneField(Job, models.PROTECT, related_name="batch")
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="batches")
    run = models.OneToOneField(Run, models.PROTECT, null=True, related_name="batch")
    purpose = models.TextField()

    @property
    def state(self) -> str:
        """As the API of batches names it. Only the spend limit stops one."""
        return {"queued": "running", "stopped": "spend_limit"}.get(self.job.state, self.job.state)


class Variant(Erasable):
    """An answer put in the place of one of a case's own, to see whether the verdict follows."""

    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    side = models.TextField(help_text="`a` for the answer or answer A, or `b`.")
    answer = models.JSONField()


class Call(models.Model):
    """One request to be made of a judge's endpoint, with its retries, and what came of it apart from text."""

    class Kind(models.TextChoices):
        TRAFFIC = "traffic", "Traffic that waits to be routed"
        SHADOW = "shadow", "Traffic sampled for a shadow judge"
        MISSING = "missing", "A judgment that was missing"
        RUN = "run", "A fresh judgment for a run"
        PROBE = "probe", "A probe, which leaves no judgment"
        SHORTEN = "shorten", "A request for a shorter answer"

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        STOPPED = "stopped"
        DONE = "done"

    judge = models.ForeignKey(Judge, models.DO_NOTHING, **UNCHECKED)
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    batch = models.ForeignKey(Batch, models.PROTECT, null=True, related_name="calls", db_index=False)
    kind = models.TextField(choices=Kind)
    order = models.TextField(default="ab")
    repeat = models.PositiveSmallIntegerField(default=0)
    variant = models.ForeignKey(Variant, models.DO_NOTHING, null=True, **UNCHECKED)

    state = models.TextField(choices=State, default=State.WAITING)
    priority = models.SmallIntegerField(help_text="Lower goes first.")
    due_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    caller = models.ForeignKey(Caller, models.DO_NOTHING, null=True, **UNCHECKED)

    finished_at = models.DateTimeField(null=True)
    judgment = models.ForeignKey(Judgment, models.DO_NOTHING, null=True, **UNCHECKED)
    verdict = models.TextField(default="")
    criteria = ArrayField(models.TextField(), default=list)
    cause = models.TextField(default="", help_text="Why the last attempt gave no verdict.")
    detail = models.TextField(default="")
    served_model = models.TextField(default="")
    fingerprint = models.TextField(default="")
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    seconds = models.FloatField(null=True)
    cost = models.FloatField(default=0)

    class Meta:
        indexes = [
            models.Index(
                fields=["judge", "priority", "id"], condition=Q(state__in=["waiting", "running"]), name="call_queue"
            ),
            models.Index(fields=["judge", "finished_at"], name="call_by_judge"),
            models.Index(fields=["batch", "state"], condition=Q(batch__isnull=False), name="call_by_batch"),
        ]


OPEN = (Call.State.WAITING, Call.State.RUNNING)
# The kinds whose judgments stand for the case, in routing and in calibration.
STANDING = (Call.Kind.TRAFFIC, Call.Kind.SHADOW, Call.Kind.MISSING)


class CallText(Erasable):
    """The exact request and reply of a call's last attempt."""

    call = models.OneToOneField(Call, models.PROTECT, primary_key=True, related_name="+")
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    request = models.TextField()
    raw_reply = models.TextField()
    result = models.TextField(default="", help_text="The reason given, or the shorter answer.")
