import numpy as np
import pytest

from benchmarks.steps import SCENES, run
from calibration.stats.certification import Tally
from calibration.stats.steps import Rung, best_step, edges_of, proven, stands_out, step_target

TARGET = step_target(0.1, 0.05, attempt=1)


@pytest.mark.parametrize("scene", ["the safe part is just over", "the risk rises through the limit"])
def test_a_share_over_the_limit_is_seldom_certified(scene):
    earned, false = np.sum([run(SCENES[scene], seed, cases=600) for seed in range(20)], axis=0)
    assert false <= 1
    assert earned >= (15 if "rises" in scene else 0)


def test_all_attempts_together_spend_no_more_than_the_confidence_allows():
    assert sum(step_target(0.1, 0.05, attempt).delta for attempt in range(1, 50)) == pytest.approx(0.05)


def test_testing_stops_at_the_first_step_that_is_not_certified():
    rungs = [Rung(30, 0.3, 0, Tally(0, 80)), Rung(35, 0.35, 0, Tally(9, 90)), Rung(40, 0.4, 0, Tally(9, 900))]
    assert proven(rungs, TARGET) == rungs[:1]


def test_cases_of_equal_risk_are_never_split_and_the_riskiest_are_in_no_step():
    assert edges_of(np.array([0.0] * 82 + [1.0] * 18)) == {80: 0.0}
    assert edges_of(np.zeros(100)) == {}


def test_a_step_is_proven_only_if_it_saves_more_labels_than_it_costs():
    above = [Rung(65, 0.65, 0.06)]
    assert not best_step(above, 0.6, TARGET, cases=2000, begun=False)
    assert best_step(above, 0.6, TARGET, cases=20_000, begun=False)


def test_a_wide_step_costs_as_much_as_the_slowest_step_below_it():
    slow, wide = Rung(35, 0.35, 0.07), Rung(60, 0.6, 0.04)
    assert best_step([wide], 0.3, TARGET, cases=2000, begun=False) == wide
    assert not best_step([slow, wide], 0.3, TARGET, cases=2000, begun=False)


def test_a_slice_stands_out_unless_the_rest_is_about_as_bad():
    assert stands_out(Tally(8, 20), Tally(1, 60), limit=0.05)
    assert not stands_out(Tally(8, 40), Tally(16, 100), limit=0.05)
    assert not stands_out(Tally(8, 40), Tally(0, 0), limit=0.05)
