"""What a calibration means for the authority of the judge that it scored."""

from collections.abc import Sequence

from django.db import transaction

from calibration.gold.models import GoldSet
from calibration.gold.policy import PromotionPolicy
from calibration.gold.queries import latest_versions
from calibration.runs.models import COMPARED, Calibration
from calibration.runs.queries import calibrations_of, is_current, latest_calibration
from calibration.runs.wording import breaches
from calibration.stats.gates import Result
from calibration.stats.rates import upper_bound
from judgegov.base.access.roles import SYSTEM, Ability
from judgegov.base.db import Lock, lock
from judgegov.base.inbox.actions import notify
from judgegov.base.policies.queries import current
from review.judges.authority import breach, issue_active_grant, revoke_grant
from review.judges.models import Grant, Judge, Suspension
from review.judges.queries import live_judge, open_suspension

FAILED_THRESHOLDS = "failed_thresholds"
FEWEST_TO_SUSPEND = 50


def error_limit(calibrations: Sequence[Calibration]) -> float:
    """The upper bound of a judge's error, for the overturn monitor. Only a representative set estimates traffic."""
    like_traffic = [each for each in calibrations if each.gold_version.gold_set.is_representative]
    agreements = [each.agreement for each in like_traffic or calibrations]
    return max(upper_bound(agreed.n - agreed.count, agreed.n) for agreed in agreements)


def apply_thresholds(calibration: Calibration, *, may_grant: bool = True) -> None:
    version, result = calibration.gold_version, calibration.gate.checks["thresholds"]
    workspace, judge = calibration.workspace, calibration.judge
    if calibration.is_comparison:
        return
    if version != version.gold_set.latest:  # Its labels may have been corrected since.
        return
    if "unrated" in calibration.checks:  # It leans towards the hard cases, which the queue puts first.
        return
    if result == Result.FAIL and version.gold_set.is_representative:
        lower(calibration)
    elif result == Result.PASS and may_grant and not calibration.is_candidate:
        lock(Lock.AUTHORITY, workspace.pk)
        # A judge that has been active is renewed by regression audits, not by calibrating it again.
        eligible = not was_active(judge) and judge == live_judge(workspace) and not open_suspension(workspace)
        if eligible and (passed := qualifying(judge)):
            issue_active_grant(actor=SYSTEM, judge=judge, error_limit=error_limit(passed))


@transaction.atomic
def lower(calibration: Calibration) -> None:
    """For a calibration that fails the thresholds on a representative set."""
    workspace, judge, why = calibration.workspace, calibration.judge, shortfall(calibration)
    lock(Lock.AUTHORITY, workspace.pk)
    if grant := judge.grants.filter(kind=Grant.Kind.PROVISIONAL, revoked_at=None).first():
        revoke_grant(actor=SYSTEM, workspace=workspace, cause=FAILED_THRESHOLDS)
        text, path = f"The provisional grant is revoked. {why}", f"calibrations/{calibration.pk}/"
        notify(workspace, to=Ability.READ, kind="breach", key=f"grant-{grant.pk}", text=text, path=path)
    elif _fails_firmly(calibration):
        breach(judge, Suspension.Cause.BREACHED_LIMIT, why)


def shortfall(calibration: Calibration) -> str:
    return (
        f"{calibration.judge} misses the thresholds on {calibration.gold_version}. "
        f"{breaches(calibration.gate.thresholds)}"
    )


def was_active(judge: Judge) -> bool:
    return judge.grants.filter(kind=Grant.Kind.ACTIVE).exists()


def disqualifying(judge: Judge, kind: str) -> Calibration | None:
    """A latest calibration that would take a grant of this kind away, and so stands in the way of giving one."""
    representative = calibrations_of(judge.workspace).filter(
        judge=judge, gold_version__gold_set__purpose=GoldSet.Purpose.REPRESENTATIVE
    )
    answered = set()
    for each in representative.exclude(checks__has_key="unrated").exclude(mode=COMPARED):
        result, gold_set = each.gate.checks["thresholds"], each.gold_version.gold_set_id
        # An outage does not wipe out the failure before it.
        if gold_set in answered or (result == Result.INSUFFICIENT and each.summary.get("lost_to_outage")):
            continue
        answered.add(gold_set)
        if result == Result.FAIL and (kind == Grant.Kind.PROVISIONAL or _fails_firmly(each)):
            return each
    return None


def qualifying(judge: Judge) -> list[Calibration]:
    """What earns an active grant, if anything does: a pass on a representative set and on every set that is named."""
    if disqualifying(judge, Grant.Kind.PROVISIONAL):
        return []
    named, passed = set(current(judge.workspace, PromotionPolicy).gold_sets), []
    for version in latest_versions(judge.workspace):
        latest = latest_calibration(judge, version)
        if latest and latest.gate.checks["thresholds"] == Result.PASS and is_current(latest, version):
            passed.append(latest)
    sets = [each.gold_version.gold_set for each in passed]
    return passed if named <= {each.name for each in sets} and any(each.is_representative for each in sets) else []


def _fails_firmly(calibration: Calibration) -> bool:
    """Earned authority is not lost over a handful of cases, or over cases that the judge was never asked about."""
    failed = (check for check in calibration.gate.thresholds if check.result == Result.FAIL)
    asked = all(row["judge"] or "judge_lost" in row for row in calibration.observed)
    return asked and any(check.n >= FEWEST_TO_SUSPEND for check in failed)
