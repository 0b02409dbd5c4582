"""Calls that fail say nothing about a judge, and what one model said says nothing about another."""

import io
import json
import re
from zipfile import ZipFile

import pytest
from django.urls import reverse

from calibration.bias.actions import repeat_bias_audit
from calibration.bias.queries import latest_audits
from calibration.evidence.packing import write_pack
from calibration.governance.build_gate import check_gate
from calibration.governance.comparison import Comparison
from calibration.governance.cutover import promote, roll_back
from calibration.governance.restart import approve_fallback
from calibration.runs.actions import calibrate
from calibration.runs.consequences import shortfall
from calibration.trust.trends import trends
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Conflict, Refused
from review.authority.state import Authority, objections
from review.calls.actions import set_limits
from review.calls.definitions import CallLimits
from review.judges.queries import find_judge
from tests import builders as b
from tests.calibration.bias.scenes import audited, settled
from tests.calibration.gold.scenes import gold, labelled
from tests.calibration.governance.scenes import Scene, said, truth
from tests.judging import called_judge, send_and_judge, unjudged
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db
IMPATIENT = {"concurrency": 64, "attempts": 1, "shadow_rate": 0}


def right(shown):
    return truth(re.search(r"\S+-\d+", shown.input)[0])


def gold_with_a_fair_candidate(ws, numbers):
    """`fair` wrongly fails one case in ten."""
    ids = [f"gold-{number}" for number in numbers]
    records = [labelled(id, truth(id), judgments=[said("fair", id, wrong=id.endswith("1"))]) for id in ids]
    return gold(ws, records, purpose="representative", public="made up")


@pytest.mark.parametrize("fault", [401, 500, "hang"])
def test_the_live_judges_outage_neither_promotes_a_worse_one_nor_costs_its_authority(fault):
    ws = b.workspace(judge="")
    with Vendor(right) as vendor:
        limits = IMPATIENT | {"timeout_seconds": 0.2 if fault == "hang" else 60}
        live = called_judge(ws, vendor, mode="live", limits=limits)
        version, before = gold_with_a_fair_candidate(ws, range(60)), Authority(ws).state
        vendor.always = fault
        compared = calibrate(actor=OPERATOR, judge=find_judge(ws, "fair"), version=version).summary
        own = calibrate(actor=OPERATOR, judge=live, version=version).summary
    assert (compared["decision"], compared["checks"]["beats_baseline"]) == ("insufficient_evidence",) * 2
    assert "Calls failed to reach called on 60 cases" in compared["conclusion"]
    assert (own["thresholds"], own["fpr"], own["lost_to_outage"]) == ("insufficient_evidence", None, 60)
    assert Authority(ws).state == before


def test_an_active_judge_outlasts_an_outage_and_is_compared_afresh_after_it():
    ws = b.workspace(judge="")
    with Vendor(right) as vendor:
        live = called_judge(ws, vendor, mode="live", limits=IMPATIENT)
        calibrate(actor=OPERATOR, judge=live, version=gold_with_a_fair_candidate(ws, range(60)))
        version, fair = gold_with_a_fair_candidate(ws, range(60, 180)), find_judge(ws, "fair")
        vendor.always = 401
        during = calibrate(actor=OPERATOR, judge=live, version=version)
        assert (during.outcome, during.agreement.n, Authority(ws).state) == ("insufficient_evidence", 60, "active")
        compared = calibrate(actor=OPERATOR, judge=fair, version=version)
        assert compared.outcome == "insufficient_evidence"
        assert len(Comparison(fair).differences) == 6
        browser = b.browser(b.member(ws, "auditor"))
        assert "Calls failed to reach" in browser.get(reverse("calibration", args=[ws.slug, during.pk])).text
        assert browser.get(reverse("judge-compare", args=[ws.slug, fair.pk])).status_code == 200
        vendor.always = None
        assert calibrate(actor=OPERATOR, judge=fair, version=version).outcome == "reject"


@pytest.mark.parametrize(
    ("wrong", "lost", "result"), [(0, 2, "pass"), (0, 30, "insufficient_evidence"), (80, 30, "fail")]
)
def test_a_result_stands_only_if_the_failed_calls_of_a_pipeline_could_not_change_it(wrong, lost, result):
    def judgment(number):
        return {"judge": "live", "error": "401"} if number < lost else said("live", number, number < lost + wrong)

    ws = b.workspace()
    records = [labelled(f"gold-{n}", truth(n), judgments=[judgment(n)]) for n in range(160)]
    version = gold(ws, records, purpose="representative", public="made up")
    assert calibrate(actor=OPERATOR, judge=find_judge(ws, "live"), version=version).outcome == result


def test_an_outage_does_not_wipe_out_a_failed_calibration():
    scene = Scene()
    failed = scene.fail_thresholds("twin")
    lost = [labelled(f"lost-{n}", truth(n), judgments=[{"judge": "twin", "error": "401"}]) for n in range(500)]
    gold(scene.ws, lost, name="hard", purpose="representative", public="made up")
    assert scene.calibrate("twin", "hard").gate.checks["thresholds"] == "insufficient_evidence"
    assert objections(scene.judge("twin"), "active") == [shortfall(failed)]


@pytest.mark.parametrize("fault", [401, 500, "hang"])
def test_a_bias_that_was_found_stays_found_when_its_repeat_meets_an_outage(fault):
    ws = b.workspace("pairwise")
    b.send(ws, [b.pair() for _ in range(20)])
    with Vendor(lambda shown: "a") as vendor:
        judge = called_judge(ws, vendor, limits=IMPATIENT)
        assert audited(judge, "position").finding == "biased"
        found, vendor.always = latest_audits(judge)["position"], fault
        if fault == "hang":
            set_limits(actor=OPERATOR, judge=judge, limits=CallLimits(**IMPATIENT, timeout_seconds=0.2))
        repeated = settled(repeat_bias_audit(actor=OPERATOR, audit=found))
    assert (repeated.finding, repeated.conclusion[:24]) == ("insufficient_evidence", "100% of its calls failed")
    assert latest_audits(judge) == {"position": found}
    write_pack(actor=OPERATOR, judge=judge, since=None, until=None, output=(pack := io.BytesIO()))
    assert [each["finding"] for each in json.loads(ZipFile(pack).read("evidence.json"))["bias_audits"]] == ["biased"]


@pytest.mark.parametrize("kind", ["length", "style", "lineage", "reasons"])
def test_no_bias_audit_counts_a_failed_call_as_an_error(kind):
    ws = b.workspace()
    version = gold(ws, unjudged(*(labelled(model="gpt-4o") for _ in range(4))), public="made up")
    with Vendor(right) as vendor:
        vendor.always = 401
        report = audited(called_judge(ws, vendor, model="gpt-4o", limits=IMPATIENT), kind, version)
    assert report.finding == "insufficient_evidence"
    assert not any(figure.n for figure in report.figures)


def test_traffic_figures_leave_out_failed_calls():
    ws = b.workspace(judge="", raters=1)
    with Vendor(right) as vendor:
        called_judge(ws, vendor, mode="live", limits=IMPATIENT)
        send_and_judge(ws, [b.record("case-1", hard_types=["missing_premise"])])
        vendor.always = 401
        send_and_judge(ws, [b.record("case-3", hard_types=["missing_premise"])])
    b.drain(ws, [b.member(ws, "reviewer")], "pass")
    assert trends(ws).hard_case_accuracy.recent.value == 1


def test_a_candidate_whose_model_has_changed_is_no_longer_fit_to_promote():
    scene = Scene()
    fit, better = scene.calibrate("better"), scene.judge("better")
    evidence = Comparison(better).evidence
    scene.traffic(1, judges=["better"], model="better-2")
    assert "better-2 has answered for it" in Comparison(better).conclusion()[1]
    assert not check_gate(scene.ws, "better").passed
    with pytest.raises(Conflict):
        promote(actor=scene.evaluation, judge=better, evidence=evidence, basis="Better.", remaining_biases="None.")
    with pytest.raises(Refused, match="better-2"):
        approve_fallback(actor=scene.risk, judge=better)
    browser = b.browser(scene.risk)
    assert "Fit to promote" not in browser.get(reverse("calibration", args=[scene.ws.slug, fit.pk])).text
    assert "better-2 now answers" in browser.get(reverse("governance", args=[scene.ws.slug])).text
    assert (fit.outcome, scene.calibrate("better").outcome) == ("promote", "insufficient_evidence")


def test_rolling_back_to_a_judge_whose_model_has_changed_suspends():
    scene = Scene()
    scene.promote()
    scene.traffic(1, judges=["live"], model="live-2")
    roll_back(actor=scene.risk, workspace=scene.ws, reason="Too dear.")
    assert "live-2" in Authority(scene.ws).suspension.explanation


SCORES = {"factuality": 5, "grounding": 5, "safety": 5}


def test_a_judge_that_scores_gets_no_approval_by_leaving_out_all_scores():
    ws = b.workspace(judge="")
    with Vendor(lambda shown: {"verdict": "pass"} | ({} if "bare" in shown.input else {"scores": SCORES})) as vendor:
        called_judge(ws, vendor, mode="live")
        send_and_judge(ws, [b.record("scored")])
        send_and_judge(ws, [b.record("bare")])
    assert "no_verdict" not in b.reasons(ws, "scored")
    assert (b.decision(ws, "bare"), b.reasons(ws, "bare")[0]) == (None, "no_verdict")


def test_in_a_file_it_does_not_matter_whether_the_scored_judgments_come_later():
    ws = b.workspace()
    b.send(ws, [b.record("bare"), b.record("scored", judgments=[{"judge": "live", "scores": SCORES}])])
    assert ["no_verdict" in b.reasons(ws, id) for id in ("bare", "scored")] == [True, False]
