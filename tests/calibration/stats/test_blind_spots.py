import random

import pytest
from scipy.stats import fisher_exact

from calibration.stats.blind_spots import rank_groups
from calibration.stats.chance import against_chance
from calibration.stats.scoring import JudgeAnswer, Observation


def world(rng, planted=0.0, cases=300):
    """A lenient judge, and 20 overlapping groups whose answers differ in quality. Only `planted` is a blind spot."""
    groups, truths, wrong = {}, {}, set()
    for case in range(cases):
        model, domain = rng.randrange(10), rng.randrange(10)
        groups.setdefault(("model", model), set()).add(case)
        groups.setdefault(("domain", domain), set()).add(case)
        truths[case] = "fail" if rng.random() < 0.1 + model / 12 else "pass"
        if rng.random() < (0.45 if truths[case] == "fail" else 0.1) + planted * (domain == 3):
            wrong.add(case)
    return groups, truths, wrong


def test_groups_that_only_hold_more_bad_answers_are_called_worse_in_at_most_one_run_in_twenty():
    rng = random.Random(1)
    found = sum(any(test.is_worse for test in rank_groups(*world(rng))) for _ in range(500))
    print("false findings", found)
    assert found <= 25


def test_a_planted_blind_spot_is_found_and_comes_first():
    rng = random.Random(2)
    firsts = [rank_groups(*world(rng, planted=0.4))[0] for _ in range(100)]
    print("found", sum(first.key == ("domain", 3) and first.is_worse for first in firsts))
    assert sum(first.key == ("domain", 3) and first.is_worse for first in firsts) >= 85


def test_one_group_with_one_verdict_is_fishers_exact_test():
    wrong = {*range(7), *range(20, 30)}
    (test,) = rank_groups({"g": range(12), "tiny": [0], "all": range(60)}, dict.fromkeys(range(60), "fail"), wrong)
    assert test.p_value == pytest.approx(fisher_exact([[7, 5], [10, 38]], alternative="greater").pvalue)
    assert test.expected == pytest.approx(12 * 17 / 60)


def observed(cells):
    pairs = [pair for pair, cases in cells.items() for _ in range(cases)]
    return [Observation(case, truth, (JudgeAnswer(said),)) for case, (truth, said) in enumerate(pairs)]


def test_figures_against_guessing_on_a_known_table():
    cells = {("fail", "pass"): 432, ("fail", "fail"): 79, ("pass", "fail"): 17, ("pass", "pass"): 222}
    chance = against_chance(observed(cells), pairwise=False)
    assert chance.kappa.value == pytest.approx(0.0575, abs=1e-3)
    assert chance.balanced_accuracy.value == pytest.approx((79 / 511 + 222 / 239) / 2)
    assert (chance.always["fail"].count, chance.always["pass"].count) == (511, 239)
    assert against_chance(observed({("pass", "pass"): 9}), pairwise=False).kappa.value is None
    assert against_chance(observed({("pass", "pass"): 9, ("fail", "fail"): 3}), pairwise=False).kappa.low < 0.6


def test_their_intervals_cover_the_truth():
    shares = {("fail", "pass"): 10, ("fail", "fail"): 20, ("pass", "fail"): 7, ("pass", "pass"): 63}
    truth, rng = against_chance(observed(shares), pairwise=False), random.Random(3)
    draws = (rng.choices(list(shares), list(shares.values()), k=50) for _ in range(300))
    runs = [against_chance(observed({pair: drawn.count(pair) for pair in shares}), pairwise=False) for drawn in draws]
    for name in ("kappa", "balanced_accuracy"):
        covered = sum(getattr(run, name).low <= getattr(truth, name).value <= getattr(run, name).high for run in runs)
        print(name, covered)
        assert covered >= 276
