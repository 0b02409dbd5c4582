import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from calibration.stats.bias import position_effect
from calibration.stats.effects import mean_effect

calls = st.lists(st.sampled_from(["a", "b", "tie", None]), max_size=3)


def test_noise_flips_verdicts_on_a_swap_but_is_no_position_effect():
    rng = random.Random(1)

    def two_calls():
        return ["b" if rng.random() < 0.133 else "a" for _ in range(2)]

    result = position_effect((two_calls(), two_calls()) for _ in range(4000))
    assert result.swap.value == pytest.approx(0.23, abs=0.015)
    assert result.effect.low < 0 < result.effect.high
    assert result.effect.high < 0.02


def test_a_judge_that_takes_the_first_answer_on_a_quarter_of_cases():
    result = position_effect([(["a", "a"], ["b", "b"])] * 25 + [(["a", "a"], ["a", "a"])] * 75)
    assert (result.effect.value, result.repeat.value, result.first_preference.value) == (0.25, 0, 0.25)
    assert (result.reversal_disagreement.count, result.reversal_disagreement.n) == (25, 100)


def test_the_effect_is_not_clipped_at_zero():
    assert position_effect([(["a", "b"], ["a", "b"])] * 3).effect.value == -0.5


def test_one_call_per_order_gives_only_reversal_disagreement():
    result = position_effect([(["b"], ["a"]), (["a"], ["a"]), (["a"], [None]), (["a"], [])])
    assert result.effect.value is None
    assert (result.reversal_disagreement.count, result.reversal_disagreement.n, result.no_verdict) == (1, 2, 2)
    assert result.first_preference.value == -0.5


def test_the_interval_is_students():
    values = [0, 0.5, 1, -0.25, 0, 0, 0.75]
    effect = mean_effect(values)
    assert (effect.low, effect.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert effect.upper_bound == pytest.approx(
        stats.ttest_1samp(values, 0, alternative="less").confidence_interval().high
    )


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(calls, calls), max_size=8))
def test_renaming_the_answers_changes_nothing(cases):
    def renamed(verdicts):
        return [{"a": "b", "b": "a"}.get(verdict, verdict) for verdict in verdicts]

    assert position_effect((renamed(ba), renamed(ab)) for ab, ba in cases) == position_effect(cases)
