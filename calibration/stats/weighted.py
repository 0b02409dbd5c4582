"""Shares estimated from cases that had unequal chances of being labelled."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from calibration.stats.rates import Z_95


@dataclass(frozen=True)
class WeightedShare:
    """`count` of `n` labelled cases, standing for `total` of `population`."""

    count: int
    n: int
    total: float
    population: float
    value: float | None
    low: float | None
    high: float | None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def weighted_share(groups: Iterable[tuple[bool, float, Any]], heaviest: float = 0.0) -> WeightedShare:
    """The Hájek estimate from (event, weight, cases), with a 95% score interval that is Wilson's for equal weights.

    `heaviest` is the largest weight that a case could have had, for when no such case was labelled.
    """
    counts, totals, squares = [0, 0], [0.0, 0.0], [0.0, 0.0]
    for event, weight, cases in groups:
        counts[event] += cases
        totals[event] += weight * cases
        squares[event] += weight * weight * cases
        heaviest = max(heaviest, weight)
    if not sum(counts):
        return WeightedShare(0, 0, 0.0, 0.0, None, None, None)
    population = sum(totals)

    def upper_end(of: bool) -> float:
        own, others = squares[of] / population**2, squares[not of] / population**2
        return _upper_end(totals[of] / population, own, others, heaviest / population)

    value, low, high = totals[True] / population, 1 - upper_end(False), upper_end(True)
    return WeightedShare(counts[True], sum(counts), totals[True], population, value, low, high)


class Answered(NamedTuple):
    event: bool
    weight: float  # What it stands for by its chance of being put to people.
    with_backlog: float  # And once those like it that still wait are added.
    cases: Any = 1


class Waiting(NamedTuple):
    """Cases that were put to people and have no label. They may differ from the answered ones in any way."""

    may_be: bool  # Cases that may turn out either way are listed once for each.
    weight: float
    cases: Any = 1


def share_with_backlog(
    answered: Sequence[Answered], waiting: Sequence[Waiting], heaviest: float = 0.0
) -> WeightedShare:
    """The estimate takes a backlog to be like its answered kind. Each end of the interval has all of it go that way."""
    estimate = weighted_share(((each.event, each.with_backlog, each.cases) for each in answered), heaviest)
    if estimate.value is None or not waiting:
        return estimate

    def if_all_were(event: bool) -> WeightedShare:
        known = [(each.event, each.weight, each.cases) for each in answered]
        supposed = [(event, each.weight, each.cases) for each in waiting if each.may_be == event]
        return weighted_share(known + supposed, heaviest)

    low, high = if_all_were(False).low or 0.0, if_all_were(True).high or 1.0
    return replace(estimate, low=min(low, estimate.value), high=max(high, estimate.value))


def _upper_end(seen: float, own_squares: float, other_squares: float, heaviest: float) -> float:
    """The largest share that a score test accepts. Weights are fractions of the population.

    Events that the sample missed are given the heaviest weight, since they hide most easily where few cases were
    labelled. Kish's effective size spreads them evenly, which is too narrow when the audits found none.
    """
    start = seen + 1e-12
    if start >= 1:
        return 1.0
    from scipy.optimize import brentq

    def beyond_chance(share: float) -> float:
        events = (1 - share) ** 2 * (own_squares + (share - seen) * heaviest)
        others = share**2 * other_squares * (1 - share) / (1 - seen)
        return (share - seen) ** 2 - Z_95**2 * (events + others)

    return float(brentq(beyond_chance, start, 1.0))
