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


def test_no_observations_estimate_nothing():
    assert weighted_share([]).value is None
