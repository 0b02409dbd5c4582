"""The capacity plan: the forecast as things stand, and under changes of people or rules."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from statistics import fmean
from typing import NamedTuple

from django.db.models import Count, Exists, Min, OuterRef, Q, Sum
from django.db.models.functions import Least, TruncHour
from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field

from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current
from review.authority.state import Authority
from review.labels.deadlines import DeadlinePolicy, Terms, terms_for
from review.labels.models import Rating, Review, Seat
from review.labels.reasons import EVEN_WHEN_WATCHING, Reason
from review.queue.forecast import Forecast, Stream, Team, Waiting, forecast
from review.queue.queries import working_reviewers
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy

DAY = timedelta(days=1)
WINDOW = 14 * DAY
# What a workspace is sent in its first hour is a backlog, and says nothing about a daily rate.
FIRST_LOAD = timedelta(hours=1)
# A page left open over lunch is not handling time.
LONGEST_RATING_SECONDS = 1800.0
ENOUGH_RATINGS = 20
ASSUMED_SECONDS = 120.0
ASSUMED_HOURS = 2.0
# The routing rules that a policy can switch off.
OPTIONAL_RULES = tuple(reason for reason in Reason.values if reason in RoutingPolicy.model_fields)


# What the forecast is fed: recent traffic, the people's recent pace, and the backlog as it stands.


class RecentTraffic(NamedTuple):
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


def recent_traffic(workspace: Workspace, now: datetime) -> list[RecentTraffic]:
    """Cases that came with their labels made no work, so they stay out."""
    routings = Routing.objects.traffic().filter(workspace=workspace)
    first = routings.order_by("case").values_list("routed_at", flat=True).first()
    start = max((first or now) + FIRST_LOAD, now - WINDOW)
    labelled = Review.objects.filter(case=OuterRef("case"), kind=Review.Kind.IMPORTED)
    groups = routings.filter(~Exists(labelled), routed_at__gt=start)
    rows = groups.values_list("case__impact", "case__domain", "reasons", "audit_probability").annotate(Count("pk"))
    days = max((now - start) / DAY, 1)
    return [
        RecentTraffic(impact, domain, reasons, audit, cases / days) for impact, domain, reasons, audit, cases in rows
    ]


def recent_pace(workspace: Workspace, now: datetime) -> Pace:
    reviewers = working_reviewers(workspace)
    recent = Rating.objects.filter(review__workspace=workspace, created_at__gt=now - WINDOW, seat__isnull=False)
    timed = recent.filter(seconds__gt=0).real()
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
    reviews = workspace.reviews.backlog().filter(state=Review.State.OPEN)
    seats = Seat.objects.filter(workspace=workspace, state=Seat.State.OPEN, review__in=reviews)
    groups = seats.values("priority", hour=TruncHour("deadline"), late=Q(deadline__lte=now)).annotate(
        due=Min("deadline"), reviews=Count("review", distinct=True), unrated=Count("id")
    )
    return [Waiting(row["priority"], (row["due"] - now) / DAY, row["reviews"], row["unrated"]) for row in groups]


class BacklogHours(BaseModel):
    """The hours of work that wait now. An adjudication is taken to last as long as a rating."""

    rating: float
    adjudication: float
    overdue: float = Field(description="The part of both that is past its deadline.")

    @property
    def total(self) -> float:
        return self.rating + self.adjudication


class Scenario(BaseModel):
    """Changes to try. Whatever is left out stays as measured."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    more_reviewers: int = Field(0, ge=0, le=1000)
    hours_each: float | None = Field(
        None, ge=0.01, le=24, title="Hours a day each", description="Hours of rating a person and calendar day."
    )
    seconds_per_rating: float | None = Field(None, ge=1, le=86_400, title="Seconds a rating")
    cases_per_day: float | None = Field(None, ge=0, le=100_000_000, title="Cases a day")
    raters: int | None = Field(None, ge=1, le=20, title="People who rate each case")
    audit_rate: float | None = Field(None, ge=0, le=1, title="Audit rate (0 to 1)")
    rule_off: str | None = Field(
        None,
        pattern=f"^({'|'.join(OPTIONAL_RULES)})$",
        description="A routing reason that no longer sends cases to people.",
    )
    auto_pass: bool | None = Field(None, description="False: every case goes to people. True: the judge decides again.")


@dataclass(frozen=True)
class StaffingPlan:
    now: datetime
    traffic: list[RecentTraffic]
    pace: Pace
    waiting: list[Waiting]
    routing: RoutingPolicy
    deadlines: DeadlinePolicy
    auto_pass: str
    judge_decides: bool
    adjudications: int
    overdue_adjudications: int

    @property
    def cases_per_day(self) -> float:
        return sum(group.cases_per_day for group in self.traffic)

    def team(self, scenario: Scenario) -> Team:
        hours = [scenario.hours_each or each for each in self.pace.hours_per_day]
        usual = scenario.hours_each or fmean([each for each in hours if each] or [ASSUMED_HOURS])
        return Team(
            hours + [usual] * scenario.more_reviewers, scenario.seconds_per_rating or self.pace.seconds_per_rating
        )

    def streams(self, scenario: Scenario) -> list[Stream]:
        judge_decides = self.judge_decides if scenario.auto_pass is None else scenario.auto_pass
        arrivals: dict[Terms, float] = defaultdict(float)
        for group in self._traffic(scenario):
            reasons = {reason for reason in group.reasons if reason != scenario.rule_off}
            if not judge_decides:
                reasons.add(Reason.NO_AUTHORITY)
            elif not self.judge_decides and group.impact != "high":  # A grant leaves high impact to people.
                reasons.discard(Reason.NO_AUTHORITY)
            if self.routing.watch_only:
                reasons &= set(EVEN_WHEN_WATCHING)
            audited = group.audit_probability if scenario.audit_rate is None else scenario.audit_rate
            raters = scenario.raters or self.routing.raters
            terms = terms_for(self.deadlines, impact=group.impact, domain=group.domain, reasons=reasons, raters=raters)
            arrivals[terms] += group.cases_per_day * (1 if reasons else audited)
        return [
            Stream(terms.priority, terms.time_allowed / DAY, rate, terms.raters) for terms, rate in arrivals.items()
        ]

    def forecast(self, scenario: Scenario) -> Forecast:
        return forecast(self._waiting(scenario), self.streams(scenario), self.team(scenario))

    def backlog_hours(self, scenario: Scenario) -> BacklogHours:
        waiting, hours = self._waiting(scenario), self.team(scenario).seconds_per_rating / 3600
        late = sum(group.seats for group in waiting if group.due_in_days <= 0) + self.overdue_adjudications
        seats = sum(group.seats for group in waiting)
        return BacklogHours(rating=seats * hours, adjudication=self.adjudications * hours, overdue=late * hours)

    def _waiting(self, scenario: Scenario) -> list[Waiting]:
        if not scenario.raters:
            return self.waiting
        # Lowering the number can be applied to open reviews; raising it can't.
        return [replace(group, seats=min(group.seats, group.reviews * scenario.raters)) for group in self.waiting]

    def suspension_hours(self, scenario: Scenario) -> float:
        """The reviewer-hours a day that the judge's authority saves."""
        without, with_judge = (
            sum(
                each.reviews_per_day * each.raters
                for each in self.streams(scenario.model_copy(update={"auto_pass": on}))
            )
            for on in (False, True)
        )
        return (without - with_judge) * self.team(scenario).seconds_per_rating / 3600

    def alternatives(self) -> dict[str, Scenario]:
        options = {"One more reviewer": Scenario(more_reviewers=1), "Three more reviewers": Scenario(more_reviewers=3)}
        if any(hours < ASSUMED_HOURS for hours in self.pace.hours_per_day):
            options[f"Everyone rates {ASSUMED_HOURS:g} hours a day"] = Scenario(hours_each=ASSUMED_HOURS)
        if self.routing.raters > 1:
            options["One rater fewer a review"] = Scenario(raters=self.routing.raters - 1)
        if self.routing.watch_only:
            return options
        for rule in OPTIONAL_RULES:
            if any(rule in group.reasons for group in self.traffic):
                options[f"Without the rule “{rule.replace('_', ' ')}”"] = Scenario(rule_off=rule)
        if self.traffic:
            change = "Judge suspended" if self.judge_decides else "Judge restored"
            options[change] = Scenario(auto_pass=not self.judge_decides)
        return options

    def _traffic(self, scenario: Scenario) -> list[RecentTraffic]:
        if scenario.cases_per_day is None:
            return self.traffic
        if not self.traffic:  # With no mix to go by, assume that every case goes to people.
            return [RecentTraffic("medium", "", [Reason.NO_VERDICT], 0, scenario.cases_per_day)]
        factor = scenario.cases_per_day / self.cases_per_day
        return [group._replace(cases_per_day=group.cases_per_day * factor) for group in self.traffic]


def current_plan(workspace: Workspace) -> StaffingPlan:
    now = timezone.now()
    split = workspace.reviews.backlog().filter(state=Review.State.ADJUDICATION)
    return StaffingPlan(
        now=now,
        traffic=recent_traffic(workspace, now),
        pace=recent_pace(workspace, now),
        waiting=waiting_now(workspace, now),
        routing=current(workspace, RoutingPolicy),
        deadlines=current(workspace, DeadlinePolicy),
        auto_pass=Authority(workspace).state,
        judge_decides=Authority(workspace).grant is not None,
        adjudications=split.count(),
        overdue_adjudications=split.filter(deadline__lte=now).count(),
    )
