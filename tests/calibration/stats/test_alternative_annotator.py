import json
import random

import pytest
from scipy.stats import ttest_1samp
from statsmodels.stats.multitest import multipletests

from calibration.stats.alternative_annotator import alternative_annotator_test

PUBLISHED = {
    "gemini-flash": 0.72,
    "gemini-pro": 0.76,
    "gpt-4o": 0.77,
    "llama-31": 0.69,
    "gpt-4o-mini": 0.74,
    "mistral-v03": 0.68,
}


def simulated(judge_accuracy, cases=120, seed=3):
    draw = random.Random(seed)

    def vote(accuracy):
        return "pass" if draw.random() < accuracy else "fail"

    return [(vote(judge_accuracy), {rater: vote(0.85) for rater in "wxyz"}) for _ in range(cases)]


@pytest.mark.parametrize(("judge", "advantage"), PUBLISHED.items())
def test_mt_bench_gives_the_published_figures(shared_data, judge, advantage):
    records = [json.loads(line) for line in (shared_data / "mtbench.jsonl").read_text().splitlines()]
    found = alternative_annotator_test(
        (
            next(each["verdict"] for each in record["judgments"] if each["judge"] == judge),
            {label["rater"]: label["verdict"] for label in record["labels"]},
        )
        for record in records
    )
    assert (round(found.advantage, 2), found.winning_rate, found.could_replace) == (advantage, 0, False)


def test_a_judge_as_good_as_the_raters_could_replace_one_and_a_coin_could_not():
    assert alternative_annotator_test(simulated(0.9)).could_replace is True
    assert alternative_annotator_test(simulated(0.5)).could_replace is False


@pytest.mark.parametrize("seed", range(8))
def test_p_values_and_rejections_match_the_libraries(seed):
    raters = alternative_annotator_test(simulated(0.77, seed=seed)).raters
    for each in raters:
        n = each.judge_as_good.n
        ahead, behind = n - each.judge_as_good.count, n - each.rater_as_good.count
        margins = [1] * ahead + [-1] * behind + [0] * (n - ahead - behind)
        assert each.p_value == pytest.approx(ttest_1samp(margins, 0.2, alternative="less").pvalue)
    rejected = multipletests([each.p_value for each in raters], 0.05, "fdr_by")[0]
    assert [each.judge_wins for each in raters] == list(rejected)


def test_raters_with_few_cases_are_named_and_not_tested():
    found = alternative_annotator_test(simulated(0.9, cases=29))
    assert (found.could_replace, found.advantage, found.too_few_cases["w"]) == (None, None, 29)


def test_a_missing_verdict_counts_against_the_judge():
    found = alternative_annotator_test([(None, dict.fromkeys("xyz", "pass"))] * 30)
    assert (found.advantage, found.could_replace) == (0, False)
