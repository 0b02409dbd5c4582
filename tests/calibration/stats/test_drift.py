import numpy as np
import pytest

from calibration.stats import drift


def first_alarm(days, p0, factors):
    return next((day for day, monitor in enumerate(drift.watch(days, p0, factors), 1) if monitor.alarmed), None)


def test_reference_values():
    assert first_alarm([(3, 20)] * 30, 0.05, drift.canary_factors) == 7
    assert first_alarm([(3, 20)] * 30, 0.05, drift.overturn_factors) == 9


def test_the_alarm_latches_and_empty_days_change_nothing():
    history = drift.watch([(60, 100), (0, 0)] + [(0, 100)] * 200, 0.03, drift.canary_factors)
    assert history[0] == history[1]
    assert history[-1].level < 1
    assert history[-1].alarmed


def test_a_huge_change_or_a_very_noisy_judge_does_not_overflow():
    assert first_alarm([(5000, 5000)] * 20, 0.001, drift.canary_factors) == 1
    assert first_alarm([(90, 100)] * 20, 0.4, drift.canary_factors) == 1
    assert first_alarm([(90, 100)] * 20, 0.9, drift.canary_factors) is None


@pytest.mark.parametrize("flip_rate", [0.02, 0.10])
def test_unchanged_judges_rarely_trip_the_canary_in_a_year(flip_rate):
    years = np.random.default_rng(3).binomial(100, flip_rate, size=(200, 366)).tolist()
    alarms = [
        first_alarm([(flips, 100) for flips in year], drift.canary_p0(reference, 100), drift.canary_factors)
        for reference, *year in years
    ]
    assert sum(day is not None for day in alarms) / len(alarms) <= 0.05


def test_judges_at_their_error_limit_rarely_trip_the_overturn_monitor_in_a_year():
    years = np.random.default_rng(4).binomial(20, 0.05, size=(400, 365)).tolist()
    alarms = [first_alarm([(k, 20) for k in year], 0.05, drift.overturn_factors) for year in years]
    assert sum(day is not None for day in alarms) / len(alarms) <= 0.05
