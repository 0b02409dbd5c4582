from datetime import timedelta

import pytest
from django.utils import timezone

from calibration.trust.planning import AuditBudget, adopt_plan, plan
from calibration.trust.replay import ReplayRequest, replay
from calibration.trust.summary import refresh
from calibration.trust.trends import pass_rates, trends
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Forbidden
from review.cases.queries import find_case
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.calibration.trust import scenes as s


def days_ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


@pytest.fixture
def uneven():
    """50 wrong verdicts that are all labelled, and 200 right ones of which a tenth are."""
    ws = s.audited_workspace(audit_rate=0.1)
    s.traffic(ws, 0, 50, hard_types=["leap"], model="small")
    s.traffic(ws, 200, model="large")
    s.answer(ws)
    return ws


def test_the_true_pass_rate_is_not_the_rate_among_labelled_cases(uneven):
    found = pass_rates(uneven)
    assert (found.overall.judge.value, found.overall.true.value) == (1, pytest.approx(0.8))
    assert found.overall.true.passed / found.overall.true.labelled < 0.5
    assert {each.generator: each.true.value for each in found.generators} == {"small": 0, "large": 1}


def test_unresolved_escalations_widen_the_interval_to_all_that_they_could_be():
    ws = s.audited_workspace()
    s.audit(ws, 6)
    s.traffic(ws, 4, hard_types=["leap"])
    true = pass_rates(ws).overall.true
    assert (true.low, true.high, true.backlog) == pytest.approx((0.6, 1, 0.4))


def test_a_generator_wins_on_either_side_and_a_tie_is_no_win():
    ws = b.workspace("pairwise")
    rows = [("x", "y", "a"), ("y", "x", "b"), ("x", "y", "tie"), ("x", "y", "b")]
    b.send(ws, [b.pair(model_a=a, model_b=other, labels=[{"rater": "r", "verdict": won}]) for a, other, won in rows])
    rates = {each.generator: (each.true.value, each.judge.value) for each in pass_rates(ws).generators}
    assert rates == {"x": (0.5, 0.75), "y": (0.25, 0.25)}


def test_replay_weights_cases_by_their_chance_of_being_labelled(uneven):
    current, tried = replay(uneven, ReplayRequest(rules=[])).policies[-2:]
    assert (current.sent.value, current.errors.value) == (pytest.approx(0.2), 0)
    assert (tried.sent.value, tried.errors.value) == (0, pytest.approx(0.2))
    assert (current.reviewer_hours, tried.reviewer_hours) == pytest.approx((280 / 30, 100 / 30))


def test_replay_tries_panels_and_confidence_thresholds():
    ws = b.workspace()
    for label, second, confidence, cases in (
        ("pass", "pass", 0.95, 90),
        ("fail", "fail", 0.95, 6),
        ("fail", "pass", 0.6, 4),
    ):
        judgments = [
            {"judge": "live", "verdict": "pass", "confidence": confidence},
            {"judge": "second", "verdict": second},
        ]
        s.traffic(ws, cases, judgments=judgments, labels=[{"rater": "r", "verdict": label}])
    found = replay(ws, ReplayRequest(panel=["second"]))
    outcomes = {each.name: (each.sent.count, each.errors.count, round(each.model_calls)) for each in found.policies}
    assert outcomes["Current policy"] == (0, 10, 1000)
    assert outcomes["Your policy"] == (6, 4, 2000)
    assert outcomes["Confidence 0.7"] == (10, 0, 2000)
    assert {each.rule: each.verdict for each in found.rules}["judge_disagreement"] == "earns_its_cost"


def test_audits_and_escalations_are_overturned_apart(uneven):
    found = trends(uneven)
    assert (found.overturned_on_audit.recent.value, found.overturned_on_escalation.recent.value) == (0, 1)
    assert (found.sent_to_people.recent.value, found.hard_case_accuracy.recent.n) == (pytest.approx(0.2), 50)
    assert found.order_stability.recent.value is None


def test_missed_major_failures_count_high_impact_and_critical_failures_only():
    ws = b.workspace()
    failed = {"labels": [{"rater": "r", "verdict": "fail"}]}
    b.send(
        ws, [b.record(impact="high", **failed), b.record(verdict="fail", impact="high", **failed), b.record(**failed)]
    )
    missed = trends(ws).missed_major_failures.recent
    assert (missed.count, missed.n) == (1, 2)
    assert trends(ws).major_failures_let_through.recent.count == 0  # High impact goes to people.


def test_the_overview_says_how_many_missed_major_failures_got_through():
    ws = b.workspace()
    labels = [{"rater": "r", "verdict": "fail", "criteria": ["factuality"]}]
    b.send(ws, [b.record(impact=impact, labels=labels) for impact in ("high", "medium")])
    page = b.browser(b.member(ws, "evaluation_owner")).get(f"/w/{ws.slug}/trust/history/").text
    assert "People caught 1 of the 2 before any decision. 1 got through." in page


@pytest.mark.parametrize(("wrong_now", "worse"), [(8, True), (0, False)])
def test_fewer_escalations_with_more_overturns_is_no_improvement(wrong_now, worse):
    ws = s.audited_workspace()
    s.traffic(ws, 40, created_at=days_ago(20))
    s.traffic(ws, 20, hard_types=["leap"], created_at=days_ago(20))
    s.audit(ws, 40, wrong_now)
    assert refresh(ws).trends.automation_has_not_improved is worse
    page = b.browser(b.member(ws, "auditor")).get(f"/w/{ws.slug}/overview/")
    assert ("Automation has not improved" in page.text) is worse


def test_an_adopted_plan_sets_the_probability_that_each_new_case_stores():
    ws = s.audited_workspace(audit_rate=0)
    s.traffic(ws, 200, domain="billing")
    s.traffic(ws, 50, domain="legal")
    s.declare(ws, domain="billing", length="short")
    s.declare(ws, domain="legal")
    budget = AuditBudget(hours_per_week=61, floor=0.02, seconds_per_rating=3600)
    preview = plan(ws, budget)
    assert [(each.name, each.rate) for each in preview.slices] == [("billing + short length", 0.3), ("legal", 0.02)]
    assert preview.hours_planned == pytest.approx(61)
    with pytest.raises(Forbidden):
        adopt_plan(actor=b.member(ws, "auditor"), workspace=ws, budget=budget)

    adopt_plan(actor=OPERATOR, workspace=ws, budget=budget)
    sent = s.traffic(ws, 1, domain="billing") + s.traffic(ws, 1, domain="legal")
    assert [find_case(ws, each).routing.audit_probability for each in sent] == [0.3, 0.02]


def test_raising_a_slice_s_rate_keeps_the_audits_of_both_periods():
    ws = s.audited_workspace(audit_rate=0.2)
    s.declare(ws, domain="billing")
    before = s.row(s.figures_after_audit(ws, 50, domain="billing"), domain="billing").errors.n
    b.set_policy(ws, RoutingPolicy, audit_rates=[{"dimension": "domain", "value": "billing", "rate": 1}])
    assert s.row(s.figures_after_audit(ws, 30, domain="billing"), domain="billing").errors.n == before + 30 > 30
