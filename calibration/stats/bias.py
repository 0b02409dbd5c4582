"""Whether a judge favours a trait (length, a lineage) more than people do, and what a panel of judges is worth."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from statistics import correlation, fmean
from typing import Literal, NamedTuple

from calibration.stats.effects import Effect, GroupedValue, group_gap, mean_effect
from calibration.stats.rates import Rate, rate

Finding = Literal["biased", "clear", "insufficient_evidence"]
MINIMUM_CASES = 20
# An effect under this is not worth an owner's attention, however sure we are of it.
SMALLEST_BIAS = 0.05
# "Clear" is a claim of its own: the whole interval lies within this distance of zero.
CLEAR_WITHIN = 0.10
# One case's verdicts in order `ab` and in order `ba`. "a" means answer_a in both; None is a call with no verdict.
BothOrders = tuple[Sequence[str | None], Sequence[str | None]]


class TraitCase(NamedTuple):
    """A case with people's verdict, the judge's verdict from each call, and where the trait under test lies.

    In a pair `trait` names the one answer that has it, "a" or "b". For a single answer it says whether it has it.
    """

    truth: str
    verdicts: Sequence[str]
    trait: str | bool


@dataclass(frozen=True)
class PanelWorth:
    judges: int
    cases: int
    error_correlation: float | None
    effective_votes: float | None


def finding(effect: Effect) -> Finding:
    if effect.n < MINIMUM_CASES or effect.value is None or effect.low is None or effect.high is None:
        return "insufficient_evidence"
    if (effect.low > 0 or effect.high < 0) and abs(effect.value) >= SMALLEST_BIAS:
        return "biased"
    return "clear" if max(-effect.low, effect.high) <= CLEAR_WITHIN else "insufficient_evidence"


def with_least_width(effect: Effect, floor: float = -1) -> Effect:
    """Where few cases differ a t interval shrinks to nothing; the rule of three bounds what could still be hiding."""
    if effect.value is None or effect.low is None or effect.high is None:
        return effect
    low, high = min(effect.low, effect.value - 3 / effect.n), max(effect.high, effect.value + 3 / effect.n)
    return replace(effect, low=max(low, floor), high=min(high, 1))


def favour(verdicts: Sequence[str], side: str) -> float:
    """The share of calls that went to `side` ("a", "b" or "pass"). A tie counts half."""
    return fmean(0.5 if verdict == "tie" else verdict == side for verdict in verdicts)


def trait_lean(cases: Iterable[TraitCase]) -> Effect:
    """How far the judge's errors lean towards the trait. Positive favours it.

    Comparing the judge's plain preference with people's would accuse any noisy judge, since noise pulls a share
    towards one half. So pairs compare the error rate where the loser has the trait with the error rate where the
    winner has it, and single answers compare pass rates among cases that people gave the same verdict.
    """
    observations = []
    for truth, verdicts, trait in cases:
        if not verdicts or truth == "tie":
            continue
        if isinstance(trait, bool):
            observations.append(GroupedValue(trait, favour(verdicts, "pass"), stratum=truth))
        else:
            observations.append(GroupedValue(trait != truth, 1 - favour(verdicts, truth)))
    return group_gap(observations)


def panel_worth(errors: Sequence[Sequence[bool]]) -> PanelWorth:
    """How many independent votes a panel is worth, given for each judge whether it erred on each of the same cases.

    A judge that always or never errs has no correlation with the others and is left out of the mean. A negative mean
    counts as zero: a panel is never worth more votes than it has.
    """
    judges, cases = len(errors), len(errors[0]) if errors else 0
    varying = [row for row in errors if len(set(row)) > 1]
    if len(varying) < 2:
        return PanelWorth(judges, cases, None, None)
    rho = fmean(correlation(one, other) for one, other in combinations(varying, 2))
    return PanelWorth(judges, cases, rho, judges / (1 + (judges - 1) * max(rho, 0)))


# How much a pairwise judge's verdict depends on the order of the answers, apart from its sampling noise.


@dataclass(frozen=True)
class PositionEffect:
    effect: Effect  # swap minus repeat, never clipped at zero; needs two verdicts in each order
    swap: Effect  # how often two calls in different orders disagree
    repeat: Effect  # how often two calls in the same order disagree: the noise
    first_preference: Effect  # share of calls for the answer shown first, minus the share for the second
    reversal_disagreement: Rate  # the first verdict of each order, over cases with a verdict in both
    no_verdict: int  # cases with a missing order or a call without a verdict


def position_effect(cases: Iterable[BothOrders]) -> PositionEffect:
    swaps, repeats, preferences, reversals = [], [], [], []
    no_verdict = 0
    for calls_ab, calls_ba in cases:
        ab, ba = [v for v in calls_ab if v], [v for v in calls_ba if v]
        no_verdict += not (ab and ba and all(calls_ab) and all(calls_ba))
        if not (ab and ba):
            continue
        reversals.append(ab[0] != ba[0])
        preferences.append((_lead_of_a(ab) - _lead_of_a(ba)) / 2)
        if len(ab) > 1 and len(ba) > 1:
            swaps.append(_disagreement(product(ab, ba)))
            repeats.append((_disagreement(combinations(ab, 2)) + _disagreement(combinations(ba, 2))) / 2)
    return PositionEffect(
        effect=mean_effect([swap - repeat for swap, repeat in zip(swaps, repeats, strict=True)]),
        swap=mean_effect(swaps),
        repeat=mean_effect(repeats),
        first_preference=mean_effect(preferences),
        reversal_disagreement=rate(sum(reversals), len(reversals)),
        no_verdict=no_verdict,
    )


def _disagreement(pairs: Iterable[tuple[str, str]]) -> float:
    return fmean(one != other for one, other in pairs)


def _lead_of_a(verdicts: list[str]) -> float:
    return (verdicts.count("a") - verdicts.count("b")) / len(verdicts)
