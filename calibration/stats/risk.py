"""Learn which verdicts are probably wrong: L2 logistic regression, measured only on cases that it was not fitted on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from calibration.stats.ranking import Auroc, Floats, auroc

Mask = NDArray[np.bool_]
FOLDS, REPEATS = 5, 10
PENALTY = 3.0
LEAST_AUROC = 0.55
# A rule that errs at the limit itself would need thousands of audits to be certified.
CUT_AT_SHARE_OF_LIMIT = 0.6
# A handful of right verdicts at the safe end is luck, not a cut.
LEAST_KEPT = 20
MOST_INPUTS = 200


class JudgedCase(NamedTuple):
    inputs: Mapping[str, float]  # An input that is absent is 0, unless its adviser is missing.
    missing: Collection[str]  # Advisers.
    wrong: bool
    weight: float
    copy_of: object  # Equal for copies of one case, which must share a fold.
    claim: str = ""  # Verdicts that have their own limit get their own cut.


@dataclass(frozen=True)
class RiskTable:
    """Labelled cases as columns. An adviser's cells are NaN where it is missing."""

    names: Sequence[str]
    owners: NDArray[np.str_]  # The adviser of each column, or "".
    values: Floats
    wrong: Mask
    weights: Floats
    copies: NDArray[np.intp]
    claims: NDArray[np.str_]

    @classmethod
    def of(cls, cases: Sequence[JudgedCase], owner_of: Mapping[str, str]) -> Self:
        seen: dict[str, int] = {}
        for case in cases:
            for name in case.inputs:
                seen[name] = seen.get(name, 0) + 1
        names = sorted(sorted(seen, key=lambda name: (name not in owner_of, -seen[name], name))[:MOST_INPUTS])
        owners = [owner_of.get(name, "") for name in names]
        values = [
            [
                np.nan if owner in case.missing else case.inputs.get(name, 0)
                for name, owner in zip(names, owners, strict=True)
            ]
            for case in cases
        ]
        numbers: dict[object, int] = {}
        return cls(
            names,
            np.array(owners, str),
            np.array(values, float).reshape(len(cases), len(names)),
            np.array([case.wrong for case in cases], bool),
            np.array([case.weight for case in cases], float),
            np.array([numbers.setdefault(case.copy_of, len(numbers)) for case in cases]),
            np.array([case.claim for case in cases], str),
        )

    def with_advisers(self, advisers: Collection[str]) -> Self:
        kept = np.isin(self.owners, ["", *advisers])
        names = [name for name, keep in zip(self.names, kept, strict=True) if keep]
        return replace(self, names=names, owners=self.owners[kept], values=self.values[:, kept])


class Regression(NamedTuple):
    """Log-odds of a wrong verdict. Each input is held to the range that it had in the fit."""

    intercept: float
    slopes: Floats
    centres: Floats
    lows: Floats
    highs: Floats
    spreads: Floats

    def scores(self, values: Floats) -> Floats:
        """A missing input counts as the worst that it could have been, so it never makes a case look safer."""
        worst = np.where(self.slopes > 0, self.highs, self.lows)
        filled = np.where(np.isnan(values), worst, np.clip(values, self.lows, self.highs))
        return self.intercept + (filled - self.centres) @ self.slopes


def fit_regression(values: Floats, wrong: Mask, weights: Floats) -> Regression:
    from scipy.special import expit

    known = ~np.isnan(values)
    # Scaled to the effective sample size, so that the penalty means the same whatever the sampling rate.
    weights = weights * weights.sum() / (weights**2).sum()
    mass = np.maximum(weights @ known, 1e-12)
    centres = weights @ np.where(known, values, 0) / mass
    filled = np.where(known, values, centres)
    spreads = np.sqrt(weights @ (filled - centres) ** 2 / mass)
    scales = np.where(spreads > 1e-9, spreads, np.inf)
    # Being missing has columns of its own, so that it does not bend the slopes of what was said.
    gaps = np.unique(~known[:, ~known.all(axis=0)], axis=1) if not known.all() else np.empty((len(values), 0))
    design = np.column_stack([np.ones(len(values)), (filled - centres) / scales, gaps])
    penalty = np.diag([1e-3, *[PENALTY] * (design.shape[1] - 1)])
    fitted = np.zeros(design.shape[1])
    for _ in range(50):
        chance = expit(design @ fitted)
        curvature = (design.T * (weights * chance * (1 - chance))) @ design + penalty
        step = np.linalg.solve(curvature, design.T @ (weights * (chance - wrong)) + penalty @ fitted)
        fitted -= step / max(1.0, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-5:
            break
    slopes = fitted[1 : values.shape[1] + 1] / scales
    return Regression(float(fitted[0]), slopes, centres, filled.min(axis=0), filled.max(axis=0), spreads)


def out_of_fold(table: RiskTable, repeats: int) -> Floats:
    """Each case's score from a fit that never saw it, a row for each repeat. The same table gives the same folds."""
    shuffler, scores = np.random.default_rng(0), np.empty((repeats, len(table.wrong)))
    for row in scores:
        folds = (shuffler.permutation(table.copies.max() + 1) % FOLDS)[table.copies]
        for fold in np.unique(folds):
            seen = folds != fold
            fitted = fit_regression(table.values[seen], table.wrong[seen], table.weights[seen])
            row[~seen] = fitted.scores(table.values[~seen])
    return scores


class ErrorLimit(NamedTuple):
    share: float  # Of the verdicts that are kept.
    weight: float = np.inf  # In all: where failures are rare, a small share of approvals can be most of them.


class Kept(NamedTuple):
    """What a cut keeps, as means over the repeats."""

    weight: float
    wrong_weight: float

    @property
    def error(self) -> float:
        return self.wrong_weight / self.weight if self.weight else 0.0


@dataclass(frozen=True)
class HeldOut:
    table: RiskTable
    scores: Floats

    @property
    def auroc(self) -> Auroc | None:
        return auroc(self.scores, self.table.wrong, self.table.weights)

    @property
    def has_signal(self) -> bool:
        return (found := self.auroc) is not None and found.low > LEAST_AUROC

    def how_often_kept(self, cuts: Mapping[str, float] | float) -> Floats:
        """For each case, the share of repeats in which it is at or under its cut. Without a cut it never is."""
        own = [cuts.get(claim, -np.inf) for claim in self.table.claims] if isinstance(cuts, Mapping) else cuts
        return (self.scores <= np.asarray(own)).mean(axis=0)

    def kept(self, cuts: Mapping[str, float] | float) -> Kept:
        weights = self.how_often_kept(cuts) * self.table.weights
        return Kept(float(weights.sum()), float(weights @ self.table.wrong))

    def curve(self, points: int = 100) -> list[Kept]:
        """From the safest few cases to all of them."""
        cuts = np.unique(np.quantile(self.scores, np.linspace(0, 1, points + 1)[1:], method="lower"))
        return [self.kept(float(cut)) for cut in cuts]

    def cuts(self, limits: Mapping[str, ErrorLimit]) -> dict[str, float]:
        """For each claim, the loosest cut whose error stays well inside its limit, if there is one."""
        found = {claim: self._cut(claim, limit) for claim, limit in limits.items()}
        return {claim: cut for claim, cut in found.items() if cut is not None}

    def _cut(self, claim: str, limit: ErrorLimit) -> float | None:
        own, repeats = self.table.claims == claim, len(self.scores)
        scores = self.scores[:, own].ravel()
        order = np.argsort(scores)
        weights, wrong = (np.tile(column[own], repeats)[order] for column in (self.table.weights, self.table.wrong))
        ranked = scores[order]
        ends_a_tie = np.diff(ranked, append=np.inf) > 0
        enough = np.arange(1, len(ranked) + 1) >= LEAST_KEPT * repeats
        allowed = CUT_AT_SHARE_OF_LIMIT * np.minimum(limit.share * np.cumsum(weights), limit.weight * repeats)
        fits = np.flatnonzero(ends_a_tie & enough & (np.cumsum(weights * wrong) <= allowed))
        return float(ranked[fits[-1]]) if len(fits) else None


def hold_out(table: RiskTable) -> HeldOut:
    """Repeats smooth out the luck of the folds, which matters less the more cases there are."""
    return HeldOut(table, out_of_fold(table, repeats=min(REPEATS, max(2, 5000 // len(table.wrong)))))


class AdviserWorth(NamedTuple):
    adds: dict[str, float]  # The weight of cases that is no longer kept without that adviser.
    cheapest: list[str]
    cheapest_keeps: float


def weigh_advisers(
    table: RiskTable, costs: Mapping[str, float], limits: Mapping[str, ErrorLimit], tolerance: float
) -> AdviserWorth:
    """Drops advisers, the dearest first, for as long as the rule keeps within `tolerance` of what it kept with all."""

    def keeps(advisers: Collection[str]) -> float:
        held_out = hold_out(table.with_advisers(advisers))
        return held_out.kept(held_out.cuts(limits)).weight

    chosen = set(costs)
    best = with_all = keeps(chosen)
    adds = {adviser: with_all - keeps(chosen - {adviser}) for adviser in costs}
    for adviser in sorted(costs, key=lambda name: (-costs[name], adds[name], name)):
        if (without := keeps(chosen - {adviser})) >= with_all - tolerance:
            chosen, best = chosen - {adviser}, without
    return AdviserWorth(adds, sorted(chosen), best)
