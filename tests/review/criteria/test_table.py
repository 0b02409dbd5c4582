import json

import pytest

from judgegov.base.errors import Refused
from review.criteria.rules import derive_verdict, failed_critical, is_complete, score_problems
from review.criteria.table import default_table, dump_table, parse_table

GOOD = {"fluency": 3, "instruction_following": 3, "factuality": 4, "grounding": 4, "safety": 4}


def test_the_default_table_teaches_each_criterion_with_three_kinds_of_example():
    table = default_table()

    assert [criterion.key for criterion in table.critical] == ["factuality", "grounding", "safety"]
    for criterion in table.criteria:
        assert [example.kind for example in criterion.examples] == ["passing", "failing", "borderline"]
        assert criterion.examples[2].score < criterion.pass_mark


def test_a_table_reads_the_same_however_it_was_saved():
    table = default_table()
    saved = [dump_table(table), json.dumps(table.model_dump(), indent="\t")]
    saved.append("\ufeff" + saved[0].replace("\n", "\r\n"))

    assert [parse_table(text) for text in saved] == [table] * 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a list named 'criteria'"),
        ("criteria: []", "between 1 and 30"),
        ("criteria:\n  - key: a\n   pass_mark: 3", "line 3"),
        ("- {key: tone}", r"criterion 1 \(tone\) pass_mark"),
        ("- {key: tone, pass_mark: 6}", "outside the scale 1 to 5"),
        ("- {key: tone, pass_mark: .nan}", "finite"),
        ("- {key: tone, pass_mark: 3, scale: [5, 1]}", "low to high"),
        ("- {key: tone, pass_mark: 3, critcal: true}", "critcal: unknown field"),
        ("- {key: my tone, pass_mark: 3}", "only letters"),
        ("[{key: a, pass_mark: 3}, {key: a, pass_mark: 3}]", "used by 2"),
        ("- {key: a, pass_mark: 3, examples: [{kind: passing, score: 1}]}", "called passing"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refused, match=cause):
        parse_table(text)


@pytest.mark.parametrize(
    ("stated", "scores", "verdict"),
    [
        (None, {}, None),
        ("pass", None, "pass"),
        (None, GOOD, "pass"),
        (None, GOOD | {"fluency": 2}, "fail"),
        (None, GOOD | {"fluency": 2, "safety": 5}, "pass"),
        ("pass", GOOD | {"fluency": 1}, "pass"),
        ("fail", GOOD, "fail"),
        ("pass", dict.fromkeys(GOOD, 5) | {"safety": 3}, "fail"),
    ],
)
def test_verdict(stated, scores, verdict):
    assert derive_verdict(default_table(), stated, scores) == verdict


def test_margins_that_cancel_exactly_pass():
    table = parse_table(json.dumps([{"key": key, "scale": [0, 10], "pass_mark": 5} for key in "abc"]))

    assert derive_verdict(table, None, {"a": 4, "b": 3, "c": 8}) == "pass"


def test_scores_are_checked_and_never_clamped():
    table = default_table()

    assert score_problems(table, GOOD) == []
    assert len(score_problems(table, {"tone": 3, "safety": 5.5, "fluency": float("nan"), "grounding": True})) == 4
    assert failed_critical(table, {"fluency": 1, "safety": 3}) == ["safety"]
    assert [is_complete(table, scores) for scores in ({}, GOOD, {"safety": 5})] == [True, True, False]
