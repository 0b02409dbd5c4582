"""The difference between two releases' pass rates as people would give them.

The cases are a sample of all that a release will answer, so even a fully labelled one has width.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from typing import Literal, NamedTuple

from calibration.stats.pass_rate import Alike, Estimate, Stratum
from calibration.stats.rates import Z_95

Finding = Literal["better", "not_worse", "worse", "insufficient_evidence"]
Outlook = Literal["settled", "rate_the_queue", "larger_sample", "in_reach", "more_cases"]
FIRST_LABELS = 20  # Of each release. Fewer say too little of the difference to plan by.
Z_POWER = 0.84  # Enough labels to settle it four times out of five.
MOST_GROWTH = 10  # A sample can't tell what one over ten times its size will show.
PROBABILITIES = [percent / 100 for percent in range(1, 101)]


class Release(Estimate):
    """It takes the cases one by one, since those with the same question are compared with each other."""

    def __init__(self, cases: Sequence[Alike]) -> None:
        super().__init__(cases)
        self.influence: dict[Hashable, float] = defaultdict(float)
        for each in self.strata:
            for case in each.groups:
                self.influence[case.question] += case.weight * (self._corrected(each, case) - self.rate) / self.traffic
        # The last term is one disagreement that the sample may have missed.
        self.allowance = sum(self._small_sample_variance(each) for each in self.strata) + 1 / self.cases**2

    def _corrected(self, stratum: Stratum, case: Alike) -> float:
        mean = self.mean(stratum)
        if case.passed is None or not stratum.asks_for(case):
            return mean
        return mean + (case.passed - mean) * stratum.size / stratum.labelled

    def _small_sample_variance(self, stratum: Stratum) -> float:
        if not (labels := stratum.labelled):
            return 0.0
        missed = _spread(stratum) * (labels + 1) / labels - self.mean(stratum) * (1 - self.mean(stratum))
        return self.share(stratum) ** 2 * max(missed, 0) / labels

    @property
    def interval(self) -> tuple[float, float]:
        half = _half_width(sum(each**2 for each in self.influence.values()) + self.allowance, self.labels)
        return max(0.0, self.rate - self.below - half), min(1.0, self.rate + self.above + half)

    @property
    def sampling_variance(self) -> float:
        """What labelling all of it would remove."""
        heard = (each for each in self.strata if each.labelled)
        return sum(self.share(each) ** 2 * _spread(each) * (1 / each.labelled - 1 / each.size) for each in heard)

    @property
    def unseen_variance(self) -> float:
        """What the strata without a label will add once they are labelled."""
        return sum(self.share(each) * _spread(each) for each in self.strata if not each.labelled) / self.cases

    def sampling_variance_at(self, probability: float) -> float:
        within = sum(self.share(each) * _spread(each) for each in self.strata)
        return within * (1 / probability - 1) / self.cases


def _spread(stratum: Stratum) -> float:
    """With one more pass and one more fail, so that a few equal labels never look like certainty."""
    steadied = (stratum.passed + 1) / (stratum.labelled + 2)
    return steadied * (1 - steadied)


def _half_width(variance: float, labels: int, tail: float = 0.025) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(labels - 2, 1), 1 - tail)) * sqrt(variance)


class Needed(NamedTuple):
    outlook: Outlook
    probability: float = 0.0  # The share of both releases to label.
    new_cases: int = 0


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
        return self.bounds(0.025)

    def bounds(self, tail: float) -> tuple[float, float]:
        """Each is wrong with the chance `tail`."""
        half = _half_width(self.variance, self.a.labels + self.b.labels, tail)
        low, high = self.value - self.b.below - self.a.above - half, self.value + self.b.above + self.a.below + half
        return max(-1.0, low), min(1.0, high)

    @property
    def finding(self) -> Finding:
        low, high = self.interval
        if low > 0:
            return "better"
        return "worse" if high < 0 else "not_worse" if low > -self.margin else "insufficient_evidence"

    def needed(self, queued: int = 0) -> Needed:
        """The next step, given the labels of the random sample that are `queued` already."""
        a, b = self.a, self.b
        if self.finding != "insufficient_evidence":
            return Needed("settled")
        if queued >= max(a.labels + b.labels, FIRST_LABELS):
            return Needed("rate_the_queue")
        if few := [each for each in (a, b) if each.labels < min(FIRST_LABELS / 2, each.cases)]:
            return _larger_sample(FIRST_LABELS / min(each.cases for each in few))
        lead = max(self.value + self.margin, -self.value, 0.005)
        wanted = (lead / (Z_95 + Z_POWER)) ** 2
        sampling = a.sampling_variance + b.sampling_variance
        all_labelled = max(self.variance - sampling, 0) + a.unseen_variance + b.unseen_variance
        for probability in PROBABILITIES:
            if all_labelled + a.sampling_variance_at(probability) + b.sampling_variance_at(probability) < wanted:
                if probability <= MOST_GROWTH * self._labelled:
                    return Needed("in_reach", probability)
                break
        # The difference may yet move this far as the other cases are labelled.
        doubt = Z_95 * sqrt(sampling) + a.backlog + b.backlog
        if self._labelled < 1 and lead + doubt > Z_95 * sqrt(all_labelled):
            return _larger_sample(MOST_GROWTH * self._labelled)
        return Needed("more_cases", new_cases=max(ceil((a.cases + b.cases) * (all_labelled / wanted - 1)), 1))

    @property
    def _labelled(self) -> float:
        return min(each.labels / each.cases for each in (self.a, self.b))


def _larger_sample(probability: float) -> Needed:
    return Needed("larger_sample", min(ceil(probability * 100) / 100, 1.0))
