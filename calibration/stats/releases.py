"""The difference between two releases' pass rates as people would give them: prediction-powered inference.

The judge's verdict and the sampling probability form strata. A stratum's labels correct what the judge said of the
rest of it, so a judge that favours one release moves nothing. The cases are a sample of all that a release will
answer, so even a fully labelled one has width.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from statistics import fmean
from typing import Literal, NamedTuple

from calibration.stats.rates import Z_95

Finding = Literal["better", "not_worse", "worse", "insufficient_evidence"]
Z_POWER = 0.84  # Enough labels to settle it four times out of five.
PROBABILITIES = [percent / 100 for percent in range(1, 101)]


class ReleaseCase(NamedTuple):
    stratum: Hashable
    question: Hashable  # Equal for cases with the same input and sources, which are compared with each other.
    drawn: bool
    passed: bool | None  # By people.
    weight: float = 1.0


class _Stratum:
    """Its labels are those of the random sample or, where that tells more, of all its cases."""

    def __init__(self, cases: Sequence[ReleaseCase], population: float) -> None:
        self.cases, self.share = cases, sum(case.weight for case in cases) / population
        self.asked = min([cases, [case for case in cases if case.drawn]], key=self._width)
        self.labels = [case.passed for case in self.asked if case.passed is not None]
        self.mean = fmean(self.labels) if self.labels else 0.5
        # Cases that people have yet to answer may differ from the rest in any way.
        self.unknown = 1 - len(self.labels) / len(self.asked) if self.labels else 1.0
        # One more pass and one more fail, so that a few equal labels never look like certainty.
        steadied = (sum(self.labels) + 1) / (len(self.labels) + 2)
        self.spread = steadied * (1 - steadied)

    def _width(self, asked: Sequence[ReleaseCase]) -> float:
        """From counts alone: to choose by what the labels say would bias the estimate."""
        answered = sum(case.passed is not None for case in asked)
        return 1 - answered / len(asked) + Z_95 / sqrt(answered) if answered else float("inf")

    def corrected(self, case: ReleaseCase) -> float:
        if case.passed is None or not (case.drawn or self.asked is self.cases):
            return self.mean
        return self.mean + (case.passed - self.mean) * len(self.cases) / len(self.labels)

    @property
    def sampling_variance(self) -> float:
        """What labelling all of it would remove."""
        return self.share**2 * self.spread * (1 / len(self.labels) - 1 / len(self.cases)) if self.labels else 0.0

    @property
    def small_sample_variance(self) -> float:
        missed = self.spread * (len(self.labels) + 1) / max(len(self.labels), 1) - self.mean * (1 - self.mean)
        return self.share**2 * max(missed, 0) / len(self.labels) if self.labels else 0.0


class Release:
    def __init__(self, cases: Sequence[ReleaseCase]) -> None:
        grouped, population = defaultdict(list), sum(case.weight for case in cases)
        for case in cases:
            grouped[case.stratum, case.weight].append(case)
        self.cases, self.strata = cases, [_Stratum(own, population) for own in grouped.values()]
        self.labels = sum(len(each.labels) for each in self.strata)
        self.rate = sum(each.share * each.mean for each in self.strata)
        self.below = sum(each.share * each.unknown * each.mean for each in self.strata)
        self.above = sum(each.share * each.unknown * (1 - each.mean) for each in self.strata)
        self.influence: dict[Hashable, float] = defaultdict(float)
        for each in self.strata:
            for case in each.cases:
                self.influence[case.question] += case.weight * (each.corrected(case) - self.rate) / population
        # The last term is one disagreement that the sample may have missed.
        self.allowance = sum(each.small_sample_variance for each in self.strata) + 1 / len(cases) ** 2

    @property
    def interval(self) -> tuple[float, float]:
        half = _half_width(sum(each**2 for each in self.influence.values()) + self.allowance, self.labels)
        return max(0.0, self.rate - self.below - half), min(1.0, self.rate + self.above + half)

    def sampling_variance_at(self, probability: float) -> float:
        within = sum(each.share * each.spread for each in self.strata)
        return within * (1 / probability - 1) / len(self.cases)


def _half_width(variance: float, labels: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(labels - 2, 1), 0.975)) * sqrt(variance)


class Needed(NamedTuple):
    probability: float  # The share of both releases to label.
    new_cases: int  # On top of that, where labelling every case would not be enough.


@dataclass(frozen=True)
class Difference:
    """B minus A."""

    a: Release
    b: Release
    margin: float

    @property
    def value(self) -> float:
        return self.b.rate - self.a.rate

    @property
    def paired(self) -> int:
        return len(self.a.influence.keys() & self.b.influence.keys())

    @property
    def variance(self) -> float:
        a, b = self.a.influence, self.b.influence
        by_question = sum((b.get(question, 0) - a.get(question, 0)) ** 2 for question in a.keys() | b.keys())
        return by_question + self.a.allowance + self.b.allowance

    @property
    def interval(self) -> tuple[float, float]:
        half = _half_width(self.variance, self.a.labels + self.b.labels)
        low, high = self.value - self.b.below - self.a.above - half, self.value + self.b.above + self.a.below + half
        return max(-1.0, low), min(1.0, high)

    @property
    def finding(self) -> Finding:
        low, high = self.interval
        if low > 0:
            return "better"
        return "worse" if high < 0 else "not_worse" if low > -self.margin else "insufficient_evidence"

    @property
    def needed(self) -> Needed:
        """About what would settle it, if the difference stays as it looks now."""
        a, b = self.a, self.b
        wanted = (max(self.value + self.margin, -self.value, 0.005) / (Z_95 + Z_POWER)) ** 2
        strata = [(each, len(release.cases)) for release in (a, b) for each in release.strata]
        unseen = sum(each.share * each.spread / cases for each, cases in strata if not each.labels)
        all_labelled = max(self.variance - sum(each.sampling_variance for each, _ in strata), 0) + unseen
        for probability in PROBABILITIES:
            if all_labelled + a.sampling_variance_at(probability) + b.sampling_variance_at(probability) < wanted:
                return Needed(probability, 0)
        return Needed(1.0, ceil((len(a.cases) + len(b.cases)) * (all_labelled / wanted - 1)))
