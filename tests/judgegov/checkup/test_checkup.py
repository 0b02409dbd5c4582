import json
import random

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile

from judgegov.base.access.actions import add_user
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR, Actor, Channel
from judgegov.base.jobs.tasks import take_turn
from judgegov.checkup.actions import claim_next_drawn, make_report
from judgegov.checkup.queries import find_checkup
from review.authority.state import Authority
from review.cases.records import LabelRecord
from review.criteria.table import default_table
from review.imports.models import Upload
from review.labels.blindness import masked_among
from review.labels.models import Review
from review.labels.reviews import cancel_reviews
from review.rating import notes
from review.rating.actions import submit_rating
from review.routing import actions as routing
from review.routing.models import Routing
from tests import builders as b


@pytest.fixture
def me(db):
    return Actor(add_user(actor=OPERATOR, username="me", password=b.PASSWORD, site_admin=True), Channel.BROWSER)


def drop(me, content, starter="general", name="cases.jsonl", **more):
    text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    file = SimpleUploadedFile(name, text.encode())
    return b.browser(me).post("/check/", {"files": file, "starter": starter, "name": "Mine", **more}, follow=True)


def imported(me, records, **answers):
    drop(me, records)
    b.browser(me).post("/w/mine/check/", {"use": "check", **answers})
    take_turn(Upload.objects.get().job_id)
    return Workspace.objects.get()


def label_next(me, ws):
    seat = claim_next_drawn(actor=me, checkup=find_checkup(ws))
    submit_rating(actor=me, workspace=ws, seat_id=seat.pk, answer=LabelRecord(rater="me", verdict="pass"))
    return seat.review.case_id


def test_cases_come_by_their_draw_alone_and_every_label_counts(me):
    traits = [{"impact": "high"}, {"hard_types": ["negation"]}, {}]
    ws = imported(me, [b.record(**traits[n % 3]) for n in range(30)])
    order = list(find_checkup(ws).cases.order_by("routing__draw").values_list("pk", flat=True))
    cancel_reviews([Review.objects.get(case=order[3]).pk])  # As when the judge earns the right to decide it.
    served = [label_next(me, ws) for _ in range(6)]
    seat = claim_next_drawn(actor=me, checkup=find_checkup(ws))
    notes.skip(actor=me, workspace=ws, seat_id=seat.pk, reason="Not my field.", conflict=False)
    served += [label_next(me, ws) for _ in range(4)]
    assert served == order[:6] + order[7:11]
    summary = make_report(actor=me, checkup=find_checkup(ws)).calibration.summary
    assert (summary["purpose"], summary["counts"]["agreement"]) == ("representative", [10, 10])
    label_next(me, ws)
    page = b.browser(me).get("/w/mine/check/report/").text
    assert all(text in page for text in ("rest on one rater", "1 skipped", "1 newer label", "grant the training right"))


def test_labels_on_part_of_a_file_count_at_once_only_if_they_were_random(me):
    label = [{"rater": "x", "verdict": "fail"}]
    ws = imported(me, [b.record(labels=label if n < 15 else []) for n in range(40)])
    checkup = find_checkup(ws)
    assert len(checkup.labels) < 15 == len(checkup.labels) + len(checkup.brought_labels)
    assert make_report(actor=me, checkup=checkup, with_brought_labels=True).calibration.summary["cases"] == 15
    label_next(me, ws)
    assert len(find_checkup(ws).labels) == 16


def test_the_chosen_judge_is_checked_and_decides_nothing(me):
    verdicts = [{"judge": "old", "verdict": "pass"}, {"judge": "new", "verdict": "fail"}]
    ws = imported(me, [b.record("1", judgments=verdicts)], checked="new")
    assert (find_checkup(ws).judge.name, b.decision(ws, "1")) == ("new", None)


def test_the_file_decides_the_kind_of_workspace(me):
    assert "two answers in each case" in drop(me, [b.pair()], starter="grounded").text
    assert not Workspace.objects.exists()
    drop(me, [b.pair()])
    drop(me, [b.record()])
    assert dict(Workspace.objects.values_list("slug", "kind")) == {"mine": "pairwise", "mine-2": "pointwise"}


def test_a_spreadsheet_is_asked_about_without_showing_a_verdict(me):
    page = drop(me, "Ask;Bot said;Grade\nWhere?;In Oslo;FAIL\n", name="mine.csv").text
    assert "Say what the columns hold" in page
    assert "FAIL" not in page
    client, answers = b.browser(me), {"use": "check", "column-0": "input", "column-1": "answer", "column-2": "verdict"}
    assert "Which judge gave these verdicts?" in client.post("/w/mine/check/", answers, follow=True).text
    assert "Waiting for a worker" in client.post("/w/mine/check/", answers | {"judge": "bot"}, follow=True).text
    assert find_checkup(Workspace.objects.get()).judge.name == "bot"


def test_a_good_report_gives_no_authority(me):
    verdicts = ["pass", "fail"] * 40
    ws = imported(me, [b.record(verdict=each, labels=[{"rater": "x", "verdict": each}]) for each in verdicts])
    assert "data-goes-on" in b.browser(me).get("/w/mine/check/").text
    assert "lets no judge decide alone" in b.browser(me).post("/w/mine/check/report/", follow=True).text
    assert (find_checkup(ws).report.outcome, Authority(ws).state) == ("pass", "none")


def test_a_case_with_personal_data_is_held_back_and_the_report_says_so(me):
    label = [{"rater": "x", "verdict": "fail"}]
    imported(me, [b.record(labels=label), b.record(labels=label, answer="Write to dana@example.com")])
    assert "1 labelled case</a> was held back" in b.browser(me).post("/w/mine/check/report/", follow=True).text


def test_scores_on_other_criteria_need_their_table(me):
    scored = [b.record(judgments=[{"judge": "live", "scores": {"charm": 5}}])]
    assert [row.key for row in drop(me, scored).context["form"].rows] == ["charm"]
    assert "errorlist" in drop(me, scored, criteria="criteria: []").text
    charm = default_table().model_dump(mode="json")["criteria"][0] | {"key": "charm"}
    assert "The file reads well" in drop(me, scored, criteria=yaml.safe_dump({"criteria": [charm]})).text


def test_a_mended_file_may_spell_its_judge_differently(me):
    def file(judge, last):
        rows = [*(f"{n},q{n},a,{judge},pass,x,pass" for n in range(210)), f"last,q,a,{judge},{last},x,fail"]
        return SimpleUploadedFile("a.csv", "\n".join(["id,input,answer,judge,verdict,rater,label", *rows]).encode())

    client = b.browser(me)
    client.post("/check/", {"files": file("My-Judge", "fial"), "starter": "general", "name": "Mine"})
    for mended in (None, file("my-judge", "fail")):
        if mended:
            client.post("/w/mine/check/", {"files": mended})
        client.post("/w/mine/check/", {"use": "check"})
        take_turn(Upload.objects.latest("pk").job_id)
    report = make_report(actor=me, checkup=find_checkup(Workspace.objects.get())).calibration
    assert (report.judge.name, report.summary["counts"]["agreement"]) == ("my-judge", [211, 211])


def test_a_labelled_file_leaves_nothing_queued_or_hidden(me, monkeypatch):
    monkeypatch.setattr(routing, "draws", random.Random(1))
    ws = imported(me, [b.record(labels=[{"rater": "x", "verdict": "fail"}]) for _ in range(80)])
    cases = list(find_checkup(ws).labels)
    assert masked_among(me, ws, cases)
    make_report(actor=me, checkup=find_checkup(ws))
    assert not masked_among(me, ws, cases)
    assert not Routing.objects.exclude(audit_review=None).exists()


def test_a_refused_mapping_says_why(me):
    drop(me, "input,answer,other,verdict\nq,a,b,pass\n", name="mine.csv")
    page = b.browser(me).post(
        "/w/mine/check/", {"use": "check", "column-1": "answer", "column-2": "answer"}, follow=True
    )
    assert "both mapped to answer" in page.text


def test_verdicts_that_are_all_incomplete_are_no_misses(me):
    first, second, *_ = default_table().criteria
    table = {"criteria": [each.model_dump(mode="json") | {"critical": True} for each in (first, second)]}
    said = [{"judge": "live", "verdict": "pass", "scores": {first.key: first.scale[1]}}]
    records = [b.record(judgments=said, labels=[{"rater": "x", "verdict": "fail"}]) for _ in range(30)]
    drop(me, records, criteria=yaml.safe_dump(table))
    b.browser(me).post("/w/mine/check/", {"use": "check"})
    take_turn(Upload.objects.get().job_id)
    page = b.browser(me).post("/w/mine/check/report/", follow=True).text
    assert "no usable verdict on any" in page
    assert "100.0%, and must" not in page
    assert find_checkup(Workspace.objects.get()).report.outcome == "insufficient_evidence"
