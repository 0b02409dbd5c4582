from datetime import timedelta
from functools import partial

import pytest
import time_machine
from django.utils import timezone

from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.models import Event
from review.cases.models import CaseText
from review.cases.queries import find_case
from review.imports import early
from review.imports.models import EarlyScore
from review.imports.policy import IntakePolicy
from review.imports.tasks import sweep_early_scores
from review.judges.actions import register_judge, set_mode
from review.judges.authority_models import Suspension
from review.judges.queries import live_judge
from review.labels.models import Review
from review.labels.seats import claim_seat
from review.routing.actions import route_due
from review.routing.rerouting import route_again
from review.routing.tasks import route_all_due
from review.routing.waiting import decide_waiting
from tests import builders as b
from tests.races import at_once

pytestmark = pytest.mark.django_db


def poster(ws, role="pipeline"):
    client = b.api(b.member(ws, role))
    return lambda *records: client.post(f"/api/v1/workspaces/{ws.slug}/cases/", records, "application/json")


def case(id="one"):
    return b.record(id, judgments=None)


def score(id="one", verdict="pass", judge="live", **more):
    return {"id": id, "judgments": [{"judge": judge, "verdict": verdict, **more}]}


def after(**time):
    return time_machine.travel(timezone.now() + timedelta(**time))


@pytest.mark.parametrize("order", [1, -1])
def test_a_case_and_its_score_decide_in_either_order_and_people_see_nothing(order):
    post = poster(ws := b.workspace())
    first, second = [case(), score(reason="Fine.") | {"metadata": {"run": 7}}][::order]
    for _ in range(2):
        assert [(each["id"], each["status"]) for each in post(first).json()["cases"]] == [("one", "pending")]
    route_due(ws)
    assert post(second).json()["cases"][0]["outcome"] == "pass"
    assert (Review.objects.count(), EarlyScore.objects.count()) == (0, 0)
    assert (find_case(ws, "one").judgments.count(), CaseText.objects.get().metadata) == (1, {"run": 7})


def test_a_verdict_that_was_stored_just_before_a_crash_does_not_wait_out_the_window(monkeypatch):
    post = poster(ws := b.workspace())
    post(case("held"))
    with monkeypatch.context() as crash:
        crash.setattr("review.routing.actions._route", lambda *_: 0)
        post(score("held"), b.record("whole"))
    assert b.decision(ws, "held") is b.decision(ws, "whole") is None
    with after(seconds=15):
        route_all_due()
    assert b.decision(ws, "held") == b.decision(ws, "whole") == ("pass", "judge")


def test_after_the_window_it_goes_to_people_and_a_late_verdict_takes_back_what_nobody_started():
    post = poster(ws := b.workspace(raters=1))
    post(case("opened"), case("rated"), case("free"), case("hard") | {"hard_types": ["x"]})
    with after(minutes=9):
        route_all_due()
        assert not Review.objects.exists()
    with after(minutes=11):
        route_all_due()
        assert b.reasons(ws, "free") == ["no_verdict"]
        claim_seat(actor=b.member(ws, "reviewer"), workspace=ws)
        b.rate_next(b.member(ws, "reviewer"), ws, "fail")
        post(*(score(name) for name in ("opened", "rated", "free", "hard")))
    decisions = [b.decision(ws, name) for name in ("opened", "rated", "free", "hard")]
    assert decisions == [None, ("fail", "people"), ("pass", "judge"), None]
    assert b.reasons(ws, "hard") == ["hard_type"]
    assert Review.objects.get(case__external_id="free").state == "cancelled"


def test_a_late_verdict_leaves_a_case_from_before_a_restart_to_an_owner():
    post = poster(ws := b.workspace())
    post(case("before"))
    with after(minutes=11):
        route_all_due()
    with after(minutes=12):
        Suspension.objects.create(workspace=ws, judge=live_judge(ws), cause="owner", lifted_at=timezone.now())
        post(score("before"))
        assert (b.decision(ws, "before"), b.reasons(ws, "before")) == (None, ["no_authority"])
        assert decide_waiting(ws) == 0
        assert route_again(actor=OPERATOR, workspace=ws) == 1


def test_it_waits_for_the_panel_but_not_for_a_shadow_judge_or_after_a_failed_call():
    post = poster(ws := b.workspace())
    set_mode(actor=OPERATOR, judge=register_judge(actor=OPERATOR, workspace=ws, name="second"), mode="panel")
    post(b.record("one"), b.record("two"), score(judge="shadow"))
    assert (b.decision(ws, "one"), Review.objects.count()) == (None, 0)
    post(score(judge="second"), score("two", None, "second", error="Timed out."))
    assert (b.decision(ws, "one"), b.reasons(ws, "two")) == (("pass", "judge"), ["no_verdict"])


def test_nothing_waits_in_a_file_without_a_window_or_without_a_judge():
    b.send(ws := b.workspace(), [case("file")])
    b.set_policy(ws, IntakePolicy, wait_minutes=0)
    poster(ws)(case())
    poster(b.workspace(judge=""))(case())
    assert Review.objects.count() == 3


def test_a_score_whose_case_never_comes_is_dropped_and_counted(monkeypatch):
    post = poster(ws := b.workspace())
    monkeypatch.setattr(early, "MOST_WAITING", 1)
    post(score())
    refusal = post(score("two"))
    assert (refusal.status_code, refusal["Retry-After"]) == (429, "5")
    sweep_early_scores()
    assert EarlyScore.objects.count() == 1
    with after(hours=2, minutes=1):
        sweep_early_scores()
    assert (EarlyScore.objects.count(), list(ws.tallies.values_list("kind", "count"))) == (0, [("no_case", 1)])


def test_an_early_score_is_checked_at_once_and_only_an_admins_may_hold_labels():
    post, labels = poster(ws := b.workspace()), {"id": "one", "labels": [{"rater": "r", "verdict": "fail"}]}
    assert [post(score(verdict="tie")).status_code, post(labels).status_code] == [400, 403]
    poster(ws, "admin")(labels)
    post(case())
    assert b.decision(ws, "one") == ("fail", "people")


@pytest.mark.django_db(transaction=True)
def test_a_case_and_its_score_sent_at_once_always_meet():
    ws = b.workspace()
    one, other = poster(ws), poster(ws)
    for name in map(str, range(12)):
        at_once(lambda name=name: one(case(name)), lambda name=name: other(score(name)))
        assert b.decision(ws, name) == ("pass", "judge")


@pytest.mark.django_db(transaction=True)
def test_posts_that_share_an_import_each_get_their_own_answer():
    app = b.member(ws := b.workspace(), "pipeline")
    senders, url = [b.api(app) for _ in range(6)], f"/api/v1/workspaces/{ws.slug}/cases/"
    for turn in range(4):
        records = [b.record(f"{turn}-{number}", ["pass", "fail"][number % 2]) for number in range(6)]
        records[0] |= {"impact": "huge"} if turn % 2 else {}
        posts = (partial(own.post, url, [each], "application/json") for own, each in zip(senders, records, strict=True))
        first, *rest = at_once(*posts)
        assert (first.status_code, "record 1: impact" in first.text) == ((400, True) if turn % 2 else (200, False))
        answers = [(each["id"], each["outcome"]) for answer in rest for each in answer.json()["cases"]]
        assert answers == [(each["id"], each["judgments"][0]["verdict"]) for each in records[1:]]
    assert Event.objects.filter(action="cases.imported").count() < CaseText.objects.count() == 22
