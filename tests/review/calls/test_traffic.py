import json

import pytest

from judgegov.base.access.roles import OPERATOR
from judgegov.base.inbox.models import Notice
from review.authority.state import Authority
from review.calls.models import Call, CallText
from review.calls.runner import finish, finish_traffic, serve
from review.calls.traffic import call_again, stop_waiting
from review.criteria.table import default_table
from review.judges.models import Judgment, JudgmentText
from review.routing.models import Routing
from review.routing.rerouting import route_again
from tests import builders as b
from tests.judging import called_judge, send_and_judge, unjudged
from tests.vendor import Raw, Vendor

pytestmark = pytest.mark.django_db
GOOD = dict.fromkeys(default_table().by_key, 5)


def live(vendor, kind="pointwise", routing=None, **options):
    ws = b.workspace(kind, judge="", **(routing or {}))
    return ws, called_judge(ws, vendor, mode="live", **options)


def test_a_case_waits_for_its_call_and_the_exact_exchange_is_kept(vendor):
    ws, _ = live(vendor, limits={"input_price": 2, "output_price": 10})
    reply = {"scores": GOOD, "evidence": [{"quote": "by ChatGPT"}], "reason": "Fine.", "verdict": "pass"}
    vendor.judge = lambda shown: {**reply, "evidence": [{"quote": "by [name 1]"}]}
    case_ids = b.send(ws, unjudged(b.record("one", answer="Written by ChatGPT", model="helpbot-7"))).case_ids
    assert not Routing.objects.exists()
    finish_traffic(ws, case_ids)

    assert b.decision(ws, "one") == ("pass", "judge")
    call, text, judgment = Call.objects.get(), CallText.objects.get(), Judgment.objects.get()
    assert json.loads(text.request) == vendor.requests[0].body
    assert "ChatGPT" not in text.request
    assert "helpbot" not in text.request
    assert json.loads(text.raw_reply)["system_fingerprint"] == call.fingerprint == "fp_1"
    assert call.cost == pytest.approx((call.input_tokens * 2 + call.output_tokens * 10) / 1e6)
    assert min(call.cost, call.seconds) > 0
    assert (judgment.served_model, judgment.scores_a, judgment.evidence_found) == ("judge-model", GOOD, True)


@pytest.mark.parametrize(
    ("reply", "reason", "failure"),
    [
        (Raw('{"verdict": "pass"}', "truncated"), "no_verdict", "truncated"),
        ({"verdict": "pass", "scores": {**GOOD, "safety": 9}}, "no_verdict", "out_of_scale"),
        ({"verdict": "pass", "evidence": [{"quote": "never said"}]}, "insufficient_grounding", ""),
    ],
)
def test_a_bad_reply_sends_the_case_to_people_and_is_not_asked_again(vendor, reply, reason, failure):
    ws, judge = live(vendor)
    vendor.judge = lambda shown: reply
    send_and_judge(ws, [b.record("one")])
    assert (b.decision(ws, "one"), b.reasons(ws, "one")) == (None, [reason])
    assert Judgment.objects.get().failure == failure
    assert call_again(actor=OPERATOR, judge=judge) is None
    assert len(vendor.requests) == 1


def test_pairs_get_both_orders_and_the_repeats_that_routing_asks_for(vendor):
    ws, _ = live(vendor, "pairwise", {"min_repeats": 2}, settings={"seed": 7})
    vendor.judge = lambda shown: "a" if "biased" in shown.input or shown.answers[0].startswith("Second") else "b"
    send_and_judge(ws, [b.pair("fair"), b.pair("biased")])
    assert sorted(request.body["seed"] for request in vendor.requests) == [7] * 4 + [8] * 4
    assert b.decision(ws, "fair") == ("b", "judge")
    assert b.reasons(ws, "biased") == ["reversal_disagreement"]


def test_routing_waits_for_the_panel_but_a_shadow_judge_changes_nothing(vendor):
    ws = b.workspace()
    with Vendor(lambda shown: "fail") as contrary:
        called_judge(ws, contrary, "shadow", limits={"shadow_rate": 1})
        called_judge(ws, contrary, "unsampled", limits={"shadow_rate": 0})
        called_judge(ws, contrary, "retired", mode="retired", limits={"shadow_rate": 1})
        first = b.send(ws, [b.record("one")]).case_ids
        assert b.decision(ws, "one") == ("pass", "judge")
        finish_traffic(ws, first)
        assert (len(contrary.requests), b.decision(ws, "one")) == (1, ("pass", "judge"))

        called_judge(ws, contrary, "panel", mode="panel")
        second = b.send(ws, [b.record("two")]).case_ids
        assert b.decision(ws, "two") is None
        finish_traffic(ws, second)
    assert b.reasons(ws, "two") == ["judge_disagreement"]


def test_another_served_model_suspends_the_judge_before_it_decides(vendor):
    ws, _ = live(vendor)
    send_and_judge(ws, [b.record("one")])
    vendor.served_model = "judge-model-next"
    send_and_judge(ws, [b.record("two")])
    assert (Authority(ws).state, b.decision(ws, "two")) == ("suspended", None)


def test_after_an_outage_the_calls_are_made_again_and_the_cases_routed_again(vendor):
    ws, judge = live(vendor, limits={"attempts": 3})
    vendor.always = 500
    send_and_judge(ws, [b.record("one")])
    assert (len(vendor.requests), b.reasons(ws, "one")) == (3, ["no_verdict"])
    assert "answered 500" in Notice.objects.get(kind="judge_failing").text
    vendor.always = None
    finish(call_again(actor=OPERATOR, judge=judge))
    assert b.decision(ws, "one") is None
    assert route_again(actor=OPERATOR, workspace=ws) == 1


def test_giving_up_never_lets_one_order_decide(vendor):
    ws, judge = live(vendor, "pairwise", {"order_untested": False}, limits={"concurrency": 1})
    vendor.judge = lambda shown: "a"
    b.send(ws, unjudged(b.pair("one")))
    serve(judge, until=lambda: Call.objects.exclude(state="waiting").exists())
    assert stop_waiting(actor=OPERATOR, judge=judge) == 1
    assert (b.decision(ws, "one"), b.reasons(ws, "one")) == (None, ["no_verdict"])


def test_an_external_judge_gets_no_case_without_the_right(vendor):
    ws, _ = live(vendor, external=True)
    send_and_judge(ws, [b.record("private")])
    assert (vendor.requests, b.reasons(ws, "private")) == ([], ["no_verdict"])
    assert "external" in JudgmentText.objects.get().error
    send_and_judge(ws, [b.record("public")], public="A paper")
    assert b.decision(ws, "public") == ("pass", "judge")


def test_an_external_judge_gets_no_uncleared_personal_data(vendor):
    ws, _ = live(vendor, external=True)
    records = [b.record("clean"), b.record("personal", answer="Write to jo.smith@mailbox.org today.")]
    send_and_judge(ws, records, rights=["external"], basis="Contract")
    assert (len(vendor.requests), b.decision(ws, "clean")) == (1, ("pass", "judge"))
    assert "personal data" in JudgmentText.objects.get().error
