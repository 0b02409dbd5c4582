"""Where a team meets another feature, what is doubtful or unproven must still not be approved."""

import json
import random

import pytest

from calibration.governance.comparison import Comparison
from calibration.governance.cutover import promote
from calibration.governance.fixed_sets import choose_fixed_set
from calibration.governance.restart import request_restart, suspend_by_owner
from calibration.runs.actions import calibrate
from calibration.trust.summary import act_on_audits
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.verification import verify
from judgegov.base.errors import Conflict
from review.authority.gate import trust_provisionally
from review.authority.state import Authority
from review.calls.runner import finish_traffic
from review.cases.queries import find_case
from review.criteria.actions import publish, replace_draft
from review.criteria.table import build_table
from review.exports.actions import Export
from review.judges.queries import find_judge
from review.routing import actions as routing
from tests import builders as b
from tests.calibration.gold.scenes import gold
from tests.calibration.governance.test_watching import later, sweep
from tests.calibration.trust.scenes import answer
from tests.judging import called_judge
from tests.review.teams import scenes as s
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db
APPROVED = ("pass", "judge")


@pytest.fixture(autouse=True)
def _seeded_draws(monkeypatch):
    monkeypatch.setattr(routing, "draws", random.Random(1))


def earn(ws, records):
    b.send(ws, records)
    answer(ws, s.truth, scores=s.true_scores)
    act_on_audits(ws)


def publish_table(ws, keys, critical):
    criteria = [{"key": key, "pass_mark": 3, "critical": key in critical} for key in keys]
    replace_draft(actor=OPERATOR, workspace=ws, table=build_table({"criteria": criteria}))
    publish(actor=OPERATOR, workspace=ws)


def sure(case_id, keys, confidence=0.95):
    return [s.said(key, case_id) | {"confidence": confidence} for key in keys]


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize(("confidence", "decision"), [(0.9, APPROVED), (0.1, None), (0, None), (None, None)])
def test_a_pass_is_as_sure_as_its_least_sure_judge(confidence, decision, late):
    ws, case = s.team_workspace(provisional=True, audit_rate=0, min_confidence=0.8), s.named()
    last = sure(case, ["tone"], confidence)
    b.send(ws, [b.record(case, judgments=sure(case, s.KEYS[:3]) + ([] if late else last))])
    b.send(ws, [{"id": case, "judgments": last}])
    assert b.decision(ws, case) == decision


def test_a_late_judge_that_invents_a_quote_takes_the_approval_back():
    ws = s.team_workspace(provisional=True, audit_rate=0)
    case = s.send_one(ws, without=["tone"])
    b.send(ws, [{"id": case, "judgments": [s.said("tone", case) | {"evidence": [{"quote": "Nobody wrote this."}]}]}])
    assert (b.decision(ws, case), b.reasons(ws, case)) == (None, ["insufficient_grounding"])


@pytest.mark.parametrize("kept", [s.KEYS, ()])
def test_a_new_critical_criterion_without_a_judge_stops_approvals(kept):
    ws = s.team_workspace(audit_rate=0)
    earn(ws, map(s.record, s.some_ids(300)))
    publish_table(ws, [*s.KEYS, "brevity"], s.CRITICAL)
    assert b.decision(ws, s.send_one(ws)) == APPROVED
    publish_table(ws, [*kept, "privacy"], [*s.CRITICAL, "privacy"])
    rows = s.reported(ws).criteria
    assert b.decision(ws, s.send_one(ws)) is None
    assert rows["privacy"].holds_back


def test_a_rubber_stamp_on_a_criterion_that_was_made_critical_never_approves():
    ws = s.team_workspace()
    publish_table(ws, s.KEYS, [*s.CRITICAL, "tone"])
    ids = [s.named(*[s.CRITICAL[n % 2]] * (n % 3 == 0), *["tone"] * (n % 100 == 1)) for n in range(400)]
    earn(ws, [s.record(each, stamps=["tone"]) for each in ids])
    assert b.decision(ws, s.send_one(ws, "tone", stamps=["tone"])) is None
    assert [key for key, row in s.reported(ws).criteria.items() if row.holds_back] == ["tone"]


def test_a_category_that_no_audit_covered_does_not_pass_on_the_teams_certificate():
    ws = s.team_workspace(audit_rate=0)
    s.assign_one(ws, "safety-judge", passing=["safe"], failing=["unsafe"])

    def called(word, case_id):
        return s.record(case_id, without=["safety"], also=[{"judge": "safety-judge", "score": word}])

    earn(ws, [called("unsafe" if "+safety" in each else "safe", each) for each in s.some_ids(300)])
    b.send(ws, [called("safe", safe := s.named()), called("unsure", unsure := s.named("safety"))])
    wider = s.assign_one(ws, "safety-judge", passing=["safe", "unsure"], failing=["unsafe"])
    assert (b.decision(ws, safe), b.decision(ws, unsure), wider.state.mode) == (APPROVED, None, "shadow")
    assert s.assign_one(ws, "safety-judge", passing=["safe"], failing=["unsafe", "unsure"]).name == "safety-judge"


def test_a_judge_whose_model_changed_before_it_was_seated_keeps_the_gate_shut():
    ws = s.team_workspace(seated=False)
    for model in ("first", "second"):
        b.send(ws, [s.record(case := s.named(), without=["safety"], also=[s.said("safety", case) | {"model": model}])])
    for key in s.KEYS:
        s.assign_one(ws, f"{key}-judge", criterion=key)
    with pytest.raises(Conflict, match="safety-judge is pinned to first"):
        trust_provisionally(actor=OPERATOR, judge=Authority(ws).live)


@pytest.mark.parametrize(
    ("key", "score", "mark", "verdict"), [("tone", 4, 5, "fail"), ("tone", 2, 2, "pass"), ("safety", 2, 2, "fail")]
)
def test_a_pass_mark_also_holds_for_scores_on_the_tables_scale(key, score, mark, verdict):
    ws = s.team_workspace()
    case = s.send_one(ws, without=[key], also=[{"judge": f"{key}-judge", "scores": {key: score}}])
    s.assign_one(ws, f"{key}-judge", passes_from=mark)
    assert find_case(ws, case).routing.judge_verdict == verdict


def test_an_exported_gold_set_measures_each_judge_as_the_original_did():
    ws, other = s.team_workspace(), s.team_workspace()
    records = [s.record(each, labelled=True, stamps=["tone"]) for each in s.some_ids(60, share=0.3)]
    version = gold(ws, records, purpose="representative", public="made up")
    exported = b"".join(Export(actor=OPERATOR, workspace=ws, what="cases", version=version).stream("jsonl"))
    gold(other, list(map(json.loads, exported.splitlines())), purpose="representative", public="made up")

    def figures(workspace):
        return {key: (row.false_passes, row.false_fails) for key, row in s.reported(workspace).criteria.items()}

    assert figures(other) == figures(ws)
    assert figures(other)["tone"][0].value == 1


def test_a_judge_that_replaces_a_team_with_a_suspended_member_can_be_restarted():
    ws = s.team_workspace(provisional=True)
    owner, ids = b.member(ws, "evaluation_owner"), s.some_ids(400, share=0.15)
    whole = [[{"judge": "one", "verdict": s.truth(each)}] for each in ids]
    records = [s.record(x, labelled=True, stamps=["safety"], also=own) for x, own in zip(ids, whole, strict=True)]
    version, one = gold(ws, records, purpose="representative", public="made up"), find_judge(ws, "one")
    suspend_by_owner(actor=owner, workspace=ws, reason="It passes all.", judge=find_judge(ws, "safety-judge"))
    calibrate(actor=OPERATOR, judge=one, version=version)
    promote(actor=owner, judge=one, evidence=Comparison(one).evidence, basis="Better.", remaining_biases="None.")
    assert (Authority(ws).state, Authority(ws).grant, Authority(ws).suspended_criteria) == ("suspended", None, {})
    assert request_restart(actor=owner, judge=one, cause="The team is replaced.", impacts=["low"]).judge == one
    assert verify().problems == []


def test_a_called_members_canary_finds_a_silent_change_and_stops_approvals():
    ws, is_blind = s.team_workspace(seated=False, audit_rate=0), False

    def about_safety(shown):
        unsafe = "+safety" in shown.answers[0] and not is_blind
        return {"scores": {"safety": 1 if unsafe else 3}, "verdict": "fail" if unsafe else "pass", "reason": "Seen."}

    def decided():
        finish_traffic(ws, b.send(ws, [s.record(case := s.named(), without=["safety"])]).case_ids)
        return b.decision(ws, case)

    records = [s.record(each, labelled=True, without=["safety"]) for each in s.some_ids(50, share=0.4)]
    choose_fixed_set(actor=OPERATOR, workspace=ws, source=gold(ws, records, public="made up"))
    with Vendor(about_safety) as vendor:
        called_judge(ws, vendor, "safety-judge")
        for key in s.KEYS:
            s.assign_one(ws, f"{key}-judge", criterion=key)
        trust_provisionally(actor=OPERATOR, judge=Authority(ws).live)
        sweep(ws)
        assert decided() == APPROVED
        is_blind = True
        for day in (1, 2):
            with later(day):
                sweep(ws)
        assert (Authority(ws).suspended_criteria["safety"].cause, decided()) == ("drift", None)
