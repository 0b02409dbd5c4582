import random
from collections import Counter

import pytest
from nltk.metrics.agreement import AnnotationTask
from statsmodels.stats.inter_rater import cohens_kappa

from calibration.stats.agreement import cohen_kappa, measure_agreement


def count_patterns(cases):
    return Counter(tuple(sorted(value for value in case if value is not None)) for case in cases)


def ratings_with_gaps(seed):
    draw = random.Random(seed)
    truths = [draw.randint(1, 5) for _ in range(40)]
    return [[draw.choice([truth, truth, draw.randint(1, 5), None]) for _ in range(4)] for truth in truths]


@pytest.mark.parametrize("level", ["nominal", "ordinal"])
@pytest.mark.parametrize("seed", range(5))
def test_alpha_matches_nltk(level, seed):
    cases = ratings_with_gaps(seed)
    pairable = [case for case in cases if case.count(None) < 3]
    data = [(rater, item, value) for item, case in enumerate(pairable) for rater, value in enumerate(case) if value]
    totals = Counter(value for _, _, value in data)

    def distance(one, other):
        if level == "nominal":
            return float(one != other)
        between = sum(totals[value] for value in range(min(one, other), max(one, other) + 1))
        return (between - (totals[one] + totals[other]) / 2) ** 2

    result = measure_agreement(count_patterns(cases), level)

    assert result.alpha == pytest.approx(AnnotationTask(data, distance).alpha())
    assert result.low < result.alpha < result.high
    assert result == measure_agreement(count_patterns(reversed(cases)), level)


def test_the_interval_covers_the_true_alpha():
    draw = random.Random(1)
    covered = 0
    for _ in range(200):
        # Each rater reports a fair coin correctly nine times in ten: alpha is (2 * 0.9 - 1) ** 2.
        truths = [draw.random() < 0.5 for _ in range(150)]
        cases = [[truth ^ (draw.random() < 0.1) for _ in range(2)] for truth in truths]
        result = measure_agreement(count_patterns(cases), "nominal", resamples=400)
        covered += result.low <= 0.64 <= result.high
    assert 180 <= covered <= 198


@pytest.mark.parametrize(
    ("patterns", "standing"),
    [
        ({}, "not_estimable"),
        ({("pass",): 9, ("pass", "pass"): 30}, "not_estimable"),
        ({("pass", "pass"): 90, ("fail", "pass"): 9}, "unsteady"),
        ({("pass", "pass"): 90, ("fail", "pass"): 10}, "low_consensus"),
        ({("pass", "pass"): 50, ("fail", "fail"): 50, ("fail", "pass"): 5}, "sound"),
    ],
)
def test_standing(patterns, standing):
    assert measure_agreement(patterns, "nominal").standing() == standing


def test_kappa_matches_statsmodels():
    table = [[20, 5, 1], [10, 15, 0], [2, 3, 7]]
    pairs = {(row, column): table[row][column] for row in range(3) for column in range(3)}

    assert cohen_kappa(pairs) == pytest.approx(cohens_kappa(table).kappa)
    assert cohen_kappa({("pass", "pass"): 8}) is None
    assert cohen_kappa({}) is None
