"""A suite in the support workspace. Its second release fixes one answer and breaks two."""

import random

from judgegov.demo.cases import Known, dice, patterned
from judgegov.demo.stage import Stage
from judgegov.demo.support_team import judgments

NAME, BEFORE, AFTER = "before-each-release", "support-4.1", "support-4.2"
DOMAINS = ("billing", "cards", "accounts", "loans")
INPUTS = 12
FLAWED = {BEFORE: {2}, AFTER: {0, 1}}


def play(stage: Stage) -> None:
    """Each changed answer comes with a label, so that the check has nothing to wait for."""
    state, seeds = dice.getstate(), _seeds()
    for release, flawed in FLAWED.items():
        cases = []
        for number, seed in enumerate(seeds):
            case = _case(seed, f"{release}-{number:02}", flawed=number in flawed)
            case.record |= {"suite": NAME, "release": release}
            if any(number in each for each in FLAWED.values()):
                case.record["labels"] = [{"rater": "model-labelled", **case.truth}]
            cases.append(case)
        stage.send(cases, judgments)
        stage.clock.pass_seconds(600)
    dice.setstate(state)


def _seeds() -> list[int]:
    """Of cases that each ask something else."""
    by_input = {_case(seed, "", flawed=False).record["input"]: seed for seed in range(5 * INPUTS)}
    return random.Random(1).sample(sorted(by_input.values()), min(INPUTS, len(by_input)))


def _case(seed: int, case_id: str, *, flawed: bool) -> Known:
    dice.seed(seed)
    return patterned(case_id, DOMAINS[seed % len(DOMAINS)], flawed=flawed)
