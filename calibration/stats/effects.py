"""The size of an effect with its 95% interval: a mean over cases, or a gap between two groups of cases."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass
from math import sqrt
from statistics import fmean, stdev
from typing import Any, NamedTuple

from calibration.stats.rates import Z_95


@dataclass(frozen=True)
class Effect:
    """An estimate from `n` cases. Where it is not estimable, the figures are None."""

    n: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    # The one-sided 95% bound, which gates compare with a limit.
    upper_bound: float | None = None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


class GroupedValue(NamedTuple):
    """One case's outcome, from 0 to 1. Cases are compared only with others of their stratum."""

    in_group: bool
    outcome: float
    stratum: Hashable = None


def mean_effect(values: Sequence[float]) -> Effect:
    """The mean of one value per case, with its t interval."""
    n = len(values)
    if n < 2:
        return Effect(n)
    from scipy.special import stdtrit

    mean, error = fmean(values), stdev(values) / sqrt(n)
    half_width = float(stdtrit(n - 1, 0.975)) * error
    return Effect(n, mean, mean - half_width, mean + half_width, mean + float(stdtrit(n - 1, 0.95)) * error)


def group_gap(observations: Iterable[GroupedValue]) -> Effect:
    """The group's mean outcome minus the others', pooled over strata with Mantel-Haenszel weights.

    The variance adds one success and one failure to each side (Agresti-Caffo), so a small or unanimous side
    widens the interval and never collapses it. A stratum with only one side says nothing and is not counted.
    """
    strata: dict[Hashable, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for in_group, outcome, stratum in observations:
        strata[stratum][0 if in_group else 1].append(outcome)
    compared = [(group, rest) for group, rest in strata.values() if group and rest]
    if not compared:
        return Effect(0)
    weights = [len(group) * len(rest) / (len(group) + len(rest)) for group, rest in compared]
    gap = fmean([fmean(group) - fmean(rest) for group, rest in compared], weights)
    variance = sum(
        (weight / sum(weights)) ** 2 * (_variance_of_mean(group) + _variance_of_mean(rest))
        for weight, (group, rest) in zip(weights, compared, strict=True)
    )
    half_width = Z_95 * sqrt(variance)
    n = sum(len(group) + len(rest) for group, rest in compared)
    return Effect(n, gap, max(gap - half_width, -1.0), min(gap + half_width, 1.0))


def _variance_of_mean(outcomes: list[float]) -> float:
    share = (sum(outcomes) + 1) / (len(outcomes) + 2)
    return share * (1 - share) / (len(outcomes) + 2)
