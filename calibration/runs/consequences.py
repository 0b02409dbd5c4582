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
from review.judges.queries import live_judge, open_suspension

FAILED_THRESHOLDS = "failed_thresholds"
FEWEST_TO_SUSPEND = 50


def error_limit(calibrations: Sequence[Calibration]) -> float:
    """The upper bound of a judge's error, for the overturn monitor. Only a representative set estimates traffic."""
    like_traffic = [each for each in calibrations if each.gold_version.gold_set.is_representative]
    agreements = [each.agreement for each in like_traffic or calibrations]
    return max(upper_bound(agreed.n - agreed.count, agreed.n) for agreed in agreements)


def apply_thresholds(calibration: Calibration) -> None:
    version, result = calibration.gold_version, calibration.gate.checks["thresholds"]
    if version != version.gold_set.latest:  # Its labels may have been corrected since.
        return
    if result == Result.FAIL and version.gold_set.is_representative:
        _lower(calibration)
    elif result == Result.PASS and not calibration.is_candidate:
        workspace, judge = calibration.workspace, calibration.judge
        lock(Lock.AUTHORITY, workspace.pk)
        # A judge that has been active is renewed by regression audits, not by calibrating it again.
        never_active = not judge.grants.filter(kind=Grant.Kind.ACTIVE).exists()
        if never_active and judge == live_judge(workspace) and not open_suspension(workspace):
            _activate(calibration)


def _lower(calibration: Calibration) -> None:
    workspace, judge, checks = calibration.workspace, calibration.judge, calibration.gate.thresholds
    lock(Lock.AUTHORITY, workspace.pk)
    why = f"{judge} misses the thresholds on {calibration.gold_version}. {breaches(checks)}"
    if grant := judge.grants.filter(kind=Grant.Kind.PROVISIONAL, revoked_at=None).first():
        revoke_grant(actor=SYSTEM, workspace=workspace, cause=FAILED_THRESHOLDS)
        text, path = f"The provisional grant is revoked. {why}", f"calibrations/{calibration.pk}/"
        notify(workspace, to=Ability.READ, kind="breach", key=f"grant-{grant.pk}", text=text, path=path)
    # Earned authority is not lost over a handful of cases, or over cases that the judge was never asked about.
    elif all(row["judge"] for row in calibration.observed) and any(
        check.result == Result.FAIL and check.n >= FEWEST_TO_SUSPEND for check in checks
    ):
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
