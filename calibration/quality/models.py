from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils import timezone

from calibration.stats.falls import Noticed, Suspicion, Where
from judgegov.base.access.models import Workspace
from judgegov.base.ui.templatetags.ui import percent


class Watch(models.Model):
    """The last search of a workspace for falls."""

    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True, related_name="+")
    last_event = models.BigIntegerField(default=0)
    searched_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0)
    recent = models.JSONField(null=True, help_text="The pass rate of the last weeks, for the home page.")


class FallQuerySet(models.QuerySet["Fall"]):
    def open(self) -> Self:
        """Confirmed ones first."""
        return self.filter(ended_at=None).order_by("state", "-id")


class Fall(models.Model):
    """A fall in the pass rate of one slice. It holds no case text."""

    class State(models.TextChoices):
        SUSPECTED = "suspected"
        CONFIRMED = "confirmed"
        CLEARED = "cleared", "People saw no fall"
        OVER = "over", "It is over"
        DISMISSED = "dismissed"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="falls")
    slice = models.JSONField(help_text="Any of domain, release and criterion. Empty: the whole app.")
    state = models.TextField(choices=State, default=State.SUSPECTED)
    baseline_from = models.DateField()
    since = models.DateField()
    earlier_releases = ArrayField(models.TextField(), default=list, help_text="What a release is compared with.")
    level_from = models.DateField(help_text="A further fall in this slice is measured against the days from this on.")
    judge_before = models.FloatField()
    judge_after = models.FloatField()

    error = models.FloatField(help_text="The chance of a false confirmation that its test may spend.")
    look = models.PositiveSmallIntegerField(default=0)
    last_case = models.BigIntegerField(help_text="This look leaves out cases that came later.")
    probabilities = ArrayField(models.FloatField(), default=list, help_text="This look's sample, before and after.")
    asked_at = models.DateTimeField(default=timezone.now)
    labels = models.PositiveIntegerField(default=0)
    waiting = models.PositiveIntegerField(default=0)
    people_before = models.FloatField(null=True)
    people_after = models.FloatField(null=True)
    interval = ArrayField(models.FloatField(), null=True, help_text="Of after minus before.")
    criterion = models.TextField(default="", help_text="The one whose failures rose most.")
    examples = ArrayField(models.BigIntegerField(), default=list, help_text="Cases that people failed.")

    suspected_at = models.DateTimeField(default=timezone.now)
    confirmed_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    objects = FallQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return reverse("fall", args=[self.workspace.slug, self.pk])

    @property
    def path(self) -> str:
        return f"quality/falls/{self.pk}/"

    @property
    def where(self) -> Where:
        return Where(**self.slice)

    @property
    def suspicion(self) -> Suspicion:
        days = self.baseline_from.toordinal(), self.since.toordinal()
        return Suspicion(self.where, *days, self.judge_before, self.judge_after, 0, self.earlier_releases)

    @property
    def noticed(self) -> Noticed:
        return Noticed(self.where, self.level_from.toordinal(), self.ended_at is None)

    @property
    def subject(self) -> str:
        domain, release, criterion = self.where
        parts = [
            f"on {criterion}" if criterion else "",
            "" if domain is None else f"in {domain}" if domain else "of cases without a domain",
            f"of release {release}" if release else "",
        ]
        return " ".join(["The pass rate", *filter(None, parts)])

    @property
    def headline(self) -> str:
        return f"{self.subject} {'has' if self.confirmed_at else 'may have'} fallen since {self.since:%-d %b}."

    @property
    def detail(self) -> str:
        if self.confirmed_at:
            cause = f" Failures rose most on {self.criterion}." if self.criterion and not self.where.criterion else ""
            now, before = percent(self.people_after, 0), percent(self.people_before, 0)
            return f"People would pass {now}, against {before} before.{cause}"
        judge = f"The judge passes {percent(self.judge_after, 0)}, against {percent(self.judge_before, 0)} before."
        if self.ended_at:
            return judge
        if self.waiting:
            return f"{judge} Random cases are in the queue to check that: {self.waiting:,} to go."
        return f"{judge} People's {self.labels:,} labels neither confirm nor rule it out."
