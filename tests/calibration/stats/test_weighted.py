import random

import pytest

from calibration.stats.rates import rate
from calibration.stats.weighted import weighted_share


def test_equal_weights_give_the_plain_rate():
    found, plain = weighted_share([(True, 20.0, 7), (False, 20.0, 43)]), rate(7, 50)
    assert (found.value, found.low, found.high, found.total) == pytest.approx((plain.value, plain.low, plain.high, 140))


def test_weights_undo_uneven_sampling():
    draw = random.Random(5)
    truth = (200 * 0.5 + 1800 * 0.05) / 2000
    covered = 0
    for _ in range(200):
        escalated = [(draw.random() < 0.5, 1.0, 1) for _ in range(200)]
        audited = [(draw.random() < 0.05, 10.0, 1) for _ in range(180)]
        found = weighted_share(escalated + audited)
        covered += found.low <= truth <= found.high
    assert covered / 200 >= 0.94


@pytest.mark.parametrize("hidden", [0.002, 0.01, 0.03, 0.1])
@pytest.mark.parametrize("audit_rate", [0.005, 0.02, 0.1])
def test_the_interval_allows_for_errors_that_few_audits_would_miss(hidden, audit_rate):
    draw = random.Random(11)
    truth = (300 * 0.02 + 1000 * hidden) / 1300
    covered = 0
    for _ in range(300):
        escalated = [(draw.random() < 0.02, 1.0, 1) for _ in range(300)]
        audited = [(draw.random() < hidden, 1 / audit_rate, 1) for _ in range(1000) if draw.random() < audit_rate]
        found = weighted_share(escalated + audited, heaviest=1 / audit_rate)
        assert 0 <= found.low <= found.value <= found.high <= 1
        covered += found.low <= truth <= found.high
    assert covered / 300 >= 0.92


def test_cases_that_no_audit_reached_widen_the_interval():
    escalated = [(False, 1.0, 100)]
    assert weighted_share(escalated).high < 0.04 < 0.4 < weighted_share(escalated, heaviest=50).high


def test_no_observations_estimate_nothing():
    assert weighted_share([]).value is None
