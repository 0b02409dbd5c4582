from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone
from pydantic import ValidationError

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from review.cases.models import Case
from review.imports.policy import trace_draw
from review.sync.connection import connected
from review.sync.sources import SOURCES, Source

IN_STEP = timedelta(minutes=10)


class Sync(models.Model):
    """A project in another tool, and how far it has been read."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="syncs", db_index=False)
    name = models.TextField()
    tool = models.TextField()
    url = models.TextField()
    project = models.TextField(help_text="As the admin named it.")
    project_id = models.TextField()
    key_variable = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    since = models.DateField(null=True)
    filter = models.TextField(default="")
    share = models.FloatField(default=1)
    earlier_shares = models.JSONField(default=list, help_text="Each with the time up to which it holds.")
    rights = ArrayField(models.TextField(), default=list)
    basis = models.TextField(default="")
    mapping = models.JSONField(default=dict, help_text="What a score means, as in an import.")
    pushes = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)

    revision = models.PositiveIntegerField(default=0, help_text="A run that finds another has been overtaken.")
    passes = models.JSONField(default=dict, help_text="By name, where each pass over the tool stands.")
    pushed_to = models.BigIntegerField(default=-1, help_text="The end of the audit chain when all was pushed.")
    next_at = models.DateTimeField(default=timezone.now)
    error = models.TextField(default="")
    failing_since = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="sync_name_once")]

    def __str__(self) -> str:
        return self.name

    @property
    def title(self) -> str:
        return SOURCES[self.tool].title

    @contextmanager
    def source(self, *, is_patient: bool = False) -> Iterator[Source]:
        """Somebody is waiting at a page, unless it `is_patient`."""
        with connected(self.url, self.key_variable, is_patient=is_patient) as connection:
            try:
                yield SOURCES[self.tool](connection, self.project_id, self.filter)
            except (KeyError, TypeError, ValidationError) as error:
                raise Refused(f"{connection.host} does not answer as {self.title} does.", field="url") from error

    def link_to(self, trace_id: str) -> str:
        return self.url + SOURCES[self.tool].page_of(self.project_id, trace_id)

    def draw_of(self, trace_id: str) -> float:
        """Seeded from the database: a restore may bring a new secret key, which would draw the past a second time."""
        return trace_draw(trace_id, seed=str(self.workspace.created_at.timestamp()))

    def share_at(self, at: datetime) -> float:
        """A trace is drawn once, by the share of its own time, or the cases' weights would be wrong."""
        return next((share for until, share in self.earlier_shares if at.timestamp() < until), self.share)

    @property
    def read_to(self) -> datetime | None:
        done = [each["done_to"] for each in self.passes.values() if each.get("done_to")]
        return max(map(datetime.fromisoformat, done), default=None)

    @property
    def is_in_step(self) -> bool:
        return self.read_to is not None and timezone.now() - self.read_to < IN_STEP


class SyncedTrace(models.Model):
    """What is known of one trace. It holds no text, and not the trace's id, which erasure may take from the case."""

    class LeftOut(models.TextChoices):
        UNREADABLE = "unreadable", "Traces that could not be read, or are over the size limit"
        SCORES = "scores", "Traces with a score that could not be read"
        UNCLEAR = "unclear", "Traces with people's scores whose meaning you have yet to give"
        LABELS = "labels", "Traces with labels that skip a critical criterion or don't fit the criteria"

    sync = models.ForeignKey(Sync, models.CASCADE, related_name="traces", db_index=False)
    key = models.TextField(db_collation="C", help_text="A digest of its id.")
    case = models.ForeignKey(Case, models.DO_NOTHING, null=True, db_constraint=False, related_name="synced_traces")
    marks = ArrayField(models.TextField(), default=list, help_text="Of its scores, and the mapping that read them.")
    left_out = models.TextField(choices=LeftOut, default="")
    is_origin = models.BooleanField(default=False, help_text="The case's text is this trace's, as first read.")
    labels = models.JSONField(default=dict, help_text="By rater, digests of the labels given in this round.")
    round = models.PositiveSmallIntegerField(default=1)
    pushed = models.JSONField(default=dict, help_text="By name, the value of each score there, and of its comment.")
    pushed_for = models.TextField(default="", help_text="The case's state when it was last pushed.")
    push_refused = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sync", "key"], name="synced_trace_once")]
        indexes = [models.Index(fields=["sync", "id"], condition=~Q(left_out=""), name="synced_trace_left_out")]

    @property
    def url(self) -> str:
        return self.sync.link_to(self.case.external_id) if self.case else ""
