"""Giving auto-pass back after a suspension."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from calibration.governance.audits import cancel_regression_audit, error_bound, start_regression_audit
from calibration.governance.checklist import RestartStatus, judge_problem, next_restart
from calibration.governance.cutover import make_live, stated
from calibration.governance.models import Cutover, RegressionAudit, RestartRequest, Signature
from calibration.governance.signing import EVIDENCE_CHANGED, SIGNERS, add_signature, ask_for_signatures
from calibration.runs.consequences import error_limit, grounds_in
from calibration.runs.queries import is_current, latest_calibration, required_versions
from calibration.stats.gates import Result
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require, require_signer
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Conflict, Refused
from judgegov.base.inbox.actions import notify
from review.authority.gate import PROVISIONAL_ERROR_LIMIT, admit, require_open
from review.authority.state import DEFAULT_IMPACTS, Authority
from review.authority.stops import revoke_grant, suspend, withdraw_entries, withdraw_fallback
from review.judges.authority_models import Fallback, Grant, ScopeEntry, Suspension
from review.judges.models import Judge, JudgeState
from review.judges.queries import model_changed, other_model


def restart_status(workspace: Workspace, judge: Judge | None = None) -> RestartStatus:
    """Of the suspension that this judge would end, or of the one that is next."""
    authority = Authority(workspace)
    own = judge and (authority.suspended_criteria.get(judge.criterion) if judge.criterion else authority.suspension)
    if suspension := own or next_restart(authority):
        return RestartStatus(suspension)
    raise Conflict("Deciding alone is not suspended in this workspace.")


@transaction.atomic
def request_restart(
    *,
    actor: Actor,
    judge: Judge,
    cause: str,
    impacts: Sequence[str] = (),
    domains: Sequence[str] = (),
    vendor_update: bool = False,
) -> RestartRequest:
    """Record the cause, the judge and its scope. A revision voids signatures; another cause or judge, the audit too."""
    workspace = judge.workspace
    require(actor, Ability.GOVERN, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    status, cause = restart_status(workspace, judge), stated(cause, "cause", "Record what caused the suspension.")
    vendor_update = vendor_update or status.suspension.cause == Suspension.Cause.UNANNOUNCED_UPDATE
    if problem := judge_problem(status.suspension, judge, vendor_update=vendor_update):
        raise Refused(problem, field="judge")
    impacts, domains = (DEFAULT_IMPACTS, ()) if judge.criterion else (impacts, domains)  # The scope is the team's.
    if not impacts or not set(impacts) <= set(DEFAULT_IMPACTS):
        raise Refused("Choose low impact, medium or both. High impact needs a certified slice.", field="impacts")
    now, before = timezone.now(), status.request
    request = RestartRequest.objects.create(
        workspace=workspace,
        created_by=actor.user,
        suspension=status.suspension,
        cause=cause,
        cause_recorded_at=before.cause_recorded_at
        if before and (before.cause, before.judge) == (cause, judge)
        else now,
        vendor_update=vendor_update,
        judge=judge,
        impacts=[impact for impact in DEFAULT_IMPACTS if impact in impacts],
        domains=sorted(set(domains)),
    )
    record(actor, "restart.requested", workspace, request, attest={RestartRequest: [request.pk]}, judge=judge.pk)
    return request


@transaction.atomic
def start_restart_audit(*, actor: Actor, workspace: Workspace) -> RegressionAudit:
    require(actor, Ability.GOVERN, workspace)
    status = restart_status(workspace)
    if status.request is None:
        raise Conflict("Record the cause first: only evidence that is begun after it counts.")
    for running in RegressionAudit.objects.filter(judge=status.request.judge, finished_at=None):
        if running != status.audit:
            cancel_regression_audit(actor=actor, audit=running)
    return start_regression_audit(actor=actor, judge=status.request.judge, trigger=RegressionAudit.Trigger.RESTART)


def ask_for_restart_signatures(workspace: Workspace) -> None:
    if (suspension := next_restart(Authority(workspace))) and (status := RestartStatus(suspension)).ready:
        ask_for_signatures(workspace, status.evidence, "the restart of the judge", "governance/restart/")


@transaction.atomic
def sign_restart(*, actor: Actor, workspace: Workspace, evidence: str, role: str, refusal: str | None = None) -> bool:
    """Sign or refuse the evidence that the owner read. The second signature restarts auto-pass, and returns True."""
    require_signer(actor, SIGNERS[role], workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    status = restart_status(workspace)
    if evidence != status.evidence:
        raise Conflict(EVIDENCE_CHANGED)
    if not (status.ready and status.request):
        raise Conflict("The restart is not ready to sign: its checklist shows what is missing.")
    if not add_signature(actor, status.request.judge, Signature.Subject.RESTART, evidence, role, refusal).complete:
        ask_for_restart_signatures(workspace)
        return False
    _restart(actor, status)
    return True


def _restart(actor: Actor, status: RestartStatus) -> None:
    request, audit, workspace, now = status.request, status.audit, status.workspace, timezone.now()
    assert request is not None
    assert audit is not None
    judge, kind = request.judge, status.grant_kind
    require_open(judge, kind, status.grounds)
    if judge != Authority(workspace).incumbent(judge):
        details = {"basis": request.cause, "evidence": status.evidence}
        make_live(actor, judge, Cutover.Kind.SUCCESSION, status.grounds, **details)
    Suspension.objects.filter(pk=status.suspension.pk).update(lifted_at=now)
    facts: dict[str, Any] = {"judge": judge.pk, "audit": audit.pk, "request": request.pk, "evidence": status.evidence}
    record(actor, "suspension.lifted", workspace, status.suspension, **facts)
    if not judge.criterion:
        certified = ScopeEntry.objects.filter(judge__in=judge.line, effect=ScopeEntry.Effect.ALLOW)
        withdraw_entries(actor, certified, is_a_stop=False)
        admit(
            actor=actor,
            judge=judge,
            road=Grant.Road.RESTART,
            kind=kind,
            grounds=status.grounds,
            error_limit=PROVISIONAL_ERROR_LIMIT if kind == Grant.Kind.PROVISIONAL else error_bound(audit),
            scope=(request.impacts, request.domains),
        )
    seat = f" for {judge.criterion}" if judge.criterion else ""
    text = f"Deciding alone is restarted, with {judge} as the live judge{seat}."
    notify(workspace, to=Ability.READ, kind="restart", key=status.suspension.pk, text=text, path="governance/")


# An owner's suspension, and the judge that may take over during one.


@transaction.atomic
def suspend_by_owner(*, actor: Actor, workspace: Workspace, reason: str, judge: Judge | None = None) -> Suspension:
    """During a suspension, this stops the fallback judge too. `judge` may name one member of the team."""
    require(actor, Ability.GOVERN, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    authority = Authority(workspace)
    if authority.judge is None:
        raise Conflict("This workspace has no live judge to suspend.")
    if (judge := judge or authority.judge) not in (authority.judge, *authority.members.values()):
        raise Refused(f"{judge} is not deciding, so there is nothing to suspend.", field="judge")
    explanation = stated(reason, "reason", "Say why you suspend the judge.")
    return suspend(actor=actor, judge=judge, cause=Suspension.Cause.OWNER, explanation=explanation)


@transaction.atomic
def approve_fallback(*, actor: Actor, judge: Judge) -> Fallback:
    """It must be pinned to a model, and meet the thresholds on every gold set that the policy asks for."""
    workspace = judge.workspace
    require(actor, Ability.GOVERN, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    state = JudgeState.objects.get(judge=judge)
    if Authority(workspace).suspension:
        raise Conflict("A fallback is approved before a suspension, not during one.")
    if state.criterion:
        raise Refused(f"{judge} answers for {state.criterion} alone; a fallback judges the whole case.", field="judge")
    if state.mode in (JudgeState.Mode.LIVE, JudgeState.Mode.RETIRED):
        raise Refused(f"{judge} is {state.mode}; a fallback is a shadow or panel judge.", field="judge")
    if not state.pinned_model:
        raise Refused(
            f"{judge} is not pinned: none of its judgments has named the model that served it.", field="judge"
        )
    if model := other_model(judge):
        raise Refused(model_changed(judge, model), field="judge")
    passed = []
    for name, version in required_versions(workspace).items():
        latest = latest_calibration(judge, version) if version else None
        if not (latest and version and is_current(latest, version)):
            raise Refused(f"Calibrate {judge} on {name} first.", field="judge")
        if latest.gate.checks["thresholds"] != Result.PASS:
            raise Refused(f"{judge} has not met the thresholds on {name}.", field="judge")
        passed.append(latest)
    if not passed:
        raise Refused("A fallback must meet the thresholds on a gold set, and there is none yet.", field="judge")
    require_open(judge, Grant.Kind.FALLBACK, grounds := grounds_in(passed))
    terms = {
        "judge": judge,
        "grounds": grounds.model_dump(mode="json"),
        "error_limit": error_limit(passed),
        "approved_by": actor.user,
        "approved_at": timezone.now(),
    }
    fallback, _ = Fallback.objects.update_or_create(workspace=workspace, defaults=terms)
    record(actor, "fallback.approved", workspace, judge, calibrations=[each.pk for each in passed])
    return fallback


@transaction.atomic
def remove_fallback(*, actor: Actor, workspace: Workspace) -> None:
    require(actor, Ability.GOVERN, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    authority = Authority(workspace)
    if authority.fallback:
        withdraw_fallback(actor, authority.fallback.judge)
    if authority.grant and authority.grant.kind == Grant.Kind.FALLBACK:
        revoke_grant(actor=actor, workspace=workspace, cause="fallback_withdrawn")
