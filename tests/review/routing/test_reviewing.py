import random

import pytest

from calibration.gold import candidates
from calibration.gold.admission import ensure_set
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.verification import verify
from judgegov.base.errors import Conflict, Forbidden
from judgegov.base.jobs.tasks import take_turn
from review.cases.queries import find_case
from review.cases.records import LabelRecord
from review.judges.actions import set_mode
from review.judges.queries import find_judge
from review.labels.models import Review
from review.rating.actions import adjudicate
from review.routing import actions
from review.routing.lowering import lower_open_reviews
from review.routing.models import Change, Routing
from review.routing.policy import RoutingPolicy
from review.routing.queries import status
from review.routing.rerouting import reopen, route_again
from review.routing.widening import widen_sample
from tests import builders as b

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _chain_holds():
    yield
    assert verify().problems == []


def two_raters(ws):
    return [b.member(ws, "reviewer", "adjudicator") for _ in range(2)]


def rule_on(ws, actor, verdict=None, ending="adjudicated"):
    review, answer = Review.objects.get(state="adjudication"), LabelRecord(rater="x", verdict=verdict, reason="Why.")
    return adjudicate(actor=actor, workspace=ws, review_id=review.pk, answer=answer, ending=ending)


def test_agreement_decides_an_escalated_pair():
    ws = b.workspace("pairwise")
    b.send(ws, [b.pair("p", "a", "b")])
    b.rate_next(b.member(ws, "reviewer"), ws, "b")
    assert b.decision(ws, "p") is None
    b.rate_next(b.member(ws, "reviewer"), ws, "b")
    assert b.decision(ws, "p") == ("b", "people")


def test_a_disagreement_needs_a_third_person_and_no_consensus_waits_for_an_owner():
    ws = b.workspace()
    b.send(ws, [b.record("c", hard_types=["x"])])
    first, second = two_raters(ws)
    b.rate_next(first, ws, "pass")
    b.rate_next(second, ws, "fail")
    with pytest.raises(Forbidden):
        rule_on(ws, first, "pass")
    with pytest.raises(Conflict):
        reopen(actor=OPERATOR, case=find_case(ws, "c"))
    rule_on(ws, b.member(ws, "adjudicator"), ending="no_consensus")
    assert (b.decision(ws, "c"), b.rate_next(b.member(ws, "reviewer"), ws, "pass")) == (None, None)

    reopen(actor=b.member(ws, "risk_owner"), case=find_case(ws, "c"))
    b.drain(ws, [first, second], "fail")
    assert b.decision(ws, "c") == ("fail", "people")


def test_an_audit_leaves_a_right_decision_and_corrects_a_wrong_one():
    ws = b.workspace(audit_rate=1)
    b.send(ws, [b.record("right"), b.record("wrong")])
    assert status(ws)["decided_by_judge"] == 2
    b.drain(ws, two_raters(ws), lambda case: "pass" if case.external_id == "right" else "fail")
    assert (b.decision(ws, "right"), b.decision(ws, "wrong")) == (("pass", "judge"), ("fail", "people"))
    assert [(change.before.outcome, change.after.outcome) for change in Change.objects.all()] == [("pass", "fail")]


def test_an_audit_without_a_verdict_withdraws_the_judges_decision():
    ws = b.workspace(audit_rate=1)
    b.send(ws, [b.record("c")])
    for rater, verdict in zip(two_raters(ws), ["pass", "fail"], strict=True):
        b.rate_next(rater, ws, verdict)
    rule_on(ws, b.member(ws, "adjudicator"), ending="no_consensus")
    assert b.decision(ws, "c") is None


def test_the_sample_is_drawn_from_all_cases_and_can_be_widened(monkeypatch):
    monkeypatch.setattr(actions, "draws", random.Random(1))
    ws = b.workspace(audit_rate=0.1)
    b.send(ws, [b.record(hard_types=["x"] * (number % 2)) for number in range(600)])
    audited = Routing.objects.exclude(audit_review=None)
    assert 15 < audited.filter(reasons=[]).count() < 45
    assert 15 < audited.exclude(reasons=[]).count() < 45
    before = audited.count()
    assert widen_sample(actor=OPERATOR, workspace=ws, probability=0.5) == audited.count() - before
    assert audited.count() == Routing.objects.filter(draw__lt=0.5, audit_probability=0.5).count() > 250


def test_widening_the_sample_of_many_cases_is_a_job_that_draws_what_was_promised(monkeypatch):
    monkeypatch.setattr("review.routing.widening.MOST_AT_ONCE", 10)
    monkeypatch.setattr(actions, "SMALL_BATCH", 7)
    ws = b.workspace()
    b.send(ws, [b.record() for _ in range(30)])
    api, path = b.api(b.member(ws, "admin")), f"/api/v1/workspaces/{ws.slug}/routing/wider-sample/"
    promised = api.post(path, {"probability": 0.6}, content_type="application/json").json()["count"]
    b.send(ws, [b.record("later")])
    take_turn(ws.jobs.get().pk, seconds=0)
    assert (ws.jobs.get().done, Routing.objects.filter(audit_probability=0.6).count()) == (7, 7)
    take_turn(ws.jobs.get().pk)
    assert (ws.jobs.get().state, ws.jobs.get().done, ws.reviews.count()) == ("finished", 30, promised)
    assert Routing.objects.get(audit_probability=0).case.external_id == "later"


def test_a_later_judgment_that_would_have_escalated_recalls_the_case():
    ws = b.workspace()
    b.send(ws, [b.record(name) for name in ("repeat", "panel", "shadow")])
    b.send(ws, [b.record("shadow", judgments=[{"judge": "other", "verdict": "fail"}])])
    set_mode(actor=OPERATOR, judge=find_judge(ws, "other"), mode="panel")
    b.send(ws, [b.record("panel", judgments=[{"judge": "other", "verdict": "fail"}])])
    b.send(ws, [b.record("repeat", judgments=[{"judge": "live", "verdict": "fail", "repeat": 1}])])
    assert b.decision(ws, "shadow") == ("pass", "judge")
    assert (b.decision(ws, "panel"), b.reasons(ws, "panel")) == (None, ["judge_disagreement"])
    assert (b.decision(ws, "repeat"), b.reasons(ws, "repeat")) == (None, ["unstable"])
    b.drain(ws, two_raters(ws), "fail")
    assert b.decision(ws, "repeat") == ("fail", "people")


def test_only_unrated_reviews_that_an_outage_caused_are_routed_again():
    ws = b.workspace(min_repeats=2)
    failed = [{"judge": "live", "error": "timed out"}]
    b.send(ws, [b.record(name, judgments=failed) for name in ("rated", "mended", "still failed")])
    b.send(ws, [b.record("hard", judgments=failed, hard_types=["x"])])
    b.rate_next(b.member(ws, "reviewer"), ws, "pass")
    b.send(ws, [b.record(name) for name in ("rated", "mended", "hard")])
    b.set_policy(ws, RoutingPolicy, min_repeats=1)
    assert status(ws)["pending"] == 4
    with pytest.raises(Forbidden):
        route_again(actor=b.member(ws, "admin"), workspace=ws)
    assert route_again(actor=b.member(ws, "evaluation_owner"), workspace=ws) == 1
    assert b.decision(ws, "mended") == ("pass", "judge")
    assert (status(ws)["pending"], status(ws)["reasons"]["no_verdict"]) == (3, 4)
    assert Review.objects.get(case__external_id="mended").state == "cancelled"


def test_fewer_raters_can_be_applied_to_open_reviews():
    ws = b.workspace()
    b.send(ws, [b.record("rated", hard_types=["x"]), b.record("unrated", hard_types=["x"])])
    rater = b.member(ws, "reviewer")
    b.rate_next(rater, ws, "fail")
    b.set_policy(ws, RoutingPolicy, raters=1)
    assert lower_open_reviews(actor=OPERATOR, workspace=ws) == 2
    assert (b.decision(ws, "rated"), b.decision(ws, "unrated")) == (("fail", "people"), None)
    b.rate_next(rater, ws, "pass")
    assert b.decision(ws, "unrated") == ("pass", "people")


def test_fewer_raters_for_many_reviews_is_a_job_that_settles_and_splits_them_as_a_rating_would(monkeypatch):
    monkeypatch.setattr("review.routing.lowering.MOST_AT_ONCE", 2)
    ws = b.workspace(raters=3)
    b.send(ws, [b.record(name, hard_types=["x"]) for name in ("agreed", "also", "split", "unrated")])
    for verdicts in (["fail", "pass", "fail"], ["fail", "pass", "pass"]):
        rater = b.member(ws, "reviewer")
        for verdict in verdicts:
            b.rate_next(rater, ws, verdict)
    b.set_policy(ws, RoutingPolicy, raters=1)
    assert lower_open_reviews(actor=OPERATOR, workspace=ws) == 4
    take_turn(ws.jobs.get().pk)
    assert (b.decision(ws, "agreed"), b.decision(ws, "also")) == (("fail", "people"), ("pass", "people"))
    found = {each.case.external_id: (each.state, each.raters) for each in ws.reviews.all()}
    assert (found["split"], found["unrated"], ws.jobs.get().state) == (("adjudication", 2), ("open", 1), "finished")
    assert ws.jobs.values_list("done", "total").get() == (4, 4)


def test_imported_labels_decide_when_unanimous_and_a_later_split_withdraws_that():
    ws = b.workspace()
    b.send(ws, [b.record("c", hard_types=["x"])])
    b.send(ws, [b.record("c", labels=[{"rater": "r1", "verdict": "fail"}])])
    assert b.decision(ws, "c") == ("fail", "people")
    assert b.rate_next(b.member(ws, "reviewer"), ws, "pass") is None
    b.send(ws, [b.record("c", labels=[{"rater": "r2", "verdict": "pass"}])])
    assert b.decision(ws, "c") is None
    rule_on(ws, b.member(ws, "adjudicator"), "pass")
    assert b.decision(ws, "c") == ("pass", "people")


@pytest.mark.parametrize(
    ("said", "state", "decision"),
    [
        ("pass fail FAIL", "resolved", ("fail", "people")),
        ("pass fail FAIL PASS", "resolved", ("pass", "people")),
        ("pass fail NONE", "resolved", None),
        ("pass fail PASS fail", "adjudication", None),
        ("FAIL pass pass", "adjudication", None),
        ("PASS pass pass", "resolved", ("pass", "people")),
    ],
)
def test_an_imported_adjudication_settles_only_the_labels_before_it(said, state, decision):
    ws = b.workspace()
    labels = [
        {"rater": f"r{number}", "verdict": word, "is_adjudication": word.isupper()}
        for number, word in enumerate(said.split())
    ]
    b.send(ws, [b.record("c", labels=labels)])
    assert b.send(ws, [b.record("c", labels=labels)]).new_labels == 0
    assert (Review.objects.get().state, b.decision(ws, "c")) == (state, decision)


def test_adjudicating_imported_labels_does_not_overrule_a_blind_audit():
    ws = b.workspace(audit_rate=1)
    b.send(ws, [b.record("c", labels=[{"rater": "r1", "verdict": "fail"}, {"rater": "r2", "verdict": "pass"}])])
    b.drain(ws, two_raters(ws), "fail")
    rule_on(ws, b.member(ws, "adjudicator"), "pass")
    assert b.decision(ws, "c") == ("fail", "people")


@pytest.mark.parametrize("imported_first", [True, False])
def test_a_resolution_made_here_outranks_imported_labels_for_decisions_gold_and_known_answers(imported_first):
    ws = b.workspace(raters=1, audit_rate=1)
    labelled = b.record("c", labels=[{"rater": "elsewhere", "verdict": "pass"}])
    b.send(ws, [labelled if imported_first else b.record("c")])
    b.drain(ws, [b.member(ws, "reviewer")], "fail")
    b.send(ws, [labelled])

    gold_set = ensure_set(actor=OPERATOR, workspace=ws, name="set", purpose="stress")
    [candidate] = candidates.check(gold_set, [find_case(ws, "c").pk])
    assert b.decision(ws, "c") == ("fail", "people")
    assert candidate.resolution.verdict == "fail"
    assert [review.resolution.verdict for review in ws.reviews.settled()] == ["fail"]
