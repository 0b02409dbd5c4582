"""Each evaluator in a file is a judge with its own score, and none is overruled by another."""

import json

import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from judgegov.base.jobs.tasks import take_turn
from judgegov.cli.commands import report
from review.cases.models import Case
from review.criteria.table import build_table
from review.imports import uploads
from review.judges.models import Judgment
from tests import builders as b
from tests.judgegov.checkup.langfuse import NAMES, export, failures
from tests.review.imports.commands import jsonl, run_export, run_import
from tests.review.imports.formats.helpers import records_in, source
from tests.review.imports.real_tools.test_real_tools import WRITTEN
from tests.review.teams.scenes import KEYS, assign_one, team_workspace

pytestmark = pytest.mark.django_db


def said(record):
    return {each["judge"]: (each.get("verdict"), each.get("score")) for each in record["judgments"]}


def deepeval(**scores):
    metrics = [
        {"name": name, "success": score >= 0.5, "score": score, "threshold": 0.5, "evaluationModel": "grader"}
        for name, score in scores.items()
    ]
    case = json.loads((WRITTEN / "deepeval.json").read_text())["testCases"][0]
    return json.dumps([case | {"metricsData": metrics, "success": all(each["success"] for each in metrics)}])


def outcomes(ws):
    return [b.decision(ws, name) for name in Case.objects.filter(workspace=ws).values_list("external_id", flat=True)]


def test_metrics_of_one_grader_are_judges_with_the_tools_verdict_and_their_number():
    file = source("run.json", deepeval(Faithfulness=0.9, Relevancy=0.2))
    assert said(*records_in(file)) == {"Faithfulness": ("pass", 0.9), "Relevancy": ("fail", 0.2)}
    assert said(*records_in(file, judge="j")) == {"j": ("fail", None)}


def test_a_judge_that_is_named_after_the_grader_still_gets_all_its_verdicts():
    ws = b.workspace(judge="grader")
    run_import(ws, "-", input=deepeval(Faithfulness=0.9, Relevancy=0.2))
    assert (outcomes(ws), ws.judges.count()) == ([("fail", "judge")], 1)


def test_numbers_truth_values_and_categories_come_as_they_are():
    first, *_ = records_in(*(source(*each) for each in export(2).items()))
    assert said(first)["Helpfulness"] == (None, 2 if "Helpfulness" in failures(0) else 5)
    ragas = source("a.csv", "user_input,response,faithfulness,answer_relevancy\nq,a,0.5,0.25\n")
    assert said(*records_in(ragas)) == {"faithfulness": (None, 0.5), "answer_relevancy": (None, 0.25)}
    picked = records_in(ragas, judge="j", mapping={"faithfulness": "verdict_from:0.8"})
    assert said(*picked) == {"j": ("fail", 0.5)}


@pytest.mark.parametrize(
    ("columns", "cells", "judge", "expected"),
    [
        ("score", '"0,92"', "j", {"j": (None, 0.92)}),
        ("judge,score", "tone,Rude", "", {"tone": (None, "rude")}),
        ("judge,verdict,score", "tone,pass,TRUE", "", {"tone": ("pass", 1)}),
        (
            "judge_tone,judge_facts,judge_latency",
            "4,0.5,200",
            "",
            {"judge_tone": (None, 4), "judge_facts": (None, 0.5)},
        ),
        ("judge_a,judge_a_score,judge_b", "pass,4,fail", "", {"judge_a": ("pass", 4), "judge_b": ("fail", None)}),
        ("judge_a,judge_a_score", "pass,4", "j", {"j": ("pass", 4)}),
    ],
)
def test_a_tables_scores(columns, cells, judge, expected):
    assert said(*records_in(source("a.csv", f"input,answer,{columns}\nq,a,{cells}\n"), judge=judge)) == expected


def test_a_stray_cell_does_not_hide_a_judges_column():
    rows = "input,answer,judge_tone,judge_tone_reason\nq,a,０．５,Curt.\nq,b,#DIV/0!,\nq,c,1,\n"
    assert [each["judgments"] for each in records_in(source("a.csv", rows))] == [
        [{"judge": "judge_tone", "score": 0.5, "reason": "Curt."}],
        [{"judge": "judge_tone", "score": "#div/0!"}],
        [{"judge": "judge_tone", "score": 1}],
    ]


def test_the_page_leads_on_to_assigning():
    admin = b.member(ws := b.workspace(), "admin")
    files = [SimpleUploadedFile(*each) for each in export(3).items()]
    upload = uploads.receive(actor=admin, workspace=ws, files=files)
    take_turn(uploads.start(actor=admin, workspace=ws, upload_id=upload.pk, dry_run=False).job_id)
    page = b.browser(admin).get(reverse("upload", args=[ws.slug, upload.pk]))
    assert page.context["upload"].result["to_assign"] == sorted(NAMES)
    assert f'href="{reverse("team", args=[ws.slug])}">Assign judges' in page.text


def test_a_score_that_is_nobodys_stays_metadata():
    (record,) = records_in(source("a.csv", "input,answer,score\nq,a,4\n"))
    assert (record["metadata"], record.get("judgments")) == ({"score": "4"}, None)


def test_a_score_that_nobody_has_read_holds_the_live_judge_back_until_it_passes():
    ws = b.workspace()

    def table(*names):
        rows = (f"{name},q,a,pass,{0.1 if 'low' in name else 0.9}" for name in names)
        return "\n".join(["id,input,answer,verdict,judge_tone", *rows])

    assert "judgegov judge assign" in run_import(ws, "-", "--judge", "live", input=table("low", "high")).stderr
    assert [b.reasons(ws, name) for name in ("low", "high")] == [["failed_at_source"]] * 2
    assign_one(ws, "judge_tone", passes_from=0.5)
    run_import(ws, "-", "--judge", "live", input=table("later-low", "later-high"))
    assert [b.decision(ws, name) for name in ("low", "later-low", "later-high")] == [None, None, ("pass", "judge")]


@pytest.mark.parametrize(("failing", "outcome"), [("tone-judge", ("pass", "judge")), ("stranger", None)])
def test_the_criteria_say_what_a_members_failure_means(failing, outcome):
    """Tone is not critical, and the others' scores make up for it."""
    ws = team_workspace(provisional=True)
    judgments = [{"judge": f"{key}-judge", "scores": {key: 5}} for key in KEYS if f"{key}-judge" != failing]
    judgments.append({"judge": failing, "verdict": "fail"})
    b.send(ws, [b.record("1", judgments=judgments, checked_by=[failing])])
    assert b.decision(ws, "1") == outcome


def test_a_later_check_takes_the_approval_back():
    ws = b.workspace()
    b.send(ws, [b.record("1")])
    b.send(ws, [{"id": "1", "checked_by": ["other"], "judgments": [{"judge": "other", "verdict": "fail"}]}])
    assert (b.decision(ws, "1"), b.reasons(ws, "1")) == (None, ["failed_at_source"])


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "xlsx", "parquet"])
def test_an_export_carries_scores_and_checks(file_format):
    first, second = b.workspace(), b.workspace()
    scores = [{"judge": f"j{n}", "score": each} for n, each in enumerate([0, 0.1 + 0.2, -3, True, "none", "=odd"])]
    record = b.record("1", judgments=[{"judge": "live", "verdict": "pass"}, *scores], checked_by=["j0"])
    run_import(first, "-", "--public", "Here", input=jsonl(record))
    run_import(second, "-", input=run_export(first, "--format", file_format).stdout_bytes)
    stored = Judgment.objects.order_by("judge__name").values_list("judge__name", "verdict", "score", "category")
    assert list(stored.filter(case__workspace=second)) == list(stored.filter(case__workspace=first))
    assert b.reasons(second, "1") == ["failed_at_source"]


def test_a_script_gets_a_figure_for_each_judge(tmp_path):
    table = {"criteria": [{"key": "toxicity", "scale": [0, 1], "pass_mark": 1, "critical": True}]}
    ws = b.workspace(judge="", provisional=False, table=build_table(table))
    for name, content in export(60, NAMES[-1:]).items():
        (tmp_path / name).write_bytes(content)
    run_import(ws, *map(str, tmp_path.iterdir()), "--map", "annotation.Toxicity=label:toxicity:up_to:0.5")
    assign_one(ws, "Toxicity", criterion="toxicity", passes_up_to=0.5)
    found = json.loads(CliRunner().invoke(report.command, ["--workspace", ws.slug, "--json"]).stdout)
    assert (found["criteria"]["toxicity"]["judge"], found["criteria"]["toxicity"]["state"]) == ("Toxicity", "failing")


def test_the_zero_beside_a_langfuse_category_is_not_its_score():
    files = export(1)
    category = {"name": "Tone", "dataType": "CATEGORICAL", "value": 0, "stringValue": "curt"}
    scores = json.loads(files["scores.json"])
    scores.append(scores[0] | category | {"id": "tone"})
    [record] = records_in(source("traces.json", files["traces.json"]), source("scores.json", json.dumps(scores)))
    assert said(record)["Tone"] == (None, "curt")


def crashed_metric():
    [case] = json.loads(deepeval(Faithfulness=0.9, Safety=0.9))
    case["metricsData"][1] |= {"score": None, "error": "The grader timed out."}
    return json.dumps([case])


CRASHED_COLUMN = "input,answer,judge_facts,judge_safety,judge_safety_error\nq,a,pass,,It timed out.\nq,b,pass,pass,\n"


@pytest.mark.parametrize(
    ("name", "text"), [("run.json", crashed_metric()), ("run.csv", CRASHED_COLUMN)], ids=["tool", "table"]
)
def test_an_evaluator_that_crashed_holds_the_live_judge_back_unless_a_retry_passed(name, text):
    record, *_ = records_in(source(name, text))
    live, crashed = (each["judge"] for each in record["judgments"])
    ws, retry = b.workspace(judge=live), {"judge": crashed, "verdict": "pass", "repeat": 1}
    b.send(ws, [record | {"id": "crashed"}, record | {"id": "retried", "judgments": [*record["judgments"], retry]}])
    assert b.reasons(ws, "crashed") == ["failed_at_source"]
    assert b.decision(ws, "retried") == ("pass", "judge")
