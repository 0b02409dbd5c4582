"""How much of a judge's agreement is more than guessing would give."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import hypot
from statistics import fmean

from calibration.stats.agreement import cohen_kappa
from calibration.stats.effects import Effect
from calibration.stats.rates import Rate, rate
from calibration.stats.scoring import Observation

DRAWS = 4000
Cells = Mapping[tuple[str, str], int]


@dataclass(frozen=True)
class Chance:
    kappa: Effect
    balanced_accuracy: Effect
    always: dict[str, Rate]  # The agreement of a judge that always gives this verdict.


def against_chance(observations: Iterable[Observation], *, pairwise: bool) -> Chance:
    """No verdict, or one that varies, counts as wrong, as it does in agreement."""
    cells = Counter((seen.truth, seen.outcome) for seen in observations if not seen.lost)
    truths: Counter[str] = Counter()
    for (truth, _), cases in cells.items():
        truths[truth] += cases
    verdicts, n = ("a", "b") if pairwise else ("pass", "fail"), cells.total()
    always = {verdict: rate(truths[verdict], n) for verdict in verdicts}
    if len(truths) < 2:
        return Chance(Effect(n), Effect(n), always)
    recalls = [rate(cells[truth, truth], cases) for truth, cases in truths.items()]
    return Chance(_kappa(cells), _mean_of(recalls), always)


def _mean_of(rates: Sequence[Rate]) -> Effect:
    """The interval squares and adds the rates' Wilson margins (Newcombe)."""
    known = [(each.value or 0.0, each.low or 0.0, each.high or 0.0) for each in rates]
    mean = fmean(value for value, _, _ in known)
    down, up = hypot(*(value - low for value, low, _ in known)), hypot(*(high - value for value, _, high in known))
    return Effect(sum(each.n for each in rates), mean, mean - down / len(rates), mean + up / len(rates))


def _kappa(cells: Cells) -> Effect:
    """The interval is from Dirichlet draws with half a case added to each cell, so a clean table has width too."""
    import numpy as np

    value, n = cohen_kappa(cells), sum(cells.values())
    if value is None:
        return Effect(n)
    truths = sorted({truth for truth, _ in cells})
    outcomes = [*truths, *sorted({outcome for _, outcome in cells} - set(truths))]
    weights = [cells.get((truth, outcome), 0) + 0.5 for truth in truths for outcome in outcomes]
    tables = np.random.default_rng(0).dirichlet(weights, DRAWS).reshape(DRAWS, len(truths), len(outcomes))
    expected = (tables.sum(axis=2) * tables.sum(axis=1)[:, : len(truths)]).sum(axis=1)
    low, high = np.quantile((tables.trace(axis1=1, axis2=2) - expected) / (1 - expected), [0.025, 0.975])
    return Effect(n, value, min(float(low), value), max(float(high), value))
