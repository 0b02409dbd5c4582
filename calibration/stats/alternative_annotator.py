"""The alternative annotator test (Calderon, Reichart and Dror): could the judge stand in for one of the raters?"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean

from calibration.stats.rates import Rate, rate

EXPERT_EPSILON = 0.2
FALSE_DISCOVERY_RATE = 0.05
FEWEST_CASES = 30
FEWEST_RATERS = 3


@dataclass(frozen=True)
class RaterComparison:
    rater: str
    judge_as_good: Rate
    rater_as_good: Rate
    p_value: float
    judge_wins: bool


@dataclass(frozen=True)
class AnnotatorTest:
    epsilon: float
    raters: list[RaterComparison]
    too_few_cases: dict[str, int]
    winning_rate: float | None
    advantage: float | None

    @property
    def could_replace(self) -> bool | None:
        """None when too few raters have enough cases to say."""
        if self.winning_rate is None or len(self.raters) < FEWEST_RATERS:
            return None
        return self.winning_rate >= 0.5


def alternative_annotator_test(
    cases: Iterable[tuple[str | None, Mapping[str, str]]], epsilon: float = EXPERT_EPSILON
) -> AnnotatorTest:
    """Each case is the judge's verdict (None agrees with nobody) and each rater's."""
    margins: dict[str, list[int]] = defaultdict(list)
    for verdict, ratings in cases:
        if len(ratings) < 2:
            continue
        for rater, own in ratings.items():
            others = [theirs for other, theirs in ratings.items() if other != rater]
            lead = others.count(own) - sum(theirs == verdict for theirs in others)
            margins[rater].append((lead > 0) - (lead < 0))

    tested = {rater: own for rater, own in sorted(margins.items()) if len(own) >= FEWEST_CASES}
    p_values = [_p_mean_under(own, epsilon) for own in tested.values()]
    cutoff = _benjamini_yekutieli_cutoff(p_values)
    raters = [
        RaterComparison(
            rater=rater,
            judge_as_good=rate(len(own) - own.count(1), len(own)),
            rater_as_good=rate(len(own) - own.count(-1), len(own)),
            p_value=p_value,
            judge_wins=p_value <= cutoff,
        )
        for (rater, own), p_value in zip(tested.items(), p_values, strict=True)
    ]
    return AnnotatorTest(
        epsilon=epsilon,
        raters=raters,
        too_few_cases={rater: len(own) for rater, own in sorted(margins.items()) if rater not in tested},
        winning_rate=fmean(each.judge_wins for each in raters) if raters else None,
        advantage=fmean(each.judge_as_good.count / each.judge_as_good.n for each in raters) if raters else None,
    )


def _p_mean_under(margins: Sequence[int], epsilon: float) -> float:
    from scipy.special import stdtr

    n, mean = len(margins), fmean(margins)
    variance = sum((margin - mean) ** 2 for margin in margins) / (n - 1)
    if not variance:
        return float(mean >= epsilon)
    return float(stdtr(n - 1, (mean - epsilon) / sqrt(variance / n)))


def _benjamini_yekutieli_cutoff(p_values: Sequence[float]) -> float:
    """The largest p value that is rejected, or -1 if none is."""
    scale = len(p_values) * sum(1 / rank for rank in range(1, len(p_values) + 1))
    ranked = enumerate(sorted(p_values), start=1)
    return max((p for rank, p in ranked if p <= FALSE_DISCOVERY_RATE * rank / scale), default=-1.0)
