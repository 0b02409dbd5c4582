"""The share of all cases that people would have passed, from samples of the judge's strata."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from math import sqrt
from typing import Any

from calibration.stats.rates import clopper_pearson


@dataclass(frozen=True)
class Stratum:
    """`size` cases, of which people labelled a random `labelled` and passed `passed`.

    `unanswered` more were put to people and have no label. They may differ from the rest in any way.
    """

    size: int
    labelled: int
    passed: int
    unanswered: int = 0


@dataclass(frozen=True)
class PassRate:
    value: float | None
    low: float | None
    high: float | None
    cases: int
    labelled: int
    passed: int
    backlog: float
    """The share of the cases that no label speaks for."""

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def true_pass_rate(strata: Iterable[Stratum]) -> PassRate:
    strata = [stratum for stratum in strata if stratum.size]
    cases = sum(stratum.size for stratum in strata)
    labelled = sum(stratum.labelled for stratum in strata)
    if not labelled:
        return PassRate(None, None, None, cases, 0, 0, 1.0)

    estimate = sampled = known = backlog = below = above = 0.0
    for stratum in strata:
        share = stratum.size / cases
        if not stratum.labelled:
            backlog += share
            continue
        asked = stratum.labelled + stratum.unanswered
        backlog += share * stratum.unanswered / asked
        weight = share * stratum.labelled / asked
        observed = stratum.passed / stratum.labelled
        known += weight * observed
        estimate += share * observed
        sampled += share
        if asked < stratum.size:
            low, high = clopper_pearson(stratum.passed, stratum.labelled)
            below += (weight * (observed - low)) ** 2
            above += (weight * (high - observed)) ** 2

    # The estimate takes a backlog to pass like its own stratum, since escalations fail far more often than the
    # rest. The interval lets it be anything.
    return PassRate(
        value=estimate / sampled,
        low=max(0.0, known - sqrt(below)),
        high=min(1.0, known + sqrt(above) + backlog),
        cases=cases,
        labelled=labelled,
        passed=sum(stratum.passed for stratum in strata),
        backlog=backlog,
    )
