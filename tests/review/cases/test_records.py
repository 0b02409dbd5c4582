import pytest

from review.cases.content import MAX_NESTING
from review.cases.parsing import MAX_RECORD_BYTES, RawRow, parse_record

CASE = {"input": "When do you open?", "answer": "At nine."}


def parse(**fields):
    return parse_record(RawRow("cases.jsonl line 3", CASE | fields))


def nested(depth):
    return {"inner": nested(depth - 1)} if depth else {}


def test_an_id_left_out_follows_the_content_and_not_the_verdicts():
    assert parse().id == parse(judgments=[{"judge": "j", "verdict": "pass"}], domain="shops").id
    assert parse().id != parse(answer="At ten.").id
    assert (parse(id="007").id, parse(id=7).id) == ("007", "7")


@pytest.mark.parametrize(
    ("spelling", "verdict"),
    [
        ("PASS", "pass"),
        (" yes", "pass"),
        (1, "pass"),
        (True, "pass"),
        ("Grounded", "pass"),
        ("not_grounded", "fail"),
        (0, "fail"),
        ("Model A", "a"),
        ("Draw", "tie"),
        (None, None),
        ("N/A", None),
    ],
)
def test_verdict_spellings(spelling, verdict):
    assert parse(judgments=[{"judge": "j", "verdict": spelling}]).judgments[0].verdict == verdict


def test_times_are_aware_quotes_are_objects_and_absent_lists_stay_absent():
    record = parse(created_at="2026-03-01T09:00:00+02:00", labels=[{"rater": "r", "evidence": ["At nine"]}])
    assert record.created_at.isoformat() == "2026-03-01T07:00:00+00:00"
    assert record.labels[0].evidence == [{"quote": "At nine"}]
    assert (record.judgments, record.rights) == (None, None)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"contxt": "x"}, "contxt: is not a known field; did you mean context?"),
        (
            {"judgments": [{"judge": "j", "verdcit": "a"}]},
            "judgments[0].verdcit: is not a known field; did you mean verdict?",
        ),
        ({"judgments": [{"judge": "j", "verdict": "maybe"}]}, "judgments[0].verdict: 'maybe' is not a verdict"),
        ({"judgments": [{"judge": "j", "confidence": 1.5}]}, "judgments[0].confidence: 1.5 is over"),
        ({"labels": [{"rater": "r", "scores": {"tone": float("nan")}}]}, "labels[0].scores.tone: must be a finite"),
        ({"labels": [{"rater": "r", "scores": {"tone": True}}]}, "labels[0].scores.tone: must be a number"),
        ({"metadata": {"cost": float("inf")}}, "metadata.cost: must be a finite"),
        ({"metadata": nested(MAX_NESTING + 1)}, "metadata: is nested deeper"),
        ({"answer": "a\x00b"}, "answer: contains a NUL"),
        ({"context": ["fine", "\ud83d"]}, "context[1]: contains half of a Unicode surrogate"),
        ({"id": "x" * 256}, "id: is longer than the limit of 255"),
        ({"input": None}, "input: is required"),
        ({"answer": None, "answer_a": "x"}, "answer_b: is required"),
        ({"answer_a": "x", "answer_b": "y"}, "answer: give either"),
        ({"created_at": 1700000000}, "created_at: '1700000000' is not an ISO 8601 time"),
        ({"answer": "x" * MAX_RECORD_BYTES}, "the record is larger than the limit"),
    ],
)
def test_a_problem_names_its_line_and_field(fields, message):
    (problem,) = parse(**fields)
    assert str(problem).startswith(f"cases.jsonl line 3: {message}")


def test_text_that_only_spells_a_nul_escape_is_kept():
    assert parse(answer=r"write \u0000 in JSON").answer == r"write \u0000 in JSON"
