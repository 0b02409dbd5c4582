"""Whether a build may rely on a judge. Only evidence opens the gate: a judge without any does not pass."""

from pydantic import BaseModel

from calibration.gold.models import GoldVersion
from calibration.gold.queries import find_version
from calibration.governance.attention import member_suspended
from calibration.runs.queries import is_current, latest_calibration, required_versions
from calibration.runs.wording import breaches
from calibration.stats.gates import Result
from calibration.stats.promotion import GateDecision
from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current_version
from review.authority.policy import PromotionPolicy
from review.authority.state import Authority
from review.judges.models import Judge
from review.judges.queries import find_judge


class BuildGate(BaseModel):
    passed: bool
    judge: str | None
    auto_pass: str
    problems: list[str]


def check_gate(workspace: Workspace, judge_name: str = "", gold: str = "") -> BuildGate:
    """The live judge must hold a grant and meet the thresholds; any other must be fit to promote."""
    authority = Authority(workspace)
    live, state = authority.live, authority.state
    judge = find_judge(workspace, judge_name) if judge_name else live
    versions = {gold: find_version(workspace, gold)} if gold else required_versions(workspace)
    problems = []
    if suspension := authority.suspension:
        problems.append(f"Deciding alone is suspended. {suspension.explanation}")
    problems += map(member_suspended, authority.suspended_criteria.values())
    if judge is None:
        problems.append("The workspace has no live judge.")
    elif not versions:
        problems.append(f"{judge} is not calibrated: the workspace has no gold set.")
    else:
        is_live = judge == authority.incumbent(judge)
        problems += filter(None, (_problem(judge, name, version, is_live) for name, version in versions.items()))
        if is_live and state == "none":
            problems.append(f"{judge} may not decide alone.")
    return BuildGate(passed=not problems, judge=judge.name if judge else None, auto_pass=state, problems=problems)


def _problem(judge: Judge, name: str, version: GoldVersion | None, is_live: bool) -> str:
    latest = latest_calibration(judge, version) if version else None
    if latest is None or latest.gold_version != version:
        return f"{judge} is not calibrated on {version or name}."
    same_limits = latest.policy_version == current_version(judge.workspace, PromotionPolicy)[1]
    if not (same_limits if is_live else is_current(latest, latest.gold_version)):
        return f"The calibration of {judge} on {version} is out of date."
    if not is_live:
        return "" if latest.outcome == GateDecision.PROMOTE else f"{judge} on {version}: {latest.summary['conclusion']}"
    if latest.gate.checks["thresholds"] == Result.PASS:
        return ""
    why = breaches(latest.gate.thresholds) or "The evidence is insufficient."
    return f"{judge} has not met the thresholds on {version}. {why}"
