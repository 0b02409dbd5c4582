from datetime import timedelta

import pytest
import time_machine
from django.db import IntegrityError, transaction
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from calibration.governance.audits import cancel_regression_audit, start_regression_audit
from calibration.governance.checklist import RegressionAuditPart, RestartFacts, checklist, ready_to_sign
from calibration.governance.cutover import roll_back
from calibration.governance.models import Signature
from calibration.governance.restart import restart_status, start_restart_audit
from calibration.stats.gates import Result
from judgegov.base.access.actions import set_roles
from judgegov.base.access.roles import OPERATOR, Actor, Channel
from judgegov.base.audit.verification import verify
from judgegov.base.errors import Conflict, Forbidden, Refused
from judgegov.base.inbox.models import Notice
from review.authority.gate import add_entry
from review.authority.state import Authority
from review.judges.queries import live_judge
from tests import builders as b
from tests.calibration.governance.scenes import Scene
from tests.repeating import set_once

PARTS = st.none() | st.builds(RegressionAuditPart, st.none() | st.sampled_from(Result))
MAYBE = st.sampled_from(["", "something"])


@given(st.builds(RestartFacts, MAYBE, MAYBE, PARTS, PARTS, MAYBE))
def test_only_a_cause_with_two_clean_and_current_halves_can_be_signed(facts):
    clean = all(part and part.result == Result.PASS for part in (facts.fixed_set, facts.blind_review))
    assert ready_to_sign(checklist(facts)) == bool(facts.cause and clean and not facts.judge_problem + facts.outdated)


def test_two_owners_restart_with_the_new_scope_and_no_earlier_certificate(scene):
    scene.calibrate("live")
    add_entry(scene.evaluation, scene.judge("live"), "allow", slice={"domain": "cards"}, impacts=["high"])
    assert scene.ready_to_sign().ready
    assert Notice.objects.filter(kind="signature_wanted").count() == 2
    scene.request_restart(impacts=["low"], domains=["loans"])
    assert not scene.sign(scene.risk, "risk_owner")
    assert restart_status(scene.ws).next_step.who == "the evaluation owner"
    assert scene.sign(scene.evaluation, "evaluation_owner")
    assert Authority(scene.ws).state == "active"
    inside, *outside = (
        scene.traffic(1, impact=impact, domain=domain)[0]
        for impact, domain in (("low", "loans"), ("medium", "loans"), ("high", "cards"))
    )
    assert b.decision(scene.ws, inside)[1] == "judge"
    assert [b.reasons(scene.ws, case) for case in outside] == [["no_authority"]] * 2
    assert verify().problems == []


@set_once
def awaiting_signatures():
    scene = Scene()
    scene.ready_to_sign()
    return scene


def test_nobody_restarts_alone_or_by_token_or_command(db):
    scene = awaiting_signatures()
    evidence = restart_status(scene.ws).evidence
    both = b.member(scene.ws, "evaluation_owner", "risk_owner", "admin")
    both.user.is_superuser = True
    both.user.save()
    scene.sign(both, "evaluation_owner")
    with pytest.raises(Forbidden, match="two different people"):
        scene.sign(both, "risk_owner")
    with pytest.raises(IntegrityError), transaction.atomic():
        Signature.objects.create(workspace=scene.ws, created_by=both.user, evidence=evidence, role="risk_owner")
    for actor in (Actor(scene.risk.user, Channel.TOKEN, True), Actor(scene.risk.user, Channel.BROWSER), OPERATOR):
        with pytest.raises(Forbidden):
            scene.sign(actor, "risk_owner")
    by_token = b.api(scene.risk).post(f"/w/{scene.ws.slug}/governance/restart/sign/", {"sign": "risk_owner"})
    assert by_token.status_code == 302
    set_roles(actor=OPERATOR, workspace=scene.ws, user=both.user, roles=["admin"])
    assert not scene.sign(scene.risk, "risk_owner")
    assert Authority(scene.ws).state == "suspended"


def test_new_evidence_voids_signatures_and_stale_evidence_cannot_be_signed(db):
    scene = awaiting_signatures()
    read = restart_status(scene.ws).evidence
    scene.sign(scene.evaluation, "evaluation_owner")
    scene.send_run()
    with pytest.raises(Conflict, match="evidence has changed"):
        scene.sign(scene.risk, "risk_owner", read)
    assert not scene.sign(scene.risk, "risk_owner")
    with time_machine.travel(timezone.now() + timedelta(days=31)), pytest.raises(Conflict, match="not ready"):
        scene.sign(scene.evaluation, "evaluation_owner")
    scene.send_run(changed=10)
    assert "breached a limit" in restart_status(scene.ws).next_step.text
    assert Authority(scene.ws).state == "suspended"


def test_evidence_from_before_the_cause_does_not_count_and_a_refusal_blocks(db):
    scene = awaiting_signatures()
    with pytest.raises(Refused, match="why"):
        scene.sign(scene.risk, "risk_owner", refusal=" ")
    scene.sign(scene.risk, "risk_owner", refusal="The cause is a guess.")
    with pytest.raises(Conflict, match="refused"):
        scene.sign(scene.evaluation, "evaluation_owner")
    scene.request_restart(cause="The retriever returned stale pages.")
    assert [step.state for step in restart_status(scene.ws).steps] == ["done", "open", "open", "later", "later"]
    # An ordinary audit reuses ratings from before the cause, so it is clean at once, and is no evidence here.
    start_regression_audit(actor=OPERATOR, judge=scene.judge("live"))
    scene.send_run()
    assert not restart_status(scene.ws).ready


def test_a_restart_is_no_way_round_the_thresholds(db):
    scene = awaiting_signatures()
    scene.fail_thresholds("twin")
    with pytest.raises(Refused, match="twin misses the thresholds on hard v1"):
        scene.request_restart("twin", vendor_update=True)
    scene.fail_thresholds("live")
    assert "live misses the thresholds" in restart_status(scene.ws).next_step.text
    assert not restart_status(scene.ws).ready


def test_a_judge_that_is_rolled_back_to_does_not_restart_on_anothers_calibration(scene):
    scene.promote()
    scene.suspend()
    roll_back(actor=scene.risk, workspace=scene.ws, reason="No better.")
    scene.request_restart()
    assert restart_status(scene.ws).grant_kind == "provisional"
    scene.calibrate("live")
    assert restart_status(scene.ws).grant_kind == "active"


def test_signers_see_cancelled_audits_and_earlier_refusals(db):
    scene = awaiting_signatures()
    scene.sign(scene.risk, "risk_owner", refusal="The cause is a guess.")
    cancel_regression_audit(
        actor=scene.evaluation, audit=start_restart_audit(actor=scene.evaluation, workspace=scene.ws)
    )
    scene.request_restart(impacts=["low"])
    page = b.browser(scene.risk).get(f"/w/{scene.ws.slug}/governance/restart/").text
    assert restart_status(scene.ws).ready
    assert all(told in page for told in ("The cause is a guess.", "Cancelled"))


def test_after_a_vendor_update_only_a_successor_pinned_to_the_new_model_restarts(scene):
    scene.calibrate("live")
    scene.fix_set()
    scene.traffic(1, model="live-2")
    with pytest.raises(Refused, match="Name a successor"):
        scene.request_restart("live")
    with pytest.raises(Refused, match="must be pinned to live-2"):
        scene.request_restart("better")
    scene.traffic(5, ["successor"], model="live-2")
    scene.request_restart("successor")
    with pytest.raises(Conflict, match="there are 5"):
        start_restart_audit(actor=scene.risk, workspace=scene.ws)
    scene.traffic(5, ["successor"], model="live-2")
    start_restart_audit(actor=scene.risk, workspace=scene.ws)
    assert [scene.send_run("successor", model="live-2").part for _ in range(2)] == ["reference", "repeat"]
    scene.review()
    scene.sign(scene.evaluation, "evaluation_owner")
    scene.sign(scene.risk, "risk_owner")
    assert Authority(scene.ws).grant.judge.name == live_judge(scene.ws).name == "successor"
    assert Authority(scene.ws).state == "active"
