from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.db import append_only, check_inserts
from review.cases.models import Case, Erasable
from review.labels.models import Resolution, Review


class GoldSet(models.Model):
    class Purpose(models.TextChoices):
        REPRESENTATIVE = "representative"
        STRESS = "stress"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="gold_sets", db_index=False)
    name = models.TextField()
    purpose = models.TextField(choices=Purpose)
    sealed_attempts = models.PositiveSmallIntegerField(null=True, help_text="If set, its cases are hidden for good.")
    auto_admit = models.BooleanField(default=False)
    retention_days = models.PositiveIntegerField(null=True, help_text="Empty: the workspace's period.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="gold_set_name_once")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_sealed(self) -> bool:
        return self.sealed_attempts is not None

    @property
    def is_representative(self) -> bool:
        return self.purpose == self.Purpose.REPRESENTATIVE

    @property
    def latest(self) -> "GoldVersion | None":
        return self.versions.order_by("-number").first()


class GoldVersion(models.Model):
    """A frozen state of a gold set."""

    class Cause(models.TextChoices):
        IMPORT = "import", "Imported"
        ADMISSION = "admission", "Admitted"
        EDIT = "edit", "Edited"
        DISPUTE = "dispute", "Dispute settled"

    gold_set = models.ForeignKey(GoldSet, models.PROTECT, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    cause = models.TextField(choices=Cause)
    size = models.PositiveIntegerField(help_text="Cases when it was frozen.")
    probability = models.FloatField(null=True, help_text="With which a representative set's traffic was drawn.")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["gold_set", "number"], name="gold_version_once")]
        triggers = [append_only()]

    def __str__(self) -> str:
        return f"{self.gold_set.name} v{self.number}"

    @property
    def cases(self) -> "models.QuerySet[GoldCase]":
        """All that it was frozen with, including any lost since. Figures use `queries.usable_cases`."""
        standing = Q(replacement=None) | Q(replacement__since__gt=self.number)
        return GoldCase.objects.filter(standing, gold_set=self.gold_set_id, since__lte=self.number, removed=False)


class GoldCase(models.Model):
    """A case's label in a set, from version `since` until a later row replaces it. Versions share their rows."""

    ATTESTED_FIELDS = ("gold_set_id", "case_id", "since", "replaces_id", "removed", "resolution_id", "verdict", "major")

    class Difficulty(models.TextChoices):
        CLEAR = "clear"
        SUBTLE = "subtle"

    gold_set = models.ForeignKey(GoldSet, models.PROTECT, related_name="entries", db_index=False)
    case = models.ForeignKey(Case, models.PROTECT, related_name="gold_entries")
    since = models.PositiveIntegerField()
    replaces = models.OneToOneField("self", models.PROTECT, null=True, related_name="replacement")
    removed = models.BooleanField(default=False)
    resolution = models.ForeignKey(Resolution, models.PROTECT, related_name="+", db_index=False)
    verdict = models.TextField()
    major = models.BooleanField(help_text="A miss is major: people failed a critical criterion, or impact is high.")
    difficulty = models.TextField(choices=Difficulty)
    hard_types = ArrayField(models.TextField(), default=list)
    criteria = ArrayField(models.TextField(), default=list, help_text="The criteria that decided it.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["gold_set", "case"], condition=Q(replaces=None), name="gold_case_once")
        ]
        indexes = [models.Index(fields=["gold_set", "since"], name="gold_case_by_set")]
        triggers = [
            append_only(),
            check_inserts(
                "version_not_frozen",
                "SELECT 1 FROM new_rows n JOIN gold_goldversion v"
                " ON v.gold_set_id = n.gold_set_id AND v.number >= n.since",
                "that gold version is frozen",
            ),
        ]


class GoldText(Erasable):
    """The expert's fixed reason, and the passages that it rests on."""

    gold_case = models.OneToOneField(GoldCase, models.PROTECT, primary_key=True, related_name="+")
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    reason = models.TextField(default="")
    evidence = models.JSONField(default=list)
    claims = models.JSONField(default=list)


class Nomination(models.Model):
    """A case that was imported for a set and refused. It waits in that set's inbox."""

    gold_set = models.ForeignKey(GoldSet, models.PROTECT, related_name="nominations", db_index=False)
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["gold_set", "case"], name="nominated_once")]


class Dispute(models.Model):
    """Doubt about a case's gold label. Its review's result applies to every set that holds the case."""

    class Outcome(models.TextChoices):
        UPHELD = "upheld", "Label upheld"
        CORRECTED = "corrected", "Label corrected"
        REMOVED = "removed", "Case removed"
        LAPSED = "lapsed", "Review cancelled"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    case = models.ForeignKey(Case, models.PROTECT, related_name="disputes")
    review = models.ForeignKey(Review, models.PROTECT, related_name="+")
    raised_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    raised_at = models.DateTimeField(default=timezone.now)
    outcome = models.TextField(choices=Outcome, default="", help_text="Empty while it is open.")
    settled_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case"], condition=Q(outcome=""), name="one_open_dispute")]


class DisputeText(Erasable):
    dispute = models.OneToOneField(Dispute, models.PROTECT, primary_key=True, related_name="+")
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    reason = models.TextField()
