"""A count out of a total: the interval that pages show, and the exact bounds that gates use."""

from dataclasses import asdict, dataclass
from math import sqrt
from statistics import NormalDist
from typing import Any

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Rate:
    """`count` out of `n` with its 95% interval. With no observations the three figures are None."""

    count: int
    n: int
    value: float | None
    low: float | None
    high: float | None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def rate(k: int, n: int) -> Rate:
    """k out of n with its 95% Wilson interval."""
    _check_counts(k, n)
    if n == 0:
        return Rate(0, 0, None, None, None)
    return Rate(k, n, k / n, *wilson(k, n))


def wilson(k: float, n: float) -> tuple[float, float]:
    """The 95% Wilson interval. The counts may be effective ones, which are not whole."""
    centre = (k + Z_95**2 / 2) / (n + Z_95**2)
    half_width = Z_95 * sqrt(k * (n - k) / n + Z_95**2 / 4) / (n + Z_95**2)
    return centre - half_width if k else 0.0, centre + half_width if k < n else 1.0


def upper_bound(k: int, n: int, alpha: float = 0.05) -> float:
    """The exact one-sided upper bound at confidence 1 - alpha. It is 1 with no observations."""
    _check_counts(k, n)
    if k == n:
        return 1.0
    from scipy.special import betaincinv

    return float(betaincinv(k + 1, n - k, 1 - alpha))


def lower_bound(k: int, n: int, alpha: float = 0.05) -> float:
    """The exact one-sided lower bound at confidence 1 - alpha. It is 0 with no observations."""
    return 1 - upper_bound(n - k, n, alpha)


def clopper_pearson(k: int, n: int) -> tuple[float, float]:
    """The exact two-sided 95% interval."""
    return lower_bound(k, n, 0.025), upper_bound(k, n, 0.025)


def _check_counts(k: int, n: int) -> None:
    if not 0 <= k <= n:
        raise ValueError(f"A count must lie between 0 and its total, not {k} of {n}.")
