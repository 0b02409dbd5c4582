from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from judgegov.base.access.models import Workspace
from review.cases.models import Case


class Piece(models.Model):
    """What one request brought of a trace. It is case text, and goes when its trace closes."""

    workspace = models.ForeignKey(
        Workspace, models.DO_NOTHING, related_name="trace_pieces", db_index=False, db_constraint=False
    )
    trace_id = models.TextField(db_collation="C")
    parts = models.TextField(help_text="JSON, which PostgreSQL need not parse.")
    size = models.PositiveIntegerField()
    has_root = models.BooleanField()
    digests = ArrayField(models.BigIntegerField(), default=list, help_text="Of the texts that it is the first to hold.")
    is_score = models.BooleanField(default=False, help_text="It holds a pass for one span, and no spans.")
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["workspace", "trace_id"], name="piece_by_trace")]


class ClosedTrace(models.Model):
    case = models.OneToOneField(Case, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+")
    keys = ArrayField(models.BigIntegerField(), help_text="Digests of the parts that made it, to know a repeat by.")
    steps = ArrayField(models.TextField(), default=list, help_text="The spans whose pass is no pass of its answer.")


class CutTrace(models.Model):
    """Part of this trace was acknowledged and is gone, so no judge decides a case made from the rest."""

    workspace = models.ForeignKey(Workspace, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    trace_id = models.TextField(db_collation="C")
    cut_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "trace_id"], name="cut_once")]
