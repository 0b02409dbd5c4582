"""Tables with a column for each judge, rater or criterion, and those that leave open whose word they hold."""

import re
import shlex

import pytest

from review.imports.formats.sources import Source
from tests.review.imports.formats.helpers import records_in, refusal, source


def table(header, *rows):
    return source("t.csv", "".join(f"{row}\n" for row in (f"input,answer,{header}", *rows)))


def said(record):
    opinions = (*record.get("judgments", ()), *record.get("labels", ()))
    return {each.get("judge") or each["rater"]: each.get("verdict") for each in opinions}


def offered(*files):
    pairs = re.findall(r"--map ('[^']+'|[^\s);]+)", refusal(*files, judge="j"))
    return [dict([shlex.split(pair)[0].rsplit("=", 1)]) for pair in pairs]


def test_each_column_of_verdicts_is_a_judge_with_its_own_reason():
    file = table("verdict,reason,judge_tone,judge_tone_reason,LLM correct", "q,a,pass,Fine.,FAIL,Rude.,yes")
    (record,) = records_in(file, judge="j")
    assert record["judgments"] == [
        {"judge": "j", "verdict": "pass", "reason": "Fine."},
        {"judge": "judge_tone", "verdict": "fail", "reason": "Rude."},
        {"judge": "LLM correct", "verdict": "pass"},
    ]
    assert record["checked_by"] == ["judge_tone"]


def test_several_columns_can_be_mapped_to_a_verdict_each_by_its_own_rule():
    mapping = {"toxic": "verdict_inverted", "relevance": "verdict_from:0.7", "x": "verdict_by:style"}
    (record,) = records_in(table("toxic,relevance,x", "q,a,no,0.4,pass"), mapping=mapping)
    assert said(record) == {"toxic": "pass", "relevance": "fail", "style": "pass"}


def test_labels_on_criteria_fail_on_any_and_pass_only_on_all():
    file = table("facts,tone", "q,a,1,1", "q,b,1,0", "q,c,1,", "q,d,,0")
    records = records_in(file, mapping={"facts": "label_on:grounding", "tone": "label_on:tone"})
    failed = [{"rater": "imported", "verdict": "fail", "criteria": ["tone"]}]
    assert [each.get("labels") for each in records] == [
        [{"rater": "imported", "verdict": "pass"}],
        failed,
        None,
        failed,
    ]


@pytest.mark.parametrize(("header", "row"), [("rater,label", "imported,pass"), ("human_label", "pass")])
def test_a_label_of_the_whole_case_needs_no_other_column(header, row):
    records = records_in(table(f"{header},human_correct", f"q,a,{row},", f"q,b,{row},yes"))
    assert list(map(said, records)) == [{"imported": "pass"}] * 2


def test_a_stray_cell_is_refused_and_hides_no_column():
    assert "line 2: human_safe: '#DIV/0!'" in refusal(table("human_correct,human_safe", "q,a,1,#DIV/0!", "q,b,1,0"))


def test_numbered_raters_stay_apart():
    (record,) = records_in(table("human_1,human_2,needs_human_review", "q,a,pass,fail,yes"))
    assert (said(record), record["metadata"]) == ({"human_1": "pass", "human_2": "fail"}, {"needs_human_review": "yes"})


def test_a_yes_under_a_name_that_says_nothing_is_asked_about():
    assert {"judge_1": "verdict_inverted"} in offered(table("judge_1", "q,a,true"))
    assert {"llm_judge": "verdict"} in offered(table("llm_judge", "q,a,0"))
    for name in ("human", "human_fail", "judge_1"):
        assert {name: "label_inverted"} in offered(table(name, "q,a,1"))
    mapping = {name: f"label_inverted_by:{name}" for name in ("human_1", "human_2")}
    assert {"human_1": mapping["human_1"]} in offered(table("human_1,human_2", "q,a,1,0"))
    (record,) = records_in(table("human_1,human_2", "q,a,1,0"), mapping=mapping)
    assert said(record) == {"human_1": "fail", "human_2": "pass"}


@pytest.mark.parametrize(
    "file",
    [
        table("label,reasoning", "q,a,PASS,It matches."),
        table("annotator,label", "q,a,gpt-4o,PASS"),
        table("label,verdict", "q,a,PASS,fail"),
        table("label:tone,label:grounding", "q,a,1,2"),
        table("judge_hallucinated", "q,a,True"),
        table("verdict,groundedness", "q,a,pass,FAIL"),
        table("verdict,error", "q,a,fail,the bot timed out"),
        table("verdict,confidence", "q,a,pass,HIGH"),
        table("verdict", "q,a,pass", "q,b,partly"),
        table("verdict", "q,a,4"),
        table("verdict", "q,,pass", "r,,pass"),
    ],
)
def test_what_a_table_leaves_open_is_asked_and_the_first_mapping_offered_settles_it(file):
    assert records_in(file, judge="j", mapping=offered(file)[0])


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("rater,label", "q,a,imported,fail", {}),
        ("human_label", "q,a,fail", {}),
        ("label", "q,a,fail", {"mapping": {"label": "label"}}),
    ],
)
def test_a_label_is_a_persons_when_the_file_or_the_importer_says_so(header, row, options):
    assert records_in(table(header, row), **options)[0]["labels"] == [{"rater": "imported", "verdict": "fail"}]


@pytest.mark.parametrize("target", ["verdict", "verdict_if:pass", "verdict_either:pass/fail"])
def test_unknown_is_no_verdict_and_no_confidence(target):
    file = table("verdict,confidence", "q,a,UNKNOWN,n/a", "q,b,pass,NaN")
    records = records_in(file, judge="j", mapping={"verdict": target})
    assert [each["judgments"] for each in records] == [[{"judge": "j"}], [{"judge": "j", "verdict": "pass"}]]


def test_a_reason_or_an_error_beside_no_verdict_makes_no_judgment():
    (record,) = records_in(table("reason,error", "q,a,Refund,Slow"), judge="j")
    assert (said(record), record["metadata"]) == ({}, {"reason": "Refund", "error": "Slow"})


def test_promptfoos_table_reads_the_same_with_its_columns_moved():
    (record,) = records_in(source("t.csv", "Status,[one] Describe {{topic}},topic\nFAIL,Blue.,tea\n"), judge="j")
    assert (record["input"], record["answer"], said(record)) == ("Describe tea", "Blue.", {"j": "fail"})


def test_promptfoos_table_has_a_case_for_each_provider():
    header = "topic,[one] Describe {{topic}},Status,Score,[two] Describe {{topic}},Status,Score\n"
    records = records_in(source("t.csv", f"{header}tea,Hot.,PASS,1.00,Blue.,FAIL,0.00\n"), judge="j")
    assert [(each["input"], each["model"], each["answer"], said(each)["j"]) for each in records] == [
        ("Describe tea", "one", "Hot.", "pass"),
        ("Describe tea", "two", "Blue.", "fail"),
    ]


TWO = [{"judge_faithful": "pass", "judge_correct": each, "imported": each} for each in ("pass", "fail")]
OBSERVED = "langfuse-observations.json"


@pytest.mark.parametrize(
    ("names", "mapping", "expected"),
    [
        ("promptfoo-test-threshold.json", None, [{"j": None}]),
        ("promptfoo-component-without-assertion.json", None, [{"j": "fail"}]),
        ("promptfoo-negated-grader-error.json", None, [{"j": None}]),
        ("promptfoo-table.csv", None, [{"j": "pass"}, {"j": "fail"}]),
        ("deepeval-failed-expectation.json", None, [{"j": "fail"}]),
        (f"{OBSERVED} langfuse-v3-scores.json", None, [{"j": "fail"}]),
        (
            f"{OBSERVED} langfuse-unsigned-annotation.json",
            {"unsigned.annotation.correctness": "verdict"},
            [{"j": "pass"}],
        ),
        ("grader-label-reasoning.csv", {"label": "verdict"}, [{"j": "pass"}, {"j": "fail"}]),
        ("llm-judge-label.csv", {"label": "label"}, [{"j": "pass", "imported": each} for each in ("pass", "fail")]),
        ("app-error.csv", {"error": "metadata"}, [{"j": "pass"}, {"j": "fail"}]),
        (
            "unknown-verdict.csv",
            None,
            [{"j": j, "imported": i} for j, i in (("pass", "pass"), (None, "fail"), (None, "pass"))],
        ),
        ("confidence-words.csv", {"confidence": "metadata"}, [{"j": "pass"}, {"j": "fail"}]),
        ("two-checks.csv", None, TWO),
        ("azure-evaluate.json", None, [{"j": "pass"}, {"j": "fail"}]),
        ("mlflow-table.json", None, [{}, {}]),
        ("argilla.json", None, [{"j": "pass", "argilla-u1": "fail"}]),
    ],
)
def test_files_as_they_were_reported(shared_data, names, mapping, expected):
    files = [Source.from_path(shared_data / "misread" / name) for name in names.split()]
    assert mapping in offered(*files) if mapping else not refusal(*files, judge="j")
    assert list(map(said, records_in(*files, judge="j", mapping=mapping or {}))) == expected


def test_what_peoples_annotations_mean_does_not_reach_one_without_an_author(shared_data):
    files = [
        Source.from_path(shared_data / "misread" / name) for name in (OBSERVED, "langfuse-unsigned-annotation.json")
    ]
    assert "unsigned.annotation.correctness" in refusal(*files, judge="j", mapping={"annotation.correctness": "label"})
    assert list(map(said, records_in(*files, judge="j", mapping={"annotation.correctness": "ignore"}))) == [{}]


def test_a_chat_that_holds_its_own_answer_is_read_whole(shared_data):
    records = records_in(Source.from_path(shared_data / "misread" / "chat-in-input-empty-output.csv"))
    assert [each["messages"][-1]["content"] for each in records] == ["Yes, and we wash your car.", "At ten."]
