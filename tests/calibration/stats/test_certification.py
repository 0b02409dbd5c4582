import numpy as np
import pytest

from calibration.stats.certification import Tally, Target, loosest_threshold


def chance_ever(decides, error_rate, audits):
    """The exact chance that `decides` holds at some point, when it is checked after every label."""
    undecided = np.array([1.0])
    for n in range(1, audits + 1):
        undecided = np.convolve(undecided, [1 - error_rate, error_rate])
        for errors in np.flatnonzero(undecided > 1e-9):
            if decides(int(errors), n):
                undecided[errors] = 0
    return 1 - undecided.sum()


def test_79_clean_audits_certify_and_78_do_not():
    assert not Target().certifies(0, 78)
    assert Target().certifies(0, 79)
    assert Target().audits_needed(0, 0) == 79


def test_a_slice_at_the_limit_is_rarely_certified_or_failed_though_checked_after_every_label():
    assert 0.03 < chance_ever(Target().certifies, 0.05, 1500) <= 0.05
    assert 0.02 < chance_ever(Target().fails, 0.05, 1000) <= 0.05


def test_clear_cases_are_settled():
    assert chance_ever(Target().certifies, 0.01, 500) > 0.98
    assert chance_ever(Target().fails, 0.15, 300) > 0.98


def test_more_slices_need_more_evidence():
    assert Target(slices=5).audits_needed(0, 0) > 79


@pytest.mark.parametrize(("errors", "n"), [(0, 10), (1, 10), (3, 200), (40, 300)])
def test_audits_needed_is_the_fewest_that_certify(errors, n):
    more = Target().audits_needed(errors, n)
    assert Target().certifies(errors, n + more)
    assert not Target().certifies(errors, n + more - 1)


def test_a_slice_that_errs_over_the_limit_is_out_of_reach():
    assert Target().audits_expected(30, 300) is None
    assert Target().audits_expected(2, 100) > Target().audits_needed(2, 100)


def test_long_runs_and_high_limits_do_not_overflow():
    assert Target().certifies(100, 1_000_000)
    assert Target(limit=0.5).fails(900_000, 1_000_000)


def test_the_confidence_grid_stops_at_its_first_failure():
    tallies = {0.9: Tally(0, 100), 0.8: Tally(0, 150), 0.7: Tally(9, 160), 0.6: Tally(9, 2000)}
    assert loosest_threshold(tallies, Target()) == 0.8
    assert loosest_threshold({**tallies, 0.9: Tally(0, 20)}, Target()) is None
