"""Which groups of cases a judge really gets wrong more often than the rest.

A group is compared with the cases that people gave the same verdict. Otherwise a judge that passes everything would
seem to have a blind spot wherever the answers are bad.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from calibration.stats.rates import Rate, rate

Key = TypeVar("Key", bound=Hashable)
ALPHA = 0.05
SMALLEST_GROUP = 5
MOST_GROUPS = 300


@dataclass(frozen=True)
class GroupTest(Generic[Key]):
    key: Key
    missed: Rate
    expected: float  # Misses, were the judge as good here as on all cases with the same verdicts from people.
    p_value: float  # One-sided, and raised by Holm's method for the number of groups.

    @property
    def is_worse(self) -> bool:
        return self.p_value <= ALPHA


def rank_groups(
    groups: Mapping[Key, Collection[int]], truths: Mapping[int, str], wrong: Collection[int]
) -> list[GroupTest[Key]]:
    """The clearest first. Where no group is worse, at most 5% of runs name one. Only size decides which are tested."""
    cases, misses = Counter(truths.values()), Counter(truths[case] for case in wrong)
    fitting = [key for key, own in groups.items() if SMALLEST_GROUP <= len(own) <= len(truths) - SMALLEST_GROUP]
    found = []
    for key in sorted(fitting, key=lambda key: -len(groups[key]))[:MOST_GROUPS]:
        strata = [(cases[truth], misses[truth], n) for truth, n in Counter(map(truths.get, groups[key])).items()]  # type: ignore[index]
        missed = sum(case in wrong for case in groups[key])
        expected = sum(bad * n / total for total, bad, n in strata)
        found.append((_at_least(missed, strata), key, rate(missed, len(groups[key])), expected))
    found.sort(key=lambda each: (each[0], each[3] - each[2].count))
    tests, adjusted = [], 0.0
    for place, (p_value, key, share, expected) in enumerate(found):
        adjusted = min(1.0, max(adjusted, p_value * (len(found) - place)))
        tests.append(GroupTest(key, share, expected, adjusted))
    return tests


def _at_least(missed: int, strata: list[tuple[int, int, int]]) -> float:
    """The exact chance of so many misses in a group drawn at random within each (cases, misses, drawn) stratum."""
    import numpy as np
    from scipy.special import gammaln

    chances: Any = np.ones(1)
    fewest = 0
    for total, bad, drawn in strata:
        k = np.arange(max(0, drawn - (total - bad)), min(bad, drawn) + 1)
        logs = -(gammaln(k + 1) + gammaln(bad - k + 1) + gammaln(drawn - k + 1) + gammaln(total - bad - drawn + k + 1))
        weights = np.exp(logs - logs.max())
        possible = weights > 1e-200  # Keeps the convolution short on large sets.
        chances, fewest = np.convolve(chances, weights[possible] / weights.sum()), fewest + int(k[possible][0])
    return float(min(1.0, chances[max(missed - fewest, 0) :].sum()))
