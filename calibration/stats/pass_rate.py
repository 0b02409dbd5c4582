"""The share of cases that people would pass: prediction-powered inference, by strata.

The judge's verdict and the sampling probability form strata. A stratum's labels correct what the judge said of the
rest of it, so a judge that favours some cases moves nothing.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import NamedTuple

from calibration.stats.rates import Z_95, clopper_pearson


class Alike(NamedTuple):
    """Cases that were routed and labelled alike."""

    stratum: Hashable
    drawn: bool
    passed: bool | None  # By people.
    weight: float = 1.0  # Above 1, they are a random share of the traffic that they stand for.
    cases: int = 1
    question: Hashable = None  # Equal for cases with the same input and sources.


class Stratum:
    """Its labels are those of the random sample or, where that tells more, of all its cases."""

    def __init__(self, groups: Sequence[Alike]) -> None:
        drawn = [each for each in groups if each.drawn]
        self.groups, self.takes_all = groups, _width(groups) <= _width(drawn)
        asked = groups if self.takes_all else drawn
        self.size, self.asked = sum(each.cases for each in groups), sum(each.cases for each in asked)
        self.traffic = self.size * groups[0].weight
        self.labelled = sum(each.cases for each in asked if each.passed is not None)
        self.passed = sum(each.cases for each in asked if each.passed)
        # Cases that people have yet to answer may differ from the rest in any way.
        self.unknown = 1 - self.labelled / self.asked

    def asks_for(self, group: Alike) -> bool:
        return self.takes_all or group.drawn


def _width(asked: Sequence[Alike]) -> float:
    """From counts alone: to choose by what the labels say would bias the estimate."""
    answered = sum(each.cases for each in asked if each.passed is not None)
    return 1 - answered / sum(each.cases for each in asked) + Z_95 / sqrt(answered) if answered else inf


def stratify(groups: Iterable[Alike]) -> list[Stratum]:
    grouped = defaultdict(list)
    for group in groups:
        grouped[group.stratum, group.weight].append(group)
    return [Stratum(own) for own in grouped.values()]


@dataclass(frozen=True)
class PassRate:
    value: float | None
    low: float | None
    high: float | None
    cases: int
    labelled: int
    passed: int
    backlog: float
    """The share of the cases that no label speaks for."""


class Estimate:
    """A backlog is taken to pass like its own stratum or, where that has no label, like all the rest."""

    def __init__(self, groups: Iterable[Alike]) -> None:
        self.strata = stratify(groups)
        self.traffic = sum(each.traffic for each in self.strata)
        self.cases = sum(each.size for each in self.strata)
        self.labels = sum(each.labelled for each in self.strata)
        heard = [each for each in self.strata if each.labelled]
        passes = sum(each.traffic * each.passed / each.labelled for each in heard)
        self.rate = passes / sum(each.traffic for each in heard) if heard else 0.5
        self.backlog = sum(self.share(each) * each.unknown for each in self.strata)
        # How far the rate would move if all of the backlog failed, or all of it passed.
        self.below = sum(self.share(each) * each.unknown * self.mean(each) for each in self.strata)
        self.above = self.backlog - self.below

    def share(self, stratum: Stratum) -> float:
        return stratum.traffic / self.traffic

    def mean(self, stratum: Stratum) -> float:
        return stratum.passed / stratum.labelled if stratum.labelled else self.rate

    def of_these_cases(self) -> PassRate:
        """With an interval for this traffic, to which a fully labelled stratum adds no width."""
        if not self.labels:
            return PassRate(None, None, None, self.cases, 0, 0, 1.0)
        under = over = 0.0
        for each in self.strata:
            if each.labelled and each.asked < each.traffic:
                low, high = clopper_pearson(each.passed, each.labelled)
                known = self.share(each) * (1 - each.unknown)
                under += (known * (self.mean(each) - low)) ** 2
                over += (known * (high - self.mean(each))) ** 2
        low, high = self.rate - self.below - sqrt(under), self.rate + self.above + sqrt(over)
        passed = sum(each.passed for each in self.strata)
        return PassRate(self.rate, max(0.0, low), min(1.0, high), self.cases, self.labels, passed, self.backlog)
