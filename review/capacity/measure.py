"""What the forecast is fed: recent traffic, the people's recent pace, and the backlog as it stands."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Exists, Min, OuterRef, Sum
from django.db.models.functions import Least, TruncHour

from judgegov.base.access.models import Workspace
from review.capacity.forecast import Waiting
from review.labels.models import Rating, Review, Seat
from review.queue.queries import backlog, working_reviewers
from review.routing.models import Routing

DAY = timedelta(days=1)
WINDOW = 14 * DAY
# What a workspace is sent in its first hour is a backlog, and says nothing about a daily rate.
FIRST_LOAD = timedelta(hours=1)
# A page left open over lunch is not handling time.
LONGEST_RATING_SECONDS = 1800.0
ENOUGH_RATINGS = 20
ASSUMED_SECONDS = 120.0
ASSUMED_HOURS = 2.0


class Traffic(NamedTuple):
    impact: str
    domain: str
    reasons: list[str]
    audit_probability: float
    cases_per_day: float


@dataclass(frozen=True)
class Pace:
    hours_per_day: list[float]
    seconds_per_rating: float
    timed_ratings: int
    adjudications_per_review: float

    @property
    def is_assumed(self) -> bool:
        return self.timed_ratings < ENOUGH_RATINGS


def recent_traffic(workspace: Workspace, now: datetime) -> list[Traffic]:
    """Cases that came with their labels made no work, so they stay out."""
    routings = Routing.objects.filter(workspace=workspace)
    first = routings.order_by("case").values_list("routed_at", flat=True).first()
    start = max((first or now) + FIRST_LOAD, now - WINDOW)
    labelled = Review.objects.filter(case=OuterRef("case"), kind=Review.Kind.IMPORTED)
    groups = routings.filter(~Exists(labelled), routed_at__gt=start)
    rows = groups.values_list("case__impact", "case__domain", "reasons", "audit_probability").annotate(Count("pk"))
    days = max((now - start) / DAY, 1)
    return [Traffic(impact, domain, reasons, audit, cases / days) for impact, domain, reasons, audit, cases in rows]


def recent_pace(workspace: Workspace, now: datetime) -> Pace:
    reviewers = working_reviewers(workspace)
    recent = Rating.objects.filter(review__workspace=workspace, created_at__gt=now - WINDOW, seat__isnull=False)
    timed = recent.filter(seconds__gt=0).exclude(review__kind=Review.Kind.CHECK)
    rows = list(
        timed.values("rater").annotate(
            ratings=Count("id"), worked=Sum(Least("seconds", LONGEST_RATING_SECONDS)), first=Min("created_at")
        )
    )
    ratings = sum(row["ratings"] for row in rows)
    if ratings < ENOUGH_RATINGS:
        return Pace([ASSUMED_HOURS] * len(reviewers), ASSUMED_SECONDS, ratings, 0)
    days = max((now - min(row["first"] for row in rows)) / DAY, 1)
    worked = {row["rater"]: row["worked"] for row in rows}
    finished = Review.objects.filter(pk__in=timed.values("review"), state__in=["adjudication", "resolved"])
    endings = Counter(dict(finished.values_list("resolution__kind").annotate(Count("id"))))
    split = endings.total() - endings["consensus"] - endings["unratable"]
    return Pace(
        [worked.get(pk, 0) / 3600 / days for pk in reviewers],
        sum(worked.values()) / ratings,
        ratings,
        split / (endings.total() or 1),
    )


def waiting_now(workspace: Workspace, now: datetime) -> list[Waiting]:
    """Unrated seats, grouped by priority and by the hour of their deadline."""
    reviews = backlog(workspace).filter(state=Review.State.OPEN)
    seats = Seat.objects.filter(workspace=workspace, state=Seat.State.OPEN, review__in=reviews)
    groups = seats.values("priority", hour=TruncHour("deadline")).annotate(
        due=Min("deadline"), reviews=Count("review", distinct=True), unrated=Count("id")
    )
    return [Waiting(row["priority"], (row["due"] - now) / DAY, row["reviews"], row["unrated"]) for row in groups]
