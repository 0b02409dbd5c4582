"""Shares estimated from cases that had unequal chances of being labelled."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from calibration.stats.rates import wilson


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


def weighted_share(groups: Iterable[tuple[bool, float, int]]) -> WeightedShare:
    """The Hájek estimate from (event, weight, cases), with a Wilson interval on Kish's effective sample size."""
    count = n = 0
    total = population = squares = 0.0
    for event, weight, cases in groups:
        n += cases
        population += weight * cases
        squares += weight * weight * cases
        if event:
            count += cases
            total += weight * cases
    if not n:
        return WeightedShare(0, 0, 0.0, 0.0, None, None, None)
    value = total / population
    effective = population**2 / squares
    return WeightedShare(count, n, total, population, value, *wilson(value * effective, effective))
