"""Sequential tests of a slice's error rate, which stay valid when they are checked after every label."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp, log
from typing import Any

BETTER = (0.1, 0.3, 0.6)
WORSE = (1.5, 2.0, 3.0)
CONFIDENCE_GRID = (0.9, 0.8, 0.7, 0.6, 0.5)
MOST_AUDITS = 100_000
# A slice with few audits is expected to err like a good one that has had this many.
PRIOR_AUDITS = 40


@dataclass(frozen=True)
class Target:
    """An error limit, and the chance `delta` of a wrong conclusion, shared by `slices` tests."""

    limit: float = 0.05
    delta: float = 0.05
    slices: int = 1
    better: tuple[float, ...] = BETTER
    """The error rates, as shares of the limit, that the test is quickest to show."""

    def __post_init__(self) -> None:
        if not (0 < self.limit <= 0.5 and 0 < self.delta < 1 and self.slices >= 1):
            raise ValueError("A target needs a limit in (0, 0.5], a delta in (0, 1) and at least one slice.")

    def certifies(self, errors: float, n: int) -> bool:
        """Whether the error rate is shown to be under the limit."""
        return self._shown(errors, n, self.better)

    def fails(self, errors: float, n: int) -> bool:
        """Whether the error rate is shown to be over the limit."""
        return self._shown(errors, n, self.worse)

    @property
    def worse(self) -> list[float]:
        return [ratio for ratio in WORSE if ratio * self.limit < 1]

    def audits_needed(self, errors: int, n: int, error_rate: float = 0.0) -> int | None:
        """How many more audits certify the slice if they err at `error_rate`; None if no practical number does."""
        if self.certifies(errors, n):
            return 0
        more = bisect_left(range(MOST_AUDITS), True, key=lambda m: self.certifies(errors + error_rate * m, n + m))
        return more if more < MOST_AUDITS else None

    def audits_expected(self, errors: int, n: int) -> int | None:
        """`audits_needed` if the slice goes on erring about as it has."""
        return self.audits_needed(errors, n, self.expected_error_rate(errors, n))

    def expected_error_rate(self, errors: int, n: int) -> float:
        return (errors + PRIOR_AUDITS * BETTER[1] * self.limit) / (n + PRIOR_AUDITS)

    def log_ratios(self, errors: Any, n: Any, ratios: Sequence[float]) -> list[Any]:
        """Likelihood ratios against the limit, for numbers or arrays. In logarithms, because long runs overflow."""
        return [errors * log(r) + (n - errors) * log((1 - r * self.limit) / (1 - self.limit)) for r in ratios]

    def _shown(self, errors: float, n: int, ratios: Sequence[float]) -> bool:
        logs = self.log_ratios(errors, n, ratios)
        largest = max(logs)
        return largest + log(sum(exp(each - largest) for each in logs) / len(logs)) >= log(self.slices / self.delta)


@dataclass(frozen=True)
class Tally:
    errors: int = 0
    n: int = 0
    waiting: int = 0
    """The first open audit and all that were drawn after it."""


def loosest_threshold(tallies: Mapping[float, Tally], target: Target) -> float | None:
    """The loosest confidence threshold that is certified along with every stricter one.

    Stopping at the first failure lets the whole grid spend one test's delta.
    """
    loosest = None
    for threshold in sorted(tallies, reverse=True):
        if not target.certifies(tallies[threshold].errors, tallies[threshold].n):
            break
        loosest = threshold
    return loosest
