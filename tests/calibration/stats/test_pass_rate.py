import numpy as np
import pytest

from calibration.stats.pass_rate import Alike, Estimate


def stratum(size, labelled, passed, unanswered=0):
    name, undrawn = object(), size - labelled - unanswered
    counts = {(True, True): passed, (True, False): labelled - passed, (True, None): unanswered, (False, None): undrawn}
    return [Alike(name, drawn, label, cases=cases) for (drawn, label), cases in counts.items() if cases]


def true_pass_rate(strata):
    return Estimate(group for groups in strata for group in groups).of_these_cases()


def test_reference_vector():
    found = true_pass_rate([stratum(7500, 150, 146), stratum(1500, 50, 4), stratum(1000, 1000, 500)])
    assert (found.value, found.low, found.high) == pytest.approx((0.792, 0.760628, 0.814241), abs=1e-6)


def test_fully_labelled_strata_add_no_width():
    found = true_pass_rate([stratum(40, 40, 10), stratum(60, 60, 30)])
    assert (found.value, found.low, found.high) == pytest.approx((0.4, 0.4, 0.4))


def test_a_backlog_may_be_anything():
    found = true_pass_rate([stratum(100, 60, 30, unanswered=40), stratum(100, 0, 0)])
    assert (found.low, found.high, found.backlog) == pytest.approx((0.15, 0.85, 0.7))


def test_unresolved_escalations_are_not_taken_to_pass_like_the_judge_s_own_cases():
    found = true_pass_rate([stratum(800, 100, 100), stratum(200, 20, 5, unanswered=180)])
    assert found.value == pytest.approx(0.8 * 1 + 0.2 * 0.25)


def test_without_labels_nothing_is_estimated():
    assert true_pass_rate([stratum(100, 0, 0)]).value is None
    assert true_pass_rate([]).value is None


@pytest.mark.parametrize("audited", [0.01, 0.05, 0.2])
@pytest.mark.parametrize("pass_rates", [(0.97, 0.08), (0.35, 0.2), (0.995, 0.5)])
def test_the_interval_covers_the_truth(audited, pass_rates):
    random = np.random.default_rng(7)
    covered = 0
    for _ in range(500):
        strata, passes = [stratum(500, 500, 250)], 250
        for size, pass_rate in zip((3500, 1000), pass_rates, strict=True):
            passed, drawn = random.binomial(size, pass_rate), random.binomial(size, audited)
            strata.append(stratum(size, drawn, random.hypergeometric(passed, size - passed, drawn)))
            passes += passed
        found = true_pass_rate(strata)
        covered += found.low <= passes / 5000 <= found.high
    assert covered / 500 >= 0.94
