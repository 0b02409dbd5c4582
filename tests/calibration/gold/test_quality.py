import pytest

from calibration.gold.profile import duplicate_groups, failed_cases_needed, seen_in_prompt
from calibration.stats.rates import upper_bound

SOURCE = " ".join(f"clause {number} applies" for number in range(60))
ANSWER = "The monthly fee is waived whenever the balance stays above the minimum for each day of the statement period"


def test_copies_and_near_copies_form_one_group():
    cases = {1: (SOURCE, ANSWER), 2: ("Other", "text"), 3: (SOURCE.upper(), ANSWER + "!"), 4: (SOURCE, ANSWER + " too")}
    assert duplicate_groups(cases) == [[1, 3, 4]]


def test_different_answers_to_one_source_are_not_duplicates():
    assert duplicate_groups({1: (SOURCE, ANSWER), 2: (SOURCE, "There is no fee at all on this account")}) == []


def test_one_answer_to_different_questions_is_not_a_duplicate():
    assert duplicate_groups({number: (f"Question {number}", ANSWER) for number in range(100)}) == []


def test_an_answer_used_as_an_example_is_found_in_the_prompt():
    answers = {1: [ANSWER], 2: ["Yes, you can."], 3: ["Cards are replaced within five working days of a report"]}
    assert seen_in_prompt(answers, f"Grade it. Yes, you can. Failing example: {ANSWER}.") == [1]


@pytest.mark.parametrize(("limit", "false_passes", "needed"), [(0.05, 0, 59), (0.10, 0, 29), (0.10, 1, 46)])
def test_failed_cases_needed_is_the_first_size_that_clears_the_limit(limit, false_passes, needed):
    assert failed_cases_needed(limit, false_passes) == needed
    assert upper_bound(false_passes, needed) <= limit < upper_bound(false_passes, needed - 1)
