"""A judge has the authority that its evidence has earned, on default settings."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from calibration.gold.candidates import sample_for
from calibration.gold.models import GoldSet
from calibration.governance.cutover import make_live
from calibration.governance.models import Cutover
from calibration.trust import actions
from calibration.trust.basis import current_basis
from calibration.trust.evidence import last_rated_audit
from calibration.trust.models import Certificate
from calibration.trust.report import report
from calibration.trust.summary import act_on_audits, refresh
from calibration.trust.upgrading import retest_certificates
from judgegov.base.access.roles import OPERATOR
from judgegov.base.audit.models import Event
from judgegov.base.audit.verification import verify
from judgegov.base.errors import Conflict
from judgegov.workspaces.actions import create_workspace
from review.authority.gate import add_entry, trust_provisionally
from review.authority.state import Authority
from review.authority.stops import suspend
from review.judges.actions import register_judge
from review.judges.authority_models import Suspension
from review.judges.queries import find_judge, live_judge
from review.labels.models import Review
from review.labels.seats import claim_seat
from review.queue.actions import raise_breached, reprioritise
from review.routing.models import Change, Decision, Routing
from review.routing.queries import status
from review.teams.actions import make_first_judge
from tests import builders as b
from tests.calibration.trust import scenes as s
from tests.repeating import set_once


def untrusted(**options):
    return b.workspace(**{"provisional": False, "raters": 1, "audit_rate": 0.05, **options})


@set_once
def known_to_catch_failures(**options):
    ws = untrusted(**options)
    b.show_failures(ws)
    return ws


def later(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


def said(ws):
    statement = report(ws, refresh(ws)).statement
    return f"{statement.headline} {statement.detail}"


def review(ws, reviews, truth, every=10):
    """The worker looks at the reviews every so often."""
    rater = b.member(ws, "reviewer")
    for number in range(1, reviews + 1):
        if not b.rate_next(rater, ws, lambda case: truth(case.external_id)):
            break
        if number % every == 0:
            act_on_audits(ws)
    act_on_audits(ws)


def approvals(ws):
    return Decision.objects.filter(workspace=ws, grant__isnull=False, outcome="pass").count()


@pytest.fixture(scope="module")
def faithbench(shared_data):
    records = b.read_jsonl(shared_data / "faithbench.jsonl")
    return records, {record["id"]: record["labels"][0]["verdict"] for record in records}


def test_gpt_4o_approves_nothing_on_faithbench(faithbench):
    records, truth = faithbench
    ws = untrusted(judge="gpt-4o")
    b.send(ws, records, skip_labels=True)
    assert (status(ws)["decided_by_judge"], Authority(ws).state) == (0, "none")
    review(ws, 160, truth.get, every=40)
    assert approvals(ws) == 0
    assert "Failures that get through: over 10%" in said(ws)
    assert sample_for(GoldSet(workspace=ws)).probability > 0.15


def test_a_judge_that_is_always_right_earns_most_of_faithbench_with_no_owner(faithbench):
    records, truth = faithbench
    ws = untrusted()
    judged = [each | {"judgments": [{"judge": "live", "verdict": truth[each["id"]]}]} for each in records]
    b.send(ws, judged, skip_labels=True)
    assert "After 79 more clean reviews" in said(ws)
    review(ws, 160, truth.get, every=20)
    found = status(ws)
    assert (found["pending"], found["auto_pass"]) == (0, "active")
    assert found["decided_by_judge"] > 600
    assert "The judge can be trusted." in said(ws)
    low, high = report(ws, refresh(ws)).intervals["true_pass_rate"]
    assert 0.28 < low <= 239 / 750 <= high < 0.45
    assert verify().problems == []


def test_waiting_cases_are_served_by_draw_after_high_impact_even_when_overdue():
    ws = untrusted()
    for impact in ("low", "medium", "high", "low"):
        s.traffic(ws, 3, impact=impact)
    with later(2):
        raise_breached(ws)
        rater, served = b.member(ws, "reviewer"), []
        while b.rate_next(rater, ws, lambda case: served.append(case) or "pass"):
            pass
    assert [case.impact for case in served[:3]] == ["high"] * 3
    assert (draws := [case.routing.draw for case in served[3:]]) == sorted(draws)
    assert "After 70 more clean reviews" in said(ws)


def test_cases_picked_out_of_turn_are_no_evidence():
    ws = known_to_catch_failures()
    s.traffic(ws, 100)
    hardest = Routing.objects.order_by("draw").values_list("case__external_id", flat=True)[:1]
    others = Review.objects.exclude(case__external_id__in=list(hardest))
    reprioritise(actor=OPERATOR, workspace=ws, review_ids=list(others.values_list("id", flat=True)), priority=90)
    s.answer(ws, leave=list(hardest))
    assert "After 79 more clean reviews" in said(ws)
    s.answer(ws)
    assert "passes can be trusted" in said(ws)


def test_earned_authority_covers_one_verdict_renews_itself_and_ends_with_its_certificate():
    ws = known_to_catch_failures(audit_rate=1)
    s.audit(ws, 79)
    assert not s.goes_to_people(ws)
    assert s.goes_to_people(ws, verdict="fail")
    assert s.goes_to_people(ws, impact="high")
    with later(61):
        s.audit(ws, 79)
    with later(100):
        assert not s.goes_to_people(ws)
    with later(152):
        assert s.goes_to_people(ws)
        assert Authority(ws).state == "none"


def test_retiring_the_slice_ends_the_authority():
    ws = known_to_catch_failures()
    s.audit(ws, 79)
    actions.retire_slice(actor=OPERATOR, declaration=s.declare(ws))
    assert (refresh(ws).grant_id, s.goes_to_people(ws)) == (None, True)


def test_no_audit_and_no_owner_gets_round_a_suspension():
    ws = untrusted(audit_rate=1)
    suspend(actor=OPERATOR, judge=live_judge(ws), cause=Suspension.Cause.OWNER, explanation="In doubt.")
    s.audit(ws, 90)
    assert (Authority(ws).grant, s.goes_to_people(ws)) == (None, True)
    with pytest.raises(Conflict):
        trust_provisionally(actor=OPERATOR, judge=live_judge(ws))


def test_an_owner_can_trust_the_first_judge_once_and_it_is_recorded():
    ws = create_workspace(actor=OPERATOR, slug="first", kind="pointwise", judge="live")
    (waiting,) = s.traffic(ws, 1)
    assert b.decision(ws, waiting) is None
    owner, url = b.member(ws, "evaluation_owner"), f"/api/v1/workspaces/first/judges/{live_judge(ws).pk}/"

    def ask(actor):
        return b.api(actor).patch(url, {"provisional": True}, content_type="application/json").status_code

    assert [ask(b.member(ws, "admin")), ask(owner), ask(owner)] == [403, 200, 409]
    assert Event.objects.get(action="judge.trusted_provisionally").actor_id == owner.user.pk
    refresh(ws)
    assert b.decision(ws, waiting) == ("pass", "judge")


@pytest.mark.parametrize(("provisional", "failures"), [(True, 10), (False, 4)])
def test_a_rubber_stamp_is_not_certified_where_failures_are_rare(provisional, failures):
    ws = untrusted(audit_rate=1, provisional=provisional)
    s.declare(ws, domain="billing")
    s.traffic(ws, 59 * failures, failures, domain="billing")
    s.answer(ws)
    assert "can be trusted" not in said(ws)
    assert not Certificate.objects.exists()
    assert s.goes_to_people(ws, domain="billing")


def test_clean_reviews_that_hold_no_failure_prove_nothing():
    """On such cases a rubber stamp and a perfect judge say the same."""
    ws = untrusted(audit_rate=1)
    s.audit(ws, 200)
    assert "have found no failure" in said(ws)
    assert (Authority(ws).grant, Certificate.objects.exists()) == (None, False)
    s.audit(ws, 0, 5, verdict="fail")
    assert Authority(ws).grant.road == "certificate"


def test_a_live_judge_that_never_spoke_is_named_and_can_be_replaced():
    ws = untrusted(judge="My-Judge")
    s.traffic(ws, 3)
    assert "“My-Judge” has sent no verdict, so it decides nothing. Verdicts came from “live”" in said(ws)
    assert "clean reviews" not in str(report(ws, refresh(ws)).next_steps) + said(ws)
    owner = b.browser(b.member(ws, "evaluation_owner"))
    assert "Verdicts came from “live”" in owner.get(f"/w/{ws.slug}/connect/").text
    owner.post(f"/w/{ws.slug}/judges/{find_judge(ws, 'live').pk}/mode/", {"mode": "live"})
    assert set(Routing.objects.values_list("judge__name", "judge_verdict")) == {("live", "pass")}
    assert "After 79 more clean reviews" in said(ws)
    b.activate(live_judge(ws))
    with pytest.raises(Conflict, match="switch of judges"):
        make_first_judge(actor=OPERATOR, judge=find_judge(ws, "My-Judge"))


def test_a_certificate_says_what_is_not_known_and_ends_when_failures_get_through():
    ws = known_to_catch_failures(audit_rate=1)
    s.audit(ws, 79)
    assert "Wrong rejections: not certified (0 of 0 audited)" in said(ws)
    assert "Failures that get through: not yet known (0 of 0)" in said(ws)
    s.traffic(ws, 300)
    s.audit(ws, 0, 4)
    assert (Certificate.objects.get().ending, Authority(ws).state) == ("failing", "none")


def test_wrong_fails_close_the_slice_to_fails_alone():
    ws = s.audited_workspace()
    s.audit(ws, 12, verdict="fail", domain="legal")
    assert s.goes_to_people(ws, verdict="fail", domain="legal")
    assert not s.goes_to_people(ws, domain="legal")


def test_closing_a_slice_recalls_its_unconfirmed_approvals():
    ws = s.audited_workspace(audit_rate=0.3)
    legal, billing = s.traffic(ws, 0, 60, domain="legal"), s.traffic(ws, 20, domain="billing")
    rejected = s.traffic(ws, 0, 3, domain="legal", verdict="fail")
    s.audit(ws)
    assert ("pass", "judge") not in {b.decision(ws, each) for each in legal}
    assert {b.decision(ws, each) for each in billing + rejected} == {("pass", "judge"), ("fail", "judge")}
    assert Change.objects.filter(cause="recalled").count() == status(ws)["pending"] > 30
    (urgent,) = s.traffic(ws, 1, impact="low", hard_types=["leap"])
    assert b.rate_next(b.member(ws, "reviewer"), ws, "pass").review.case.external_id == urgent


def test_a_recall_goes_back_no_further_than_the_last_certificate():
    ws = s.audited_workspace(audit_rate=0.5)
    s.declare(ws, domain="legal")
    before = s.traffic(ws, 200, domain="legal")
    s.audit(ws)
    since = s.traffic(ws, 0, 20, domain="legal")
    s.audit(ws)
    assert {b.decision(ws, each) for each in before} == {("pass", "judge")}
    assert ("pass", "judge") not in {b.decision(ws, each) for each in since}


@pytest.mark.parametrize("kind", [Cutover.Kind.PROMOTION, Cutover.Kind.SUCCESSION, Cutover.Kind.ROLLBACK])
def test_a_closed_slice_stays_closed_to_the_next_judge_until_its_own_audits_open_it(kind):
    ws = s.audited_workspace()
    s.audit(ws, 0, 10, domain="legal")
    make_live(OPERATOR, register_judge(actor=OPERATOR, workspace=ws, name="next"), kind)
    b.activate(find_judge(ws, "next"))
    b.show_failures(ws, "next")
    passed = {"judgments": [{"judge": "next", "verdict": "pass"}]}
    assert s.goes_to_people(ws, domain="legal", **passed)
    assert not s.goes_to_people(ws, domain="billing", **passed)
    assert report(ws, refresh(ws)).failing == [{"domain": "legal"}]
    assert "When it was closed" in b.browser(b.member(ws, "auditor")).get(f"/w/{ws.slug}/trust/").text

    s.declare(ws, domain="legal")
    s.audit(ws, 79, domain="legal", **passed)
    actions.add_to_scope(actor=OPERATOR, certificate=Certificate.objects.get())
    refresh(ws)
    assert not s.goes_to_people(ws, domain="legal", **passed)


@pytest.mark.parametrize(("passes", "missed", "kept"), [(79, 0, ["pass", "fail"]), (40, 0, ["fail"]), (400, 4, [])])
def test_a_certificate_of_the_first_release_is_tested_again(passes, missed, kept):
    ws = s.audited_workspace(require_certified=True)
    declaration, basis = s.declare(ws, domain="billing"), current_basis(ws)
    s.traffic(ws, passes, missed, domain="billing")
    s.traffic(ws, 0, 0 if missed else 39, domain="billing", verdict="fail")
    s.answer(ws)
    through = last_rated_audit(ws)
    marks = {"after_audit": 0, "through_audit": through, "watched_after": through, "spent_through": through}
    terms = {"error_limit": 0.05, "confidence": 0.95, "slices_tested": 1, "errors": missed, "audits": 79, **marks}
    mixed = Certificate(workspace=ws, declaration=declaration, judge=live_judge(ws), basis=basis.key, **terms)
    mixed.slice, mixed.expires_at = {"domain": "billing"}, timezone.now() + timedelta(days=40)
    allowed = {"slice": mixed.slice, "impacts": ["medium"], "rules": basis.rules, "expires_at": mixed.expires_at}
    mixed.scope_entry = add_entry(OPERATOR, mixed.judge, "allow", **allowed)
    mixed.save()

    retest_certificates(plan=["a migration"])
    held = Certificate.objects.filter(ended_at=None).order_by("id")
    assert [(each.verdict, each.state, each.expires_at) for each in held] == [
        (verdict, "in_scope", mixed.expires_at) for verdict in kept
    ]
    assert s.goes_to_people(ws, domain="billing") == ("pass" not in kept)


def test_a_case_that_somebody_has_open_stays_theirs_when_the_judge_gets_authority():
    ws = untrusted(audit_rate=0)
    s.traffic(ws, 3)
    rater = b.member(ws, "reviewer")
    seat = claim_seat(actor=rater, workspace=ws)
    b.activate(live_judge(ws))
    refresh(ws)
    assert status(ws)["decided_by_judge"] == 2
    assert b.rate_next(rater, ws, "pass").seat == seat
