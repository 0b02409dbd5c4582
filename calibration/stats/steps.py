"""Earning a share in steps: traffic in the order of its risk, tested from the safest part upwards.

The order is fixed before any audit is seen, and testing stops at the first step that is not certified. So all the
steps of one rule share one test's chance of a wrong conclusion.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from calibration.stats.certification import Tally, Target
from calibration.stats.false_passes import Crosstab, fisher_test
from calibration.stats.gates import ALPHA
from calibration.stats.ranking import Floats

# A rule from fewer labels ranks worse, and its steps then cost more audits than the wait would have.
FIRST_LABELS = 200
PERCENTS = range(30, 100, 5)
# A step that is worth a test errs at about half the limit, so the test spends nothing on far cleaner ones.
STEP_RATIOS = (0.45, 0.55)
# A refit is seldom much better than the first rule, so that gets most of the confidence. Later ones halve the rest.
FIRST_ATTEMPT = 0.9
# The fit's own estimate of a step's error counts for as much as this many audits.
FIT_WEIGHT = 60
MOST_FOR_A_FIRST_STEP = 1000
# A step that is being proven is given up only when it looks this much worse, so that the advice holds still.
PATIENCE = 1.5
FEWEST_TO_COMPARE = 10


class Rung(NamedTuple):
    """One step, with all those below it."""

    percent: int
    share: float  # Of all traffic.
    fitted_error: float
    counted: Tally = Tally()
    answered: Tally = Tally()  # Also those behind an open audit.

    @property
    def expected_error(self) -> float:
        return (self.answered.errors + FIT_WEIGHT * self.fitted_error) / (self.answered.n + FIT_WEIGHT)

    def audits_expected(self, target: Target) -> int | None:
        return target.audits_needed(self.answered.errors, self.answered.n, self.expected_error)


def edges_of(scores: Floats) -> dict[int, float]:
    """The highest risk in each step. Where many cases have the same risk, steps that hold the same cases are one."""
    edges = np.quantile(scores, np.array(PERCENTS) / 100, method="lower")
    widest = {float(edge): percent for percent, edge in zip(PERCENTS, edges, strict=True) if edge < scores.max()}
    return {percent: edge for edge, percent in widest.items()}


def step_target(limit: float, delta: float, attempt: int) -> Target:
    share = FIRST_ATTEMPT if attempt == 1 else (1 - FIRST_ATTEMPT) / 2 ** (attempt - 1)
    return Target(limit, delta * share, better=STEP_RATIOS)


def proven(above: Sequence[Rung], target: Target) -> list[Rung]:
    """Of the steps above the present one, those that are certified along with every one below them."""
    found = []
    for rung in above:
        if not target.certifies(rung.counted.errors, rung.counted.n):
            break
        found.append(rung)
    return found


def _in_reach(rungs: Sequence[Rung], target: Target) -> Iterator[tuple[Rung, float]]:
    """Each with the cases of all traffic that its proof should take. It takes as many as the slowest step below."""
    cases = 0.0
    for rung in rungs:
        if (audits := rung.audits_expected(target)) is None or not rung.share:
            return
        cases = max(cases, audits / rung.share)
        yield rung, cases


def best_step(above: Sequence[Rung], held: float, target: Target, cases: int, *, begun: bool) -> Rung | None:
    """The step that saves most labels over so many cases, less its audits of the share `held`, if any saves some."""
    patience = PATIENCE if begun else 1
    best, most = None, 0.0
    for rung, drawn in _in_reach(above, target):
        if not held:  # People rate every case anyway, so the first step only has to be in reach.
            return rung if drawn * rung.share <= MOST_FOR_A_FIRST_STEP * patience else None
        if (saved := (rung.share - held) * cases - drawn * held / patience) > most:
            best, most = rung, saved
    return best


def promise(rungs: Sequence[Rung], target: Target, cases: int) -> float:
    """The share of so many cases that a new rule is expected to decide alone, once its proof is paid for."""
    return max([0.0, *(rung.share * (1 - drawn / cases) for rung, drawn in _in_reach(rungs, target))])


def limit_in_reach(rung: Rung, target: Target) -> float | None:
    """The lowest limit, in whole percents, at which a few hundred audits should certify this step."""
    for percent in range(round(target.limit * 100) + 1, 51):
        looser = Target(percent / 100, target.delta, better=target.better)
        if (more := looser.audits_needed(0, 0, rung.expected_error)) is not None and more <= MOST_FOR_A_FIRST_STEP / 3:
            return looser.limit
    return None


def stands_out(inside: Tally, outside: Tally, limit: float) -> bool:
    """Whether a failing slice is worse than the other cases. With too few audits of it to tell, it counts as worse."""
    if not outside.n:
        return False
    if inside.n < FEWEST_TO_COMPARE or outside.errors <= limit * outside.n:
        return True
    table = Crosstab(inside.errors, outside.errors, outside.n - outside.errors, inside.n - inside.errors)
    return fisher_test(table) < ALPHA
