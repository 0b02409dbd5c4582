"""What a calibration means for the authority of the judge that it scored."""

from collections.abc import Sequence

from calibration.gold.queries import latest_versions
from calibration.runs.models import Calibration
from calibration.runs.policy import PromotionPolicy
from calibration.runs.queries import is_current, latest_calibration
from calibration.runs.wording import breaches
from calibration.stats.gates import Result
from calibration.stats.rates import upper_bound
from judgegov.access.roles import SYSTEM, Ability
from judgegov.db import Lock, lock
from judgegov.inbox.actions import notify
from judgegov.policies.queries import current
from review.judges.authority import breach, issue_active_grant, revoke_grant
from review.judges.models import Grant, Suspension
from review.judges.queries import grant_in_force, live_judge, open_suspension

FAILED_THRESHOLDS = "failed_thresholds"


def error_limit(calibrations: Sequence[Calibration]) -> float:
    """The upper bound of a judge's error, for the overturn monitor. Only a representative set estimates traffic."""
    like_traffic = [each for each in calibrations if each.gold_version.gold_set.is_representative]
    agreements = [each.agreement for each in like_traffic or calibrations]
    return max(upper_bound(agreed.n - agreed.count, agreed.n) for agreed in agreements)


def apply_thresholds(calibration: Calibration) -> None:
    workspace, judge = calibration.workspace, calibration.judge
    result = calibration.gate.checks["thresholds"]
    failed = result == Result.FAIL and calibration.gold_version.gold_set.is_representative
    if not (failed or (result == Result.PASS and not calibration.is_candidate)):
        return
    lock(Lock.AUTHORITY, workspace.pk)
    grant = grant_in_force(workspace)
    if not failed:
        # A judge that has been active is renewed by regression audits, not by calibrating it again.
        never_active = not judge.grants.filter(kind=Grant.Kind.ACTIVE).exists()
        if never_active and judge == live_judge(workspace) and not open_suspension(workspace):
            _activate(calibration)
        return
    why = f"{judge} misses the thresholds on {calibration.gold_version}. {breaches(calibration.gate.thresholds)}"
    if grant and grant.judge == judge and grant.kind == Grant.Kind.PROVISIONAL:
        revoke_grant(actor=SYSTEM, workspace=workspace, cause=FAILED_THRESHOLDS)
        text, path = f"The provisional grant is revoked. {why}", f"calibrations/{calibration.pk}/"
        notify(workspace, to=Ability.READ, kind="breach", key=f"grant-{grant.pk}", text=text, path=path)
    else:
        breach(judge, Suspension.Cause.BREACHED_LIMIT, why)


def _activate(calibration: Calibration) -> None:
    """On a representative set and every set that the policy names, with no other representative set against it."""
    named, passed = set(current(calibration.workspace, PromotionPolicy).gold_sets), []
    for version in latest_versions(calibration.workspace):
        latest = latest_calibration(calibration.judge, version)
        result = latest.gate.checks["thresholds"] if latest else None
        if result == Result.FAIL and version.gold_set.is_representative:
            return
        if latest and result == Result.PASS and is_current(latest, version):
            passed.append(latest)
    sets = [each.gold_version.gold_set for each in passed]
    if named <= {each.name for each in sets} and any(each.is_representative for each in sets):
        issue_active_grant(actor=SYSTEM, judge=calibration.judge, error_limit=error_limit(passed))
