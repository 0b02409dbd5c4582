"""Where to cut a score into pass and fail, and what one judge gains over another."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from calibration.stats.effects import Effect
from calibration.stats.rates import Z_95, upper_bound
from calibration.stats.scoring import Observation


class CutErrors(NamedTuple):
    """Scores at or over `cut` pass."""

    cut: float
    false_passes: int
    false_fails: int


def errors_by_cut(failures: Iterable[float], successes: Iterable[float]) -> list[CutErrors]:
    """For each finite score of the answers that people failed and passed, from the loosest to the strictest."""
    bad, good = sorted(failures), sorted(successes)
    cuts = sorted({*bad, *good} - {float("-inf")})
    return [CutErrors(cut, len(bad) - bisect_left(bad, cut), bisect_left(good, cut)) for cut in cuts]


def loosest_cut(cuts: Sequence[CutErrors], failures: int, max_fpr: float) -> CutErrors | None:
    """The first whose one-sided 95% bound on false passes is within the limit."""
    if not failures:
        return None
    at = bisect_left(cuts, True, key=lambda each: upper_bound(each.false_passes, failures) <= max_fpr)
    return cuts[at] if at < len(cuts) else None


def paired_gain(candidate: Sequence[Observation], baseline: Sequence[Observation], *, balanced: bool) -> Effect:
    """In agreement or, if `balanced`, in balanced accuracy, which always giving the commoner verdict can't raise.

    The interval is Wald's for paired shares with half a case added to each cell (Agresti and Min).
    """
    changes: dict[str, list[int]] = defaultdict(list)
    for ours, theirs in zip(candidate, baseline, strict=True):
        if ours.votes and theirs.votes:
            changes[ours.truth if balanced else ""].append(ours.agrees - theirs.agrees)
    if len(changes) < 1 + balanced:
        return Effect(sum(map(len, changes.values())))
    centres, variances = [], []
    for own in changes.values():
        size = len(own) + 2
        centres.append(sum(own) / size)
        variances.append((sum(map(abs, own)) + 1 - sum(own) ** 2 / size) / size**2)
    centre, half = fmean(centres), Z_95 * sqrt(sum(variances)) / len(changes)
    value = fmean(map(fmean, changes.values()))
    return Effect(sum(map(len, changes.values())), value, max(-1.0, centre - half), min(1.0, max(centre + half, value)))
