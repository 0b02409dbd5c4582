"""What governance does by itself: finish what is under way, and start what is due. All of it is safe to repeat."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from calibration.gold.queries import latest_versions
from calibration.governance.attention import lapse_warning
from calibration.governance.audits import advance_regression_audit, start_regression_audit
from calibration.governance.fixed_sets import choose_fixed_set, finish_run, fixed_set_of, runs_of, start_fixed_runs
from calibration.governance.models import Cutover, FixedRun, FixedSet, Proposal, RegressionAudit
from calibration.governance.monitors import (
    check_canary,
    unchecked_fingerprint,
    vendor_warnings,
    watched_judges,
    watched_since,
)
from calibration.governance.policy import GovernancePolicy
from calibration.governance.recalls import advance_recalls
from calibration.governance.restart import ask_for_restart_signatures
from calibration.runs.models import Calibration
from calibration.stats.promotion import GateDecision
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability
from judgegov.base.errors import Refused
from judgegov.base.inbox.actions import notify
from judgegov.base.policies.queries import current
from review.authority.state import Authority
from review.judges.authority_models import Grant
from review.judges.models import Judge, JudgeState
from review.judges.queries import judges_of

Trigger = RegressionAudit.Trigger
# Every new fingerprint gets a run. This bounds the cost where a vendor gives each reply another.
MOST_CANARIES_A_DAY = 24


def advance_workspace(workspace: Workspace) -> None:
    judged = FixedRun.objects.filter(workspace=workspace, finished_at=None, run__finished_at__isnull=False)
    for run_id in judged.order_by("id").values_list("pk", flat=True):
        finish_run(run_id)
    check_canary(workspace)
    for audit_id in RegressionAudit.objects.filter(workspace=workspace, finished_at=None).values_list("pk", flat=True):
        advance_regression_audit(audit_id)
    advance_recalls(workspace)
    ask_for_restart_signatures(workspace)


def start_what_is_due(workspace: Workspace) -> None:
    grant = Authority(workspace).unrevoked_grant
    fixed_set = fixed_set_of(workspace) or _first_fixed_set(workspace)
    if grant is None or fixed_set is None:
        return
    policy = current(workspace, GovernancePolicy)
    due = []
    for judge in watched_judges(grant):
        if _canary_is_due(judge, fixed_set, policy):
            start_fixed_runs(actor=SYSTEM, judge=judge)
        due += [(candidate, Trigger.BEFORE_CHANGE) for candidate in _unaudited_candidates(workspace, judge)]
        if trigger := _audit_trigger(judge, grant, policy):
            due.append((judge, trigger))
    for judge, trigger in due:
        with suppress(Refused):  # Somebody has just started one.
            start_regression_audit(actor=SYSTEM, judge=judge, trigger=trigger)


def _first_fixed_set(workspace: Workspace) -> FixedSet | None:
    least = current(workspace, GovernancePolicy).min_cases
    versions = [each for each in latest_versions(workspace) if each.size >= least and not each.gold_set.is_sealed]
    for version in sorted(versions, key=lambda each: not each.gold_set.is_representative):
        with suppress(Refused):  # Too many of its cases have expired.
            return choose_fixed_set(actor=SYSTEM, workspace=workspace, source=version)
    return None


def _canary_is_due(judge: Judge, fixed_set: FixedSet, policy: GovernancePolicy) -> bool:
    if judge.is_recorded:
        return False
    runs = runs_of(judge, fixed_set)
    today = runs.filter(created_at__date=timezone.localdate()).count()
    if policy.daily_canary and not today:
        return True
    if runs.filter(finished_at=None).exists():
        return False
    # Past the bound, one run an hour.
    rested = today < MOST_CANARIES_A_DAY or not runs.filter(created_at__gt=timezone.now() - timedelta(hours=1)).exists()
    return rested and unchecked_fingerprint(judge)


def _audit_trigger(judge: Judge, grant: Grant, policy: GovernancePolicy) -> RegressionAudit.Trigger | None:
    last = RegressionAudit.objects.filter(judge=judge).order_by("id").last()
    if last and last.finished_at is None:
        return None
    cutover = Cutover.objects.filter(judge=judge).order_by("id").last()
    if cutover and (last is None or last.created_at < cutover.created_at):
        return Trigger.AFTER_CHANGE
    since = last.created_at if last else watched_since(grant)
    return Trigger.SCHEDULE if timezone.now() >= since + timedelta(days=policy.audit_every_days) else None


def _unaudited_candidates(workspace: Workspace, baseline: Judge) -> list[Judge]:
    """Judges that a calibration has found fit to promote, or that are proposed as not worse."""
    fit = Calibration.objects.filter(workspace=workspace, baseline=baseline, summary__decision=GateDecision.PROMOTE)
    proposed = Proposal.objects.filter(workspace=workspace)
    candidates = judges_of(workspace).filter(Q(pk__in=fit.values("judge")) | Q(pk__in=proposed.values("judge")))
    audited = RegressionAudit.objects.filter(workspace=workspace).values("judge")
    waiting = candidates.filter(state__mode__in=[JudgeState.Mode.SHADOW, JudgeState.Mode.PANEL])
    return list(waiting.exclude(pk__in=audited))


def send_warnings(workspace: Workspace) -> None:
    grant = Authority(workspace).unrevoked_grant
    if grant and (text := lapse_warning(grant)):
        key = f"{grant.pk}:{'lapsed' if grant.expires_at <= timezone.now() else 'soon'}"
        notify(workspace, to=Ability.GOVERN, kind="grant_lapsing", key=key, text=text, path="governance/")
    for warning in vendor_warnings(workspace):
        path = f"judges/{warning.judge.pk}/vendor/"
        notify(workspace, to=Ability.MANAGE, kind="vendor_date", key=warning.key, text=warning.text, path=path)
