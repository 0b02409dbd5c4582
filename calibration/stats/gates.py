"""Checks with three results: pass, fail, or insufficient evidence with the sample that would settle it."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import NormalDist
from typing import Any

from calibration.stats.effects import Effect
from calibration.stats.rates import upper_bound

ALPHA = 0.05
# Past this many cases, "collect more labels" is no longer useful advice.
LARGEST_USEFUL_SAMPLE = 100_000


class Result(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INSUFFICIENT = "insufficient_evidence"


@dataclass(frozen=True)
class Check:
    """One comparison of an estimate with its limit.

    `bound` is the one-sided confidence bound that has to clear `limit` (for McNemar's test, the p-value).
    `more` is about how many further cases would make it pass if the observed rates held.
    """

    name: str
    result: Result
    limit: float
    value: float | None = None
    bound: float | None = None
    count: int | None = None
    n: int = 0
    more: int | None = None

    def of(self, subject: str) -> "Check":
        """The same check under a name that says what it was made on."""
        return replace(self, name=f"{self.name}:{subject}")

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Check":
        return cls(**{**fields, "result": Result(fields["result"])})


def combine(results: Iterable[Result]) -> Result:
    """Any fail fails; only a non-empty run of passes passes."""
    seen = set(results)
    if Result.FAIL in seen:
        return Result.FAIL
    return Result.PASS if seen == {Result.PASS} else Result.INSUFFICIENT


def withhold_pass(check: Check) -> Check:
    """For a sample with cases left out, which can still fail but can't pass."""
    return replace(check, result=Result.INSUFFICIENT) if check.result == Result.PASS else check


def sealed_alpha(attempts: int | None) -> float:
    """The level of each attempt on a set sealed for `attempts` tries."""
    return ALPHA / attempts if attempts else ALPHA


def more_cases(passes_at: Callable[[int], bool], n: int) -> int | None:
    """About how far a sample of `n` must grow before `passes_at` holds, or None if no useful size will do."""
    low, high = n, max(n, 1)
    while not passes_at(high):
        if high >= LARGEST_USEFUL_SAMPLE:
            return None
        low, high = high, high * 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if passes_at(middle) else (middle, high)
    return max(high - n, 1)


def rate_at_most(name: str, count: int, n: int, limit: float, *, min_cases: int = 1, alpha: float = ALPHA) -> Check:
    share = count / n if n else 0.0

    def passes_at(size: int) -> bool:
        return size >= min_cases and upper_bound(round(share * size), size, alpha) <= limit

    if not n:
        return Check(name, Result.INSUFFICIENT, limit, count=0, more=more_cases(passes_at, 0))
    check = Check(name, Result.PASS, limit, share, upper_bound(count, n, alpha), count, n)
    return _settle(check, passes_at, min_cases)


def rate_at_least(name: str, count: int, n: int, limit: float, *, min_cases: int = 1, alpha: float = ALPHA) -> Check:
    # Rounding keeps 80/100 from breaching 0.80, as it would against 1 - 0.8 = 0.19999999999999996.
    misses = rate_at_most(name, n - count, n, round(1 - limit, 12), min_cases=min_cases, alpha=alpha)
    if misses.bound is None:
        return replace(misses, limit=limit)
    return replace(misses, limit=limit, count=count, value=count / n, bound=1 - misses.bound)


def mean_at_most(name: str, mean: Effect, limit: float, *, min_cases: int = 2) -> Check:
    """A threshold check on a mean of per-case shares, by its one-sided t bound.

    Where no case differs that bound is zero, so it is never put under the exact one for no events.
    """
    n, value, bound = mean.n, mean.value, mean.upper_bound
    if value is None or bound is None:
        return Check(name, Result.INSUFFICIENT, limit, n=n, more=max(min_cases, 2) - n)

    def bound_at(size: int) -> float:
        return max(value + (bound - value) * math.sqrt(n / size), upper_bound(0, size))

    def passes_at(size: int) -> bool:
        return size >= min_cases and bound_at(size) <= limit

    return _settle(Check(name, Result.PASS, limit, value, bound_at(n), n=n), passes_at, min_cases)


def _settle(check: Check, passes_at: Callable[[int], bool], min_cases: int) -> Check:
    if check.n >= min_cases and check.value is not None and check.value > check.limit:
        return replace(check, result=Result.FAIL)
    if passes_at(check.n):
        return check
    too_few = min_cases - check.n if check.n < min_cases else None
    return replace(check, result=Result.INSUFFICIENT, more=more_cases(passes_at, check.n) or too_few)


def mcnemar(b: int, c: int) -> float:
    """Exact one-sided p-value, with `b` cases only the candidate got wrong and `c` only the baseline."""
    from scipy.special import bdtr

    return float(bdtr(b, b + c, 0.5)) if b + c else 1.0


def beats(name: str, b: int, c: int, n: int, *, alpha: float = ALPHA) -> Check:
    if not n:
        return Check(name, Result.INSUFFICIENT, alpha)
    p_value = mcnemar(b, c)
    check = Check(name, Result.PASS, alpha, (c - b) / n, p_value, c - b, n)
    if b >= c:
        return replace(check, result=Result.FAIL)
    if p_value <= alpha:
        return check
    more = more_cases(lambda size: mcnemar(round(b * size / n), round(c * size / n)) <= alpha, n)
    return replace(check, result=Result.INSUFFICIENT, more=more)


def tango_upper(b: float, c: float, n: int, alpha: float = ALPHA) -> float:
    """Tango's one-sided score bound on the paired increase (b - c) / n."""
    from scipy.optimize import brentq

    z = NormalDist().inv_cdf(1 - alpha)

    def excess(delta: float) -> float:
        linear = -b - c + (2 * n - b + c) * delta
        share_c = (math.sqrt(max(linear**2 + 8 * n * c * delta * (1 - delta), 0.0)) - linear) / (4 * n)
        return n * delta - (b - c) - z * math.sqrt(max(n * (2 * share_c + delta * (1 - delta)), 0.0))

    # With no discordant pair the estimate is itself a root, so the search starts just above it.
    start = (b - c) / n + 1e-9
    return 1.0 if start >= 1 else float(brentq(excess, start, 1.0))


def increase_under(name: str, b: int, c: int, n: int, margin: float, *, alpha: float = ALPHA) -> Check:
    """Non-inferiority of an error that only the candidate made on `b` cases and only the baseline on `c`."""
    if not n:
        return Check(name, Result.INSUFFICIENT, margin)
    bound = tango_upper(b, c, n, alpha)
    check = Check(name, Result.PASS, margin, (b - c) / n, bound, b - c, n)
    if (b - c) / n > margin:
        return replace(check, result=Result.FAIL)
    if bound < margin:
        return check
    more = more_cases(lambda size: tango_upper(b * size / n, c * size / n, size, alpha) < margin, n)
    return replace(check, result=Result.INSUFFICIENT, more=more)
