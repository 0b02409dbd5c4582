from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.access.roles import Actor, Channel


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    STOPPED = "stopped"
    CANCELLED = "cancelled"
    FINISHED = "finished"


ACTIVE = (State.QUEUED, State.RUNNING)


class JobQuerySet(models.QuerySet["Job"]):
    def unfinished(self) -> "JobQuerySet":
        return self.exclude(state=State.FINISHED)

    def ready(self) -> "JobQuerySet":
        """Those that can go on now: a job waits until its children have finished."""
        return self.filter(~Exists(Job.objects.unfinished().filter(parent=OuterRef("pk"))), state__in=ACTIVE)


class Job(models.Model):
    """It holds no case text. What it finds is kept in its feature's own rows."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="jobs")
    kind = models.TextField(help_text="A key of the setting JOB_KINDS.")
    title = models.TextField()
    arguments = models.JSONField(default=dict)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    state = models.TextField(choices=State, default=State.QUEUED)
    error = models.TextField(default="", help_text="Why it stopped.")
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    crashes = models.PositiveSmallIntegerField(default=0, help_text="Turns in a row that began and never ended.")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    channel = models.TextField(help_text="How its author came in.")
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["id"], condition=Q(state__in=ACTIVE), name="job_active")]

    @property
    def actor(self) -> Actor:
        return Actor(self.created_by, Channel(self.channel))

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    def family(self) -> list["Job"]:
        """Itself, and then the jobs that it waits for, at any depth."""
        return [self, *(each for child in self.children.order_by("id") for each in child.family())]

    def move(self, allowed: tuple[State, ...], state: State, error: str = "") -> bool:
        """Change its state, unless that is no longer one of those allowed."""
        finished_at = timezone.now() if state == State.FINISHED else None
        still = Job.objects.filter(pk=self.pk, state__in=allowed)
        moved = still.update(state=state, error=error, finished_at=finished_at, crashes=0)
        self.refresh_from_db(fields=["state", "error", "done", "finished_at"])
        return bool(moved)
