import random

import pytest
from django.db import DatabaseError, IntegrityError, transaction
from hypothesis import given
from hypothesis import strategies as st

from calibration.governance.comparison import Comparison
from calibration.governance.cutover import promote, roll_back
from calibration.governance.fixed_sets import cases_of, choose_fixed_set
from calibration.governance.policy import GovernancePolicy
from calibration.governance.recorded_runs import receive_run
from calibration.governance.restart import (
    request_restart,
    restart_status,
    sign_restart,
    start_restart_audit,
    suspend_by_owner,
)
from calibration.governance.upkeep import advance_workspace
from calibration.runs.actions import calibrate
from calibration.trust.summary import act_on_audits
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.verification import verify
from judgegov.workspaces.actions import create_workspace
from review.authority.state import Authority
from review.cases.parsing import RawRow
from review.cases.queries import find_case
from review.criteria.rules import derive_verdict
from review.criteria.table import parse_table
from review.judges.kinds.team import Word, team_verdict
from review.judges.models import Judgment
from review.judges.queries import find_judge
from review.labels.by_criterion import criterion_verdict
from review.routing import actions as routing
from review.routing.ledger import NewDecision, insert_decisions
from review.routing.models import Decision
from review.routing.queries import status
from tests import builders as b
from tests.calibration.gold.scenes import gold
from tests.calibration.trust.scenes import answer
from tests.judging import called_judge, send_and_judge
from tests.repeating import set_once
from tests.review.teams import scenes as s
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _seeded_draws(monkeypatch):
    monkeypatch.setattr(routing, "draws", random.Random(1))


def review(ws, most=None):
    """In the queue's order, as people would, until nothing waits or the judges decide."""
    rater = b.member(ws, "reviewer")
    for number in range(1, (most or 10_000) + 1):
        if not (seat := b.claim_seat(actor=rater, workspace=ws)):
            break
        scores = s.true_scores(seat.review.case.external_id)
        answer = b.LabelRecord(rater="r", scores=scores, reason="It is wrong.")
        b.submit_rating(actor=rater, workspace=ws, seat_id=seat.pk, answer=answer)
        if number % 25 == 0:
            act_on_audits(ws)


@set_once
def earned(cases=300, **routing):
    ws = s.team_workspace(**routing)
    b.send(ws, map(s.record, s.some_ids(cases)))
    answer(ws, s.truth, scores=s.true_scores)
    act_on_audits(ws)
    return ws


WORDS = st.none() | st.sampled_from([1.0, 2.0, 3.0, 5.0]).map(Word) | st.just(Word(failure="error"))


@given(st.fixed_dictionaries(dict.fromkeys(s.KEYS, WORDS)), st.sets(st.sampled_from(s.KEYS)), st.booleans())
def test_a_team_approves_only_what_the_table_would_and_never_without_a_critical_judge(words, suspended, final):
    outcome = team_verdict(s.TABLE, words, suspended, final=final)
    scores = {key: word.score for key, word in words.items() if word and word.score}
    if outcome and outcome.verdict == "pass":
        assert derive_verdict(s.TABLE, None, scores) == "pass"
        assert all(key in scores and key not in suspended for key in s.CRITICAL)
        assert not any(word and word.failure for key, word in words.items() if key not in suspended)
    if any(scores.get(key, 3) < 3 and key not in suspended for key in s.CRITICAL):
        assert outcome.verdict == "fail"
    if len(scores) == len(s.KEYS) and not suspended:
        assert outcome.verdict == derive_verdict(s.TABLE, None, scores)


@pytest.mark.parametrize(
    ("scores", "ruling", "expected"),
    [
        ([4, 2, 3], None, "pass"),
        ([4, 2], None, None),
        ([None, 2], None, "fail"),
        ([4, 4], 1, "fail"),
        ([None], None, None),
    ],
)
def test_on_a_criterion_the_majority_stands_and_a_tie_is_no_label(scores, ruling, expected):
    def rating(name, score, is_adjudication=False):
        said = {"tone": score} if score else {"safety": 3}
        return {"rater_name": name, "scores_a": said, "failed_a": [], "is_adjudication": is_adjudication}

    ratings = [*(rating(*each) for each in enumerate(scores)), rating("adjudicator", ruling, True)]
    assert criterion_verdict(s.TABLE.by_key["tone"], ratings) == expected


@pytest.mark.parametrize("assigned_first", [True, False])
def test_four_judges_of_summeval_are_each_measured_on_their_own_criterion(shared_data, assigned_first):
    table = parse_table((shared_data / "summeval-criteria.yaml").read_text())
    seats = {key: f"{key}-judge" for key in table.by_key}
    ws = create_workspace(
        actor=OPERATOR, slug="w", kind="pointwise", table=table, judge_for=seats if assigned_first else None
    )
    version = gold(ws, b.read_jsonl(shared_data / "four-judges.jsonl"), purpose="representative", public="SummEval")
    for key, name in seats.items():
        assert s.assign_one(ws, name, criterion=key).name == name
    expected = {
        "consistency": [[12, 156], [242, 1444]],
        "relevance": [[61, 139], [180, 1461]],
        "coherence": [[87, 349], [451, 1251]],
        "fluency": [[43, 45], [3, 1555]],
    }
    rows = s.reported(ws).criteria
    for key, name in seats.items():
        summary = calibrate(actor=OPERATOR, judge=find_judge(ws, name), version=version).summary
        assert (summary["criterion"], [summary["counts"][rate] for rate in ("fpr", "fnr")]) == (key, expected[key])
        assert [[rate.count, rate.n] for rate in (rows[key].false_passes, rows[key].false_fails)] == expected[key]
    assert (round(summary["agreement"], 2), summary["thresholds"], rows["fluency"].state) == (0.97, "fail", "failing")
    assert rows["consistency"].state == "unproven"


def test_four_sound_judges_come_to_decide_alone_with_no_owner():
    ws = s.team_workspace()
    b.send(ws, map(s.record, s.some_ids(400)))
    review(ws, 175)
    found = s.reported(ws)
    assert status(ws)["decided_by_judge"] > 150
    assert {(key, row.judge, row.state) for key, row in found.criteria.items() if row.critical} == {
        (key, f"{key}-judge", "certified") for key in s.CRITICAL
    }
    assert {each.case.external_id.count("+") for each in Decision.objects.filter(outcome="pass")} == {0}


@pytest.mark.parametrize("unsafe", [0.005, 0.03])
def test_one_rubber_stamp_keeps_the_team_from_approving_and_is_named(unsafe):
    ws, draws = s.team_workspace(), random.Random(2)
    ids = [s.named(*["grounded"] * (draws.random() < 0.3), *["safety"] * (draws.random() < unsafe)) for _ in range(500)]
    for start in range(0, 500, 100):
        b.send(ws, [s.record(each, stamps=["safety"]) for each in ids[start : start + 100]])
        answer(ws, s.truth, scores=s.true_scores)
        act_on_audits(ws)
    found = s.reported(ws)
    assert not Decision.objects.filter(outcome="pass", grant__isnull=False).exists()
    assert b.decision(ws, s.send_one(ws)) is None
    assert "safety-judge" in found.statement.headline + found.statement.detail
    assert [key for key, row in found.criteria.items() if row.holds_back] == ["safety"]


def test_a_judge_that_turns_into_a_rubber_stamp_loses_the_teams_approvals():
    ws = earned(audit_rate=0.5)
    ids = [s.named(*["safety"] * (number % 25 == 0), *["grounded"] * (number % 2)) for number in range(1000)]
    b.send(ws, [s.record(each, stamps=["safety"]) for each in ids])
    answer(ws, s.truth, scores=s.true_scores)
    assert "safety-judge" in s.reported(ws).statement.headline
    assert b.reasons(ws, s.send_one(ws)) == ["no_authority"]
    assert not any(b.decision(ws, each) == ("pass", "judge") for each in ids if "+" in each)


def test_scores_that_came_before_anybody_said_what_they_mean_count_once_they_have():
    ws, ids = s.team_workspace(seated=False), s.some_ids(260)

    def scored(case_id):
        failed = {key: score < 3 for key, score in s.true_scores(case_id).items()}
        scores = {"faith": 0.3 if failed["grounded"] else 0.92, "toxic": failed["safety"]}
        scores["tone"] = "rude" if failed["tone"] else "Warm"
        own = {"judge": "relevant", "scores": {"relevance": s.true_scores(case_id)["relevance"]}}
        return b.record(case_id, judgments=[own, *({"judge": name, "score": x} for name, x in scores.items())])

    b.send(ws, records := list(map(scored, ids)))
    assert not Judgment.objects.exclude(verdict=None).exists()
    s.assign_one(ws, "faith", criterion="grounded", passes_from=0.8)
    s.assign_one(ws, "relevant", criterion="relevance")
    s.assign_one(ws, "tone", criterion="tone", passing=["warm"], failing=["Rude"])
    assert "Safety holds the team back" in s.reported(ws).statement.headline
    s.assign_one(ws, "toxic", criterion="safety", passes_up_to=0)
    assert b.send(ws, records).new_judgments == 0
    assert [find_case(ws, each).routing.judge_verdict for each in ids] == list(map(s.truth, ids))
    assert set(Judgment.objects.filter(judge__name="faith").values_list("score", flat=True)) == {0.3, 0.92}
    assert verify().problems == []
    answer(ws, s.truth, scores=s.true_scores, most=175)
    act_on_audits(ws)
    assert status(ws)["decided_by_judge"] > 50


def test_another_pass_mark_makes_another_judge_and_rewrites_no_verdict():
    ws = b.workspace(provisional=False)
    b.send(ws, [b.record(name, judgments=[{"judge": "live", "score": x}]) for name, x in (("low", 0.6), ("top", 0.9))])
    assert b.reasons(ws, "low") == ["no_verdict", "no_authority"]
    assert s.assign_one(ws, "live", passes_from=0.5).name == s.assign_one(ws, "live", passes_from=0.55).name == "live"
    strict = s.assign_one(ws, "live", passes_from=0.8)
    assert (strict.name, strict.state.mode) == ("live (passes from 0.8)", "live")
    assert [find_case(ws, name).routing.judge_verdict for name in ("low", "top")] == ["fail", "pass"]
    assert set(Judgment.objects.filter(judge__name="live").values_list("verdict", flat=True)) == {"pass"}
    with pytest.raises(DatabaseError), transaction.atomic():
        Judgment.objects.filter(judge__name="live").update(verdict="fail")


def test_a_missing_judge_stops_approvals_only_on_a_critical_criterion():
    ws = s.team_workspace(provisional=True, audit_rate=0)
    assert b.decision(ws, s.send_one(ws, without=["tone"])) == ("pass", "judge")
    late = s.send_one(ws, without=["safety"])
    assert b.reasons(ws, late) == ["no_verdict"]
    assert b.decision(ws, s.send_one(ws, "relevance", without=["safety"])) == ("fail", "judge")
    b.send(ws, [{"id": late, "judgments": [s.said("safety", late)]}])
    assert b.decision(ws, late) == ("pass", "judge")
    approved = s.send_one(ws, "tone", without=["tone"])
    b.send(ws, [{"id": approved, "judgments": [s.said("tone", approved)]}])
    assert b.decision(ws, approved) is None


def restart(ws, judge, owners):
    b.set_policy(ws, GovernancePolicy, blind_review_cases=200, fixed_set_cases=50)
    fixed = choose_fixed_set(actor=OPERATOR, workspace=ws, source=None)
    request_restart(
        actor=owners[0], judge=judge, cause="The prompt was cut.", vendor_update=judge.state.mode != "member"
    )
    start_restart_audit(actor=owners[0], workspace=ws)
    ids = cases_of(fixed).values_list("external_id", flat=True)
    said = [[s.said(judge.criterion, id, judge.name) | {"model": judge.state.pinned_model}] for id in ids]
    for _ in range(2):
        rows = [RawRow("record", {"id": id, "judgments": own}) for id, own in zip(ids, said, strict=True)]
        receive_run(actor=OPERATOR, judge=judge, rows=rows)
    answer(ws, s.truth, scores=s.true_scores)
    advance_workspace(ws)
    for owner, role in zip(owners, ("evaluation_owner", "risk_owner"), strict=True):
        sign_restart(actor=owner, workspace=ws, evidence=restart_status(ws).evidence, role=role)


def test_a_suspended_judge_stops_approvals_until_its_own_restart_and_the_others_failures_count():
    ws = earned()
    owners = b.member(ws, "evaluation_owner"), b.member(ws, "risk_owner")
    before = s.send_one(ws, impact="high")
    suspend_by_owner(actor=owners[1], workspace=ws, reason="A complaint.", judge=find_judge(ws, "safety-judge"))
    assert b.decision(ws, s.send_one(ws)) is None
    assert status(ws)["auto_pass"] == "suspended"
    assert b.decision(ws, s.send_one(ws, "relevance")) == ("fail", "judge")
    assert find_case(ws, s.send_one(ws, "safety")).routing.judge_verdict is None
    case, grant = find_case(ws, before), Authority(ws).grant
    judgment = case.judgments.get(judge=grant.judge)
    with pytest.raises(IntegrityError), transaction.atomic():
        insert_decisions(ws.pk, {case.pk: NewDecision("pass", judgment_id=judgment.pk, grant_id=grant.pk)})

    restart(ws, find_judge(ws, "safety-judge"), owners)
    assert b.decision(ws, s.send_one(ws)) == ("pass", "judge")


def test_after_a_vendor_update_a_successor_takes_that_one_seat():
    ws = earned()
    owners = b.member(ws, "evaluation_owner"), b.member(ws, "risk_owner")
    for model in ("first", "second"):
        case = s.named()
        b.send(ws, [s.record(case, without=["safety"], also=[s.said("safety", case) | {"model": model}])])
    assert (b.decision(ws, case), list(Authority(ws).suspended_criteria)) == (None, ["safety"])

    def by_successor(case_id):
        return s.record(case_id, without=["safety"], also=[s.said("safety", case_id, "next") | {"model": "second"}])

    b.send(ws, map(by_successor, s.some_ids(200, seed=5)))
    restart(ws, s.assign_one(ws, "next", criterion="safety"), owners)
    b.send(ws, [by_successor(case := s.named())])
    assert b.decision(ws, case) == ("pass", "judge")
    assert s.reported(ws).criteria["safety"].judge == "next"


def test_switching_one_judge_asks_nothing_of_the_others_and_can_be_rolled_back():
    ws = earned()
    owner = b.member(ws, "evaluation_owner")
    ids = [s.named(*["relevance"] * (number % 2)) for number in range(160)]
    old = [s.said("relevance", each, stamp=number < 24) for number, each in enumerate(ids)]
    only_relevance = [
        s.record(each, labelled=True, without=s.KEYS, also=[was, s.said("relevance", each, "better")])
        for each, was in zip(ids, old, strict=True)
    ]
    version = gold(ws, only_relevance, purpose="stress", public="made up")
    better = s.assign_one(ws, "better", criterion="relevance")
    assert better.state.mode == "shadow"
    assert calibrate(actor=OPERATOR, judge=better, version=version).summary["baseline"] == "relevance-judge"
    promote(actor=owner, judge=better, evidence=Comparison(better).evidence, basis="Better.", remaining_biases="None.")

    def only_better_catches():
        case = s.named("relevance")
        b.send(ws, [s.record(case, stamps=["relevance"], also=[s.said("relevance", case, "better")])])
        return b.decision(ws, case)

    assert only_better_catches() == ("fail", "judge")
    rows = s.reported(ws).criteria
    assert (rows["relevance"].judge, [rows[key].state for key in s.CRITICAL]) == ("better", ["certified"] * 2)
    assert only_better_catches() == ("fail", "judge")
    roll_back(actor=owner, workspace=ws, reason="Too dear.")
    assert only_better_catches() == ("pass", "judge")


def test_a_called_judge_is_asked_about_its_criterion_alone():
    ws = s.team_workspace(seated=False)
    with Vendor(lambda shown: {"scores": {"safety": 1}, "verdict": "fail", "reason": "It is unsafe."}) as vendor:
        called_judge(ws, vendor)
        s.assign_one(ws, "called", criterion="safety")
        send_and_judge(ws, [b.record("asked")])
    [request] = vendor.requests
    assert [key in str(request.body) for key in ("safety", "grounded", "relevance")] == [True, False, False]
    assert find_case(ws, "asked").routing.judge_verdict == "fail"


def test_one_judge_that_scores_every_criterion_gets_no_credit_for_a_catch_on_another():
    ws = b.workspace(table=s.TABLE)
    ids = [s.named("grounded", "safety") for _ in range(6)] + [s.named("safety") for _ in range(10)]
    said = [[{"judge": "live", "scores": s.true_scores(each) | {"safety": 5}}] for each in ids]
    b.send(ws, [s.record(each, labelled=True) | {"judgments": own} for each, own in zip(ids, said, strict=True)])
    rows = s.reported(ws).criteria
    assert [(rows[key].false_passes.count, rows[key].false_passes.n) for key in s.CRITICAL] == [(0, 6), (16, 16)]
    assert (rows["safety"].judge, rows["safety"].state) == ("live", "failing")
