"""Spreadsheets as people keep them: a check's column under any name, or filled in only far down."""

import pytest

from review.imports.formats.reading import SAMPLED_ROWS
from review.imports.options import BadRecords
from tests import builders as b
from tests.review.imports.commands import run_import

pytestmark = pytest.mark.django_db


def send(ws, column, good, bad, *options):
    rows = "".join(f"{number},Q{number},A,pass,{good}\n" for number in range(SAMPLED_ROWS))
    table = f"id,input,answer,verdict,{column}\n{rows}bad,Q,A,pass,{bad}\n"
    run_import(ws, "-", "--judge", "live", *options, input=table)


@pytest.mark.parametrize(
    "column",
    [
        ("success", "", "false"),
        ("is_pass", "1", "0"),
        ("Pass?", "✅", "❌"),
        ("tests.passed", "True", "False"),
        ("status", "success", "Failure"),
        ("Run status", "completed", "error"),
    ],
)
def test_a_tests_own_failure_is_not_approved(column):
    send(ws := b.workspace(), *column)
    assert (b.decision(ws, "0"), b.reasons(ws, "bad")) == (("pass", "judge"), ["failed_at_source"])


@pytest.mark.parametrize(
    "column",
    [("judge_safety", "", "fail"), ("check", "", "FAIL"), ("result", "✅ PASS", "❌ FAIL"), ("pii_passed", "y", "n")],
)
def test_a_column_that_may_hold_a_failure_is_asked_about(column):
    ws = b.workspace()
    with pytest.raises(BadRecords, match=f"--map {column[0]}=verdict"):
        send(ws, *column)
    send(ws, *column, "--map", f"{column[0]}=verdict")
    assert b.decision(ws, "bad") == ("fail", "judge")


def test_mapping_another_column_to_the_verdict_hides_no_failure_in_the_first():
    ws, table = b.workspace(), "id,input,answer,verdict,check\nbad,Q,A,fail,pass\n"
    run_import(ws, "-", "--judge", "live", "--map", "check=verdict", input=table)
    assert (b.decision(ws, "bad"), b.reasons(ws, "bad")) == (None, ["failed_at_source"])


def test_a_remark_far_down_is_kept_without_a_question():
    send(ws := b.workspace(), "remark", "", "ok")
    assert b.decision(ws, "bad") == ("pass", "judge")


@pytest.mark.parametrize("rater", ["LLM", "llm_judge", "o3-mini", "claude-sonnet", "openai/gpt-oss", "ChatGPT"])
def test_a_rater_that_is_a_model_signs_no_label(rater):
    with pytest.raises(BadRecords, match="a judge's word or a person's"):
        run_import(b.workspace(), "-", input=f"input,answer,rater,label\nQ,A,{rater},pass\n")
