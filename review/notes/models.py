"""A note is a rating's reason, so it has no table here."""

from typing import Any

from django.db import models
from django.db.models.functions import Lower
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.jobs.models import Job
from review.cases.models import Case, Erasable
from review.judges.models import Judge
from review.labels.models import Rating


class FailureKind(models.Model):
    """A way in which cases go wrong. A person names it, and it holds no text of any case."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="failure_kinds")
    name = models.TextField()
    judge = models.ForeignKey(Judge, models.PROTECT, null=True, related_name="+", help_text="The one made for it.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", Lower("name"), name="kind_name_once")]

    def __str__(self) -> str:
        return self.name


class SortedNote(Erasable):
    """A person put this note in this kind. A note may be in several."""

    kind = models.ForeignKey(FailureKind, models.CASCADE, related_name="notes", db_index=False)
    rating = models.ForeignKey(Rating, models.PROTECT, related_name="+")
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")

    class Meta(Erasable.Meta):
        constraints = [models.UniqueConstraint(fields=["kind", "rating"], name="note_in_a_kind_once")]


class DrawnCase(models.Model):
    """Reading in random order has reached this case. It stays in the sample when later traffic draws lower."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    case = models.OneToOneField(Case, models.PROTECT, related_name="+")
    one_question = models.BooleanField(default=False, help_text="It was read for one kind, so it is in no share.")


class SuggestedNote(Erasable):
    """A model put this note in a group. It counts for nothing until a person accepts it."""

    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    rating = models.ForeignKey(Rating, models.PROTECT, related_name="+")
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    group = models.TextField(help_text="Its name. Empty where the model read the note and put it in none.")


@receiver(post_delete, sender=SuggestedNote)
def _forget_names(instance: SuggestedNote, **_: Any) -> None:
    """Any name may quote any note that the model read, so all go when one of those is erased."""
    SuggestedNote.stored.filter(job=instance.job_id).exclude(group="").update(group="")
