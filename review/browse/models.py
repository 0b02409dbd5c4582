from django.db import models
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.jobs.models import Job
from review.cases.models import Case, Erasable


class SavedView(models.Model):
    """A filter of the case list under a name, for everyone who reads the workspace."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="saved_views", db_index=False)
    name = models.TextField()
    filter = models.JSONField()
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="view_name_once")]


class Tag(Erasable):
    """A word that somebody put on a case to find it again. No rule or figure reads it, and no export holds it."""

    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    name = models.TextField(db_index=True)

    class Meta(Erasable.Meta):
        constraints = [models.UniqueConstraint(fields=["case", "name"], name="tag_once")]


class BulkAction(models.Model):
    """What somebody asked for a number of cases, and what came of it."""

    job = models.OneToOneField(Job, models.PROTECT, primary_key=True, related_name="+")
    action = models.TextField()
    name = models.TextField(help_text="Of the tag, gold set or suite.")
    cases = models.JSONField(help_text="The ranges of the ids of the cases that matched when it was asked for.")
    changed = models.PositiveIntegerField(default=0)
