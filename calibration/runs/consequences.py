"""What a calibration means for the authority of the judge that it scored."""

from collections.abc import Sequence

from calibration.gold.queries import latest_versions
from calibration.runs.models import Calibration
from calibration.runs.queries import is_current, latest_calibration
from calibration.runs.wording import breaches
from calibration.stats.false_passes import crosstab
from calibration.stats.gates import Result
from calibration.stats.rates import upper_bound
from judgegov.base.access.roles import SYSTEM, Ability
from judgegov.base.db import Lock, any_of, lock
from judgegov.base.inbox.actions import notify
from judgegov.base.policies.queries import current
from review.authority.gate import admit, obstacles
from review.authority.grounds import Grounds, Misses, Verdicts, of_members, verdicts_in
from review.authority.policy import PromotionPolicy
from review.authority.state import Authority, objections, was_active
from review.authority.stops import breach, note_test, revoke_grant
from review.judges.authority_models import Grant, Suspension
from review.judges.models import Judge

FAILED_THRESHOLDS = "failed_thresholds"
FEWEST_TO_SUSPEND = 50


def error_limit(calibrations: Sequence[Calibration]) -> float:
    """The upper bound of a judge's error, for the overturn monitor. Only a representative set estimates traffic."""
    like_traffic = [each for each in calibrations if each.gold_version.gold_set.is_representative]
    agreements = [each.agreement for each in like_traffic or calibrations]
    return max(upper_bound(agreed.n - agreed.count, agreed.n) for agreed in agreements)


def grounds_in(calibrations: Sequence[Calibration]) -> Grounds:
    verdicts: Verdicts = {}
    samples, members = [], dict[str, Grounds]()
    for each in calibrations:
        verdicts |= verdicts_in(observations := each.observations())
        samples.append(Misses.among(f"gold set {each.gold_version}", observations))
        for key, own in of_members(each.judge, samples[-1].where, _resolutions(each)).items():
            own.samples = [*(members[key].samples if key in members else ()), *own.samples]
            members[key] = own
        if each.gold_version.gold_set.is_sealed:
            for sample in (samples[-1], *(own.samples[-1] for own in members.values())):
                sample.cases = []
    return Grounds(labels=crosstab(verdicts.values()), samples=samples, members=members)


def _resolutions(calibration: Calibration) -> dict[int, int]:
    scored = any_of("case_id", (seen.case for seen in calibration.observations()))
    return dict(calibration.gold_version.cases.filter(scored).values_list("case", "resolution"))


def apply_thresholds(calibration: Calibration, *, may_grant: bool = True) -> None:
    version, result = calibration.gold_version, calibration.gate.checks["thresholds"]
    # A set that lacks unrated cases leans towards the hard ones, which the queue puts first.
    if calibration.is_comparison or "unrated" in calibration.checks:
        return
    # An outage does not wipe out the failure before it.
    if version.gold_set.is_representative and not (result == Result.INSUFFICIENT and calibration.lost()):
        failure = shortfall(calibration) if result == Result.FAIL else ""
        note_test(calibration.judge, f"gold set {version.gold_set_id}", failure, is_firm=_fails_firmly(calibration))
    if version != version.gold_set.latest:  # Its labels may have been corrected since.
        return
    if result == Result.FAIL and version.gold_set.is_representative:
        _lower(calibration)
    elif result == Result.PASS and may_grant and not calibration.is_candidate:
        _raise(calibration.judge)


def _raise(judge: Judge) -> None:
    lock(Lock.AUTHORITY, judge.workspace_id)
    authority, kind = Authority(judge.workspace), Grant.Kind.ACTIVE
    if was_active(judge) or judge != authority.live or authority.suspension or not (passed := qualifying(judge)):
        return
    if not obstacles(judge, kind, grounds := grounds_in(passed)):
        road = Grant.Road.CALIBRATION
        admit(actor=SYSTEM, judge=judge, road=road, kind=kind, grounds=grounds, error_limit=error_limit(passed))


def _lower(calibration: Calibration) -> None:
    workspace, judge, why = calibration.workspace, calibration.judge, shortfall(calibration)
    lock(Lock.AUTHORITY, workspace.pk)
    if (grant := Authority(workspace).held_by(judge)) and grant.kind == Grant.Kind.PROVISIONAL and not judge.criterion:
        revoke_grant(actor=SYSTEM, workspace=workspace, cause=FAILED_THRESHOLDS)
        text = f"{judge} may no longer decide alone on an owner's word. {why}"
        path = f"calibrations/{calibration.pk}/"
        notify(workspace, to=Ability.READ, kind="breach", key=f"grant-{grant.pk}", text=text, path=path)
    elif _fails_firmly(calibration):
        breach(judge, Suspension.Cause.BREACHED_LIMIT, why)


def shortfall(calibration: Calibration) -> str:
    return (
        f"{calibration.judge} misses the thresholds on {calibration.gold_version}. "
        f"{breaches(calibration.gate.thresholds)}"
    )


def qualifying(judge: Judge) -> list[Calibration]:
    """What earns an active grant, if anything does: a pass on a representative set and on every set that is named."""
    if objections(judge, Grant.Kind.PROVISIONAL):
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
