"""How often the steps, with their refits and beside the test of all cases, certify a share that is over the limit.

uv run python -m benchmarks.steps

Each scene is the least favourable of its kind: the share that must not be certified errs only just over the limit.
"""

from collections.abc import Callable

import click
import numpy as np
from scipy.special import expit

from calibration.stats.certification import Tally, Target
from calibration.stats.ranking import Floats
from calibration.stats.risk import HeldOut, Mask, RiskTable, fit_regression, out_of_fold
from calibration.stats.steps import FIRST_LABELS, Rung, best_step, edges_of, proven, step_target

LIMIT, DELTA, READ_EVERY = 0.1, 0.05, 10
# The chance of a wrong verdict, from the one input that tells anything of it, which is uniform on [0, 1].
SCENES: dict[str, Callable[[Floats], Floats]] = {
    "no signal": lambda doubt: np.full(len(doubt), LIMIT * 1.001),
    "the safe part is just over": lambda doubt: np.where(doubt > 0.8, 0.7, LIMIT * 1.001),
    "the risk rises through the limit": lambda doubt: 0.4 * doubt**2,
    "coin tosses": lambda doubt: np.full(len(doubt), 0.5),
}


def run(chance_of: Callable[[Floats], Floats], seed: int, cases: int) -> tuple[bool, bool]:
    """Whether anything was certified, and whether anything over the limit was.

    Every case is labelled, and a rule is fitted at each doubling whether it promises more or not. The product tests
    less than that.
    """
    random = np.random.default_rng(seed)
    inputs, population = random.random((cases, 4)), random.random((20_000, 4))
    wrong, risks = random.random(cases) < chance_of(inputs[:, 0]), chance_of(population[:, 0])
    errors, whole = np.cumsum(wrong), Target(LIMIT, DELTA)
    looks = range(READ_EVERY, cases, READ_EVERY)
    certified = [risks.mean()] if any(whole.certifies(int(errors[n - 1]), n) for n in looks) else []
    attempt, labels = 0, FIRST_LABELS
    while labels < cases:
        seen, ones = slice(0, labels), np.ones(labels)
        table = RiskTable(
            "abcd", np.full(4, ""), inputs[seen], wrong[seen], ones, np.arange(labels), np.full(labels, "")
        )
        if HeldOut(table, out_of_fold(table, repeats=1)).has_signal:
            fitted = fit_regression(inputs[seen], wrong[seen], ones)
            scores, target = fitted.scores(inputs), step_target(LIMIT, DELTA, attempt + 1)
            edges = edges_of(scores)
            rungs = [Rung(step, step / 100, expit(scores[scores <= edge]).mean()) for step, edge in edges.items()]
            if best_step(rungs, 0, target, cases, begun=False):
                attempt += 1
                reached = _climb(rungs, edges, scores[labels:], wrong[labels:], target)
                certified += [risks[fitted.scores(population) <= edges[step]].mean() for step in reached]
        labels *= 2
    return bool(certified), any(error > LIMIT for error in certified)


def _climb(rungs: list[Rung], edges: dict[int, float], scores: Floats, wrong: Mask, target: Target) -> list[int]:
    audits = {step: np.cumsum(scores <= edge) for step, edge in edges.items()}
    errors = {step: np.cumsum((scores <= edge) * wrong) for step, edge in edges.items()}
    reached: list[int] = []
    for at in range(0, len(scores), READ_EVERY):
        above = rungs[len(reached) :]
        tallied = [x._replace(counted=Tally(int(errors[x.percent][at]), int(audits[x.percent][at]))) for x in above]
        reached += [each.percent for each in proven(tallied, target)]
    return reached


@click.command()
@click.option("--runs", default=500, show_default=True)
@click.option("--cases", default=3000, show_default=True)
def main(runs: int, cases: int) -> None:
    for name, chance_of in SCENES.items():
        earned, false = np.sum([run(chance_of, seed, cases) for seed in range(runs)], axis=0)
        click.echo(f"{name}: of {runs} runs, {earned} certified a share and {false} one that is over the limit")


if __name__ == "__main__":
    main()
