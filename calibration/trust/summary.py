"""Act on new audits, and store the figures that the overview, the trust map and the report read."""

import time
from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, Q
from django.utils import timezone
from pydantic import BaseModel, ValidationError

from calibration.governance.recalls import advance_recalls
from calibration.trust.basis import Basis, current_basis
from calibration.trust.certificates import (
    earns_by_audits,
    follow_certificates,
    issue_earned,
    withdraw_unsound,
)
from calibration.trust.closing import close_failing, recall_closed, spare_certified
from calibration.trust.criteria import CriterionRow, criteria_rows
from calibration.trust.earning import call_up_next, follow_plan, plan_steps
from calibration.trust.kept_evidence import present_evidence
from calibration.trust.marks import Mark, StressResult, marks_of, stress_results
from calibration.trust.models import Summary
from calibration.trust.outlook import Earning, earning_of
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import Need, needs_of
from calibration.trust.steps import certify_steps
from calibration.trust.traffic import INLINE_CASES, count_traffic, is_small
from calibration.trust.trends import PassRates, Trends, pass_rates, trends
from calibration.trust.trust_map import TrustMap, draw_map
from judgegov.base.access.models import Workspace
from judgegov.base.audit import activity
from judgegov.base.policies.queries import current
from review.judges.authority_models import Grant
from review.labels.models import Review
from review.queue.queries import front, overdue, unstaffed, working_reviewers
from review.routing.facts import Lineup, current_lineup
from review.routing.waiting import decide_waiting, extend_sample, in_the_pool
from review.teams.sent import awaiting_assignment

# Certificates expire and days end with no event to say so.
LONGEST_AGE = timedelta(minutes=15)


class Backlog(BaseModel):
    open: int
    overdue: int
    adjudication: int
    stuck: int = 0
    """Nobody here can finish them, and they hold up the count of the reviews behind them."""


class TrustFigures(BaseModel):
    as_of: datetime
    judge_id: int | None
    grant_id: int | None
    earns_by_audits: bool
    require_certified: bool
    audit_rate: float
    watch_only: bool
    map: TrustMap
    earning: Earning
    criteria: dict[str, CriterionRow]
    unassigned: list[str]
    needs: list[Need]
    pass_rates: PassRates
    trends: Trends
    marks: list[Mark]
    stress: list[StressResult]
    backlog: Backlog


def figures_of(workspace: Workspace) -> TrustFigures:
    """The stored figures, computed afresh if that is quick or there are none."""
    summary = Summary.objects.filter(workspace=workspace).defer("weekly").first()
    try:
        figures = TrustFigures.model_validate(summary and summary.figures)
    except ValidationError:  # None yet, or another release's.
        return refresh(workspace)
    assert summary is not None
    if figures.pass_rates.overall.true.cases <= INLINE_CASES and is_stale(summary) and is_small(workspace):
        return refresh(workspace)
    return figures


def is_stale(summary: Summary) -> bool:
    if summary.refreshed_at is None or abs(timezone.now() - summary.refreshed_at) > LONGEST_AGE:
        return True
    return activity.last_event(summary.workspace_id) != summary.last_event


def act_on_audits(workspace: Workspace) -> None:
    """Bring the judge's authority and its decisions into line with the audits. Call it holding no lock."""
    basis, policy = current_basis(workspace), current(workspace, TrustPolicy)
    extend_sample(workspace, basis.routings(), basis.lineup)
    with present_evidence(workspace, to_act=True) as evidence:
        close_failing(evidence, policy)
        with transaction.atomic():
            withdraw_unsound(evidence, policy)
            issue_earned(evidence, policy)
            certify_steps(evidence, policy)
            spare_certified(evidence)
            follow_certificates(workspace)
        plan = plan_steps(replace(evidence, basis=replace(evidence.basis, lineup=current_lineup(workspace))), policy)
    recall_closed(workspace)
    advance_recalls(workspace)
    if follow_plan(workspace, plan, policy):
        act_on_audits(workspace)
        return
    decide_waiting(workspace)
    call_up_next(workspace, plan)


def close_at_once(workspace: Workspace) -> None:
    """Stop the judge wherever the audits now show it failing. `recall_closed` then takes back what it approved."""
    with present_evidence(workspace, to_act=True) as evidence:
        policy = current(workspace, TrustPolicy)
        close_failing(evidence, policy)
        with transaction.atomic():
            withdraw_unsound(evidence, policy)
            follow_certificates(workspace)


def refresh(workspace: Workspace) -> TrustFigures:
    started, now, last_event = time.monotonic(), timezone.now(), activity.last_event(workspace.pk)
    Summary.objects.bulk_create([Summary(workspace=workspace)], ignore_conflicts=True)
    act_on_audits(workspace)
    (standing, weekly), policy = count_traffic(current_basis(workspace)), current(workspace, TrustPolicy)
    with present_evidence(workspace) as evidence:
        basis, trust_map, needs = evidence.basis, draw_map(evidence, standing, policy), needs_of(evidence, policy)
        criteria, earning = criteria_rows(evidence, _approvals_proven(basis.lineup)), earning_of(evidence, policy)
    waiting = workspace.reviews.backlog().aggregate(
        open=Count("id"),
        overdue=Count("id", filter=overdue()),
        adjudication=Count("id", filter=Q(state=Review.State.ADJUDICATION)),
    )
    figures = TrustFigures(
        as_of=now,
        judge_id=basis.lineup.judge.pk if basis.lineup.judge else None,
        grant_id=basis.lineup.grant.pk if basis.lineup.grant else None,
        earns_by_audits=earns_by_audits(basis),
        require_certified=basis.policy.require_certified,
        audit_rate=basis.policy.audit_rate,
        watch_only=basis.policy.watch_only,
        map=trust_map,
        earning=earning,
        criteria=criteria,
        unassigned=[] if workspace.is_pairwise else awaiting_assignment(workspace),
        needs=needs,
        pass_rates=pass_rates(workspace),
        trends=trends(workspace),
        marks=marks_of(workspace),
        stress=stress_results(workspace),
        backlog=Backlog(**waiting, stuck=_stuck(basis)),
    )
    # A slower refresh that began earlier must not overwrite a newer one.
    Summary.objects.filter(workspace=workspace, last_event__lte=last_event).update(
        figures=figures.model_dump(mode="json"),
        weekly=list(weekly.items()),
        last_event=last_event,
        refreshed_at=now,
        seconds=time.monotonic() - started,
    )
    return figures


def _stuck(basis: Basis) -> int:
    workspace = basis.workspace
    in_turn = workspace.reviews.backlog().filter(case__in=in_the_pool(basis.routings(), basis.lineup).values("case"))
    return in_turn.filter(unstaffed(workspace, front(workspace))).count() if working_reviewers(workspace) else 0


def _approvals_proven(lineup: Lineup) -> bool:
    """By a certificate in scope or by a gold set, and not closed since."""
    closed = any(slice_ == {"verdict": "pass"} and not spared for slice_, spared in lineup.scope.closed)
    if lineup.grant is None or closed:
        return False
    certified = any(slice_.get("verdict") == "pass" for slice_, _ in lineup.scope.allowed)
    return certified or lineup.grant.kind in (Grant.Kind.ACTIVE, Grant.Kind.FALLBACK)
