import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from calibration.stats.rates import clopper_pearson, lower_bound, rate, upper_bound

counts = st.integers(1, 5000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(counts)
def test_intervals_match_statsmodels(pair):
    shown = rate(*pair)
    assert (shown.low, shown.high) == pytest.approx(proportion_confint(*pair, method="wilson"), abs=1e-9)
    assert clopper_pearson(*pair) == pytest.approx(proportion_confint(*pair, method="beta"), abs=1e-9)
    assert 0 <= shown.low <= shown.value <= shown.high <= 1


def test_exact_bounds():
    assert upper_bound(0, 59) == pytest.approx(0.049508, abs=1e-6)
    assert lower_bound(59, 59) == pytest.approx(1 - 0.049508, abs=1e-6)


def test_no_observations_estimate_nothing():
    assert rate(0, 0).as_json() == {"count": 0, "n": 0, "value": None, "low": None, "high": None}
    assert clopper_pearson(0, 0) == (0, 1)


def test_a_count_past_its_total_is_refused():
    with pytest.raises(ValueError, match="not 3 of 2"):
        rate(3, 2)
