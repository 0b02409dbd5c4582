from collections.abc import Collection

from django.db import models
from django.db.models import Q
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from review.cases.models import Case
from review.labels.models import Review


class Dimension(models.TextChoices):
    OVERALL = "overall"
    CRITERION = "criterion"
    DOMAIN = "domain"
    HARD_TYPE = "hard_type", "Hard type"


class ConsensusTask(models.Model):
    """A slice where people agree too little. While it is open, no judge is scored or gated there."""

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    dimension = models.TextField(choices=Dimension)
    value = models.TextField(default="")
    alpha = models.FloatField(help_text="When it opened.")
    cases = models.PositiveIntegerField()
    opened_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)
    closed_by = models.ForeignKey(User, models.PROTECT, null=True)
    finding = models.TextField(default="", help_text="What the review of criteria and labels found and changed.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "dimension", "value"], condition=Q(closed_at=None), name="one_open_task_a_slice"
            )
        ]

    @property
    def label(self) -> str:
        return (
            "all verdicts"
            if self.dimension == Dimension.OVERALL
            else f"{self.dimension.replace('_', ' ')} {self.value}"
        )

    def covers(self, domain: str, hard_types: Collection[str], criteria: Collection[str] = ()) -> bool:
        """Whether a case is in the slice. `criteria` are those that decided its human verdict."""
        if self.dimension == Dimension.CRITERION:
            return self.value in criteria
        if self.dimension == Dimension.DOMAIN:
            return domain == self.value
        if self.dimension == Dimension.HARD_TYPE:
            return self.value in hard_types
        return self.dimension == Dimension.OVERALL


class ConsensusScan(models.Model):
    """How many ratings there were when slices were last measured, so that an idle workspace costs nothing."""

    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True)
    ratings = models.PositiveIntegerField()
    scanned_at = models.DateTimeField()
    last_event = models.BigIntegerField(null=True, help_text="The newest audit event when the worker last looked.")


class KnownAnswer(models.Model):
    """A case that people have resolved, in the pool that raters are checked with."""

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    case = models.OneToOneField(Case, models.PROTECT, related_name="+")
    added_at = models.DateTimeField(default=timezone.now)


class RaterCheck(models.Model):
    """A known-answer case put to one rater."""

    workspace = models.ForeignKey(Workspace, models.PROTECT)
    review = models.OneToOneField(Review, models.PROTECT, related_name="+")
    rater = models.ForeignKey(User, models.PROTECT, related_name="+")
    expected = models.TextField()
    next_after = models.PositiveIntegerField(help_text="The rater's count of real ratings at which the next is due.")
