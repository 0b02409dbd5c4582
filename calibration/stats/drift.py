"""Daily drift monitors (Shiryaev-Roberts e-detectors) that raise a false alarm in under 5% of years."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from calibration.stats.rates import upper_bound

ALARM_LEVEL = 365 / 0.05
OVERTURN_BETS = (0.3, 0.6, 0.8, 0.95)
CANARY_MULTIPLES = (1.5, 2, 3, 5)
# From this flip rate up, the larger alternatives are no longer probabilities and the canary loses power.
NOISY_FLIP_RATE = 0.2
# Far above the alarm level, and far below overflow.
LARGEST_STATISTIC = 1e100

Factors = Callable[[int, int, float], list[float]]


@dataclass(frozen=True)
class Monitor:
    statistics: tuple[float, ...] = ()
    alarmed: bool = False

    @property
    def level(self) -> float:
        return fmean(self.statistics) if self.statistics else 0.0

    def after(self, factors: Sequence[float]) -> "Monitor":
        """The monitor one day later. A day without observations has no factors; an alarm latches."""
        if not factors:
            return self
        before = self.statistics or (0.0,) * len(factors)
        statistics = tuple(min((r + 1) * e, LARGEST_STATISTIC) for r, e in zip(before, factors, strict=True))
        return Monitor(statistics, self.alarmed or fmean(statistics) >= ALARM_LEVEL)


def overturn_factors(overturned: int, audited: int, p0: float) -> list[float]:
    if not audited:
        return []
    return [1 + bet * (overturned / (audited * p0) - 1) for bet in OVERTURN_BETS]


def canary_factors(flipped: int, n: int, p0: float) -> list[float]:
    if not n:
        return []
    alternatives = [p0 * multiple for multiple in CANARY_MULTIPLES if p0 * multiple < 1]
    logs = [flipped * math.log(q / p0) + (n - flipped) * math.log((1 - q) / (1 - p0)) for q in alternatives]
    return [math.exp(min(log, math.log(LARGEST_STATISTIC))) for log in logs]


def canary_p0(flipped_between_references: int, n: int) -> float:
    """The upper bound, because an estimate that came out low by luck would alarm on an unchanged judge."""
    return upper_bound(flipped_between_references, n)


def watch(days: Sequence[tuple[int, int]], p0: float, factors: Factors) -> list[Monitor]:
    """The monitor after each day's (events, observations)."""
    monitor, history = Monitor(), []
    for events, n in days:
        monitor = monitor.after(factors(events, n, p0))
        history.append(monitor)
    return history
