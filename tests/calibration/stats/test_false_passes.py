import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from calibration.stats.false_passes import Crosstab, catches_failures, crosstab, false_passes

COUNTS = st.integers(0, 300)


@given(COUNTS, COUNTS, COUNTS, COUNTS)
def test_the_chance_of_catching_so_many_is_fishers(caught, missed, passed, failed):
    expected = fisher_exact([[caught, missed], [failed, passed]], alternative="greater").pvalue
    assert catches_failures(Crosstab(caught, missed, passed, failed)).bound == pytest.approx(expected, abs=1e-9)


@given(COUNTS, COUNTS)
def test_no_fixed_verdict_catches_failures(failures, good):
    for table in (Crosstab(0, failures, good, 0), Crosstab(failures, 0, 0, good)):
        assert catches_failures(table).result == "insufficient_evidence"


def test_a_coin_that_is_looked_at_again_and_again_seldom_passes():
    draws, passed = random.Random(1), 0
    for _ in range(300):
        cases = [("fail" if draws.random() < 0.1 else "pass", draws.choice(["pass", "fail"])) for _ in range(400)]
        passed += any(catches_failures(crosstab(cases[:n])).result == "pass" for n in range(20, 401, 20))
    assert passed <= 3


@pytest.mark.parametrize(
    ("missed", "failures", "result"),
    [(0, 0, "pass"), (1, 10, "pass"), (1, 9, "insufficient_evidence"), (3, 3, "insufficient_evidence"), (4, 4, "fail")],
)
def test_false_passes_have_three_results(missed, failures, result):
    assert false_passes(missed, failures, 0.1).result == result
