"""How well a score puts one kind of case above the other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibration.stats.rates import Z_95

Floats = NDArray[np.float64]


class Auroc(NamedTuple):
    value: float
    low: float
    high: float


def auroc(scores: ArrayLike, positive: ArrayLike, weights: ArrayLike | None = None) -> Auroc | None:
    """The chance that a positive case outscores a negative one, with DeLong's 95% interval. None without both kinds.

    `scores` may hold a row for each repeat of a cross-validation; a case still counts once.
    """
    rows, is_positive = np.atleast_2d(np.asarray(scores, float)), np.asarray(positive, bool)
    if is_positive.all() or not is_positive.any():
        return None
    weight = np.ones(len(is_positive)) if weights is None else np.asarray(weights, float)
    up, down = (weight[kind] / weight[kind].sum() for kind in (is_positive, ~is_positive))
    beats = np.mean([_share_below(row[is_positive], row[~is_positive], down) for row in rows], axis=0)
    beaten = 1 - np.mean([_share_below(row[~is_positive], row[is_positive], up) for row in rows], axis=0)
    value = min(float(up @ beats), 1.0)  # Rounding can take a perfect score over 1.
    half = Z_95 * float(np.sqrt(_variance(beats, up) + _variance(beaten, down)))
    return Auroc(value, max(0.0, value - half), min(1.0, value + half))


def _share_below(scores: Floats, others: Floats, shares: Floats) -> Floats:
    """A tie counts as half."""
    order = np.argsort(others)
    ranked, below = others[order], np.concatenate([[0.0], np.cumsum(shares[order])])
    return (below[np.searchsorted(ranked, scores, "left")] + below[np.searchsorted(ranked, scores, "right")]) / 2


def _variance(values: Floats, shares: Floats) -> float:
    if len(values) < 2:
        return 0.25
    return float(shares**2 @ (values - shares @ values) ** 2) * len(values) / (len(values) - 1)
