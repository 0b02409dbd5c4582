"""The two tests that every road to authority passes. Where failures are rare, agreement hides a rubber stamp."""

from collections import Counter
from collections.abc import Iterable
from math import comb
from typing import NamedTuple

from calibration.stats.certification import Target
from calibration.stats.gates import ALPHA, Check, Result
from calibration.stats.rates import upper_bound

FEWEST_CAUGHT = 5
# Far under the usual 5%, because the test is looked at again after every label.
CHANCE = 0.001


class Crosstab(NamedTuple):
    """People's verdicts against a judge's. Of pairs, `caught` counts the right winners and `missed` the wrong."""

    caught: int = 0
    missed: int = 0
    rightly_passed: int = 0
    wrongly_failed: int = 0


def crosstab(verdicts: Iterable[tuple[str, str | None]]) -> Crosstab:
    """From (people's verdict, the judge's). A case on which the judge gave no verdict shows nothing either way."""
    counts = Counter(verdicts)
    return Crosstab(
        caught=counts["fail", "fail"] + counts["a", "a"] + counts["b", "b"],
        missed=counts["fail", "pass"] + counts["a", "b"] + counts["b", "a"],
        rightly_passed=counts["pass", "pass"],
        wrongly_failed=counts["pass", "fail"],
    )


def catches_failures(table: Crosstab, *, pairwise: bool = False) -> Check:
    """Whether the judge is shown to tell failures from good answers, as no fixed verdict or coin can."""
    failures = table.caught + table.missed
    by_chance = _sign_test(table) if pairwise else fisher_test(table)
    shown = table.caught >= FEWEST_CAUGHT and by_chance <= CHANCE
    return Check(
        "picks_winners" if pairwise else "catches_failures",
        Result.PASS if shown else Result.INSUFFICIENT,
        CHANCE,
        value=table.caught / failures if failures else None,
        bound=by_chance,
        count=table.caught,
        n=failures,
    )


def fisher_test(table: Crosstab) -> float:
    """The chance of catching this many, had the judge's fails fallen on cases at random."""
    failures, good = table.caught + table.missed, table.rightly_passed + table.wrongly_failed
    fails = table.caught + table.wrongly_failed
    ways = sum(
        comb(failures, hits) * comb(good, fails - hits) for hits in range(table.caught, min(failures, fails) + 1)
    )
    return ways / comb(failures + good, fails)


def _sign_test(table: Crosstab) -> float:
    pairs = table.caught + table.missed
    return sum(comb(pairs, wrong) for wrong in range(table.missed + 1)) / 2**pairs


def false_pass_target(limit: float, delta: float = ALPHA) -> Target:
    """The sequential test that shows false passes to be over their limit. It takes no limit above a half."""
    return Target(min(limit, 0.5), delta)


def false_passes(missed: int, failures: int, limit: float) -> Check:
    """It passes while the share seen is within the limit, and fails once the share is shown to be over it."""
    if missed <= limit * failures:
        result = Result.PASS
    else:
        result = Result.FAIL if false_pass_target(limit).fails(missed, failures) else Result.INSUFFICIENT
    share = missed / failures if failures else None
    return Check("false_passes", result, limit, share, upper_bound(missed, failures), missed, failures)
