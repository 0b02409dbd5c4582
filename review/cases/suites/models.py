"""A suite holds no text. Its inputs and answers are cases, so rights, the scan, retention and erasure reach them."""

from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from judgegov.base.access.models import Workspace
from review.cases.models import Case, Erasable

MAX_INPUTS = 10_000


class Suite(models.Model):
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="suites", db_index=False)
    name = models.TextField()
    version = models.PositiveIntegerField(default=0, help_text="It rises whenever inputs are added or removed.")
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="suite_name_once")]

    def __str__(self) -> str:
        return self.name


class Input(models.Model):
    suite = models.ForeignKey(Suite, models.PROTECT, related_name="inputs")
    source = models.ForeignKey(Case, models.PROTECT, related_name="+", help_text="The case that holds its text.")
    is_removed = models.BooleanField(default=False)
    history = ArrayField(models.PositiveIntegerField(), help_text="The versions that added and removed it, in turn.")

    def was_in(self, version: int) -> bool:
        return sum(each <= version for each in self.history) % 2 == 1


class Fingerprint(Erasable):
    """By which a later case is known to have this input. It goes with the text that it was made of."""

    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    input = models.ForeignKey(Input, models.PROTECT, related_name="+", db_index=False)
    digest = models.TextField(db_index=True)


class AnswerQuerySet(QuerySet["Answer"]):
    def with_time(self) -> QuerySet[Any]:
        """Each with `at`, when its release last gave it."""
        return self.annotate(at=Coalesce("resent_at", "case__received_at"))


class Answer(models.Model):
    """A release's answer to an input."""

    case = models.OneToOneField(Case, models.PROTECT, primary_key=True, related_name="suite_answer")
    input = models.ForeignKey(Input, models.PROTECT, related_name="answers")
    first = models.ForeignKey(
        Case, models.PROTECT, related_name="+", help_text="The first case with this very text, whose decision it keeps."
    )
    resent_at = models.DateTimeField(null=True, help_text="When a later run of its release gave this answer again.")

    objects = AnswerQuerySet.as_manager()


def with_copies(cases: QuerySet[Case]) -> QuerySet[Case]:
    """These cases, and the answers that repeat their input because they were added to a suite."""
    added = Input.objects.filter(source__in=cases.values("pk"), source__suite_answer=None)
    if not (copies := list(Answer.objects.filter(input__in=added).values_list("case", flat=True))):
        return cases
    return Case.objects.filter(Q(pk__in=cases.values("pk")) | Q(pk__in=copies))
