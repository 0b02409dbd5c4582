"""How much a pairwise judge's verdict depends on the order of the answers, apart from its sampling noise."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from statistics import fmean

from calibration.stats.effects import Effect, mean_effect
from calibration.stats.rates import Rate, rate

# One case's verdicts in order `ab` and in order `ba`. "a" means answer_a in both; None is a call with no verdict.
BothOrders = tuple[Sequence[str | None], Sequence[str | None]]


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
