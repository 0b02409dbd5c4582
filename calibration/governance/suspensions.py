"""An owner's suspension, and the judge that may take over during one."""

from django.db import transaction
from django.utils import timezone

from calibration.governance.cutover import stated
from calibration.runs.consequences import error_limit
from calibration.runs.queries import is_current, latest_calibration, required_versions
from calibration.runs.wording import model_changed
from calibration.stats.gates import Result
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Conflict, Refused
from review.calls.queries import other_model
from review.judges.authority import revoke_grant, suspend, withdraw_fallback
from review.judges.models import Fallback, Grant, Judge, JudgeState, Suspension
from review.judges.queries import grant_in_force, live_judge, open_suspension


@transaction.atomic
def suspend_by_owner(*, actor: Actor, workspace: Workspace, reason: str) -> Suspension:
    """During a suspension, this stops the fallback judge too."""
    require(actor, Ability.GOVERN, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    grant = grant_in_force(workspace)
    judge = grant.judge if grant else live_judge(workspace)
    if judge is None:
        raise Conflict("This workspace has no live judge to suspend.")
    explanation = stated(reason, "reason", "Say why you suspend auto-pass.")
    return suspend(actor=actor, judge=judge, cause=Suspension.Cause.OWNER, explanation=explanation)


@transaction.atomic
def approve_fallback(*, actor: Actor, judge: Judge) -> Fallback:
    """It must be pinned to a model, and meet the thresholds on every gold set that the policy asks for."""
    workspace = judge.workspace
    require(actor, Ability.GOVERN, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    state = JudgeState.objects.get(judge=judge)
    if open_suspension(workspace):
        raise Conflict("A fallback is approved before a suspension, not during one.")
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
    terms = {
        "judge": judge,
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
    if fallback := Fallback.objects.filter(workspace=workspace).first():
        withdraw_fallback(actor, fallback.judge)
    if (grant := grant_in_force(workspace)) and grant.kind == Grant.Kind.FALLBACK:
        revoke_grant(actor=actor, workspace=workspace, cause="fallback_withdrawn")
