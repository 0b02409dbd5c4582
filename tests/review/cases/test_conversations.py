"""Conversations, sources and claims, from the import to the judge and the export."""

import json
import re

import pytest

from calibration.gold.admission import admit, ensure_set
from judgegov.base.access.roles import OPERATOR
from review.calls.models import CallText
from review.cases.queries import find_case
from review.cases.search.tasks import index_words
from review.criteria.table import build_table
from review.judges.models import Judgment, JudgmentText
from review.privacy.clearing import clear
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.judging import called_judge, send_and_judge
from tests.review.cases.test_messages import ANTHROPIC, CALL, CHAT
from tests.review.imports.commands import exported
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db

CLAIMS = build_table({"criteria": [{"key": "grounding", "pass_mark": 4, "critical": True, "claims": True}]})
BAD = {"quote": "It rains.", "verdict": "contradicted", "source": "turn 3"}


def run(id="run", verdict="pass", said=None, **fields):
    judgments = [{"judge": "live", "verdict": verdict, **(said or {})}]
    return {"id": id, "messages": CHAT, "judgments": judgments, **fields}


@pytest.mark.parametrize("name", ["agent-runs.jsonl", "cited-chats.jsonl"])
def test_public_runs_and_chats_come_back_equal(shared_data, name):
    ws, sent = b.workspace(), b.read_jsonl(shared_data / name)
    b.send(ws, sent, public="published")
    kept = exported(ws)
    for field in ("id", "messages", "context"):
        assert [each.get(field) for each in kept] == [each.get(field) for each in sent]
    assert b.send(ws, kept).new_cases == 0


def test_release_and_reference_are_kept_and_found():
    ws = b.workspace(audit_rates=[{"dimension": "release", "value": "2.0", "rate": 1}])
    b.send(ws, [run("old", release=1), run("new", release="2.0", reference="Take an umbrella.")], public="ours")
    index_words()
    client = b.api(b.member(ws, "admin"))
    for query in ("release=2.0", "q=umbrella"):
        found = client.get(f"/api/v1/workspaces/{ws.slug}/cases/?{query}").json()["results"]
        assert [each["id"] for each in found] == ["new"]
    assert [bool(find_case(ws, name).routing.audit_review) for name in ("old", "new")] == [False, True]
    assert [(each["release"], each.get("reference")) for each in exported(ws)] == [
        ("1", None),
        ("2.0", "Take an umbrella."),
    ]


def test_a_case_with_an_image_goes_to_people_unless_the_workspace_says_otherwise():
    ws = b.workspace()
    asked = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}]}
    b.send(ws, [b.record("first", input=[asked])])
    b.set_policy(ws, RoutingPolicy, unseen_media=False)
    b.send(ws, [b.record("second", input=[asked])])
    assert (b.reasons(ws, "first"), b.decision(ws, "second")) == (["unseen_media"], ("pass", "judge"))


def test_a_tools_result_is_evidence_and_the_reference_and_an_answers_own_words_are_not():
    ws, supported = b.workspace(require_context=True), {"quote": "It rains.", "verdict": "supported"}
    said = {
        "result": {"evidence": ['"rain":true'], "claims": [{**supported, "passage": '"rain":true'}]},
        "reference": {"evidence": ["Take an umbrella."]},
        "itself": {"claims": [{**supported, "passage": "It rains."}]},
    }
    b.send(ws, [run(name, said=each, reference="Take an umbrella.") for name, each in said.items()])
    assert [b.reasons(ws, name) for name in said] == [[], ["insufficient_grounding"], ["insufficient_grounding"]]


def test_an_address_in_a_call_a_result_a_source_or_a_claim_holds_the_export_until_it_is_redacted():
    ws, mail = b.workspace(), r'{"to":"Hi,\nann\u0040example.com"}'
    call = {**CALL, "function": {"name": "mail", "arguments": mail}}
    claim = {"quote": "It rains.", "verdict": "supported", "passage": "ann@example.com"}
    records = [
        run("call", messages=[CHAT[0], {"role": "assistant", "tool_calls": [call]}]),
        run("result", messages=[*CHAT[:2], {**CHAT[2], "content": mail}]),
        run("source", context=[{"id": "a", "title": "From ann@example.com", "text": "Rain."}]),
        run("reference", reference="Ask ann@example.com"),
        run("claim", said={"claims": [claim]}),
    ]
    b.send(ws, [*records, run("clean")], rights=["export"], basis="ours")
    assert [each["id"] for each in exported(ws)] == ["clean"]
    for record in records:
        clear(actor=OPERATOR, case=find_case(ws, record["id"]), redact_findings=True)
    cleared = [json.dumps(each) for each in exported(ws)[:5]]
    assert all("[EMAIL_1]" in each and "example.com" not in each for each in cleared)
    assert json.loads(json.loads(cleared[1])["messages"][2]["content"]) == {"to": "Hi,\n[EMAIL_1]"}


def test_one_bad_claim_fails_the_critical_criterion_and_reaches_gold_and_the_export():
    ws = b.workspace(table=CLAIMS, raters=1)
    b.send(ws, [run(said={"scores": {"grounding": 5}, "claims": [BAD]})], public="ours")
    assert b.reasons(ws, "run") == ["low_critical_score"]
    rating = b.rate_next(b.member(ws, "reviewer"), ws, "pass", claims=[BAD])
    assert (rating.failed_a, b.decision(ws, "run")) == (["grounding"], ("fail", "people"))
    admit(actor=OPERATOR, gold_set=ensure_set(actor=OPERATOR, workspace=ws, name="set", purpose="stress"))
    (record,), (gold,) = exported(ws), exported(ws, "--gold", "set")
    assert [each["claims"] for each in (*record["judgments"], *record["labels"], *gold["labels"])] == [[BAD]] * 3


def test_a_called_judge_sees_calls_sources_and_the_reference_blinded_and_returns_claims():
    ws = b.workspace(table=CLAIMS, judge=None)
    claims = [{**BAD, "passage": "[name 1] says dry"}]
    source = {"id": "wx", "title": "Forecast", "url": "https://example.com/wx", "text": "ChatGPT says dry"}
    with Vendor(lambda shown: {"verdict": "pass", "claims": claims}) as vendor:
        called_judge(ws, vendor, mode="live")
        send_and_judge(ws, [{"messages": ANTHROPIC, "context": [source], "reference": "Dry.", "rights": ["export"]}])
    request = json.loads(CallText.objects.get().request)
    system, case = (each["content"] for each in request["messages"])
    assert re.findall(r"<<<BEGIN (\S+)", case) == [
        *("input.turn_1.user", "source_1", "reference", "answer.turn_1.assistant.reasoning"),
        *("answer.turn_1.assistant.call_1", "answer.turn_2.tool.result_of_call_1", "answer.turn_3.assistant"),
    ]
    assert "id: wx\ntitle: Forecast" in case
    assert "ChatGPT" not in case
    assert '"claims"' in system
    judgment = Judgment.objects.get()
    assert (judgment.verdict, judgment.failed_critical, judgment.evidence_found) == ("fail", ["grounding"], True)
    assert JudgmentText.objects.get().claims == [{**BAD, "passage": "ChatGPT says dry"}]
