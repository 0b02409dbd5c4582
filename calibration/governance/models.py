from functools import cached_property

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.template.defaultfilters import pluralize
from django.utils import timezone

from calibration.gold.models import GoldVersion
from calibration.stats.gates import Check, Result
from judgegov.base.access.models import Role, User, Workspace
from judgegov.base.db import append_only
from review.cases.models import Case, Erasable
from review.judges.authority_models import Grant, Suspension
from review.judges.models import Judge, Run
from review.labels.models import Review
from review.routing.models import Decision


class Record(models.Model):
    """Something that a person, or without one the product itself, did in a workspace."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
        triggers = [append_only()]


class DifferenceReview(Record):
    """A person's finding on a case where a candidate and its baseline differ."""

    class Finding(models.TextChoices):
        CANDIDATE = "candidate", "The candidate is right"
        BASELINE = "baseline", "The baseline is right"
        NEITHER = "neither", "Neither is right"

    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    baseline = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    finding = models.TextField(choices=Finding)


class DifferenceNote(Erasable):
    review = models.OneToOneField(DifferenceReview, models.PROTECT, primary_key=True, related_name="+")
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    text = models.TextField()


class Proposal(Record):
    """A cutover by the "not worse" route, which waits for both owners."""

    class Occasion(models.TextChoices):
        RETIRED_MODEL = "retired_model", "The live judge's model is being retired"
        CHEAPER_MODEL = "cheaper_model", "A cheaper model"
        CRITERIA_CHANGE = "criteria_change", "A change of criteria alone"

    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    occasion = models.TextField(choices=Occasion)
    basis = models.TextField()
    remaining_biases = models.TextField()
    evidence = models.TextField()


class Cutover(Record):
    """A change of live judge, and so of the baseline that later comparisons and drift are measured against."""

    ATTESTED_FIELDS = ("kind", "judge_id", "previous_id", "calibrations", "evidence", "basis", "remaining_biases")

    class Kind(models.TextChoices):
        PROMOTION = "promotion"
        NOT_WORSE = "not_worse", "Cutover as not worse"
        ROLLBACK = "rollback"
        SUCCESSION = "succession", "Successor at a restart"

    kind = models.TextField(choices=Kind)
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    previous = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    previous_grant = models.ForeignKey(Grant, models.PROTECT, null=True, related_name="+")
    calibrations = ArrayField(models.BigIntegerField(), default=list)
    evidence = models.TextField(default="")
    basis = models.TextField()
    remaining_biases = models.TextField(default="")


class Signature(Record):
    """An owner's yes or no to the evidence with this digest. Other evidence has another, and no signatures."""

    ATTESTED_FIELDS = ("subject", "evidence", "role", "refused", "reason", "created_by_id", "created_at")

    class Subject(models.TextChoices):
        RESTART = "restart"
        CUTOVER = "cutover"

    subject = models.TextField(choices=Subject)
    judge = models.ForeignKey(Judge, models.PROTECT, null=True, related_name="+", help_text="Whom it would admit.")
    evidence = models.TextField()
    role = models.TextField(choices=Role)
    refused = models.BooleanField(default=False)
    reason = models.TextField(default="")

    class Meta(Record.Meta):
        constraints = [
            models.CheckConstraint(condition=Q(created_by__isnull=False), name="signed_by_a_person"),
            models.UniqueConstraint(
                fields=["evidence", "created_by"], condition=Q(refused=False), name="one_signature_a_person"
            ),
        ]


class FixedSet(Record):
    """The cases of canary runs and regression audits. A workspace's newest is the one in use."""

    source = models.ForeignKey(GoldVersion, models.PROTECT, null=True, related_name="+", help_text="Empty: traffic.")
    case_ids = ArrayField(models.BigIntegerField())


class Reference(Record):
    """A judge's frozen votes on a fixed set, which its later runs are measured against."""

    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    fixed_set = models.ForeignKey(FixedSet, models.PROTECT, related_name="+")
    votes = models.JSONField()

    class Meta(Record.Meta):
        constraints = [models.UniqueConstraint(fields=["judge", "fixed_set"], name="one_reference")]


class FixedRun(Record):
    """Fresh judgments of the fixed set. A judge's runs serve as its reference, its repeat, and then as canaries."""

    class Part(models.TextChoices):
        REFERENCE = "reference"
        REPEAT = "repeat", "Reference repeat"
        CANARY = "canary"
        VOID = "void", "Too few replies"

    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    fixed_set = models.ForeignKey(FixedSet, models.PROTECT, related_name="+")
    run = models.OneToOneField(Run, models.PROTECT, related_name="+")
    finished_at = models.DateTimeField(null=True)
    part = models.TextField(choices=Part, default="")
    n = models.PositiveIntegerField(default=0, help_text="Cases on which the judge replied.")
    flipped = ArrayField(models.BigIntegerField(), default=list, help_text="Cases unlike the reference.")

    class Meta:
        triggers = [append_only(pgtrigger.Q(old__finished_at__isnull=False))]


class RegressionAudit(Record):
    """What was tested (judge, fixed set, run, blind cases) beside what is accepted (`limits`)."""

    class Trigger(models.TextChoices):
        SCHEDULE = "schedule", "Scheduled"
        DEMAND = "demand", "On demand"
        BEFORE_CHANGE = "before_change", "Before a change"
        AFTER_CHANGE = "after_change", "After a change"
        RESTART = "restart", "For a restart"

    CANCELLED = "cancelled"

    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    trigger = models.TextField(choices=Trigger)
    fixed_set = models.ForeignKey(FixedSet, models.PROTECT, related_name="+")
    fixed_run = models.ForeignKey(FixedRun, models.PROTECT, null=True, related_name="+")
    blind_run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+", help_text="For a called judge.")
    policy_version = models.PositiveIntegerField()
    limits = models.JSONField()
    fixed_set_checks = models.JSONField(default=list)
    blind_checks = models.JSONField(default=list)
    result = models.TextField(default="")
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judge"], condition=Q(finished_at=None), name="one_open_audit")]
        triggers = [append_only(pgtrigger.Q(old__finished_at__isnull=False))]

    @cached_property
    def checks(self) -> list[Check]:
        return [Check.from_json(fields) for fields in self.fixed_set_checks + self.blind_checks]

    @property
    def state(self) -> str:
        return "clean" if self.result == Result.PASS else self.result or "running"


class BlindCase(models.Model):
    audit = models.ForeignKey(RegressionAudit, models.PROTECT, related_name="blind_cases")
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    review = models.ForeignKey(Review, models.PROTECT, related_name="+")

    class Meta:
        triggers = [append_only()]


class RestartRequest(Record):
    """The cause of a suspension, and the judge and scope that should follow it. The newest one counts."""

    ATTESTED_FIELDS = ("suspension_id", "cause", "cause_recorded_at", "judge_id", "impacts", "domains")

    suspension = models.ForeignKey(Suspension, models.PROTECT, related_name="+")
    cause = models.TextField()
    cause_recorded_at = models.DateTimeField(help_text="Evidence counts only if it was begun after this.")
    vendor_update = models.BooleanField()
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    impacts = ArrayField(models.TextField())
    domains = ArrayField(models.TextField())


class VendorTerms(Record):
    """What a judge's vendor has promised and announced. The newest row counts."""

    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    notice_days = models.PositiveSmallIntegerField(null=True)
    terms = models.TextField(default="")
    update_on = models.DateField(null=True)
    retires_on = models.DateField(null=True)


class Recall(Record):
    judge = models.ForeignKey(Judge, models.PROTECT, related_name="+")
    since = models.DateField(null=True)
    until = models.DateField(null=True)
    slice = models.JSONField(default=dict)
    reason = models.TextField()
    rescorer = models.ForeignKey(Judge, models.PROTECT, null=True, related_name="+", help_text="Empty: people.")

    @property
    def is_automatic(self) -> bool:
        """The product began it, when blind audits showed its slice failing."""
        return self.created_by_id is None


class RecallRuling(Record):
    """An owner's word on the cases of a recall that nobody has rated: another judge scores them, or they stand."""

    recall = models.ForeignKey(Recall, models.PROTECT, related_name="rulings")
    rescorer = models.ForeignKey(Judge, models.PROTECT, null=True, related_name="+", help_text="Empty: they stand.")
    reason = models.TextField()
    cases = models.PositiveIntegerField()

    def __str__(self) -> str:
        what = f"given to {self.rescorer} to re-score" if self.rescorer else "allowed to stand"
        return f"{self.cases:,} recalled decision{pluralize(self.cases)} {what}"


class RecalledCase(models.Model):
    class Stage(models.TextChoices):
        SELECTED = "selected"
        RESCORING = "rescoring"
        HANDED_ON = "handed_on"

    recall = models.ForeignKey(Recall, models.PROTECT, related_name="cases")
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    before = models.ForeignKey(Decision, models.PROTECT, related_name="+", db_index=False)
    stage = models.TextField(choices=Stage, default=Stage.SELECTED)
    rescored = models.TextField(default="", help_text="The other judge's verdict, whether or not it could decide.")

    class Meta:
        indexes = [models.Index(fields=["recall"], condition=~Q(stage="handed_on"), name="recalled_in_progress")]
