"""How far people agree with each other: Krippendorff's alpha, Cohen's kappa and the plain figures beside them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

LOW_CONSENSUS_ALPHA = 0.667
STEADY_MINORITY_CASES = 10
RESAMPLES = 1000
_CELLS_PER_BATCH = 2_000_000

Level = Literal["nominal", "ordinal"]
Standing = Literal["sound", "low_consensus", "unsteady", "not_estimable"]
# The sorted values that one case received, and how many cases received exactly those.
# A million cases collapse to a few patterns, so the bootstrap costs the same at any size.
Patterns = Mapping[tuple[Any, ...], int]


@dataclass(frozen=True)
class Agreement:
    """Figures over the cases with two or more ratings. Alpha is None when they all hold one value."""

    alpha: float | None = None
    low: float | None = None
    high: float | None = None
    cases: int = 0
    unanimous: int = 0
    minority_cases: int = 0
    prevalence: tuple[tuple[Any, int], ...] = ()

    @property
    def split(self) -> int:
        return self.cases - self.unanimous

    def standing(self) -> Standing:
        if self.alpha is None:
            return "not_estimable"
        if self.alpha >= LOW_CONSENSUS_ALPHA:
            return "sound"
        return "low_consensus" if self.minority_cases >= STEADY_MINORITY_CASES else "unsteady"


def measure_agreement(patterns: Patterns, level: Level, *, resamples: int = RESAMPLES, seed: int = 0) -> Agreement:
    """Alpha with a 95% percentile bootstrap over cases (none when `resamples` is 0)."""
    import numpy as np

    pairable = {pattern: cases for pattern, cases in sorted(patterns.items()) if len(pattern) > 1 and cases}
    if not pairable:
        return Agreement()
    prevalence: Counter[Any] = Counter()
    for pattern, cases in pairable.items():
        for value in pattern:
            prevalence[value] += cases

    weights = np.array(list(pairable.values()), dtype=float)
    total = int(weights.sum())
    counts = _value_counts(list(pairable), sorted(prevalence))
    alpha = low = high = None
    if len(prevalence) > 1:
        alpha = float(_alphas(counts, weights[None, :], level)[0])
        if resamples and total > 1:
            low, high = _bootstrap(counts, weights, level, resamples, seed)
    commonest = prevalence.most_common(1)[0][0]
    return Agreement(
        alpha=alpha,
        low=low,
        high=high,
        cases=total,
        unanimous=sum(cases for pattern, cases in pairable.items() if pattern[0] == pattern[-1]),
        minority_cases=sum(cases for pattern, cases in pairable.items() if set(pattern) != {commonest}),
        prevalence=tuple(sorted(prevalence.items())),
    )


def cohen_kappa(pairs: Mapping[tuple[Any, Any], int]) -> float | None:
    """Kappa from the count of each (first rater's value, second rater's value). None when chance explains all."""
    first: Counter[Any] = Counter()
    second: Counter[Any] = Counter()
    for (one, other), cases in pairs.items():
        first[one] += cases
        second[other] += cases
    total = first.total()
    agreed = sum(cases for (one, other), cases in pairs.items() if one == other)
    by_chance = sum(cases * second[value] for value, cases in first.items())
    if by_chance == total * total:
        return None
    return (agreed * total - by_chance) / (total * total - by_chance)


def _value_counts(patterns: list[tuple[Any, ...]], values: list[Any]) -> Any:
    """Patterns by values; sparse, as imported scores may be continuous."""
    from scipy.sparse import csr_array

    column = {value: index for index, value in enumerate(values)}
    rows = [row for row, pattern in enumerate(patterns) for _ in pattern]
    columns = [column[value] for pattern in patterns for value in pattern]
    return csr_array(([1.0] * len(rows), (rows, columns)), shape=(len(patterns), len(values)))


def _alphas(counts: Any, weights: Any, level: Level) -> Any:
    """Alpha for each row of pattern weights; NaN where a row leaves only one value."""
    import numpy as np

    raters = counts.sum(axis=1)
    totals = weights @ counts
    ratings = totals.sum(axis=1)
    if level == "nominal":
        within = raters**2 - counts.power(2).sum(axis=1)
        overall = ratings**2 - (totals**2).sum(axis=1)
    else:
        # The ordinal distance between two values is the squared difference of their centred mid-ranks.
        ranks = totals.cumsum(axis=1) - totals / 2 - ratings[:, None] / 2
        within = raters * (ranks**2 @ counts.T) - (ranks @ counts.T) ** 2
        overall = ratings * (totals * ranks**2).sum(axis=1)
    observed = (weights * within / (raters - 1)).sum(axis=1)
    return 1 - (ratings - 1) * observed / np.where(overall > 0, overall, np.nan)


def _bootstrap(counts: Any, weights: Any, level: Level, resamples: int, seed: int) -> tuple[float | None, float | None]:
    import numpy as np

    random = np.random.default_rng(seed)
    total = int(weights.sum())
    batch = max(1, _CELLS_PER_BATCH // max(counts.shape))
    draws = (
        random.multinomial(total, weights / total, size=min(batch, resamples - done)).astype(float)
        for done in range(0, resamples, batch)
    )
    alphas = np.concatenate([_alphas(counts, draw, level) for draw in draws])
    if np.isnan(alphas).all():
        return None, None
    low, high = np.nanquantile(alphas, [0.025, 0.975])
    return float(low), float(high)
