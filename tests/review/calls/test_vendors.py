"""Where vendors depart from the protocol that they share."""

import json
import math
import re

import pytest

from judgegov.base.errors import Refused
from judgegov.base.inbox.models import Notice
from review.calls.blinding import Blinder
from review.calls.definitions import CallLimits
from review.calls.models import Call
from review.calls.providers import logprobs, ollama
from review.calls.queries import lost_to_outage
from review.judges.authority_models import Suspension
from review.judges.lineage import DEFAULT_LINEAGES, LineageTable
from review.judges.models import Judge, JudgeState, Judgment
from review.routing.models import Routing
from tests import builders as b
from tests.judging import called_judge, send_and_judge
from tests.review.calls.test_providers import call, failure
from tests.vendor import Vendor

PASS = '{"verdict": "pass"}'


@pytest.fixture(autouse=True)
def nothing_learnt(monkeypatch):
    monkeypatch.setattr(logprobs, "_refused_until", {})
    monkeypatch.setattr(ollama, "_base_urls", set())


@pytest.fixture
def ws(db):
    return b.workspace(judge="")


def judged(ws, name="one", **fields):
    (case_id,) = send_and_judge(ws, [{"id": name, "input": "What is 2 + 2?", "answer": "4", **fields}])
    return Judgment.objects.get(case=case_id)


def answer(content=PASS, usage=None, **choice):
    choice = {"message": {"content": content}, "finish_reason": "stop", **choice}
    return 200, {}, {"choices": [choice], "usage": usage or {"prompt_tokens": 30, "completion_tokens": 5}}


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (400, {"error": {"message": "Your credit balance is too low to access the API."}}, "out_of_credit"),
        (402, {"error": {"message": "Pay first."}}, "out_of_credit"),
        (429, {"error": {"code": "insufficient_quota"}}, "out_of_credit"),
        (400, [{"error": {"details": [{"reason": "API_KEY_INVALID"}]}}], "misconfigured"),
        (400, {"error": "Something that no vendor has said yet."}, "rejected"),
        (200, {"error": {"code": 402, "message": "No."}}, "out_of_credit"),
        (200, answer("", finish_reason="error", error={"code": 502, "message": "Upstream"})[2], "server_error"),
        (200, answer("", finish_reason="insufficient_system_resource")[2], "server_error"),
    ],
)
def test_an_outage_raises_an_alert_and_is_not_held_against_the_judge(ws, vendor, status, body, cause):
    b.member(ws, "admin")
    judge = called_judge(ws, vendor, mode="live", limits={"attempts": 2})
    vendor.always = (status, {}, body)
    judgment = judged(ws)
    assert judgment.failure == cause
    assert lost_to_outage(judge, [judgment.case_id]) == {judgment.case_id}
    assert Notice.objects.filter(kind="judge_failing").exists()


def test_a_reply_in_parts_is_read_without_its_thinking(vendor):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}
    vendor.always = answer([thinking, {"type": "text", "text": PASS}])
    assert call(vendor.url, key="").text == PASS


def test_a_billed_answer_that_cannot_be_read_is_not_bought_again(ws, vendor):
    called_judge(ws, vendor, mode="live")
    vendor.always = answer({"new": "shape"})
    assert (judged(ws).failure, len(vendor.requests)) == ("misconfigured", 1)


@pytest.mark.parametrize(("completion", "total"), [(5, 135), (105, 135), (105, None)])
def test_reasoning_is_counted_once(vendor, completion, total):
    vendor.always = answer(usage={"prompt_tokens": 30, "completion_tokens": completion, "total_tokens": total})
    assert call(vendor.url, key="").output_tokens == 105


@pytest.mark.parametrize("setting", [{"temperature": 0}, {"top_p": 1}, {"seed": 0}, {"reasoning_effort": "minimal"}])
def test_an_anthropic_judge_is_not_saved_with_a_setting_that_always_fails(ws, vendor, setting):
    with pytest.raises(Refused) as refusal:
        called_judge(ws, vendor, provider="anthropic", settings=setting)
    assert refusal.value.field in setting


def tokens(text, **unsure):
    return [{"token": each, "logprob": math.log(unsure.get(each, 0.9))} for each in re.findall(r"pa|ss|.", text)]


def test_confidence_is_the_probability_of_the_verdicts_tokens(ws, vendor):
    called_judge(ws, vendor, mode="live")
    reply = json.dumps({"reason": 'It says "verdict": "fail".', "verdict": "pass"})
    vendor.always = answer(reply, logprobs={"content": tokens(reply, pa=0.8, ss=0.5)})
    judgment = judged(ws)
    assert judgment.confidence == Routing.objects.get().confidence == pytest.approx(0.4)


@pytest.mark.parametrize("given", [None, [], {"content": [{"token": 1}]}, {"content": tokens("other text")}])
def test_odd_log_probabilities_cost_only_the_confidence(ws, vendor, given):
    called_judge(ws, vendor, mode="live")
    vendor.always = answer(logprobs=given)
    judgment = judged(ws)
    assert (judgment.verdict, judgment.confidence) == ("pass", None)


@pytest.mark.parametrize("given", [(0, 0, 0), (0.0, -9999, 0), (-9999, -0.0, -9999), (-0.2, -9999, -0.1)])
def test_placeholders_are_no_confidence(given):
    reply = [
        {"token": token, "logprob": each} for token, each in zip(('{"verdict": "', "pass", '"}'), given, strict=True)
    ]
    assert logprobs.verdict_probability(reply, "pass") is None
    assert (
        logprobs.verdict_probability([reply[0] | {"logprob": -0.1}, reply[1] | {"logprob": 0}, reply[2]], "pass") == 1
    )


@pytest.mark.parametrize(("status", "said"), [(403, "No logprobs from this model"), (500, "logprobs"), (422, "No.")])
def test_an_endpoint_that_refuses_log_probabilities_is_asked_without(vendor, status, said):
    vendor.faults = {1: (status, {}, {"error": {"message": said}})}
    assert [call(vendor.url, key="").text for _ in range(2)] == [PASS, PASS]
    assert ["logprobs" in request.body for request in vendor.requests] == [True, False, False]


class Ollama(Vendor):
    """Through OpenAI's protocol it passes whatever it is sent. Its own fails the case, or finds it too long."""

    version, digest, too_long = "0.13.0", "a" * 64, False

    def __init__(self):
        super().__init__(lambda shown: "pass", fingerprint="fp_ollama")

    def answer(self, request, fault):
        if request.path == "/api/version":
            return (200, {}, {"version": self.version}) if self.version else (404, {}, {})
        if request.path == "/api/tags":
            return 200, {}, {"models": [{"name": "judge-model:latest", "digest": self.digest}]}
        if request.path != "/api/chat":
            return super().answer(request, fault)
        if self.too_long and request.body["truncate"] is request.body["shift"] is False:
            return 400, {}, {"error": "the input length exceeds the context length"}
        return 200, {}, {"message": {"content": '{"verdict": "fail"}'}, "done_reason": "stop", "eval_count": 6}


@pytest.fixture
def local():
    with Ollama() as server:
        yield server


def test_ollama_is_asked_in_its_own_protocol_and_a_changed_model_suspends(ws, local):
    called_judge(ws, local, mode="live", settings={"max_tokens": 50})
    first = judged(ws)
    assert (first.verdict, first.served_model) == ("fail", "judge-model@aaaaaaaaaaaa")
    local.digest = "b" * 64
    judged(ws, "two")
    assert Suspension.objects.get().served_model == "judge-model@bbbbbbbbbbbb"
    assert [each.body["options"]["num_predict"] for each in local.requests if each.path == "/api/chat"] == [50, 50]
    assert sum(each.path.startswith("/v1") for each in local.requests) == 1


def test_a_judge_pinned_to_ollamas_bare_name_is_watched_by_its_fingerprint(ws, local):
    called_judge(ws, local, mode="live")
    JudgeState.objects.update(pinned_model="judge-model", fingerprint="fp_ollama")
    judged(ws)
    assert JudgeState.objects.get().fingerprint == "a" * 12
    assert not Suspension.objects.exists()


def test_a_case_that_ollama_cannot_read_whole_gets_no_verdict(ws, local):
    called_judge(ws, local, mode="live")
    local.too_long = True
    assert judged(ws).verdict is None
    assert "OLLAMA_CONTEXT_LENGTH" in Call.objects.get().detail


@pytest.mark.parametrize(("version", "advice"), [("0.12.5", "Upgrade"), (None, "own address")])
def test_an_ollama_that_cannot_be_kept_from_cutting_gives_no_verdict(local, version, advice):
    local.version = version
    assert advice in failure(local.url, key="").detail


def test_lineages():
    expected = {
        "moonshotai/Kimi-K2-Instruct": "moonshot",
        "glm-4.6": "zhipu",
        "MiniMax-M2": "minimax",
        "magistral-medium-2509": "mistral",
        "devstral:24b": "mistral",
        "granite4:3b": "ibm",
        "openai/qwen3-32b": "qwen",
        "openai/kimi-k2": "moonshot",
        "anthropic/some-new-name": "anthropic",
        "support-bot": "",
    }
    assert {name: LineageTable(DEFAULT_LINEAGES).of(name) for name in expected} == expected


def test_a_model_of_no_known_family_does_not_judge_its_own_answers(ws, vendor):
    called_judge(ws, vendor, mode="live", model="acme/support-bot")
    judged(ws, model="Support-Bot")
    assert "same_lineage" in Routing.objects.get().reasons


def test_new_model_names_are_hidden_and_their_everyday_words_are_not():
    for name in ("Kimi K2", "GLM-4.6", "MiniMax-M2", "Magistral Medium", "Devstral", "step-3.5-flash", "granite4-8b"):
        assert Blinder().hide(f"By {name}.") == "By [name 1]."
    plain = "Step 1: fit a GLM with seed 42, then run minimax on step-2."
    assert Blinder().hide(plain) == plain


def test_list_prices_fill_in_for_a_vendors_own_address():
    def prices(limits, model="gpt-4o", base_url="https://api.openai.com/v1", parent=None):
        priced = limits.priced(Judge(base_url=base_url, model=model, parent=parent))
        return priced.input_price, priced.output_price

    parent = Judge(base_url="https://api.openai.com/v1", model="gpt-4o")
    assert prices(CallLimits()) == (2.5, 10)
    assert prices(CallLimits(input_price=1)) == (1, 0)
    assert prices(CallLimits(), base_url="https://judge.example/v1") == prices(CallLimits(), "unheard-of") == (0, 0)
    assert prices(CallLimits(input_price=2.5, output_price=10), "gpt-4o-mini", parent=parent) == (0.15, 0.6)
