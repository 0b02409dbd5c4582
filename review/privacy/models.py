from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.db import append_only
from review.cases.models import UNCHECKED, Case, Erasable


class Clearance(Erasable):
    """What an admin decided about a case's findings. Applying `redactions` to its text gives the cleared copy."""

    case = models.OneToOneField(Case, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+")
    redactions = models.JSONField(default=dict, help_text="Placeholders by the text that they replace.")
    false_alarms = ArrayField(models.TextField(), default=list)
    media = ArrayField(models.TextField(), default=list, help_text="Digests of the images and files that may leave.")
    changed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    changed_at = models.DateTimeField(default=timezone.now)


class Flag(models.Model):
    """A case that had open findings when it was last scanned. It feeds the admin's list; every use scans afresh."""

    case = models.OneToOneField(Case, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+")
    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    kinds = ArrayField(models.TextField())


class ScanProgress(models.Model):
    """How far the background scan has read a workspace's text under one version of its patterns."""

    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True, related_name="+")
    policy_version = models.PositiveIntegerField(default=0)
    last_ids = models.JSONField(default=dict, help_text="The last row read, by table.")
    started_at = models.DateTimeField(default=timezone.now)


class Hold(models.Model):
    """A legal hold. While it stands, its cases are not erased, by request or by retention."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    reference = models.TextField(help_text="The matter, as the legal team names it.")
    covers_all = models.BooleanField(default=False, help_text="Every case of the workspace, future ones included.")
    cases = models.ManyToManyField(Case, related_name="holds")
    placed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    placed_at = models.DateTimeField(default=timezone.now)
    released_at = models.DateTimeField(null=True)


class Erasure(models.Model):
    """The record that a case's text was erased."""

    class Cause(models.TextChoices):
        REQUEST = "request", "On request"
        RETENTION = "retention", "Retention ended"

    case = models.OneToOneField(Case, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+")
    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, db_constraint=False, related_name="+")
    cause = models.TextField(choices=Cause)
    erased_by = models.ForeignKey(User, models.DO_NOTHING, null=True, **UNCHECKED)
    erased_at = models.DateTimeField()

    class Meta:
        triggers = [append_only()]


class ErasedId(models.Model):
    """An id that erasure replaced, so that no import brings its case back. Nothing says which case had it."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="erased_ids", db_index=False)
    digest = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "digest"], name="erased_id_once")]
