"""Regression audits: a fresh run over the fixed set, and a blind human review of random traffic."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from calibration.governance.blind_review import (
    draw_cases,
    grounds_of_audit,
    outcome_of,
    put_to_review,
    release_reviews,
    waiting_cases,
)
from calibration.governance.fixed_sets import (
    case_ids_of,
    reference_of,
    require_fixed_set,
    runs_of,
    start_fixed_runs,
)
from calibration.governance.models import FixedRun, RegressionAudit
from calibration.governance.policy import GovernancePolicy
from calibration.runs.observing import votes_of
from calibration.runs.wording import breaches, plural
from calibration.stats.gates import Check, Result, combine, withhold_pass
from calibration.stats.promotion import labels_to_settle
from calibration.stats.regression import RegressionLimits, check_blind_review, check_fixed_set
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Conflict
from judgegov.base.inbox.actions import notify
from judgegov.base.policies.queries import current_version
from review.authority.gate import admit, examine, obstacles
from review.authority.grounds import Grounds, Misses, labelled_since, observe, truths_for
from review.authority.state import Authority, was_active
from review.authority.stops import breach, note_test, suspend
from review.calls.batches import start_run
from review.cases.queries import lock_cases
from review.judges.authority_models import Grant, Objection, Suspension
from review.judges.models import Judge, Judgment
from review.judges.storing import settle

PURPOSE = "regression_audit"
# Two calls in each order tell the position effect from noise.
PAIRWISE_REPEATS = 2


def regression_audits_of(workspace: Workspace) -> QuerySet[RegressionAudit]:
    related = ("workspace", "judge", "created_by", "fixed_run", "fixed_set__source__gold_set")
    return RegressionAudit.objects.filter(workspace=workspace).select_related(*related).order_by("-id")


@transaction.atomic
def start_regression_audit(
    *, actor: Actor, judge: Judge, trigger: str = RegressionAudit.Trigger.DEMAND
) -> RegressionAudit:
    workspace, afresh = judge.workspace, trigger == RegressionAudit.Trigger.RESTART
    require(actor, Ability.MANAGE, workspace)
    fixed_set, (policy, version) = require_fixed_set(workspace), current_version(workspace, GovernancePolicy)
    suspension = Authority(workspace).last_suspension(judge.criterion) if afresh else None
    # What a recorded judge said before it changed tells nothing of what it says now.
    changed_at = suspension.created_at if suspension and suspension.cause != Suspension.Cause.OWNER else None
    case_ids = draw_cases(judge, policy.blind_review_cases, afresh=afresh, judged_after=changed_at)
    if afresh and len(case_ids) < policy.min_cases:
        judged = f" judged by {judge}{' since the suspension' if changed_at else ''}" if judge.is_recorded else ""
        raise Conflict(
            f"The blind review needs at least {policy.min_cases} cases of traffic{judged}, "
            f"and there are {len(case_ids)}. Send more first."
        )
    lock_cases(case_ids)
    settle(judge, case_ids)
    try:
        audit = RegressionAudit.objects.create(
            workspace=workspace,
            created_by=actor.user,
            judge=judge,
            trigger=trigger,
            fixed_set=fixed_set,
            policy_version=version,
            limits=asdict(policy.limits),
        )
    except IntegrityError as error:
        raise Conflict(f"A regression audit of {judge} is already under way.") from error
    put_to_review(audit, case_ids, afresh=afresh)
    if not judge.is_recorded:
        start_fixed_runs(
            actor=actor, judge=judge, purpose=PURPOSE, repeats=PAIRWISE_REPEATS if workspace.is_pairwise else 1
        )
        audit.blind_run = start_run(actor=actor, judge=judge, case_ids=case_ids, purpose="blind_review").run
        audit.save(update_fields=["blind_run"])
    facts = {"judge": judge.pk, "trigger": trigger, "limits": audit.limits, "blind_cases": len(case_ids)}
    record(actor, "regression_audit.started", workspace, audit, **facts)
    return audit


@transaction.atomic
def cancel_regression_audit(*, actor: Actor, audit: RegressionAudit) -> None:
    require(actor, Ability.GOVERN, audit.workspace)
    audit = RegressionAudit.objects.select_for_update(no_key=True).get(pk=audit.pk)
    if audit.finished_at:
        raise Conflict("This regression audit has already ended.")
    _close(actor, audit, RegressionAudit.CANCELLED)


@transaction.atomic
def advance_regression_audit(audit_id: int) -> None:
    """Check each part as it completes. A fail in either ends the audit at once."""
    audit = RegressionAudit.objects.select_for_update(no_key=True).get(pk=audit_id)
    if audit.finished_at:
        return
    limits, before = RegressionLimits(**audit.limits), (audit.fixed_set_checks, audit.blind_checks)
    if not audit.fixed_set_checks:
        audit.fixed_set_checks = [asdict(check) for check in _check_fixed_set(audit, limits)]
    judged = audit.blind_run is None or audit.blind_run.finished_at
    if not audit.blind_checks and judged and not waiting_cases(audit).exists():
        outcome = outcome_of(audit)
        audit.blind_checks = [asdict(check_blind_review(outcome.reviewed, outcome.unresolved, limits))]
    if (audit.fixed_set_checks, audit.blind_checks) == before:
        return
    if audit.blind_checks:  # The fixed set's run is evidence for the gate too, whichever part came first.
        audit.blind_checks = [audit.blind_checks[0], *map(asdict, examine(audit.judge, grounds_of_audit(audit)))]
    result = combine(check.result for check in audit.checks)
    if result == Result.FAIL or (audit.fixed_set_checks and audit.blind_checks):
        _close(SYSTEM, audit, result)
        _act_on(audit)
    else:
        audit.save()
        record(SYSTEM, "regression_audit.part_checked", audit.workspace, audit, result=result)


def _check_fixed_set(audit: RegressionAudit, limits: RegressionLimits) -> list[Check]:
    """Nothing while the audit waits for its run."""
    runs = runs_of(audit.judge, audit.fixed_set).filter(created_at__gte=audit.created_at)
    if not audit.judge.is_recorded:
        runs = runs.filter(run__purpose=PURPOSE)
    audit.fixed_run = runs.filter(part__in=[FixedRun.Part.REPEAT, FixedRun.Part.CANARY]).first()
    if audit.fixed_run:
        return check_run(audit.fixed_run, limits)
    if audit.judge.is_recorded or runs.filter(finished_at=None).exists():
        return []
    return check_fixed_set({}, {}, limits, pairwise=audit.workspace.is_pairwise)


def check_run(fixed_run: FixedRun, limits: RegressionLimits) -> list[Check]:
    """A run in which calls were lost can fail, but not pass."""
    judge, case_ids = fixed_run.judge, case_ids_of(fixed_run.fixed_set)
    votes = votes_of(judge, case_ids, fixed_run.run_id)
    reference = reference_of(judge, fixed_run.fixed_set) or {}
    checks = check_fixed_set(reference, votes, limits, pairwise=judge.workspace.is_pairwise)
    return checks if len(votes) == len(case_ids) else [withhold_pass(check) for check in checks]


def _close(actor: Actor, audit: RegressionAudit, result: str) -> None:
    release_reviews(audit)
    audit.result, audit.finished_at = result, timezone.now()
    audit.save()
    checks = audit.fixed_set_checks + audit.blind_checks
    record(actor, "regression_audit.ended", audit.workspace, audit, judge=audit.judge_id, result=result, checks=checks)


def _act_on(audit: RegressionAudit) -> None:
    workspace, judge = audit.workspace, audit.judge
    lock(Lock.AUTHORITY, workspace.pk)
    text = f"Regression audit {audit.pk} of {judge}: {conclusion(audit)}"
    if audit.result == Result.FAIL:
        cause, why = Suspension.Cause.BREACHED_LIMIT, f"{judge} failed a regression audit. {breaches(audit.checks)}"
        note_test(judge, Objection.REGRESSION_AUDIT, why)
        breach(judge, cause, why)
        if judge == Authority(workspace).incumbent(judge):  # Even without a grant: only a restart may give it one now.
            suspend(actor=SYSTEM, judge=judge, cause=cause, explanation=why)
    elif audit.result == Result.PASS:
        note_test(judge, Objection.REGRESSION_AUDIT)
        text += _renew(audit)
    kind = "breach" if audit.result == Result.FAIL else "audit_ended"
    notify(
        workspace,
        to=Ability.GOVERN,
        kind=kind,
        key=f"audit-{audit.pk}",
        text=text,
        path=f"governance/audits/{audit.pk}/",
    )


def _renew(audit: RegressionAudit) -> str:
    """Returns what to tell the owners. A team is renewed once each of its judges has a clean audit."""
    authority, kind = Authority(audit.workspace), Grant.Kind.ACTIVE
    judge, held = authority.live, authority.unrevoked_grant
    if authority.suspension or not judge or audit.judge != authority.incumbent(audit.judge) or not was_active(judge):
        return ""
    if audit.judge == judge:
        grounds = grounds_of_audit(audit)
    elif (grounds_of_team := _grounds_of_team(judge, audit)) and held:
        grounds = grounds_of_team
    else:
        return ""
    if found := obstacles(judge, kind, grounds):
        return f" The right of {judge} to decide alone is not renewed: {found[0]}"
    error_limit = held.error_limit if held and held.kind == kind else error_bound(audit)
    admit(actor=SYSTEM, judge=judge, road=Grant.Road.RENEWAL, kind=kind, grounds=grounds, error_limit=error_limit)
    return f" The right of {judge} to decide alone is renewed."


def _grounds_of_team(team: Judge, last: RegressionAudit) -> Grounds | None:
    recent = timezone.now() - timedelta(days=current_version(team.workspace, GovernancePolicy)[0].audit_every_days)
    ended = regression_audits_of(team.workspace).filter(finished_at__gte=recent)
    audits = {key: ended.filter(judge=member).first() for key, member in team.members.items()}
    clean = {key: each for key, each in audits.items() if each and each.result == Result.PASS}
    if len(clean) < len(audits):
        return None
    labelled = last.blind_cases.values_list("case", "review__resolution", "review__resolution__verdict")
    seen = observe(team, truths_for(team, labelled))
    return Grounds(
        labels=labelled_since(team, recent, seen),
        samples=[Misses.among("the blind review", seen)],
        members={key: grounds_of_audit(each) for key, each in clean.items()},
    )


def error_bound(audit: RegressionAudit) -> float:
    """The upper bound of the judge's error in the blind review, for the overturn monitor."""
    return 1 - audit.blind_checks[0]["bound"]


def conclusion(audit: RegressionAudit) -> str:
    match audit.result:
        case Result.PASS:
            return "Every check passed."
        case Result.FAIL:
            return breaches(audit.checks)
        case Result.INSUFFICIENT:
            more = labels_to_settle(audit.checks)
            advice = f"It needs about {plural(more, 'more case')}." if more else "See its checks for what is lacking."
            return f"Nothing failed, but it is not clean, so it neither renews nor restarts. {advice}"
        case RegressionAudit.CANCELLED:
            return "It was cancelled before it had a result."
    waits = []
    if not audit.fixed_set_checks:
        recorded = audit.judge.is_recorded
        waits.append("the pipeline to send the fixed set's judgments afresh" if recorded else "the judge's calls")
    if not audit.blind_checks:
        waiting = waiting_cases(audit).count()
        waits.append(f"reviewers to resolve {plural(waiting, 'case')}" if waiting else "the blind review to be checked")
    return f"Waiting for {' and for '.join(waits)}."


def as_json(audit: RegressionAudit) -> dict[str, Any]:
    run = audit.fixed_run
    calls = Judgment.objects.filter(run=run.run_id).values_list("order", "repeat").distinct() if run else []
    return {
        "id": audit.pk,
        "trigger": audit.trigger,
        "state": audit.state,
        "conclusion": conclusion(audit),
        "created_at": audit.created_at,
        "finished_at": audit.finished_at,
        "tested": {
            "judge": audit.judge.name,
            "orders": sorted({order for order, _ in calls}),
            "repeats": len({repeat for _, repeat in calls}),
            "fixed_set": audit.fixed_set_id,
            "fixed_set_cases": len(audit.fixed_set.case_ids),
            "blind_cases": audit.blind_cases.count(),
        },
        "accepted": {"policy_version": audit.policy_version, **audit.limits},
        "checks": audit.fixed_set_checks + audit.blind_checks,
    }
