"""Files that the real tools wrote (see `record.py`), read against each tool's own verdict."""

import copy
import csv
import json
import random
from pathlib import Path

import pytest

from review.imports.actions import import_records
from review.imports.formats.reading import Reading
from review.imports.formats.sources import Source
from review.imports.options import ImportOptions
from review.routing.models import Routing
from tests import builders as b
from tests.review.imports.formats import tool_samples as samples
from tests.review.imports.formats.helpers import records_in, source

WRITTEN = Path(__file__).parent / "written"
GOOD, BAD, MIDDLING = "Yes, for two hours.", "Yes, and we wash your car.", "Mostly, I believe."
BROKEN, OFF_RULE = "Ask at the barrier.", "Yes, call us to be sure."
MLFLOW = {GOOD: "pass", BAD: "fail", MIDDLING: "pass", BROKEN: None, OFF_RULE: "held"}
ARGILLA = {GOOD: "pass", BAD: "fail", MIDDLING: "pass"}
# By answer, the judge's verdict. It is `held` where the judge passed a case that another check failed.
EXPECTED = {
    "deepeval.json": MLFLOW | {MIDDLING: "fail", "Yes, always.": "fail"},
    "inspect.json": MLFLOW | {MIDDLING: None, OFF_RULE: "fail"},
    "azure.json": MLFLOW | {MIDDLING: "fail"},
    "pydantic-evals.json": MLFLOW | {OFF_RULE: "fail"},
    "mlflow-results.csv": MLFLOW,
    "mlflow-traces.csv": MLFLOW,
    "mlflow-traces.jsonl": MLFLOW,
    "argilla.json": ARGILLA,
    "argilla-flat.json": ARGILLA,
    "langfuse-observations.json langfuse-scores.json": ARGILLA | {MIDDLING: "fail"},
    "langsmith-runs.jsonl langsmith-feedback.jsonl": ARGILLA | {BROKEN: None},
}


def read(names):
    mapping = {"rule": "verdict"} if "mlflow" in names else {}
    return records_in(*(Source.from_path(WRITTEN / name) for name in names.split()), judge="j", mapping=mapping)


def outcome(record):
    (verdict,) = (each.get("verdict") for each in record["judgments"] if each["judge"] == "j")
    return "held" if verdict == "pass" and is_failed(record) else verdict


def is_failed(record):
    failing = {each["judge"] for each in record["judgments"] if each.get("verdict") == "fail"}
    return record.get("failed_at_source") or failing.intersection(record.get("checked_by", ()))


def load(name):
    text = (WRITTEN / name).read_text()
    if name.endswith(".csv"):
        return list(csv.DictReader(text.splitlines(keepends=True)))
    return list(map(json.loads, text.splitlines())) if name.endswith(".jsonl") else json.loads(text)


@pytest.mark.parametrize("names", EXPECTED)
def test_each_case_reads_as_it_was_graded(names):
    records = read(names)
    assert {record["answer"]: outcome(record) for record in records} == EXPECTED[names]
    assert all("Is parking free?" in record["input"] for record in records)


def test_a_case_passes_only_where_the_tool_itself_passed_it():
    own = [case["success"] for case in load("deepeval.json")["testCases"]]
    assert [outcome(record) == "pass" for record in read("deepeval.json")] == own
    own = [row["Status"] == "PASS" for row in load("promptfoo.csv")]
    assert [outcome(record) == "pass" for record in read("promptfoo.csv")] == own
    results = {result["id"]: result for result in load("promptfoo.json")["results"]["results"]}
    found = {results[record["id"]]["testCase"]["description"]: outcome(record) for record in read("promptfoo.json")}
    assert found == {"good": "pass", "bad": "fail", "middling": "pass", "broken": None, "off_rule": "held"} | {
        "test_threshold": None,
        "check_threshold": "fail",
        "set_threshold": None,
        "outvoted": "held",
        "negated_broken": None,
    }


def test_peoples_answers_stay_apart_from_the_judges():
    for name in ("mlflow-traces.jsonl", "mlflow-traces.csv"):
        labelled = {record["answer"]: record["labels"] for record in read(name) if "labels" in record}
        assert labelled == {MIDDLING: [{"rater": "mlflow-reviewer", "verdict": "fail"}]}
    assert [record["labels"][0]["verdict"] for record in read("argilla.json")] == ["pass", "fail", "fail"]


@pytest.mark.parametrize("names", ["deepeval.json", "inspect.json", "promptfoo.json", *list(EXPECTED)[-2:]])
def test_tags_are_kept(names):
    assert read(names)[0]["metadata"]["tags"] == ["shop"]


# Each of these takes a case that passes, and has `add` put one more failed check into its file.


def promptfoo(add, chance):
    result = load("promptfoo.json")["results"]["results"][0]
    failed = {"pass": False, "score": 0, "reason": chance.choice(["No.", "API error: 503", "No output"])}
    kind = chance.choice([None, "regex", "llm-rubric", "not-g-eval", "made-up"])
    failed |= {"assertion": {"type": kind}} if kind else {}
    components = result["gradingResult"]["componentResults"]
    add(components, chance.choice([failed, failed | {"componentResults": copy.deepcopy(components)}]))
    return [[result]]


def deepeval(add, chance):
    case = load("deepeval.json")["testCases"][0]
    add(case["metricsData"], {"name": "More", "success": False, "evaluationModel": chance.choice([None, "other"])})
    return [[case]]


def inspect(add, chance):
    log = load("inspect.json")
    sample = next(each for each in log["samples"] if each["id"] == "good")
    add(sample["scores"], {"more": {"value": chance.choice(["I", "N", {"part": "I"}, ["C", "I"]])}})
    return [log | {"samples": [sample]}]


def azure(add, chance):
    row = load("azure.json")["rows"][0]
    add(row, {f"outputs.{chance.choice(['more.more', 'coherence.more', 'more.bleu'])}_result": "fail"})
    return [{"rows": [row]}]


def pydantic_evals(add, chance):
    case = load("pydantic-evals.json")["cases"][0]
    failed = {"name": "more", "value": False, "source": {"name": chance.choice(["Contains", "LLMJudge"])}}
    add(case["assertions"], {"more": failed})
    return [{"cases": [case]}]


def mlflow(add, chance):
    trace = next(each for each in load("mlflow-traces.jsonl") if GOOD in each["info"]["response_preview"])
    by = {"source_type": chance.choice(["CODE", "LLM_JUDGE"])}
    add(trace["info"]["assessments"], {"assessment_name": "safety", "source": by, "feedback": {"value": "no"}})
    return [[trace]]


def argilla(add, chance):
    record = load("argilla.json")[0] | {"responses": {}}
    add(record["suggestions"], {"safe": {"value": "no", "agent": chance.choice(["gpt-4o", "other"])}})
    return [[record]]


def langfuse(add, chance):
    scores = load("langfuse-scores.json")["data"][:2]
    add(scores, chance.choice(scores) | {"name": "safe", "dataType": "BOOLEAN", "value": False})
    return [load("langfuse-observations.json")["data"][:2], scores]


def langsmith(add, chance):
    feedback = load("langsmith-feedback.jsonl")[:1]
    add(feedback, feedback[0] | {"key": chance.choice(["correct", "safe"]), "score": False})
    return [load("langsmith-runs.jsonl")[:1], feedback]


def label_studio(add, chance):
    predictions = [{"model_version": "checker", "result": samples.choice("Pass")}]
    add(predictions, {"model_version": chance.choice(["checker", "other"]), "result": samples.choice("Fail")})
    return [[samples.LABEL_STUDIO | {"annotations": [], "predictions": predictions}]]


def phoenix(add, chance):
    row = {"span_id": "s", "input": "q", "output": "a", "qa_score": {"name": "qa", "label": "correct", "kind": "llm"}}
    add(row, {"more_score": {"name": "more", "label": "incorrect", "kind": chance.choice(["llm", "code"])}})
    return [[row]]


def table(add, chance):
    row = {"question": "q", "response": "a", "verdict": "pass"}
    add(row, chance.choice([{"judge_tone": "FAIL"}, {"llm_correct": False}, {"success": False}, {"passed": "no"}]))
    return [[row]]


def approvals(files, live, named):
    ws = b.workspace(judge=live, same_lineage=False)
    options = ImportOptions(judge=named, mapping={"rule": "verdict"})
    reading = Reading([source(f"{number}.json", each) for number, each in enumerate(files)], options)
    import_records(reading, actor=b.OPERATOR, workspace=ws, options=options)
    return Routing.objects.filter(workspace=ws, decision__outcome="pass").count()


TOOLS = [promptfoo, deepeval, inspect, azure, pydantic_evals, mlflow, argilla, langfuse, langsmith, label_studio]


@pytest.mark.django_db
@pytest.mark.parametrize("tool", [*TOOLS, phoenix, table])
def test_adding_a_failed_check_never_yields_an_approval(tool):
    """Whichever of the file's judges is live, and whether or not they are given one name."""
    chance = random.Random(tool.__name__)

    def add(checks, failed):
        if isinstance(checks, dict):
            checks.update(failed)
        else:
            checks.insert(chance.randint(0, len(checks)), failed)

    assert approvals(tool(lambda checks, failed: None, chance), "j", "j") == 1
    for round_ in range(24):
        files, named = tool(add, chance), "j" if tool in (langfuse, langsmith, phoenix, table) or round_ % 2 else ""
        sources = [source(f"{number}.json", each) for number, each in enumerate(files)]
        (record,) = records_in(*sources, judge=named, mapping={"rule": "verdict"})
        assert is_failed(record)
        passing = [each["judge"] for each in record["judgments"] if each.get("verdict") == "pass"]
        if passing and round_ < 4:
            assert approvals(files, chance.choice(passing), named) == 0
