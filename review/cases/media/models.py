from django.contrib.postgres.fields import ArrayField
from django.db import models

from judgegov.base.access.models import Workspace
from review.cases.models import Case, Erasable


class StoredMedium(models.Model):
    """A file, once for each content in a workspace. It goes with its last use. `Kept` explains the fields."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+", db_index=False)
    digest = models.TextField()
    mark = models.TextField()
    kind = models.TextField()
    media_type = models.TextField()
    size = models.PositiveIntegerField()
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    pages = ArrayField(models.TextField())
    properties = models.TextField()
    picture_pages = ArrayField(models.PositiveIntegerField())
    is_only_text = models.BooleanField()
    may_leave = models.BooleanField()
    problem = models.TextField()
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "digest"], name="medium_once")]


class MediumUse(Erasable):
    """That a case came with a file. A file is reached only through such a row, never by a reference alone."""

    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, related_name="+")
    medium = models.ForeignKey(StoredMedium, models.DO_NOTHING, related_name="uses")
