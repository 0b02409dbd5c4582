import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from calibration.stats import gates
from calibration.stats.effects import mean_effect
from calibration.stats.gates import Result


def test_reference_values():
    assert gates.rate_at_most("fpr", 0, 59, 0.05).bound == pytest.approx(0.049508, abs=1e-6)
    assert gates.mcnemar(3, 10) == pytest.approx(0.046143, abs=1e-6)
    assert gates.tango_upper(0, 0, 150) == pytest.approx(0.017717, abs=1e-6)


@pytest.mark.parametrize(
    ("count", "n", "result"),
    [(0, 59, Result.PASS), (0, 58, Result.INSUFFICIENT), (5, 100, Result.INSUFFICIENT), (6, 100, Result.FAIL)],
)
def test_a_threshold_has_three_results(count, n, result):
    assert gates.rate_at_most("fpr", count, n, 0.05).result == result


def test_an_estimate_exactly_on_its_floor_does_not_breach_it():
    assert gates.rate_at_least("agreement", 80, 100, 0.8).result == Result.INSUFFICIENT
    assert gates.rate_at_least("agreement", 79, 100, 0.8).result == Result.FAIL


def test_too_few_cases_neither_pass_nor_fail_and_say_how_many_more():
    assert gates.rate_at_most("fpr", 0, 0, 0.05).more == 59
    assert gates.rate_at_most("fpr", 0, 40, 0.05).more == 19
    terrible = gates.rate_at_most("delta", 30, 30, 0.1, min_cases=50)
    assert (terrible.result, terrible.more) == (Result.INSUFFICIENT, 20)
    assert gates.mean_at_most("delta", mean_effect([0.0] * 49), 0.1, min_cases=50).more == 1


def test_a_mean_without_spread_is_not_taken_for_certain():
    check = gates.mean_at_most("delta", mean_effect([0.0] * 40), 0.05)
    assert (check.result, check.more) == (Result.INSUFFICIENT, 19)


def test_combining_nothing_is_not_a_pass():
    assert gates.combine([]) == Result.INSUFFICIENT
    assert gates.combine([Result.PASS, Result.INSUFFICIENT, Result.FAIL]) == Result.FAIL


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 400), st.floats(0, 1))
def test_bounds_match_statsmodels(n, share):
    count = round(n * share)
    low, high = proportion_confint(count, n, alpha=0.1, method="beta")
    assert gates.rate_at_most("x", count, n, 0.5).bound == pytest.approx(high)
    assert gates.rate_at_least("x", count, n, 0.5).bound == pytest.approx(low, abs=1e-9)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 300))
def test_tangos_bound_lies_above_the_estimate_and_grows_with_new_misses(b, c, rest):
    n = b + c + rest
    assert (b - c) / n < gates.tango_upper(b, c, n) < gates.tango_upper(b + 1, c, n) <= 1


def test_tangos_bound_covers_the_true_increase():
    draws = np.random.default_rng(1).multinomial(200, [0.05, 0.02, 0.93], size=2000)
    assert np.mean([gates.tango_upper(b, c, 200) >= 0.03 for b, c, _ in draws]) >= 0.94


def test_an_equal_judge_rarely_wins_and_sealing_holds_over_twenty_attempts():
    wrong = np.random.default_rng(2).random((1000, 21, 240)) < 0.15
    baseline, candidates = wrong[:, :1], wrong[:, 1:]
    b, c = (candidates & ~baseline).sum(axis=2), (baseline & ~candidates).sum(axis=2)
    p_values = np.vectorize(gates.mcnemar)(b, c)
    assert (b < c).mean() > 0.4
    assert (p_values <= 0.05).mean() < 0.05
    assert (p_values <= 0.05).any(axis=1).mean() > 0.2
    assert (p_values <= gates.sealed_alpha(20)).any(axis=1).mean() < 0.05


def test_the_labels_asked_for_would_settle_the_comparison():
    open_question = gates.beats("beats_baseline", 8, 16, 319)
    size = 319 + open_question.more
    assert gates.beats("beats_baseline", round(8 * size / 319), round(16 * size / 319), size).result == Result.PASS
