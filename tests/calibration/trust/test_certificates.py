from datetime import timedelta

import pytest
import time_machine
from django.db import IntegrityError, InternalError, ProgrammingError, transaction
from django.utils import timezone

from calibration.trust import actions
from calibration.trust.models import Certificate
from calibration.trust.policy import TrustPolicy
from calibration.trust.summary import refresh
from judgegov.base.access.roles import OPERATOR, Actor, Channel
from judgegov.base.errors import Conflict, Forbidden, Refused
from judgegov.base.inbox.models import Notice
from review.authority.stops import suspend
from review.judges.actions import register_judge, set_mode
from review.judges.authority_models import Suspension
from review.judges.models import JudgeState
from review.judges.queries import live_judge
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.calibration.trust import scenes as s
from tests.repeating import set_once


@pytest.fixture
def ws():
    return s.audited_workspace(require_certified=True)


@set_once
def certificate_in_scope():
    ws = s.audited_workspace(require_certified=True)
    certificate = s.certify(ws, domain="billing")
    actions.add_to_scope(actor=OPERATOR, certificate=certificate)
    return ws, certificate


def activate(ws):
    b.activate(live_judge(ws))


def later(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


def test_the_79th_clean_rating_certifies_a_declared_slice_and_an_owner_adds_it(ws):
    s.declare(ws, domain="billing")
    assert s.row(s.figures_after_audit(ws, 78, domain="billing"), domain="billing").audits_needed == 1
    s.traffic(ws, 1, domain="billing")
    b.drain(ws, [b.member(ws, "reviewer")], "pass")
    assert s.row(refresh(ws), domain="billing").state == "certified"
    assert s.goes_to_people(ws, domain="billing")

    certificate = actions.certificates_of(ws).get()
    with pytest.raises(Forbidden):
        actions.add_to_scope(actor=b.member(ws, "admin"), certificate=certificate)
    actions.add_to_scope(actor=b.member(ws, "evaluation_owner"), certificate=certificate)
    assert not s.goes_to_people(ws, domain="billing")
    assert s.goes_to_people(ws, domain="legal")
    assert s.goes_to_people(ws, domain="billing", impact="high")

    actions.remove_from_scope(actor=OPERATOR, certificate=certificate)
    assert s.goes_to_people(ws, domain="billing")


def test_labels_seen_before_the_declaration_do_not_count(ws):
    assert s.row(s.figures_after_audit(ws, 90, domain="billing"), domain="billing").state == "undeclared"
    s.declare(ws, domain="billing")
    assert s.row(refresh(ws), domain="billing").audits_needed == 79


def test_an_open_audit_stops_the_count_and_one_without_a_verdict_is_an_error(ws):
    s.declare(ws)
    sent = s.traffic(ws, 85)
    s.answer(ws, leave=[sent[10]])
    found = s.row(refresh(ws))
    assert (found.state, found.errors.n, found.waiting) == ("collecting", 10, 75)
    s.answer(ws, lambda _: None)
    found = s.row(refresh(ws))
    assert (found.state, found.errors.count, found.errors.n) == ("collecting", 1, 85)


def test_escalations_and_imported_labels_are_no_evidence():
    ws = s.audited_workspace(audit_rate=0)
    s.declare(ws)
    s.traffic(ws, 80, labels=[{"rater": "elsewhere", "verdict": "pass"}])
    b.set_policy(ws, RoutingPolicy, audit_rate=1)
    assert s.row(s.figures_after_audit(ws, 5, hard_types=["leap"])).errors.n == 0


def test_a_slice_with_uneven_audit_rates_is_thinned_to_the_lowest():
    ws = s.audited_workspace(audit_rate=0.1, audit_rates=[{"dimension": "domain", "value": "easy", "rate": 1}])
    s.declare(ws)
    s.traffic(ws, 100, domain="other")
    figures = s.figures_after_audit(ws, 100, domain="easy")
    assert s.row(figures, domain="easy").errors.n == 100
    assert 10 <= s.row(figures).errors.n <= 32


def test_each_declared_slice_raises_the_bar_even_after_it_is_retired(ws):
    s.declare(ws, domain="billing")
    other = s.declare(ws, domain="legal")
    s.traffic(ws, 79, domain="billing")
    actions.retire_slice(actor=OPERATOR, declaration=other)
    assert s.row(s.figures_after_audit(ws), domain="billing").state == "collecting"


def test_the_loosest_confidence_threshold_that_holds_is_certified(ws):
    s.declare(ws, by_confidence=True)
    for confidence, right, wrong in ((0.95, 79, 0), (0.85, 5, 0), (0.75, 0, 3)):
        s.traffic(ws, right, wrong, judgments=[{"judge": "live", "verdict": "pass", "confidence": confidence}])
    s.audit(ws)
    assert actions.certificates_of(ws).get().slice == {"confidence": "0.8", "verdict": "pass"}


def test_high_impact_needs_an_active_grant_and_two_different_owners(ws):
    certificate = s.certify(ws, impact="high")
    both, risk = b.member(ws, "evaluation_owner", "risk_owner"), b.member(ws, "risk_owner")
    with pytest.raises(Conflict, match="Calibrate the judge first"):
        actions.add_to_scope(actor=both, certificate=certificate)
    activate(ws)
    with pytest.raises(Conflict, match="awaits no signature"):
        actions.sign_certificate(actor=risk, certificate=certificate)
    actions.add_to_scope(actor=both, certificate=certificate)
    assert s.goes_to_people(ws, impact="high")
    with pytest.raises(Refused, match="another model-risk owner"):
        actions.sign_certificate(actor=both, certificate=certificate)
    with pytest.raises(Forbidden, match="in the browser"):
        actions.sign_certificate(actor=Actor(risk.user, Channel.TOKEN), certificate=certificate)
    with pytest.raises(IntegrityError), transaction.atomic():
        Certificate.objects.update(signed_by=both.user)

    page = f"/w/{ws.slug}/trust/certificates/{certificate.pk}/sign/"
    assert '<button class="primary">Sign</button>' in b.browser(risk).get(page).text
    assert "Signed." in b.browser(risk).post(page, follow=True).text
    assert not s.goes_to_people(ws, impact="high")


def test_a_certificate_s_evidence_cannot_be_edited():
    certificate_in_scope()
    with pytest.raises((InternalError, ProgrammingError)), transaction.atomic():
        Certificate.objects.update(errors=5)


def test_a_certificate_expires_by_the_clock_and_its_audits_do_not_count_again():
    ws, _ = certificate_in_scope()
    with later(85):
        activate(ws)
        refresh(ws)
        assert Notice.objects.filter(kind="certificate_expiring").exists()
    with later(91):
        assert s.goes_to_people(ws, domain="billing")
        assert s.row(refresh(ws), domain="billing").audits_needed == 79


def test_fresh_audits_renew_a_certificate_in_its_last_third_and_keep_its_scope():
    ws, _ = certificate_in_scope()
    s.audit(ws, 79, domain="billing")
    assert actions.certificates_of(ws).count() == 1
    with later(61):
        activate(ws)
        refresh(ws)
    assert [each.state for each in actions.certificates_of(ws)] == ["in_scope", "renewed"]
    with later(100):
        assert not s.goes_to_people(ws, domain="billing")


def test_the_overturn_monitor_withdraws_a_certificate_that_a_long_clean_record_would_shield():
    ws, in_scope = certificate_in_scope()
    s.traffic(ws, 0, 100, domain="billing", verdict="fail")
    s.audit(ws, 120, domain="billing")
    for day in range(1, 6):
        with later(day):
            s.audit(ws, 2, 2, domain="billing")
    with later(6):
        refresh(ws)
        in_scope.refresh_from_db()
        assert (in_scope.state, in_scope.ending) == ("withdrawn", "overturns")
        assert s.goes_to_people(ws, domain="billing")


def test_a_burst_of_errors_withdraws_it_the_same_day():
    ws, _ = certificate_in_scope()
    assert s.row(s.figures_after_audit(ws, 2, 6, domain="billing"), domain="billing").closed
    assert actions.certificates_of(ws).get().ending == "failing"


def test_other_rules_void_a_certificate_at_once_but_other_audit_rates_do_not():
    ws, _ = certificate_in_scope()
    b.set_policy(ws, RoutingPolicy, audit_rate=0.5)
    assert s.row(refresh(ws), domain="billing").state == "certified"
    b.set_policy(ws, RoutingPolicy, hard_type=False)
    assert s.goes_to_people(ws, domain="billing")
    assert s.row(refresh(ws), domain="billing").audits_needed == 79


def _new_judge(ws):
    judge = register_judge(actor=OPERATOR, workspace=ws, name="next")
    JudgeState.objects.filter(workspace=ws).update(mode="retired")
    JudgeState.objects.filter(judge=judge).update(mode="live")
    activate(ws)


def _new_panel(ws):
    set_mode(actor=OPERATOR, judge=register_judge(actor=OPERATOR, workspace=ws, name="second"), mode="panel")


def _suspension(ws):
    suspend(actor=OPERATOR, judge=live_judge(ws), cause=Suspension.Cause.OWNER, explanation="In doubt.")


def _lower_limit(ws):
    b.set_policy(ws, TrustPolicy, error_limit=0.01)


@pytest.mark.parametrize("change", [_new_judge, _new_panel, _suspension, _lower_limit])
def test_a_certificate_does_not_outlive_what_it_rests_on(change):
    ws, in_scope = certificate_in_scope()
    change(ws)
    assert refresh(ws).map.in_state("certified") == []
    with pytest.raises(Conflict, match="no longer in force"):
        actions.add_to_scope(actor=OPERATOR, certificate=in_scope)


def test_a_slice_is_declared_once_and_by_known_conditions(ws):
    s.declare(ws, domain="billing")
    with pytest.raises(Conflict):
        s.declare(ws, domain="billing")
    with pytest.raises(Refused, match="low, medium, high"):
        s.declare(ws, impact="grave")
    with pytest.raises(Refused, match="comes from the grid"):
        s.declare(ws, confidence="0.83")
