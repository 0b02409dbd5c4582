"""The checks of a regression audit. Any fail suspends; only passing them all is clean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from calibration.stats import gates
from calibration.stats.bias import position_effect
from calibration.stats.effects import mean_effect
from calibration.stats.gates import Check, Result
from calibration.stats.scoring import JudgeAnswer, Observation, score_changes, verdict_changed

# One run of a judge over the fixed set: its votes by case.
Run = Mapping[int, Sequence[JudgeAnswer]]


@dataclass(frozen=True)
class RegressionLimits:
    position_effect: float = 0.10
    reversal_disagreement: float = 0.15
    scoring_delta: float = 0.10
    blind_agreement: float = 0.80
    min_cases: int = 50


def check_position(run: Run, limits: RegressionLimits) -> Check:
    """The position effect where every case has two verdicts in each order; otherwise raw reversal disagreement."""
    calls = [(_verdicts(votes, "ab"), _verdicts(votes, "ba")) for votes in run.values()]
    # A call without a verdict counts against the judge, as the largest effect that a case can show.
    measured = position_effect(
        (ab, ba) if all(ab + ba) else (["a"] * len(ab), ["b"] * len(ba)) for ab, ba in calls if ab and ba
    )
    reversals, least = measured.reversal_disagreement, limits.min_cases
    if reversals.n and measured.effect.n == reversals.n:
        check = gates.mean_at_most("position_effect", measured.effect, limits.position_effect, min_cases=least)
    else:
        limit = limits.reversal_disagreement
        check = gates.rate_at_most("reversal_disagreement", reversals.count, reversals.n, limit, min_cases=least)
    return check if reversals.n == len(run) else gates.withhold_pass(check)


def _verdicts(votes: Sequence[JudgeAnswer], order: str) -> list[str | None]:
    return [vote.verdict for vote in sorted(votes, key=lambda vote: vote.repeat) if vote.order == order]


def check_scoring_delta(reference: Run, run: Run, limits: RegressionLimits) -> list[Check]:
    """One check for each criterion, so that a steady one can't hide a moving one."""
    pairs = [(reference[case], votes) for case, votes in run.items() if case in reference]
    if changes := score_changes(pairs):
        return [
            gates.mean_at_most(
                f"scoring_delta:{criterion}", mean_effect(values), limits.scoring_delta, min_cases=limits.min_cases
            )
            for criterion, values in sorted(changes.items())
        ]
    changed = sum(verdict_changed(*pair) for pair in pairs)
    return [gates.rate_at_most("scoring_delta", changed, len(pairs), limits.scoring_delta, min_cases=limits.min_cases)]


def check_fixed_set(reference: Run, run: Run, limits: RegressionLimits, *, pairwise: bool) -> list[Check]:
    position = [check_position(run, limits)] if pairwise else []
    return position + check_scoring_delta(reference, run, limits)


def check_blind_review(reviewed: Sequence[Observation], unresolved: int, limits: RegressionLimits) -> Check:
    """Cases on which people reached no verdict can't fail the judge, but it must pass even if it had them all wrong."""
    agreeing = sum(seen.agrees for seen in reviewed)
    check, worst = (
        gates.rate_at_least("blind_agreement", agreeing, n, limits.blind_agreement, min_cases=limits.min_cases)
        for n in (len(reviewed), len(reviewed) + unresolved)
    )
    if check.result == Result.PASS and worst.result != Result.PASS:
        return replace(check, result=Result.INSUFFICIENT, more=worst.more)
    return check
