"""Judges that are asked in turn. Each stage predicts people's verdict from all that has been said up to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.stats.ranking import Floats
from calibration.stats.risk import FOLDS, LEAST_KEPT, ErrorLimit, Regression, fit_regression

REPEATS = 3
# None is lower, or near coin tosses would be called sure wherever the average left room for them.
THRESHOLDS = (0.995, 0.99, 0.985, *(percent / 100 for percent in range(98, 69, -1)))
Stages = tuple[int, ...]


def chances(regressions: Sequence[Regression], values: Floats) -> Floats:
    """A column for each verdict. Each regression is of its being wrong, so a missing input lowers every chance."""
    from scipy.special import expit

    return np.column_stack([expit(-each.scores(values)) for each in regressions])


class Setup(NamedTuple):
    """Some of the stages and their thresholds, on cases that their fit never saw. Counts are means over the repeats."""

    stages: Stages
    sure_from: Mapping[str, float]  # By verdict.
    cases: int
    decided: float
    wrong: float
    cost: float
    reached: tuple[float, ...]  # The share of cases that each stage is asked about.
    over_limit: Sequence[str]  # Keys of the limits.

    @property
    def is_within_limits(self) -> bool:
        return self.decided >= LEAST_KEPT and not self.over_limit

    @property
    def share(self) -> float:
        return self.decided / self.cases

    def cost_with(self, review_cost: float) -> float:
        return self.cost + (1 - self.share) * review_cost


@dataclass(frozen=True)
class CascadeTable:
    """Labelled cases, with what every judge said of them."""

    said: Sequence[Floats]  # For each judge, a row a case. NaN where it did not say.
    prices: Sequence[float]  # Of asking each judge about one case.
    truth: NDArray[np.str_]
    copies: NDArray[np.intp]  # Equal for copies of one case, which must share a fold.
    limits: Mapping[str, ErrorLimit]  # For `pass` and `fail`, or under "" for a pair's verdict.

    @cached_property
    def verdicts(self) -> list[str]:
        return sorted(set(map(str, self.truth)))

    def fit(self, stages: Stages, rows: NDArray[np.bool_] | slice = slice(None)) -> list[Regression]:
        values, truth = self._values(stages)[rows], self.truth[rows]
        return [fit_regression(values, truth != verdict, np.ones(len(truth))) for verdict in self.verdicts]

    def selections(self) -> Iterator[Stages]:
        """Every way to leave judges out. The others keep their order."""
        for size in range(1, len(self.said) + 1):
            yield from combinations(range(len(self.said)), size)

    def curves(self) -> dict[Stages, list[Setup]]:
        """For each selection of the judges, from the strictest threshold to the loosest."""
        unseen = {stages: self._out_of_fold(stages) for stages in self.selections()}
        return {stages: self._curve(stages, unseen) for stages in unseen}

    def _values(self, stages: Stages) -> Floats:
        return np.hstack([self.said[stage] for stage in stages])

    def _out_of_fold(self, stages: Stages) -> Floats:
        """Chances by repeat, case and verdict. All stages have the same folds."""
        shuffler, values = np.random.default_rng(0), self._values(stages)
        found = np.empty((REPEATS, len(self.truth), len(self.verdicts)))
        for repeat in found:
            folds = (shuffler.permutation(self.copies.max() + 1) % FOLDS)[self.copies]
            for fold in np.unique(folds):
                repeat[folds == fold] = chances(self.fit(stages, folds != fold), values[folds == fold])
        return found

    def _curve(self, stages: Stages, unseen: Mapping[Stages, Floats]) -> list[Setup]:
        """Fails have a limit of their own. Their threshold is chosen first, while a pass needs one less its limit."""
        in_turn = np.stack([unseen[stages[: place + 1]] for place in range(len(stages))])
        at = partial(self._setup, stages, in_turn.argmax(axis=-1), in_turn.max(axis=-1))
        of_fails = {}
        if "fail" in self.limits:
            tried = [{"pass": 1 - self.limits["pass"].share, "fail": each} for each in (1.0, *THRESHOLDS)]
            setups = [each for each in map(at, tried) if "fail" not in each.over_limit]
            of_fails = {"fail": min(setups, key=_by_share).sure_from["fail"] if setups else 1.0}
        return [at(dict.fromkeys(self.verdicts, threshold) | of_fails) for threshold in THRESHOLDS]

    def _setup(
        self, stages: Stages, guesses: NDArray[np.intp], confidences: Floats, sure_from: Mapping[str, float]
    ) -> Setup:
        """The arrays are by stage, repeat and case."""
        is_sure = confidences >= np.array([sure_from[each] for each in self.verdicts])[guesses]
        decided = is_sure.any(axis=0)
        last_asked = np.where(decided, is_sure.argmax(axis=0), len(stages) - 1)
        given = np.array(self.verdicts)[np.take_along_axis(guesses, last_asked[None], axis=0)[0]]
        wrong = decided & (given != self.truth)
        reached = tuple(float((last_asked >= place).mean()) for place in range(len(stages)))
        claims = {claim: decided & (given == claim) if claim else decided for claim in self.limits}
        return Setup(
            stages,
            sure_from,
            len(self.truth),
            float(decided.sum() / REPEATS),
            float(wrong.sum() / REPEATS),
            sum(share * self.prices[stage] for share, stage in zip(reached, stages, strict=True)),
            reached,
            [claim for claim, own in claims.items() if not _keeps(self.limits[claim], own.sum(), (wrong & own).sum())],
        )


def _by_share(setup: Setup) -> tuple[float, ...]:
    return -setup.decided, setup.cost, setup.wrong


def _keeps(limit: ErrorLimit, decided_in_all: int, wrong_in_all: int) -> bool:
    """By one standard error, since the best of many set-ups has had some luck."""
    decided, wrong = decided_in_all / REPEATS, wrong_in_all / REPEATS
    margin = np.sqrt(decided * limit.share * (1 - limit.share))
    return bool(wrong <= min(decided * limit.share - margin, limit.weight)) or not decided


def best_of(setups: Sequence[Setup], review_cost: float | None) -> Setup | None:
    """Within the limits: the cheapest, reviews included. Without their cost, the one that decides the most."""
    within = [each for each in setups if each.is_within_limits]
    if review_cost is None:
        return min(within, key=_by_share, default=None)
    return min(within, key=lambda each: (each.cost_with(review_cost), each.wrong), default=None)
