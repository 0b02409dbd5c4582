import json
from datetime import timedelta

import pytest
from click.testing import CliRunner
from django.db import connection
from django.test.utils import CaptureQueriesContext

from calibration.agreement import tasks
from calibration.agreement.actions import close_task, open_tasks
from calibration.agreement.queries import cases_scored_apart, open_low_consensus_slices
from calibration.agreement.report import agreement_report
from calibration.runs.actions import calibrate
from calibration.runs.wording import as_json
from judgegov.base.access.roles import OPERATOR
from judgegov.cli.commands.agreement import command
from review.cases.records import LabelRecord
from review.criteria.actions import publish, save_criterion
from review.criteria.table import parse_table
from review.judges.queries import live_judge
from review.labels.models import Review
from review.rating.actions import adjudicate, submit_rating
from tests import builders as b
from tests.calibration.gold.scenes import gold

pytestmark = pytest.mark.django_db


def labelled(*verdicts, **fields):
    return b.record(labels=[{"rater": f"r{index}", "verdict": each} for index, each in enumerate(verdicts)], **fields)


def contested(**fields):
    return [labelled("pass", other, **fields) for other in ["pass", "fail"] * 10]


def unanimous(**fields):
    return [labelled(verdict, verdict, **fields) for verdict in ["pass", "fail"] * 40]


def run_command(ws):
    return json.loads(CliRunner().invoke(command, ["--workspace", ws.slug, "--json"], catch_exceptions=False).stdout)


def test_mtbench(shared_data):
    ws = b.workspace("pairwise", judge="gpt-4o")
    b.send(ws, b.read_jsonl(shared_data / "mtbench.jsonl"))

    report = run_command(ws)

    assert (round(report["alpha"], 3), report["cases_with_disagreement"]) == (0.519, 39)
    splits = b.api(b.member(ws, "auditor")).get(f"/api/v1/workspaces/{ws}/agreement/splits/").json()["results"]
    assert [split["state"] for split in splits] == ["adjudication"] * 39


def test_summeval(shared_data):
    ws = b.workspace(table=parse_table((shared_data / "summeval-criteria.yaml").read_text()))
    b.send(ws, [record | {"judgments": []} for record in b.read_jsonl(shared_data / "summeval.jsonl")])

    alphas = {key: round(figures["alpha"], 4) for key, figures in run_command(ws)["criteria"].items()}

    assert alphas == {"coherence": 0.5537, "consistency": 0.7964, "fluency": 0.5878, "relevance": 0.3967}
    assert {task.value for task in open_low_consensus_slices(ws)} == {"coherence", "fluency", "relevance"}
    assert len(cases_scored_apart(ws, open_low_consensus_slices(ws))) > 800


def test_a_low_slice_opens_one_task_that_only_newer_ratings_reopen():
    ws = b.workspace()
    owner, admin = b.member(ws, "evaluation_owner"), b.member(ws, "admin")
    b.send(ws, unanimous(domain="billing") + contested(domain="legal"))

    (task,) = open_tasks(ws)

    assert (task.covers("legal", []), task.covers("billing", [])) == (True, False)
    assert owner.user.deliveries.filter(notice__kind="low_consensus").count() == 1
    page = f"/w/{ws}/agreement/tasks/{task.pk}/"
    assert b.browser(admin).post(page, {"finding": "Fine."}).status_code == 403
    assert b.browser(owner).post(page, {"finding": " "}).context["form"].errors
    b.browser(owner).post(page, {"finding": "Sharpened the wording."})
    assert open_low_consensus_slices(ws) == []

    b.send(ws, unanimous(domain="billing"))
    assert open_tasks(ws) == []
    b.send(ws, contested(domain="legal"))
    (again,) = open_tasks(ws)
    url, api = f"/api/v1/workspaces/{ws}/agreement/tasks/", b.api(owner)
    assert [each["id"] for each in api.get(f"{url}?open=true").json()["results"]] == [again.pk]
    closings = [api.post(f"{url}{again.pk}/close/", {"finding": "Done."}, "application/json") for _ in range(2)]
    assert [each.status_code for each in closings] == [200, 409]


def test_leaving_a_slice_out_never_turns_a_gate_into_a_pass():
    ws = b.workspace()
    right = [labelled(each, each, verdict=each, domain="billing") for each in ["pass", "fail"] * 40]
    version = gold(ws, [*right, labelled("pass", "pass", verdict="fail", domain="legal")])
    b.send(ws, contested(domain="legal"))

    def gates():
        summary = as_json(calibrate(actor=OPERATOR, judge=live_judge(ws), version=version))
        return summary["agreement"], {check["result"] for check in summary["bounds"]}

    assert gates() == (1, {"insufficient_evidence"})
    (task,) = open_low_consensus_slices(ws)
    close_task(actor=OPERATOR, workspace=ws, task_id=task.pk, finding="Reviewed.")
    assert gates() == (pytest.approx(80 / 81, abs=1e-4), {"pass"})


def test_a_few_minority_cases_only_warn():
    ws = b.workspace()
    b.send(ws, contested(hard_types=["missing_premise"])[:18])

    assert open_tasks(ws) == []
    assert agreement_report(ws).hard_types["missing_premise"].standing == "unsteady"


def test_figures_rest_on_original_ratings_and_overturns_on_the_ending():
    ws = b.workspace()
    first, second, judge = b.member(ws, "reviewer", name="a"), b.member(ws, "reviewer"), b.member(ws, "adjudicator")
    b.send(ws, [b.record(impact="high") for _ in range(2)])
    amended = b.rate_next(second, ws, "fail")
    assert agreement_report(ws).raters == []
    answer = LabelRecord(rater="x", verdict="pass", reason="Supported after all.")
    submit_rating(actor=second, workspace=ws, seat_id=amended.seat_id, answer=answer, amend=True)
    b.drain(ws, [first], "pass")
    adjudicate(actor=judge, workspace=ws, review_id=b.rate_next(second, ws, "fail").review_id, answer=answer)

    report = agreement_report(ws)

    assert report.cases_with_disagreement == 2
    assert [(each.overturned.count, each.overturned.n) for each in report.raters] == [(0, 2), (2, 2)]
    assert (report.pairs[0].kappa, report.pairs[0].raw_agreement.count) == (0, 0)


def test_split_cases_stay_masked_for_their_raters():
    ws = b.workspace()
    owner = b.member(ws, "evaluation_owner", "reviewer")
    b.send(ws, [b.record("secret-split", impact="high")])
    b.rate_next(owner, ws, "pass")
    b.rate_next(b.member(ws, "reviewer"), ws, "fail")

    assert Review.objects.get().state == "adjudication"
    assert "secret-split" not in b.browser(owner).get(f"/w/{ws}/agreement/splits/").text
    assert "secret-split" in b.browser(b.member(ws, "auditor")).get(f"/w/{ws}/agreement/splits/").text


def test_scores_on_a_changed_scale_are_not_pooled():
    ws = b.workspace(table=parse_table("- {key: tone, pass_mark: 3}"))
    admin = b.member(ws, "admin")

    def scored(*scores):
        return b.record(labels=[{"rater": f"r{index}", "scores": {"tone": each}} for index, each in enumerate(scores)])

    b.send(ws, [scored(1, 2), scored(4, 4)])
    listed = b.browser(admin).get(f"/w/{ws}/agreement/splits/?criterion=tone").context["page"].rows
    assert [[rating.answer for rating in review.originals] for review in listed] == [["1", "2"]]
    save_criterion(actor=admin, workspace=ws, key="tone", criterion={"key": "tone", "scale": [0, 10], "pass_mark": 6})
    publish(actor=admin, workspace=ws)
    b.send(ws, [scored(9, 10)])

    assert agreement_report(ws).criteria["tone"].prevalence == {"9": 1, "10": 1}


def test_the_worker_reads_no_ratings_of_an_idle_workspace(monkeypatch):
    monkeypatch.setattr(tasks, "REST_PER_RATING", timedelta(0))
    ws = b.workspace()
    b.send(ws, unanimous(domain="billing"))
    tasks.watch_consensus()

    with CaptureQueriesContext(connection) as idle:
        tasks.watch_consensus()
    b.send(ws, contested(domain="legal"))
    tasks.watch_consensus()

    assert not any("labeling_rating" in query["sql"] for query in idle)
    assert "legal" in {task.value for task in open_low_consensus_slices(ws)}
