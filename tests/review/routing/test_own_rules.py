import random
from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from calibration.trust import actions as trust
from calibration.trust.basis import current_basis
from calibration.trust.summary import act_on_audits, refresh
from judgegov.base import journal
from judgegov.base.access.roles import OPERATOR
from judgegov.runtime.backups import catch_up
from review.cases.queries import find_case
from review.criteria.actions import add_criteria
from review.criteria.table import Criterion
from review.judges.queries import live_judge
from review.labels.models import Review
from review.routing import actions
from review.routing.models import Change
from review.routing.policy import RoutingPolicy
from review.routing.restoring import recall_again
from review.routing.waiting import decide_waiting
from tests import builders as b
from tests.calibration.trust import scenes as s
from tests.calibration.trust.test_steps import Pairs
from tests.review.browse.test_filters import calling, judged
from tests.review.teams import scenes as teams

pytestmark = pytest.mark.django_db
DOWN = {"name": "Thumbs-down", "filter": {"metadata.thumb": "down"}, "hours": 2, "priority": 60}


def set_rules(ws, *rules):
    b.set_policy(ws, RoutingPolicy, own_rules=rules)


def thumb(ws, case, way="down"):
    b.send(ws, [{"id": case, "metadata": {"thumb": way}}])


def terms(ws, case):
    review = Review.objects.get(case=find_case(ws, case), state="open")
    return round((review.deadline - timezone.now()) / timedelta(hours=1)), review.priority


@pytest.mark.parametrize(
    ("conditions", "fields"),
    [
        ({"metadata.vip": True}, {"metadata": {"vip": True}}),
        ({"tool": "refund"}, {"input": calling("refund")}),
        ({"q": "lawyer 退款"}, {"input": "My Lawyer says 申请退款"}),
        ({"verdict": "fail", "domain": "-"}, {"verdict": "fail"}),
        ({"max_score": 0.5}, {"judgments": judged(score=0.5)}),
        ({"min_confidence": "0.9"}, {"judgments": judged(confidence=0.9)}),
        ({"lineage": "*"}, {"model": "llama-3"}),
    ],
)
def test_a_rule_sends_the_cases_that_the_list_shows_for_its_filter(conditions, fields):
    ws = b.workspace(slug="w")
    set_rules(ws, DOWN | {"filter": conditions})
    b.send(ws, [b.record("met", **fields), b.record("other")])
    assert (b.reasons(ws, "met"), terms(ws, "met"), b.reasons(ws, "other")) == (["own_rule"], (2, 60), [])
    listed = b.api(b.member(ws, "auditor")).get("/api/v1/workspaces/w/cases/", conditions).json()["results"]
    assert [case["id"] for case in listed] == ["met"]


def test_a_lax_rule_delays_only_the_cases_that_nothing_else_sends():
    ws = b.workspace(own_rules=[DOWN | {"hours": 100, "priority": 1}])
    down = {"metadata": {"thumb": "down"}}
    b.send(ws, [b.record("alone", **down), b.record("hard", hard_types=["x"], **down)])
    assert (terms(ws, "alone"), terms(ws, "hard")) == ((100, 1), (24, 20))


def test_a_late_thumbs_down_withdraws_an_approval_and_people_decide():
    ws = b.workspace(raters=1)
    b.send(ws, [b.record("c"), b.record("liked"), b.record("rated", labels=[{"rater": "x", "verdict": "pass"}])])
    set_rules(ws, DOWN)
    for case, way in (("c", "down"), ("liked", "up"), ("rated", "down"), ("c", "up")):
        thumb(ws, case, way)
    assert (b.decision(ws, "c"), b.reasons(ws, "c"), terms(ws, "c")) == (None, ["own_rule"], (2, 60))
    assert (b.decision(ws, "liked"), b.decision(ws, "rated")) == (("pass", "judge"), ("pass", "people"))
    assert Change.objects.get().cause == "own_rule"
    b.drain(ws, [b.member(ws, "reviewer")], "fail")
    assert b.decision(ws, "c") == ("fail", "people")


@pytest.mark.parametrize(
    ("wanted", "before", "late"),
    [
        ("down", {}, {"thumb": "DOWN"}),
        ("Down", {}, {"Thumb": ["down"]}),
        ("*", {}, {"THUMB": 1}),
        ("true", {}, {"thumb": "True"}),
        ("false", {"thumb": 0}, {"thumb": False}),
        ("Übel", {}, {"thumb": "Übel"}),
    ],
)
def test_late_metadata_meets_a_rule_however_it_is_spelled(wanted, before, late):
    ws = b.workspace(own_rules=[DOWN | {"filter": {"metadata.thumb": wanted}}])
    b.send(ws, [b.record("c", metadata=before), b.record("other")])
    assert b.decision(ws, "c") == ("pass", "judge")
    b.send(ws, [{"id": "c", "metadata": late}, {"id": "other", "metadata": {"mood": "DOWN"}}])
    assert (b.decision(ws, "c"), b.decision(ws, "other")) == (None, ("pass", "judge"))


@pytest.mark.parametrize("together", [False, True])
def test_a_thumbs_down_that_overtakes_its_case_still_counts(together):
    api = b.api(b.member(ws := b.workspace(slug="w", own_rules=[DOWN]), "admin"))
    records = [{"id": "c", "metadata": {"thumb": "down"}}, b.record("c", metadata={"thumb": None})]
    for batch in [records] if together else [records[:1], records[1:]]:
        api.post("/api/v1/workspaces/w/cases/", batch, "application/json")
    assert (b.decision(ws, "c"), b.reasons(ws, "c")) == (None, ["own_rule"])


def test_what_erasure_cannot_reach_takes_no_personal_data():
    api = b.api(b.member(b.workspace(slug="w"), "admin"))
    for name, user, refused in (("Mine", "a@example.com", True), ("a@example.com", "7", True), ("Mine", "7", False)):
        kept = {"name": name, "filter": {"metadata.user": user}}
        rule = api.patch("/api/v1/workspaces/w/policies/routing/", {"own_rules": [kept]}, "application/json")
        view = api.post("/api/v1/workspaces/w/views/", kept, "application/json")
        assert (rule.status_code, view.status_code) == ((400, 400) if refused else (200, 201))


def test_late_metadata_hastens_a_review_that_is_open():
    ws = b.workspace("pairwise", own_rules=[DOWN])
    b.send(ws, [b.pair("c", ba="b")])
    thumb(ws, "c")
    assert (b.reasons(ws, "c"), terms(ws, "c")) == (["reversal_disagreement", "own_rule"], (2, 60))


def test_a_rule_sends_cases_even_where_the_workspace_only_watches():
    ws = b.workspace(own_rules=[DOWN])
    b.send(ws, [b.record("before", metadata={"thumb": "down"})])
    b.set_policy(ws, RoutingPolicy, watch_only=True)
    b.send(ws, [b.record("early", metadata={"thumb": "down"}), b.record("late"), b.record("quiet")])
    thumb(ws, "late")
    asked = Review.objects.filter(state="open").values_list("case__external_id", "case__routing__is_watched")
    assert dict(asked) == {"before": False, "early": False, "late": False}


def test_a_restore_does_not_bring_back_a_withdrawn_approval(django_capture_on_commit_callbacks, monkeypatch):
    ws, noted = b.workspace(own_rules=[DOWN]), []
    b.send(ws, [b.record("c")])
    monkeypatch.setattr(journal, "append", noted.extend)
    with transaction.atomic():  # What happens here is lost with the restore.
        with django_capture_on_commit_callbacks(execute=True):
            thumb(ws, "c")
        transaction.set_rollback(True)
    assert b.decision(ws, "c") == ("pass", "judge")
    recall_again(noted)
    assert b.decision(ws, "c") is None


def test_a_restore_keeps_the_rules_that_are_newer_than_its_backup():
    ws = b.workspace(own_rules=[DOWN | {"filter": {"metadata.thumb": "sideways"}}])
    with transaction.atomic():  # What happens here is lost with the restore.
        lost = Criterion(key="lost", pass_mark=3)
        add_criteria(actor=OPERATOR, workspace=ws, criteria=[lost])
        set_rules(ws, DOWN, {"name": "Lost", "filter": {"criterion": "lost"}})
        transaction.set_rollback(True)
    catch_up(journal.read())
    b.send(ws, [b.record("down", metadata={"thumb": "down"}), b.record("other")])
    assert (b.reasons(ws, "down"), terms(ws, "down")) == (["own_rule"], (2, 60))
    assert b.decision(ws, "other") == ("pass", "judge")


@pytest.mark.parametrize(
    "conditions", [{}, {"status": "pending"}, {"metadata.a": ""}, {"verdict": "maybe"}, {"criterion": "x"}, {"qq": "a"}]
)
def test_a_filter_that_can_be_no_rule_is_refused(conditions):
    ws = b.workspace(slug="w")
    body = {"own_rules": [{"name": "Mine", "filter": conditions}]}
    response = b.api(b.member(ws, "admin")).patch("/api/v1/workspaces/w/policies/routing/", body, "application/json")
    assert response.status_code == 400
    assert next(iter(conditions), "one condition") in response.text


def certified(ws):
    trust.add_to_scope(actor=OPERATOR, certificate=s.certify(ws, domain="billing"))


def test_a_rule_costs_no_certificate_and_one_that_came_after_it_leaves_no_trace():
    ws = s.audited_workspace(require_certified=True)
    certified(ws)
    key, down = current_basis(ws).key, {"domain": "billing", "metadata": {"thumb": "down"}}
    set_rules(ws, DOWN)
    refresh(ws)
    assert current_basis(ws).key == key
    assert b.decision(ws, *s.traffic(ws, 1, domain="billing")) == ("pass", "judge")
    assert b.decision(ws, *s.traffic(ws, 1, **down)) is None
    set_rules(ws)
    assert b.decision(ws, *s.traffic(ws, 1, **down)) == ("pass", "judge")


def test_a_certificate_covers_a_removed_rules_cases_only_after_fresh_audits():
    ws = s.audited_workspace(require_certified=True, own_rules=[DOWN])
    down = {"domain": "billing", "metadata": {"thumb": "down"}}
    s.traffic(ws, 1, domain="billing")
    s.declare(ws, domain="billing")
    s.traffic(ws, 0, 5, **down)
    s.traffic(ws, 79, domain="billing")
    s.traffic(ws, 0, 5, **down)
    s.answer(ws)
    refresh(ws)
    trust.add_to_scope(actor=OPERATOR, certificate=trust.certificates_of(ws).get())
    set_rules(ws, DOWN | {"filter": {"metadata.thumb": "sideways"}})
    (plain,), (held,) = s.traffic(ws, 1, domain="billing"), s.traffic(ws, 1, **down)
    refresh(ws)
    assert (b.decision(ws, plain), b.decision(ws, held)) == (("pass", "judge"), None)
    thumb(ws, plain)
    assert b.decision(ws, plain) is None

    # The first renewal's audits may begin before the change. The second's can't.
    for days in (80, 160):
        with time_machine.travel(timezone.now() + timedelta(days=days)):
            s.audit(ws, 90, **down)
    with time_machine.travel(timezone.now() + timedelta(days=161)):
        assert b.decision(ws, *s.traffic(ws, 1, **down)) == ("pass", "judge")


def test_a_rule_costs_the_judge_none_of_its_steps(monkeypatch):
    monkeypatch.setattr(actions, "draws", random.Random(0))
    scene = Pairs()
    scene.send(600)
    scene.review(until=scene.decided().exists)
    ladders = list(scene.ws.ladders.active())
    set_rules(scene.ws, DOWN)
    act_on_audits(scene.ws)
    assert list(scene.ws.ladders.active()) == ladders
    assert scene.decided(scene.send(20)).exists()
    assert not scene.decided(scene.send(20, metadata={"thumb": "down"})).exists()


def test_a_rule_holds_back_a_waiting_case_when_the_judge_gets_authority():
    ws = b.workspace(provisional=False)
    b.send(ws, [b.record("down", metadata={"thumb": "down"}), b.record("other")])
    set_rules(ws, DOWN)
    b.activate(live_judge(ws))
    decide_waiting(ws)
    assert (b.decision(ws, "other"), b.reasons(ws, "down"), terms(ws, "down")) == (
        ("pass", "judge"),
        ["own_rule"],
        (2, 60),
    )


def test_a_rule_can_name_a_criterion_that_a_judge_of_the_team_failed():
    ws = teams.team_workspace(provisional=True, audit_rate=0, own_rules=[DOWN | {"filter": {"criterion": "tone"}}])
    rude, beside = teams.named("tone"), teams.named("relevance")
    b.send(ws, [teams.record(rude), teams.record(beside)])
    assert ("own_rule" in b.reasons(ws, rude), "own_rule" in b.reasons(ws, beside)) == (True, False)
