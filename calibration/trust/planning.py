"""Turn reviewer-hours a week into an audit rate for each declared slice."""

from math import ceil

from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field

from calibration.stats.audit_plan import Segment, plan_audits
from calibration.trust.progress import Need
from calibration.trust.slices import certifiable
from calibration.trust.summary import figures_of
from calibration.trust.traffic import weekly_cases
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Refused
from judgegov.base.policies.actions import revise
from judgegov.base.policies.queries import current
from review.cases.slices import Slice, Traits, cases_of, name_of
from review.queue.capacity import recent_pace
from review.routing.policy import AuditRate, RoutingPolicy
from review.routing.rules import audit_probability


class AuditBudget(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    hours_per_week: float = Field(
        gt=0, le=100_000, title="Reviewer-hours a week", description="Reviewer-hours for blind audits."
    )
    floor: float = Field(0.02, ge=0.001, le=1, description="The audit rate that every case keeps.")
    seconds_per_rating: float | None = Field(
        None, ge=1, le=86_400, title="Seconds a rating", description="Left out: as measured."
    )


class PlannedSlice(BaseModel):
    declaration: int
    name: str
    weekly_cases: float
    audits_expected: int | None
    rate_now: float
    rate: float
    weeks_now: float | None
    weeks: float | None


class AuditPlanResult(BaseModel):
    audit_rate: float = Field(description="For every case: the floor, raised by the hours that are left over.")
    audit_rates: list[AuditRate]
    seconds_per_rating: float
    raters: int
    weekly_cases: float = Field(description="That the rules would let the judge decide.")
    hours_now: float
    hours_for_floor: float
    hours_planned: float
    slices: list[PlannedSlice]


def plan(workspace: Workspace, budget: AuditBudget) -> AuditPlanResult:
    """From the stored figures, so that it costs the same at any size."""
    needs, routing = figures_of(workspace).needs, current(workspace, RoutingPolicy)
    weekly = weekly_cases(workspace)
    seconds = budget.seconds_per_rating or recent_pace(workspace, timezone.now()).seconds_per_rating
    hours_an_audit = routing.raters * seconds / 3600

    wanting = {str(each.declaration): each for each in needs if each.wants_audits}
    sampled = {key: each.sampled_by for key, each in wanting.items()}
    settled = [each.slice for each in needs if not each.wants_audits]
    segments = [
        Segment(
            cases,
            frozenset(key for key, conditions in sampled.items() if any(map(traits.within, conditions))),
            certified=any(certifiable(traits, slice_) for slice_ in settled),
        )
        for traits, cases in weekly.items()
    ]
    needed = {}
    for key, each in wanting.items():
        # Only part of what is sampled for a slice may lie in it.
        reached, inside = sum(s.weekly_cases for s in segments if key in s.slices), _weekly_cases(weekly, each.slice)
        audits = each.audits_expected
        needed[key] = ceil(audits * reached / inside) if audits is not None and inside else None
    found = plan_audits(segments, needed, budget.hours_per_week / hours_an_audit, budget.floor)

    rates = [
        AuditRate.model_validate({"dimension": dimension, "value": value, "rate": each.rate})
        for each in found.slices
        if each.rate > found.base_rate
        for condition in sampled[each.slice]
        for dimension, value in condition.items()
    ]
    planned = routing.model_copy(update={"audit_rate": found.base_rate, "audit_rates": tuple(rates)})
    return AuditPlanResult(
        audit_rate=found.base_rate,
        audit_rates=rates,
        seconds_per_rating=seconds,
        raters=routing.raters,
        weekly_cases=sum(weekly.values()),
        hours_now=sum(n * audit_probability(traits, routing) for traits, n in weekly.items()) * hours_an_audit,
        hours_for_floor=found.floor_audits * hours_an_audit,
        hours_planned=found.weekly_audits * hours_an_audit,
        slices=[_planned(wanting[each.slice], weekly, routing, planned) for each in found.slices],
    )


def _weekly_cases(weekly: dict[Traits, float], slice_: Slice) -> float:
    return sum(cases for traits, cases in weekly.items() if certifiable(traits, slice_))


def _planned(need: Need, weekly: dict[Traits, float], now: RoutingPolicy, then: RoutingPolicy) -> PlannedSlice:
    members = [traits for traits in weekly if certifiable(traits, need.slice)]
    cases = _weekly_cases(weekly, need.slice)
    audits = need.audits_expected

    def lowest_rate(policy: RoutingPolicy) -> float:
        return min((audit_probability(traits, policy) for traits in members), default=policy.audit_rate)

    def weeks(policy: RoutingPolicy) -> float | None:
        pace = cases * lowest_rate(policy)
        return audits / pace if audits is not None and pace else None

    return PlannedSlice(
        declaration=need.declaration,
        name=name_of(cases_of(need.slice)),
        weekly_cases=cases,
        audits_expected=audits,
        rate_now=lowest_rate(now),
        rate=lowest_rate(then),
        weeks_now=weeks(now),
        weeks=weeks(then),
    )


def adopt_plan(*, actor: Actor, workspace: Workspace, budget: AuditBudget) -> AuditPlanResult:
    """Put the plan's rates into the routing policy, in place of its present audit rates."""
    require(actor, Ability.MANAGE, workspace)
    found = plan(workspace, budget)
    if not found.weekly_cases:
        raise Refused("There is no recent traffic to plan from. Send cases first.")
    rates = {"audit_rate": found.audit_rate, "audit_rates": tuple(found.audit_rates)}
    with transaction.atomic():
        lock(Lock.CONFIGURATION, workspace.pk)
        revise(actor=actor, workspace=workspace, policy=current(workspace, RoutingPolicy).model_copy(update=rates))
    return found
