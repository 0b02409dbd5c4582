import random
from statistics import fmean

import pytest

from calibration.stats.pass_rate import Alike
from calibration.stats.releases import Difference, Release


def release(chance, rate, labels, *, cases=300, leniency=0.2, questions=None, answered=1.0):
    """The judge passes `leniency` of the failures. People are slow to answer failures."""
    found = []
    for number in range(cases):
        passed = (questions[number] if questions and chance.random() < 0.7 else chance.random()) < rate
        verdict = chance.random() < (0.95 if passed else leniency)
        drawn = chance.random() < labels / cases
        label = passed if drawn and (passed or chance.random() < answered) else None
        found.append(Alike(verdict, drawn, label, question=number if questions else object()))
    return Release(found)


@pytest.mark.parametrize(
    ("rate", "labels", "cases", "leniency", "paired", "answered"),
    [
        (0.5, 15, 200, 0.2, False, 1),
        (0.5, 15, 200, 0.9, False, 1),
        (0.9, 30, 200, 0.9, True, 1),
        (0.7, 100, 200, 0.9, False, 1),
        (0.5, 75, 75, 0.9, True, 1),
        (0.6, 100, 200, 0.9, False, 0.5),
    ],
)
def test_equal_releases_are_called_different_in_at_most_one_run_of_twenty(
    rate, labels, cases, leniency, paired, answered
):
    chance, different, runs = random.Random(1), 0, 1000
    for _ in range(runs):
        questions = [chance.random() for _ in range(cases)] if paired else None
        a = release(chance, rate, labels, cases=cases, questions=questions)
        b = release(chance, rate, labels, cases=cases, questions=questions, leniency=leniency, answered=answered)
        different += Difference(a, b, 0.03).finding in ("better", "worse")
    assert different <= 0.05 * runs


def test_a_worse_release_is_found_though_the_judge_prefers_it():
    chance = random.Random(2)
    runs = [Difference(release(chance, 0.8, 100), release(chance, 0.6, 100, leniency=0.9), 0.03) for _ in range(200)]
    assert fmean(each.value for each in runs) == pytest.approx(-0.2, abs=0.015)
    assert fmean(each.finding == "worse" for each in runs) > 0.8


def test_pairing_narrows_the_interval_and_identical_answers_keep_some_width():
    def labelled(question):
        return Release([Alike("all", False, number % 2 == 0, question=question(number)) for number in range(40)])

    paired, apart = (Difference(labelled(own), labelled(own), 0.03).interval for own in (int, lambda _: object()))
    assert 0.03 < paired[1] < apart[1] / 2


def test_the_labels_said_to_settle_it_mostly_do():
    chance = random.Random(3)

    def compared(labels):
        return Difference(release(chance, 0.7, labels, cases=1500), release(chance, 0.75, labels, cases=1500), 0.03)

    undecided = (each for _ in range(30) if (each := compared(150)).finding == "insufficient_evidence")
    first = min(undecided, key=lambda each: abs(each.value - 0.05))
    assert first.needed().outlook == "in_reach"
    settled = fmean(compared(first.needed().probability * 1500).finding != "insufficient_evidence" for _ in range(60))
    assert settled > 0.7
