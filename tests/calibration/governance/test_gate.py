"""Faults at the gate that users met, and the places where a suspension meets other features."""

import pytest

from calibration.governance.audits import start_regression_audit
from calibration.governance.policy import GovernancePolicy
from calibration.governance.restart import approve_fallback, restart_status, start_restart_audit
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Conflict
from review.authority.policy import PromotionPolicy
from review.authority.state import Authority
from review.cases.parsing import RawRow
from review.imports.actions import import_records
from review.imports.options import ImportOptions, Live
from review.routing.models import RiskRule
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.calibration.governance.scenes import Scene, said


def rarely_bad(case):
    return "fail" if int(str(case).rpartition("-")[2]) % 12 == 0 else "pass"


def send_rarely_bad(scene, judge, verdict, model):
    ids = [f"rare-{judge}-{number}" for number in range(100)]
    b.send(scene.ws, [b.record(id, judgments=[{"judge": judge, "model": model, "verdict": verdict(id)}]) for id in ids])


def restart_audit_of(scene, verdict):
    b.set_policy(scene.ws, GovernancePolicy, blind_review_cases=100)
    scene.calibrate("live")
    scene.fix_set()
    scene.traffic(1, model="live-2")
    scene.review()
    send_rarely_bad(scene, "successor", verdict, "live-2")
    scene.request_restart("successor")
    start_restart_audit(actor=scene.risk, workspace=scene.ws)
    for _ in range(2):
        scene.send_run("successor", model="live-2")
    scene.review(rarely_bad)
    return restart_status(scene.ws)


def test_a_rubber_stamp_is_not_restarted_and_owners_see_what_it_missed(scene):
    status = restart_audit_of(scene, lambda case: "pass")
    checks = {check.name: (check.result, check.count, check.n) for check in status.audit.checks}
    assert checks["blind_agreement"] == ("pass", 91, 100)
    assert checks["false_passes:the blind review"] == ("fail", 9, 9)
    with pytest.raises(Conflict, match="not ready"):
        scene.sign(scene.risk, "risk_owner")
    page = b.browser(scene.risk).get(f"/w/{scene.ws.slug}/governance/audits/{status.audit.pk}/").text
    assert all(f">rare-successor-{number}<" in page for number in range(0, 100, 12))
    checklist = b.api(scene.risk).get(f"/api/v1/workspaces/{scene.ws.slug}/restart/").json()
    assert checklist["misses"] == [{"where": "the blind review", "missed": 9, "failures": 9}]


def test_a_sound_successor_is_restarted_on_the_same_traffic(scene):
    restart_audit_of(scene, rarely_bad)
    assert "Failures that it passed" in b.browser(scene.risk).get(f"/w/{scene.ws.slug}/governance/restart/sign/").text
    scene.sign(scene.risk, "risk_owner")
    scene.sign(scene.evaluation, "evaluation_owner")
    grant = Authority(scene.ws).grant
    assert (grant.judge.name, grant.road, grant.grounds["samples"][0]["failures"]) == ("successor", "restart", 9)


def test_a_judge_that_has_become_a_rubber_stamp_is_not_renewed(scene):
    b.set_policy(scene.ws, GovernancePolicy, blind_review_cases=100)
    scene.calibrate("live")
    scene.fix_set()
    send_rarely_bad(scene, "live", lambda case: "pass", "live-1")
    start_regression_audit(actor=OPERATOR, judge=scene.judge("live"))
    scene.send_run()
    scene.review(rarely_bad)
    assert "False passes" in Authority(scene.ws).suspension.explanation


def with_fallback(scene):
    scene.calibrate("live")
    scene.calibrate("better")
    approve_fallback(actor=scene.risk, judge=scene.judge("better"))


def told(scene):
    pages = [f"/w/{scene.ws.slug}/{page}" for page in ("overview/", "governance/", "judges/")]
    return ["decides meanwhile" in b.browser(scene.risk).get(page).text for page in pages]


def test_the_fallback_decides_under_the_default_rules_where_a_risk_rule_was_the_live_judges(scene):
    with_fallback(scene)
    numbers = {"judge_id": scene.judge("live").pk, "advisers": {}, "intercept": 0, "inputs": [], "cuts": {"": 1}}
    rule = RiskRule.objects.create(workspace=scene.ws, judge=scene.judge("live"), numbers=numbers, report={}, labels=1)
    b.set_policy(scene.ws, RoutingPolicy, risk_rule=rule.pk, hard_type=False)
    scene.suspend()
    (plain,), (hard,) = scene.traffic(1, ["better"]), scene.traffic(1, ["better"], hard_types=["negation"])
    assert (b.decision(scene.ws, plain)[1], b.reasons(scene.ws, hard)) == ("judge", ["hard_type"])
    assert all(told(scene))
    b.send(scene.ws, [{"id": plain, "judgments": [said("better", plain) | {"repeat": 1}]}])
    assert b.decision(scene.ws, plain)[1] == "judge"


def test_no_page_says_that_the_fallback_decides_where_the_rules_leave_it_nothing(db):
    scene = Scene(require_certified=True)
    with_fallback(scene)
    scene.suspend()
    assert b.reasons(scene.ws, scene.traffic(1, ["better"])[0]) == ["no_authority"]
    assert not any(told(scene))


def test_the_fallback_passes_the_gate_again_under_the_limit_of_the_day(scene):
    with_fallback(scene)
    fallback = Authority(scene.ws).fallback
    fallback.grounds["samples"][0]["missed"] = 2
    fallback.save()
    b.set_policy(scene.ws, PromotionPolicy, max_fpr=0.01)
    scene.suspend()
    assert Authority(scene.ws).grant is None


def test_drift_goes_on_showing_the_alarm_while_the_fallback_decides(scene):
    with_fallback(scene)
    scene.fix_set()
    for changed in (0, 25):
        scene.send_run(changed=changed)
    assert Authority(scene.ws).grant.judge.name == "better"
    assert "The canary raised the alarm" in b.browser(scene.risk).get(f"/w/{scene.ws.slug}/governance/drift/").text
    drift = b.api(scene.risk).get(f"/api/v1/workspaces/{scene.ws.slug}/drift/").json()
    assert (drift["judge"], drift["canary"]["alarmed"], drift["fallback"]["judge"]) == ("live", True, "better")


def test_a_case_from_before_the_restart_is_not_decided_when_its_verdict_comes_late(scene):
    scene.calibrate("live")
    scene.ready_to_sign()
    rows = [RawRow("record", b.record("late-1", judgments=[]))]
    import_records(rows, actor=OPERATOR, workspace=scene.ws, options=ImportOptions(), live=Live())
    scene.sign(scene.risk, "risk_owner")
    scene.sign(scene.evaluation, "evaluation_owner")
    b.send(scene.ws, [{"id": "late-1", "judgments": [said("live", "late-1")]}])
    assert b.reasons(scene.ws, "late-1") == ["no_authority"]
    assert b.decision(scene.ws, scene.traffic(1)[0])[1] == "judge"


def test_a_suspended_judges_page_names_the_restart(scene):
    scene.suspend()
    page = b.browser(scene.risk).get(f"/w/{scene.ws.slug}/judges/{scene.judge('live').pk}/").text
    assert "only a restart gives it back" in page
    assert "Clean reviews" not in page
