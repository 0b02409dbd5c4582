"""What other tools state becomes a verdict or a label only where that is certain."""

import csv
import io
import json
import re
import shlex

import pyarrow
import pytest
from pyarrow import parquet

from review.imports.formats.reading import Reading
from review.imports.formats.sources import Options
from tests.review.imports.formats import tool_samples as samples
from tests.review.imports.formats.helpers import records_in, refusal, source


def said(record):
    return [
        (each.get("judge") or each["rater"], each.get("verdict"))
        for each in (*record.get("judgments", ()), *record.get("labels", ()))
    ]


def notes(*files, **options):
    reading = Reading(files, Options(**options))
    list(reading)
    return " ".join(reading.notes)


def table(*rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return source("table.csv", text.getvalue())


def score(value, name="correct", origin="EVAL", **more):
    return {"name": name, "source": origin, "value": value, "dataType": "BOOLEAN"} | more


def trace(*scores, **fields):
    return source("trace.json", samples.LANGFUSE_TRACE | {"scores": list(scores)} | fields)


def log(scores, **fields):
    return source("log.json", samples.INSPECT | {"samples": [samples.INSPECT_SAMPLES[0] | {"scores": scores} | fields]})


def results(*checks, **fields):
    return source("results.jsonl", samples.lines(samples.promptfoo_result("r", *checks) | fields))


@pytest.mark.parametrize("values", [(0, 1), (1, 0)])
@pytest.mark.parametrize("other", [{"observationId": "rewrite"}, {"name": "grounded"}, {}])
def test_a_failure_in_any_step_or_check_fails_the_case(values, other):
    (record,) = records_in(trace(score(values[0]), score(values[1], **other)), judge="j")
    assert said(record) == [("j", "fail")]


def test_raters_stay_apart_and_each_ones_newest_counts_whatever_the_order():
    def by(name, value, day):
        return score(value, origin="ANNOTATION", authorUserName=name, timestamp=f"2026-03-0{day}T10:00:00Z")

    file = trace(by("one", 1, 3), by("two", 0, 2), by("one", 0, 1), by(None, 0, 1), by(None, 1, 2))
    assert "a judge's word or a person's" in refusal(file)
    assert said(records_in(file, mapping={"*": "ignore"})[0]) == [("langfuse-one", "pass"), ("langfuse-two", "fail")]
    (record,) = records_in(file, mapping={"unsigned.annotation.correct": "label"})
    assert dict(said(record)) == {
        "langfuse-one": "pass",
        "langfuse-two": "fail",
        "imported-fail": "fail",
        "imported-pass": "pass",
    }


def test_a_newer_annotation_replaces_its_raters_older_one_and_prediction_ids_are_counted():
    annotations = [
        {"completed_by": 1, "created_at": f"2026-03-0{day}T10:00:00Z", "result": samples.choice(value)}
        for day, value in ((2, "Pass"), (1, "Fail"))
    ]
    file = source("tasks.json", [samples.LABEL_STUDIO | {"annotations": annotations, "predictions": [7, 8]}])
    assert said(records_in(file)[0]) == [("label-studio-1", "pass")]
    assert "only by id, left out: 2" in notes(file)


@pytest.mark.parametrize(
    "file",
    [
        trace(score(1, dataType="CATEGORICAL")),
        trace(score(1, dataType="NUMERIC")),
        trace(score(0.3, dataType="NUMERIC")),
        trace(score(1, origin="API")),
        trace(score(1), score(1, name="made up")),
        trace(score(None, name="tone", dataType="CATEGORICAL", stringValue="Rude")),
        log({"refused": {"value": True}}),
        log({"correct": {"value": 1}}),
        table({"inputs.q": "Why?", "outputs.a": "Because.", "feedback.correct": "1"}),
        table({"input": "Why?", "output": "Because.", "label": "correct", "explanation": "Fine."}),
        table({"input": "Why?", "output": "Because.", "verdict": "pass", "annotator": "one"}),
    ],
)
def test_an_uncertain_value_is_asked_about_and_every_mapping_offered_works(file):
    offered = re.findall(r"--map ('[^']+'|[^\s)]+)", refusal(file, judge="j"))
    assert len(offered) >= 2
    for pair in offered:
        column, _, target = shlex.split(pair)[0].rpartition("=")
        assert records_in(file, judge="j", mapping={column: target})


@pytest.mark.parametrize(
    ("value", "target", "verdict"),
    [
        (True, "verdict_inverted", "fail"),
        (0.7, "verdict_from:0.7", "pass"),
        (0.69, "verdict_from:0.7", "fail"),
        (0.9, "verdict_up_to:0.5", "fail"),
        ("Very polite", "verdict_if:very_polite", "pass"),
        ("Rude", "verdict_if:very_polite", "fail"),
    ],
)
def test_a_mapping_says_what_passes(value, target, verdict):
    assert said(records_in(log({"x": {"value": value}}), mapping={"x": target})[0]) == [("x", verdict)]


def test_an_uncertain_value_far_down_a_file_is_asked_about_too():
    traces = [samples.LANGFUSE_TRACE | {"id": str(number), "scores": [score(1)]} for number in range(250)]
    traces[-1]["scores"] = [score(1, dataType="NUMERIC")]
    assert "line 250: eval.correct: 1 is a number" in refusal(source("t.jsonl", samples.lines(*traces)), judge="j")


@pytest.mark.parametrize(("origin", "target"), [("EVAL", "label"), ("ANNOTATION", "verdict")])
def test_no_mapping_gives_one_speakers_word_to_the_other(origin, target):
    mapping = {f"{origin.lower()}.correct": target}
    assert "can't be stored as" in refusal(trace(score(1, origin=origin, authorUserId="u")), judge="j", mapping=mapping)


def test_a_mapping_that_names_no_column_is_noted():
    assert "under these names: tone" in notes(trace(score(1)), judge="j", mapping={"tone": "verdict"})


def test_text_and_numbers_arrive_as_written():
    written = '{"order":  99999999999999999999999, "price": 2.50}'
    assert records_in(trace(score(1), input=written), judge="j")[0]["input"] == written
    lines = "".join(f'{{"id": {10**30 + number}, "input": "q", "answer": "a"}}\n' for number in range(2))
    for content in (lines, f"[{lines.strip().replace(chr(10), ',')}]"):
        assert [each["id"] for each in records_in(source("c.json", content))] == [str(10**30), str(10**30 + 1)]


def test_langfuse_observations_become_one_case_a_trace():
    step = {"traceId": "t", "startTime": "2026-03-01T10:00:00Z", "input": '"Why?"', "release": "v2"}
    steps = [
        step | {"id": "inner", "type": "GENERATION", "parentObservationId": "root", "output": "x", "model": "small"},
        step | {"id": "root", "type": "SPAN", "parentObservationId": None, "output": '"Because."'},
    ]
    scores = [score(0, traceId="t", observationId="inner"), score(1, traceId="t")]
    download = [source("trace.json", {"observations": steps, "scores": scores})]
    for files in (download, [source("events.jsonl", samples.lines(*steps)), source("scores.json", scores)]):
        (record,) = records_in(*files, judge="j")
        assert [record[name] for name in ("id", "answer", "model", "release")] == ["t", "Because.", "small", "v2"]
        assert said(record) == [("j", "fail")]
        assert "but for their scores: 1" in notes(*files, judge="j")


def test_an_edited_inspect_score_is_a_persons_label_beside_the_judges_verdict():
    edits = [{"value": value, "provenance": {"author": "lead"}} for value in ("C", "I", "UNCHANGED")]
    (record,) = records_in(log({"grader": {"value": "I", "history": [{"value": "C"}, *edits]}}))
    assert said(record) == [("grader", "pass"), ("lead", "fail")]


def test_inspect_keeps_calls_and_the_target_and_counts_reasoning():
    thought = [{"type": "reasoning", "reasoning": "Hm."}, {"type": "text", "text": "Seven"}]
    file = log({"g": {"value": "C"}}, target="7", output={"choices": [{"message": {"content": thought}}]})
    (record,) = records_in(file)
    assert (record["answer"], record["reference"]) == ("Seven", "7")
    assert "reasoning, left out: 1" in notes(file)
    run = [
        {"role": "user", "content": "Add.", "source": "input"},
        {"role": "assistant", "content": "", "tool_calls": [{"id": "1", "function": "add", "arguments": {"x": 2}}]},
        {"role": "tool", "content": "4", "tool_call_id": "1", "function": "add"},
    ]
    _, call, result = records_in(log({"g": {"value": "C"}}, messages=run))[0]["messages"]
    assert (call["tool_calls"][0]["function"], result["content"]) == ({"name": "add", "arguments": '{"x": 2}'}, "4")


def test_promptfoo_gives_no_verdict_for_an_error_or_a_pass_that_scores_nothing():
    (down,) = records_in(results(samples.check("llm-rubric", False, reason="API call error: timeout")))[0]["judgments"]
    assert (down.get("verdict"), down["error"]) == (None, "API call error: timeout")
    file = results(samples.check("llm-rubric", True, score=0), samples.check("g-eval", True, score=1))
    assert said(records_in(file, judge="j")[0]) == [("j", None)]
    assert "score of 0" in notes(file)


def test_promptfoo_keeps_transformed_sources():
    assertion = {"type": "context-faithfulness", "contextTransform": "output.docs"}
    file = results({"pass": True, "score": 1, "assertion": assertion, "metadata": {"context": ["One.", "Two."]}})
    assert records_in(file)[0]["context"] == ["One.", "Two."]


@pytest.mark.parametrize("sources", [str(["It's\none.", "Two."]), "[\"It's\\none.\"\n 'Two.']"])
def test_ragas_keeps_sources_apart_and_its_scores_are_no_verdicts_until_mapped(sources):
    row = {"user_input": "Why?", "retrieved_contexts": sources, "response": "So.", "reference": "Thus."}
    file = table(row | {"faithfulness": "0.25"}, row | {"response": "Eh.", "faithfulness": "NaN"})
    record, _ = records_in(file, judge="j")
    assert (record["context"], record["reference"], said(record)) == (["It's\none.", "Two."], "Thus.", [])
    assert record["metadata"] == {"faithfulness": 0.25}
    mapped = records_in(file, judge="j", mapping={"faithfulness": "verdict_from:0.8"})
    assert list(map(said, mapped)) == [[("j", "fail")], [("j", None)]]


def test_deepeval_keeps_calls_and_conversations_and_an_error_is_no_verdict():
    graded = {"name": "Bias", "success": False, "evaluationModel": "big"}
    calls = [{"name": "look", "inputParameters": {"id": 1}, "output": "Shut."}]
    single = {"input": "Open?", "actualOutput": "Yes.", "expectedOutput": "No.", "toolsCalled": calls}
    chat = {"turns": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}
    run = {
        "testCases": [single | {"metricsData": [graded, {"name": "Exact Match", "success": True}]}],
        "conversationalTestCases": [chat | {"metricsData": [graded | {"error": "Timed out"}]}],
    }
    first, second = records_in(source("run.json", run))
    assert (said(first), first["reference"]) == ([("big", "fail"), ("deepeval/Exact Match", "pass")], "No.")
    assert [message.get("content") for message in first["answer"]] == [None, "Shut.", "Yes."]
    assert (second["messages"], said(second)) == (chat["turns"], [("big", None)])


def test_phoenix_tells_its_judges_from_its_people():
    case = {"span_id": "s", "input": "Open?", "reference": "Shut today.", "output": "Yes."}
    (record,) = records_in(table(case | {"label": "hallucinated", "score": 1, "explanation": "Made up."}), judge="j")
    assert (record["id"], record["context"], said(record)) == ("s", "Shut today.", [("j", "fail")])
    rows = [
        case | {"annotation_name": "qa", "annotator_kind": kind, "result.label": label, "user_id": user}
        for kind, label, user in (("LLM", "correct", ""), ("HUMAN", "incorrect", "u1"))
    ]
    assert list(map(said, records_in(table(*rows), judge="j"))) == [[("j", "pass"), ("phoenix-u1", "fail")]]
    result = {
        "qa_score": {"name": "qa", "label": "unfaithful", "score": 0.0, "kind": "llm"},
        "qa_execution_details": {},
    }
    assert said(records_in(table(case | result), judge="j")[0]) == [("j", "fail")]


def test_a_data_frame_is_recognised_with_its_header_retyped():
    row = {"Span ID": "s", "INPUT": "Open?", "Output": "Yes.", "Label": "factual", "Explanation": "It is."}
    assert said(records_in(table(row), judge="j")[0]) == [("j", "pass")]


def test_langsmith_experiment_tables():
    row = {"inputs.question": "Open?", "outputs.answer": "Yes.", "reference.answer": "No.", "feedback.correct": False}
    (record,) = records_in(table(row), judge="j")
    assert (record["input"], record["answer"], record["reference"]) == ("Open?", "Yes.", "No.")
    assert said(record) == [("j", "fail")]


def test_langsmith_runs_in_parquet_keep_the_feedback_on_inner_steps():
    asked, reply = {"type": "human", "content": "Open?"}, {"type": "ai", "content": "Yes."}
    run = {"trace_id": "t", "run_type": "chain", "inputs": json.dumps({"messages": [asked]})}
    run["outputs"] = json.dumps({"messages": [asked, reply]})
    saved, runs = io.BytesIO(), [run | {"id": "t", "parent_run_id": None}, run | {"id": "c", "parent_run_id": "t"}]
    parquet.write_table(pyarrow.Table.from_pylist(runs), saved)
    feedback = [
        {"key": "correct", "run_id": run_id, "score": value, "feedback_source": origin}
        for run_id, value, origin in (
            ("t", True, {"type": "model"}),
            ("c", False, {"type": "model"}),
            ("t", True, {"type": "app", "user_id": "u1"}),
        )
    ]
    (record,) = records_in(source("runs.parquet", saved.getvalue()), source("feedback.json", feedback), judge="j")
    assert record["answer"] == [{"role": "assistant", "content": "Yes."}]
    assert said(record) == [("j", "fail"), ("langsmith-u1", "pass")]
    assert "can be read" in refusal(source("runs.parquet", saved.getvalue()[:-20]))


def test_pandas_dates_are_read():
    (record,) = records_in(source("c.jsonl", samples.lines({"input": "q", "answer": "a", "created_at": 1772359200000})))
    assert record["created_at"] == "2026-03-01T10:00:00Z"


def test_a_row_of_totals_is_no_case():
    rows = [
        {"user_input": asked, "response": answer, "faithfulness": 1} for asked, answer in (("Sum", "2"), ("Total", ""))
    ]
    assert refusal(table(*rows), judge="j") == "table.csv line 3: looks like a row of totals, not a case; remove it"
