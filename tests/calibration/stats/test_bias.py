import random

import pytest

from calibration.stats.bias import TraitCase, finding, panel_worth, trait_lean, with_least_width
from calibration.stats.effects import Effect, mean_effect


def pairs(rng, *, lean):
    """People take the answer with the trait four times in five, and the judge slips on a fifth of its calls."""
    for _ in range(200):
        truth, other = ("a", "b") if rng.random() < 0.8 else ("b", "a")
        yield TraitCase(truth, ["a" if rng.random() < lean else other if rng.random() < 0.2 else truth], "a")


def single_answers(rng, *, lean):
    """Answers with the trait really are better, which must not count against the judge."""
    for _ in range(200):
        trait = rng.random() < 0.5
        truth, other = ("pass", "fail") if rng.random() < (0.7 if trait else 0.3) else ("fail", "pass")
        verdict = "pass" if trait and rng.random() < lean else other if rng.random() < 0.2 else truth
        yield TraitCase(truth, [verdict], trait)


@pytest.mark.parametrize("cases", [pairs, single_answers])
def test_a_lean_is_found_and_noise_is_not(cases):
    rng = random.Random(5)

    def share_accused(lean):
        return sum(finding(trait_lean(cases(rng, lean=lean))) == "biased" for _ in range(300)) / 300

    assert share_accused(0) <= 0.07
    assert share_accused(0.5) >= 0.9


def test_a_trait_that_always_wins_cannot_be_told_from_quality():
    assert trait_lean([TraitCase("a", ["a"], "a")] * 50).value is None


@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        (Effect(100, 0.2, 0.1, 0.3), "biased"),
        (Effect(100, -0.2, -0.3, -0.1), "biased"),
        (Effect(900, 0.02, 0.01, 0.03), "clear"),
        (Effect(100, 0.0, -0.2, 0.2), "insufficient_evidence"),
        (Effect(5, 0.0, 0.0, 0.0), "insufficient_evidence"),
        (Effect(0), "insufficient_evidence"),
    ],
)
def test_findings(effect, expected):
    assert finding(effect) == expected


def test_a_few_unchanged_cases_do_not_clear_a_judge():
    assert [finding(with_least_width(mean_effect([0] * n))) for n in (29, 30)] == ["insufficient_evidence", "clear"]


def test_clones_are_one_vote_and_independent_judges_are_one_each():
    rng = random.Random(2)
    independent = [[rng.random() < 0.2 for _ in range(3000)] for _ in range(3)]
    assert panel_worth([independent[0]] * 3).effective_votes == pytest.approx(1)
    assert panel_worth(independent).effective_votes == pytest.approx(3, abs=0.15)
    assert panel_worth([[False] * 10, [True, False] * 5]).effective_votes is None
