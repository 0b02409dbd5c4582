"""How often falls are suspected and confirmed, in seeded simulations of the product's two tests.

uv run python -m benchmarks.falls --runs 100

Each day brings 115 cases in four domains, and the judge is wrong on one in ten. Falls are looked for every evening.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import click
import numpy as np

from calibration.stats import falls
from calibration.stats.pass_rate import Alike
from calibration.stats.releases import Difference, Release

DOMAINS = ("billing", "cards", "loans", "legal")
CRITERIA = ("fluency", "following", "factuality", "grounding", "safety")
CASES_A_DAY, JUDGE_ERROR, CHANGE_DAY = 115, 0.1, 35


class Day(NamedTuple):
    pass_rates: tuple[float, ...] = (0.88, 0.88, 0.95, 0.6)
    mix: tuple[float, ...] = (0.25, 0.35, 0.3, 0.1)
    judge: int = 1
    strictness: float = 0.0  # The share of its passes that the judge turns into fails.
    criteria: tuple[str, ...] = ()  # Watched too. Each fails by itself, a third as often as the case.


def _then(changed: Day) -> Callable[[int], Day]:
    return lambda day: changed if day >= CHANGE_DAY else Day()


# What each day is like, and how many days a run has.
SCENES: dict[str, tuple[Callable[[int], Day], int]] = {
    "steady": (lambda day: Day(criteria=CRITERIA), 365),
    "a new, stricter judge": (_then(Day(judge=2, strictness=0.3)), 63),
    "a shifted mix": (_then(Day(mix=(0.1, 0.1, 0.1, 0.7))), 63),
    "the judge turns strict": (_then(Day(strictness=0.3)), 49),
    "billing falls 50 points": (_then(Day((0.38, 0.88, 0.95, 0.6))), 42),
    "billing falls 20 points": (_then(Day((0.68, 0.88, 0.95, 0.6))), 63),
}


Case = tuple[int, str, bool, bool, float]  # Day, domain, people pass it, the judge does, and its draw.


class Outcome(NamedTuple):
    day: int
    where: falls.Where
    state: str
    labels: int


def simulate(scene: str, seed: int, days: int = 0) -> list[Outcome]:
    (day_like, length), chance = SCENES[scene], np.random.default_rng(seed)
    rows: list[falls.Verdicts] = []
    cases: dict[str, list[Case]] = defaultdict(list)
    noticed: list[falls.Noticed] = []
    outcomes: list[Outcome] = []
    for day in range(days or length):
        today = day_like(day)
        sizes = chance.multinomial(CASES_A_DAY, today.mix)
        for key, (domain, rate, size) in product(
            ("", *today.criteria), zip(DOMAINS, today.pass_rates, sizes, strict=True)
        ):
            truth = chance.random(size) > (1 - rate) / (3 if key else 1)
            said = (truth != (chance.random(size) < JUDGE_ERROR)) & (chance.random(size) >= today.strictness)
            rows.append(falls.Verdicts(day, domain, "", today.judge, key, said.sum(), size, size))
            cases[key] += [(day, domain, *each) for each in zip(truth, said, chance.random(size), strict=True)]
        searched = rows[-len(cases) * len(DOMAINS) * (falls.SEARCHED_DAYS + falls.BASELINE_DAYS) :]
        for found in list(falls.JudgedDays(searched).suspicions(noticed)):
            noticed.append(falls.Noticed(found.where, day + 1))
            checked = _check(found, cases[found.where.criterion or ""], falls.allowed_error(len(noticed)), seed)
            outcomes.append(Outcome(day, found.where, *checked))
    return outcomes


def _check(found: falls.Suspicion, cases: list[Case], error: float, seed: int) -> tuple[str, int]:
    periods: tuple[dict[int, str], dict[int, str]] = {}, {}
    for number, (day, domain, *_) in enumerate(cases):
        if day >= found.baseline_from and found.where.domain in (None, domain):
            periods[day >= found.since][number] = domain
    sides = falls.same_mix(*periods, seed)
    for size in falls.SAMPLE_SIZES[1:]:
        before, after = (
            Release(
                [
                    Alike(said, drawn := draw < size / len(side), bool(truth) if drawn else None, question=number)
                    for number in side
                    for _, _, truth, said, draw in [cases[number]]
                ]
            )
            for side in sides
        )
        if (state := falls.finding(Difference(before, after, 0), error, found.before - found.after)) != "suspected":
            break
    return state, before.labels + after.labels


@click.command()
@click.option("--runs", default=100)
def main(runs: int) -> None:
    for scene in SCENES:
        found = [simulate(scene, seed) for seed in range(runs)]
        confirmed = [first for run in found if (first := next((x for x in run if x.state == "confirmed"), None))]
        click.echo(f"{scene}: suspected in {sum(map(bool, found))} of {runs} runs, confirmed in {len(confirmed)}")
        if firsts := [run[0] for run in found if run]:
            days, labels = np.median([(each.day - CHANGE_DAY + 1, each.labels) for each in firsts], axis=0)
            cleared = sum(each.state == "cleared" for each in firsts)
            billing = sum(each.where.domain == "billing" for each in firsts)
            click.echo(
                f"  median: day {days:g} of the change, {labels:g} labels; {cleared} cleared, {billing} in billing"
            )


if __name__ == "__main__":
    main()
