"""The rows that say who may decide alone. `review/authority` reads and writes them.

They stay in this app, whose migrations made their tables and on which routing's tables depend.
"""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from review.cases.models import Impact
from review.judges.models import Judge


class Grant(models.Model):
    """A judge's expiring authority to decide cases alone."""

    ATTESTED_FIELDS = ("judge_id", "kind", "impacts", "domains", "error_limit", "issued_at", "expires_at")
    ATTESTED_STATE = ("revoked_at",)

    class Kind(models.TextChoices):
        PROVISIONAL = "provisional"
        CERTIFIED = "certified"  # Earned by audits: it covers only what certificates allow.
        ACTIVE = "active"
        FALLBACK = "fallback"

    class Road(models.TextChoices):
        OWNER = "owner", "An owner's decision to trust it without evidence"
        CERTIFICATE = "certificate", "Blind audits"
        CALIBRATION = "calibration", "Meeting the thresholds on a gold set"
        CUTOVER = "cutover", "A switch of judges"
        RENEWAL = "renewal", "A clean regression audit"
        RESTART = "restart", "A restart that two owners signed"
        FALLBACK = "fallback", "Its approval as the fallback"
        ROLLBACK = "rollback", "A rollback to what it had earned before"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="grants")
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="grants")
    kind = models.TextField(choices=Kind)
    road = models.TextField(choices=Road, default="", db_default="")
    grounds = models.JSONField(null=True, help_text="What it passed the gate on.")
    impacts = ArrayField(models.TextField(choices=Impact))
    domains = ArrayField(models.TextField(), default=list, help_text="Empty means all.")
    error_limit = models.FloatField(help_text="The error rate that the overturn monitor tests against.")
    issued_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    revoked_for = models.TextField(default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], condition=Q(revoked_at=None), name="one_grant")]

    @property
    def standing(self) -> str:
        """Evidence makes a judge active, whether it came from a gold set or from audits."""
        return self.Kind.ACTIVE.value if self.kind == self.Kind.CERTIFIED else self.kind


class ScopeEntry(models.Model):
    """A slice added to a judge's scope, or closed to it. A closing beats an allowance, except within `unless`."""

    ATTESTED_FIELDS = ("judge_id", "effect", "slice", "impacts", "rules", "created_at", "expires_at")
    ATTESTED_STATE = ("unless", "withdrawn_at")

    class Effect(models.TextChoices):
        ALLOW = "allow"
        CLOSE = "block", "Block"

    judge = models.ForeignKey(Judge, models.PROTECT, related_name="scope_entries")
    effect = models.TextField(choices=Effect)
    slice = models.JSONField()
    untested = models.JSONField(
        default=list, db_default=[], help_text="The filters of the own rules that kept cases out of its audits."
    )
    unless = models.JSONField(default=list)
    impacts = ArrayField(models.TextField(choices=Impact), default=list, help_text="What an allowance covers.")
    rules = models.TextField(
        default="", help_text="An allowance holds only under the rules with this digest. Empty: under any."
    )
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True)


class Suspension(models.Model):
    """It is on the workspace, or on one criterion of its team, so no other judge escapes it."""

    ATTESTED_FIELDS = ("workspace_id", "judge_id", "cause", "served_model", "created_by_id", "created_at")
    ATTESTED_STATE = ("lifted_at",)

    class Cause(models.TextChoices):
        UNANNOUNCED_UPDATE = "unannounced_update"
        BREACHED_LIMIT = "breached_limit"
        DRIFT = "drift", "Drift alarm"
        ERASURE = "erasure", "Its instructions were erased"
        RESTORED = "restored", "Stopped after the backup that was restored"
        OWNER = "owner", "An owner's decision"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="suspensions")
    judge = models.ForeignKey(Judge, models.PROTECT)
    criterion = models.TextField(default="", db_default="", help_text="Empty: the whole workspace.")
    stops_approvals = models.BooleanField(default=True, db_default=True, help_text="Unless the criterion is minor.")
    cause = models.TextField(choices=Cause)
    explanation = models.TextField()
    served_model = models.TextField(default="", help_text="After an unannounced update, the model now served.")
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)
    lifted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "criterion"], condition=Q(lifted_at=None), name="one_open_suspension"
            )
        ]


class Objection(models.Model):
    """A test that a judge failed. It gets no authority until a later test of the same subject answers it."""

    REGRESSION_AUDIT = "regression audit"

    judge = models.ForeignKey(Judge, models.PROTECT, related_name="objections")
    subject = models.TextField()
    explanation = models.TextField()
    is_firm = models.BooleanField(help_text="It rests on enough cases to outweigh evidence for the judge.")
    created_at = models.DateTimeField(default=timezone.now)
    answered_at = models.DateTimeField(null=True)


class Fallback(models.Model):
    """The judge that was approved, before any suspension, to take over during one."""

    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True)
    judge = models.ForeignKey(Judge, models.PROTECT)
    error_limit = models.FloatField()
    grounds = models.JSONField(null=True, help_text="What it passed the gate on, and must pass on again.")
    approved_by = models.ForeignKey(User, models.PROTECT, null=True)
    approved_at = models.DateTimeField(default=timezone.now)
