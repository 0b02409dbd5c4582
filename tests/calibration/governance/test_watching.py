import random
from datetime import timedelta
from functools import partial

import pytest
import time_machine
from django.utils import timezone

from calibration.governance.attention import attention
from calibration.governance.audits import cancel_regression_audit, start_regression_audit
from calibration.governance.fixed_sets import choose_fixed_set, fixed_set_of
from calibration.governance.models import FixedRun, RegressionAudit
from calibration.governance.monitors import canary_watch, check_overturns, record_terms
from calibration.governance.policy import GovernancePolicy
from calibration.governance.recorded_runs import receive_run
from calibration.governance.restart import approve_fallback
from calibration.governance.tasks import keep_watch
from calibration.governance.upkeep import advance_workspace, send_warnings, start_what_is_due
from calibration.runs.actions import calibrate
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Conflict, Refused
from judgegov.base.inbox.models import Notice
from review.authority.gate import appoint_first_judge
from review.authority.state import Authority
from review.authority.stops import revoke_grant
from review.calls.models import Batch
from review.calls.runner import finish
from review.cases.parsing import RawRow
from review.judges.authority_models import Fallback
from review.judges.queries import judges_of
from review.labels.models import Review
from review.routing.models import Decision
from tests import builders as b
from tests.calibration.gold.scenes import gold
from tests.calibration.governance.scenes import SMALL, Scene, truth
from tests.judging import called_judge, send_and_judge, unjudged
from tests.simulated import SimulatedJudge, labelled_cases
from tests.vendor import Replay, Vendor


def later(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


def sweep(ws):
    """What the scheduler and the workers would do."""
    start_what_is_due(ws)
    for batch in Batch.objects.filter(job__finished_at=None).order_by("id"):
        finish(batch)
    advance_workspace(ws)


def test_a_silent_vendor_update_is_suspended_within_two_canary_runs(db, shared_data):
    records, ws = b.read_jsonl(shared_data / "llmbar-natural.jsonl"), b.workspace("pairwise", judge="")
    gold(ws, unjudged(*records), public="LLMBar")
    with Vendor(Replay(records, "chatgpt-0301")) as vendor:
        called_judge(ws, vendor, mode="live", model="gpt-3.5-turbo")
        sweep(ws)
        assert Authority(ws).state == "provisional"
        vendor.judge = Replay(records, "chatgpt-0613")
        for day in (1, 2):
            with later(day):
                sweep(ws)
    assert Authority(ws).suspension.cause == "drift"
    assert 1 <= FixedRun.objects.filter(part="canary").count() <= 2


@pytest.fixture
def called(db):
    ws, records = b.workspace("pairwise", judge="", raters=1), labelled_cases(30)
    b.set_policy(ws, GovernancePolicy, **SMALL | {"fixed_set_cases": 10})
    choose_fixed_set(actor=OPERATOR, workspace=ws, source=gold(ws, records[:10], public="made up"))
    with Vendor(SimulatedJudge(noise=0)) as vendor:
        yield ws, called_judge(ws, vendor, mode="live", limits={"attempts": 1}), vendor, records


def test_a_changed_fingerprint_starts_a_canary_at_once_and_an_outage_is_no_drift(called):
    ws, _, vendor, records = called
    sweep(ws)
    sweep(ws)
    assert [run.part for run in FixedRun.objects.order_by("id")] == ["reference", "repeat"]
    vendor.fingerprint = "fp_2"
    send_and_judge(ws, records[10:11], skip_labels=True)
    sweep(ws)
    sweep(ws)
    assert FixedRun.objects.filter(part="canary").count() == 1
    vendor.always = 400
    with later(1):
        sweep(ws)
    assert FixedRun.objects.latest("id").part == "void"
    assert Authority(ws).state == "provisional"


def test_every_new_build_gets_a_canary_and_drift_says_so_until_it_has_run(called):
    ws, _, vendor, records = called
    sweep(ws)
    drift = partial(b.browser(b.member(ws, "auditor")).get, f"/w/{ws.slug}/governance/drift/")
    for number, build in enumerate(["fp_2", "fp_3", "fp_4", "fp_5", "fp_2", "fp_1"]):
        vendor.fingerprint = build
        send_and_judge(ws, records[10 + number : 11 + number], skip_labels=True)
        assert ("No alarm" in drift().text) == (number >= 4)
        sweep(ws)
    assert FixedRun.objects.filter(part="canary").count() == 4


def test_cases_in_flight_at_a_suspension_go_to_the_fallback(called):
    ws, _, vendor, records = called
    with Vendor(SimulatedJudge(noise=0)) as other:
        spare = called_judge(ws, other, "spare", limits={"shadow_rate": 0})
        Fallback.objects.create(workspace=ws, judge=spare, error_limit=0.1, grounds={"labels": [30, 0, 0, 0]})
        vendor.served_model = "first"
        send_and_judge(ws, records[10:11], skip_labels=True)
        vendor.served_model = "second"
        case_ids = send_and_judge(ws, records[11:15], skip_labels=True)
    assert list(Decision.objects.filter(case__in=case_ids).values_list("grant__judge", flat=True)) == [spare.pk] * 4


def test_an_audit_of_a_called_judge_finds_a_position_effect_and_suspends_before_the_blind_review_ends(called):
    ws, judge, vendor, records = called
    send_and_judge(ws, records[10:], skip_labels=True)
    vendor.judge = SimulatedJudge("position", noise=0)
    audit = start_regression_audit(actor=OPERATOR, judge=judge)
    sweep(ws)
    audit.refresh_from_db()
    assert {check.name: check.result for check in audit.checks}["position_effect"] == "fail"
    assert Authority(ws).suspension.cause == "breached_limit"
    assert not Review.objects.filter(kind="regression", state="open").exists()


def test_another_served_model_suspends_before_any_case_of_the_import_is_decided(scene):
    records = [
        b.record(f"case-{n}", judgments=[{"judge": "live", "verdict": "pass", "model": "live-1"}]) for n in range(5)
    ]
    records[-1]["judgments"][0]["model"] = "live-2"
    b.send(scene.ws, records)
    assert Authority(scene.ws).suspension.served_model == "live-2"
    assert [b.decision(scene.ws, record["id"]) for record in records] == [None] * 5
    assert "live-2 answered" in b.browser(scene.risk).get(f"/w/{scene.ws.slug}/cases/").text


def test_a_recorded_judges_batches_are_its_canaries(scene):
    scene.fix_set()
    assert (
        "No batch has come yet"
        in b.browser(scene.risk).get(f"/w/{scene.ws.slug}/judges/{scene.judge('live').pk}/audits/").text
    )
    with pytest.raises(Refused, match="on 1 of the fixed set's 30 cases"):
        receive_run(actor=OPERATOR, judge=scene.judge("live"), rows=[RawRow("r", each) for each in scene.batch()[1:]])
    assert [scene.send_run(changed=changed).part for changed in (0, 1)] == ["repeat", "canary"]
    assert not canary_watch(Authority(scene.ws).grant).alarmed
    scene.send_run(changed=25)
    assert Authority(scene.ws).suspension.cause == "drift"


def test_blind_audits_that_keep_overturning_the_judge_suspend_it(db, monkeypatch):
    monkeypatch.setattr("review.routing.actions.draws", random.Random(1))
    scene = Scene(audit_rate=1)
    states = []
    for day in range(8):
        with later(day):
            check_overturns(scene.ws)
            states.append(Authority(scene.ws).state)
            scene.traffic(1, wrong=True)
            scene.review()
    assert (states[3], states[-1]) == ("provisional", "suspended")


def test_a_clean_scheduled_audit_renews_the_grant_and_an_insufficient_one_does_not(scene):
    scene.calibrate("live")
    first = Authority(scene.ws).grant
    scene.traffic(4)
    start_what_is_due(scene.ws)
    assert fixed_set_of(scene.ws).source == scene.version
    assert not RegressionAudit.objects.exists()
    for day, traffic, state in ((31, 0, "insufficient_evidence"), (62, 10, "clean")):
        with later(day):
            assert Authority(scene.ws).grant == first
            scene.traffic(traffic)
            start_what_is_due(scene.ws)
            b.set_policy(scene.ws, GovernancePolicy, min_blind_agreement=0.99)
            scene.send_run()
            scene.review()
            b.set_policy(scene.ws, GovernancePolicy, **SMALL)
            assert RegressionAudit.objects.latest("id").state == state
    assert Notice.objects.filter(text__contains="needs about 6 more cases").exists()
    with later(140):
        assert Authority(scene.ws).state == "active"


def test_audits_run_before_and_after_a_cutover_and_a_failed_one_blocks_it(scene):
    scene.calibrate("better")
    scene.traffic(10, ["live", "better"])
    start_what_is_due(scene.ws)
    before = RegressionAudit.objects.get()
    assert (before.judge.name, before.trigger) == ("better", "before_change")
    scene.send_run("better", changed=10)
    assert Authority(scene.ws).state == "provisional"
    with pytest.raises(Conflict, match="failed a regression audit"):
        scene.promote()
    start_regression_audit(actor=OPERATOR, judge=scene.judge("better"))
    scene.send_run("better")
    scene.review()
    scene.promote()
    start_what_is_due(scene.ws)
    after = RegressionAudit.objects.latest("id")
    assert (after.judge.name, after.trigger) == ("better", "after_change")
    cancel_regression_audit(actor=scene.risk, audit=after)
    start_what_is_due(scene.ws)
    assert RegressionAudit.objects.latest("id").state == "cancelled"


def test_work_falls_back_to_a_judge_that_was_approved_beforehand(scene):
    with pytest.raises(Refused, match="Calibrate twin"):
        approve_fallback(actor=scene.risk, judge=scene.judge("twin"))
    scene.calibrate("twin")
    approve_fallback(actor=scene.risk, judge=scene.judge("twin"))
    scene.suspend()
    (case,) = scene.traffic(1, ["live", "twin"])
    assert (Authority(scene.ws).state, b.decision(scene.ws, case)) == ("suspended", (truth(case), "judge"))
    with pytest.raises(Conflict, match="before a suspension"):
        approve_fallback(actor=scene.risk, judge=scene.judge("better"))
    scene.suspend()
    (case,) = scene.traffic(1, ["live", "twin"])
    assert b.decision(scene.ws, case) is None


def test_owners_are_warned_once_before_a_grant_lapses_and_as_a_retirement_nears(scene):
    retires_on = timezone.localdate() + timedelta(days=40)
    record_terms(
        actor=scene.risk, judge=scene.judge("live"), notice_days=30, terms="", update_on=None, retires_on=retires_on
    )
    for day in (0, 1, 24, 25):
        with later(day):
            send_warnings(scene.ws)
    assert Notice.objects.filter(kind="vendor_date").count() == 2
    assert "on a gold set, would prove it" in Notice.objects.get(kind="grant_lapsing").text


def test_a_pipelines_outage_is_not_taken_for_the_judges_noise_and_a_weak_canary_is_told(scene):
    scene.fix_set()
    outage = [RawRow("r", each | {"judgments": [{"judge": "live", "error": "timed out"}]}) for each in scene.batch()]
    assert receive_run(actor=OPERATOR, judge=scene.judge("live"), rows=outage).part == "void"
    assert scene.send_run(changed=15).part == "repeat"
    assert "the canary is weak" in str(attention(Authority(scene.ws)))


def test_a_failed_audit_suspends_a_live_judge_that_holds_no_grant(scene):
    scene.fix_set()
    revoke_grant(actor=OPERATOR, workspace=scene.ws, cause="failed_thresholds")
    start_regression_audit(actor=OPERATOR, judge=scene.judge("live"))
    scene.send_run(changed=10)
    scene.calibrate("live")
    assert Authority(scene.ws).state == "suspended"


def test_a_first_judge_that_failed_the_thresholds_in_shadow_loses_its_provisional_grant(db):
    ws, failing = b.workspace(judge=""), {"labels": [{"rater": "one", "verdict": "fail"}]}
    version = gold(ws, [b.record(**failing)], purpose="representative", public="made up")
    judge = judges_of(ws).get()
    calibrate(actor=OPERATOR, judge=judge, version=version)
    appoint_first_judge(actor=OPERATOR, judge=judge)
    keep_watch()
    assert Authority(ws).state == "none"
