"""The gate between shadow and live: thresholds, a paired win, and no more missed failures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from calibration.stats import gates
from calibration.stats.gates import Check, Result
from calibration.stats.scoring import JudgeAnswer, Observation, discordance


class GateDecision(StrEnum):
    PROMOTE = "promote"
    BETTER = "better"  # Against a judge that is not live, which can promote nobody.
    REJECT = "reject"
    INSUFFICIENT = "insufficient_evidence"


DECISIONS = {
    Result.PASS: GateDecision.PROMOTE,
    Result.FAIL: GateDecision.REJECT,
    Result.INSUFFICIENT: GateDecision.INSUFFICIENT,
}


@dataclass(frozen=True)
class Thresholds:
    agreement: float = 0.80
    fpr: float = 0.10
    fnr: float = 0.30
    reversal_disagreement: float = 0.15
    missed_failure_margin: float = 0.03
    alpha: float = gates.ALPHA


@dataclass(frozen=True)
class NotWorse:
    """Replaces `beats_baseline` with non-inferiority of `figure` (`agreement` or `fnr`) at `margin`."""

    figure: str
    margin: float


@dataclass(frozen=True)
class Gate:
    thresholds: tuple[Check, ...]
    beats_baseline: Check
    no_more_missed_failures: Check

    @property
    def checks(self) -> dict[str, Result]:
        return {
            "thresholds": gates.combine(check.result for check in self.thresholds),
            "beats_baseline": self.beats_baseline.result,
            "no_more_missed_failures": self.no_more_missed_failures.result,
        }

    @property
    def result(self) -> Result:
        return gates.combine(self.checks.values())

    @property
    def decision(self) -> GateDecision:
        return DECISIONS[self.result]

    @property
    def more_labels(self) -> int | None:
        return labels_to_settle([*self.thresholds, self.beats_baseline, self.no_more_missed_failures])


def labels_to_settle(checks: Iterable[Check]) -> int | None:
    """About how many more labels would settle every open check, or None if labels alone would not."""
    wanted = [check.more for check in checks if check.result == Result.INSUFFICIENT]
    return max(filter(None, wanted)) if wanted and all(wanted) else None


def check_thresholds(
    observations: Sequence[Observation], limits: Thresholds, *, pairwise: bool, partial: bool = False
) -> tuple[Check, ...]:
    """A case without a verdict counts against agreement. It is no false pass or fail, but it may be hiding one.

    `partial` says that cases were left out, so that nothing can pass.
    """
    size = len(observations)
    agreeing = sum(seen.agrees for seen in observations)
    checks = [gates.rate_at_least("agreement", agreeing, size, limits.agreement, alpha=limits.alpha)]
    if pairwise:
        tested = [seen for seen in observations if not seen.in_one_order]
        # One order is an easier test, in which a judge can neither reverse nor miss a failure.
        partial = partial or len(tested) < size
        errors = {"reversal_disagreement": [(seen.reverses, seen.unanswered) for seen in tested]}
    else:
        errors = {
            "fpr": [(seen.false_pass, seen.unanswered) for seen in observations if seen.truth == "fail"],
            "fnr": [(seen.false_fail, seen.unanswered) for seen in observations if seen.truth == "pass"],
        }
    for name, cases in errors.items():
        checks.append(_in_labels(_error_rate(name, cases, getattr(limits, name), limits.alpha), size))
    if all(seen.unanswered for seen in observations):
        # A judge that was never asked, or never heard, has not failed.
        return tuple(Check(check.name, Result.INSUFFICIENT, check.limit) for check in checks)
    return tuple(map(gates.withhold_pass, checks)) if partial else tuple(checks)


def passes_only_without(
    missing: int, observations: Sequence[Observation], limits: Thresholds, *, pairwise: bool
) -> bool:
    """Whether the thresholds pass, but would not if the `missing` cases of the sample were all errors of one kind."""

    def passes(*more: Observation) -> bool:
        checks = check_thresholds([*observations, *more], limits, pairwise=pairwise)
        return gates.combine(check.result for check in checks) == Result.PASS

    truths = ("a",) if pairwise else ("pass", "fail")
    return passes() and not all(passes(*[Observation(0, truth, (), lost=True)] * missing) for truth in truths)


def _error_rate(name: str, cases: Sequence[tuple[bool, bool]], limit: float, alpha: float) -> Check:
    """Each case says whether the judge erred, and whether it gave no verdict. Only errors are reported as such."""
    found = gates.rate_at_most(name, sum(erred for erred, _ in cases), len(cases), limit, alpha=alpha)
    at_worst = gates.rate_at_most(name, sum(map(any, cases)), len(cases), limit, alpha=alpha)
    if found.result == Result.FAIL or at_worst.result == Result.PASS:
        return found
    return replace(found, result=Result.INSUFFICIENT, more=at_worst.more)


def _in_labels(check: Check, size: int) -> Check:
    """Only some labels land in a rate's denominator, so more are needed than the check itself asks for."""
    if check.more is None or not check.n:
        return replace(check, more=None)
    return replace(check, more=math.ceil(check.more * size / check.n))


def compare(
    candidate: Sequence[Observation],
    baseline: Sequence[Observation],
    limits: Thresholds,
    *,
    pairwise: bool,
    partial: bool = False,
    not_worse: NotWorse | None = None,
) -> Gate:
    """Each check is measured on the cases that were heard, and stands only if the lost calls could not change it."""

    def gate(ours: Sequence[Observation], theirs: Sequence[Observation]) -> Gate:
        return _gate(ours, theirs, limits, pairwise=pairwise, partial=partial, not_worse=not_worse)

    lost = {seen.case for seen in (*candidate, *baseline) if seen.lost}
    if not lost:
        return gate(candidate, baseline)
    heard = [seen for seen in candidate if not seen.lost]
    thresholds = check_thresholds(heard, limits, pairwise=pairwise, partial=partial)
    paired = gate(*([seen for seen in side if seen.case not in lost] for side in (candidate, baseline)))
    best, worst = (gate(_supposing(candidate, right), _supposing(baseline, not right)) for right in (True, False))
    as_errors = check_thresholds(candidate, limits, pairwise=pairwise, partial=partial)
    return Gate(
        tuple(map(_unshaken, thresholds, best.thresholds, as_errors)),
        _unshaken(paired.beats_baseline, best.beats_baseline, worst.beats_baseline),
        _unshaken(paired.no_more_missed_failures, best.no_more_missed_failures, worst.no_more_missed_failures),
    )


def _supposing(side: Sequence[Observation], right: bool) -> list[Observation]:
    """As if every lost case had been judged rightly, or every one wrongly."""

    def votes(truth: str) -> tuple[JudgeAnswer, ...]:
        verdict = truth if right else {"pass": "fail", "fail": "pass", "a": "b"}.get(truth, "a")
        return JudgeAnswer(verdict, "ab"), JudgeAnswer(verdict, "ba")

    return [replace(seen, votes=votes(seen.truth)) if seen.lost else seen for seen in side]


def _unshaken(check: Check, best: Check, worst: Check) -> Check:
    stands = check.result == best.result == worst.result
    return check if stands else replace(check, result=Result.INSUFFICIENT, more=None)


def _gate(
    candidate: Sequence[Observation],
    baseline: Sequence[Observation],
    limits: Thresholds,
    *,
    pairwise: bool,
    partial: bool,
    not_worse: NotWorse | None,
) -> Gate:
    thresholds = check_thresholds(candidate, limits, pairwise=pairwise, partial=partial)
    if not all(any(seen.votes for seen in side) for side in (candidate, baseline)):
        return Gate(
            thresholds,
            Check("not_worse" if not_worse else "beats_baseline", Result.INSUFFICIENT, limits.alpha),
            Check("no_more_missed_failures", Result.INSUFFICIENT, limits.missed_failure_margin),
        )
    wins = _not_worse(candidate, baseline, limits, not_worse) if not_worse else _beats(candidate, baseline, limits)
    misses = _no_more_missed_failures(candidate, baseline, limits)
    if partial:
        wins, misses = gates.withhold_pass(wins), gates.withhold_pass(misses)
    return Gate(thresholds, wins, misses)


def _beats(candidate: Sequence[Observation], baseline: Sequence[Observation], limits: Thresholds) -> Check:
    b, c, n = _paired_errors(candidate, baseline)
    return _in_labels(gates.beats("beats_baseline", b, c, n, alpha=limits.alpha), len(candidate))


def _not_worse(
    candidate: Sequence[Observation], baseline: Sequence[Observation], limits: Thresholds, route: NotWorse
) -> Check:
    size = len(candidate)
    if route.figure == "fnr":
        candidate, baseline = ([seen for seen in side if seen.truth == "pass"] for side in (candidate, baseline))
    b, c, n = _paired_errors(candidate, baseline)
    return _in_labels(gates.increase_under("not_worse", b, c, n, route.margin, alpha=limits.alpha), size)


def _paired_errors(candidate: Sequence[Observation], baseline: Sequence[Observation]) -> tuple[int, int, int]:
    """A case that the baseline was never asked about is neither a win nor a draw for the candidate."""
    asked = {seen.case for seen in baseline if seen.votes}
    ours, theirs = ([seen for seen in side if seen.case in asked] for side in (candidate, baseline))
    return discordance(ours, theirs, lambda seen: not seen.agrees).counts


def _no_more_missed_failures(
    candidate: Sequence[Observation], baseline: Sequence[Observation], limits: Thresholds
) -> Check:
    b, c, n = discordance(candidate, baseline, lambda seen: seen.missed).counts
    major_b, major_c, _ = discordance(candidate, baseline, lambda seen: seen.missed_major).counts
    check = gates.increase_under("no_more_missed_failures", b, c, n, limits.missed_failure_margin, alpha=limits.alpha)
    return replace(check, result=Result.FAIL, more=None) if b > c or major_b > major_c else check
