from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Case as Choose
from django.db.models import Count, ExpressionWrapper, F, Min, Q, QuerySet, Value, When
from django.db.models.fields import DateTimeField
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.access.roles import Ability, people_who_can
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current
from review.labels.deadlines import DeadlinePolicy
from review.labels.models import DomainLimit, RaterHold, Resolution, Review, Seat
from review.labels.stakes import has_a_stake
from review.routing.models import Routing
from review.routing.queries import stalled

QUEUE_ORDER = ("-priority", "draw", "deadline", "-risk", "id")
FRONT = 2000


class Age(NamedTuple):
    label: str
    at_least: timedelta
    under: timedelta | None

    def holds(self, now: datetime) -> Q:
        old_enough = Q(opened_at__lte=now - self.at_least)
        return old_enough & Q(opened_at__gt=now - self.under) if self.under else old_enough


AGES = {
    "hour": Age("Under 1 h", timedelta(0), timedelta(hours=1)),
    "hours": Age("1 to 4 h", timedelta(hours=1), timedelta(hours=4)),
    "day": Age("4 to 24 h", timedelta(hours=4), timedelta(days=1)),
    "days": Age("1 to 3 days", timedelta(days=1), timedelta(days=3)),
    "week": Age("3 to 7 days", timedelta(days=3), timedelta(days=7)),
    "older": Age("Over 7 days", timedelta(days=7), None),
}


def front(workspace: Workspace) -> list[int] | None:
    """The ids of the reviews that come first, if there are too many to count on every visit to the page."""
    ids = list(workspace.reviews.backlog().order_by(*QUEUE_ORDER).values_list("id", flat=True)[: FRONT + 1])
    return ids[:FRONT] if len(ids) > FRONT else None


def _among(ids: list[int] | None, field: str = "id") -> Q:
    return Q() if ids is None else Q(any_of(field, ids))


def overdue() -> Q:
    return Q(deadline__lte=timezone.now())


def due_soon(workspace: Workspace, since: datetime | None = None) -> Q:
    """In the last part of the time allowed; with `since`, only those that were not yet then."""
    now, share = timezone.now(), current(workspace, DeadlinePolicy).warn_share

    def near(moment: datetime) -> Q:
        warning = (F("deadline") - F("opened_at")) * share
        return Q(deadline__lte=ExpressionWrapper(Value(moment) + warning, DateTimeField()))

    soon = Q(deadline__gt=now) & near(now)
    return soon & ~near(since) if since else soon


def reviewer_domains(workspace: Workspace) -> dict[int, list[str]]:
    """Each reviewer's domains by user id; an empty list means all."""
    limits = dict(DomainLimit.objects.filter(workspace=workspace).values_list("user_id", "domains"))
    return {pk: limits.get(pk, []) for pk in people_who_can(Ability.RATE, workspace).values_list("pk", flat=True)}


def working_reviewers(workspace: Workspace) -> dict[int, list[str]]:
    """`reviewer_domains` without those who are held back from real cases."""
    held = set(RaterHold.objects.filter(workspace=workspace).values_list("user_id", flat=True))
    return {pk: domains for pk, domains in reviewer_domains(workspace).items() if pk not in held}


def assignable(workspace: Workspace) -> QuerySet[User]:
    raters, adjudicators = (people_who_can(each, workspace).values("pk") for each in (Ability.RATE, Ability.ADJUDICATE))
    return User.objects.filter(Q(pk__in=raters) | Q(pk__in=adjudicators)).order_by("username")


def unstaffed(workspace: Workspace, among: list[int] | None = None) -> Q:
    """Reviews that the present people can't finish: too few may rate them, or nobody may adjudicate them."""
    reviewers = working_reviewers(workspace)
    eligible: Any = Value(0)
    for pk, domains in reviewers.items():
        may_rate = ~Q(barred__contains=[pk]) & (Q(domain__in=domains) if domains else Q())
        eligible += Choose(When(may_rate, then=1), default=0)
    seats = Seat.objects.filter(_among(among, "review_id"), workspace=workspace, state=Seat.State.OPEN)
    short = seats.values("review").annotate(wanted=Count("id"), people=Min(eligible)).filter(wanted__gt=F("people"))

    no_adjudicator = Q(state=Review.State.ADJUDICATION)
    for person in people_who_can(Ability.ADJUDICATE, workspace):
        no_adjudicator &= has_a_stake(person)
    return Q(pk__in=short.values("review")) | no_adjudicator


def stalled_cases(workspace: Workspace, since: datetime | None = None) -> QuerySet[Routing]:
    """Those that ended without a verdict and wait to be reopened; with `since`, those that ended after it."""
    ended = Resolution.objects.filter(Q(created_at__gt=since) if since else Q(), verdict=None)
    return stalled(workspace).filter(case__in=ended.values("review__case"))


def summary(workspace: Workspace, among: list[int] | None = None) -> dict[str, Any]:
    return (
        workspace.reviews.backlog()
        .filter(_among(among))
        .aggregate(
            reviews=Count("id"),
            awaiting_adjudication=Count("id", filter=Q(state=Review.State.ADJUDICATION)),
            overdue=Count("id", filter=overdue()),
            due_soon=Count("id", filter=due_soon(workspace)),
            unstaffed=Count("id", filter=unstaffed(workspace, among)),
            oldest_opened_at=Min("opened_at"),
        )
    )


def ageing(workspace: Workspace, among: list[int] | None = None) -> dict[str, tuple[int, int]]:
    """For each age, the reviews that are (still in time, overdue)."""
    now = timezone.now()
    counts = (
        workspace.reviews.backlog()
        .filter(_among(among))
        .aggregate(
            **{key: Count("id", filter=age.holds(now)) for key, age in AGES.items()},
            **{f"{key}_late": Count("id", filter=age.holds(now) & overdue()) for key, age in AGES.items()},
        )
    )
    return {key: (counts[key] - counts[f"{key}_late"], counts[f"{key}_late"]) for key in AGES}
