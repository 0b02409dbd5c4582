"""A judge that errs too often earns its safest verdicts, with no owner's action but a limit and an adviser."""

import random
from datetime import timedelta
from itertools import count

import pytest
import time_machine
from django.utils import timezone

from calibration.governance.restart import suspend_by_owner
from calibration.trust import steps
from calibration.trust.actions import certificates_of, change_earning
from calibration.trust.policy import TrustPolicy
from calibration.trust.report import report
from calibration.trust.summary import act_on_audits, refresh
from judgegov.base.access.roles import OPERATOR
from judgegov.base.policies.queries import current
from review.authority.state import Authority
from review.calls.runner import finish_traffic
from review.judges.authority_models import Fallback
from review.judges.queries import find_judge
from review.labels.seats import claim_seat
from review.rating.notes import skip
from review.routing import actions
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.calibration.trust import scenes
from tests.judging import called_judge
from tests.repeating import set_once
from tests.vendor import Vendor

pytestmark = pytest.mark.django_db
_numbers = count()


class Pairs:
    """The judge is wrong the more often, the less sure its adviser is."""

    def __init__(self, *, advisers=("second",), limit=0.1, orders=("ab", "ba"), seed=1):
        self.ws = b.workspace("pairwise", provisional=False, raters=1, audit_rate=0.05, advisers=advisers)
        b.set_policy(self.ws, TrustPolicy, error_limit=limit)
        self.chance, self.truth, self.orders = random.Random(seed), {}, orders

    def send(self, cases, wrong=lambda doubt: 0.7 if doubt > 0.7 else 0.01, confidence=None, **fields):
        records = []
        for _ in range(cases):
            doubt, said = self.chance.random(), self.chance.choice("ab")
            judgments = [{"judge": "live", "order": order, "verdict": said} for order in self.orders]
            sure = confidence(doubt) if confidence else 1 - doubt / 2
            judgments.append({"judge": "second", "verdict": said, "confidence": sure})
            records.append(record := b.pair(f"pair-{next(_numbers):06}", judgments=judgments, **fields))
            is_wrong = self.chance.random() < wrong(doubt)
            self.truth[record["id"]] = ("b" if said == "a" else "a") if is_wrong else said
        b.send(self.ws, records)
        return [each["id"] for each in records]

    def review(self, until=lambda: False, at_once=60):
        while True:
            act_on_audits(self.ws)
            if until() or not scenes.answer(self.ws, self.truth.__getitem__, most=at_once):
                return

    def decided(self, among=None):
        found = Routing.objects.filter(workspace=self.ws, decision__grant__isnull=False)
        return found if among is None else found.filter(case__external_id__in=among)

    @property
    def outlook(self):
        return refresh(self.ws).earning.main


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    monkeypatch.setattr(actions, "draws", random.Random(0))


def test_a_backlog_is_proven_step_by_step_and_most_of_the_safe_cases_need_nobody():
    scene = Pairs()
    scene.send(1000)
    scene.review(until=scene.ws.ladders.exists)
    outlook = scene.outlook
    assert (outlook.state, outlook.step, outlook.next_step) == ("proving", None, 30)
    assert outlook.labels_needed > 0
    assert outlook.hours_saved > 0

    scene.review(until=scene.decided().exists)
    assert scene.ws.reviews.settled().count() <= 400

    scene.review()
    unseen = scene.decided().exclude(case__in=scene.ws.reviews.settled().values("case"))
    said = dict(unseen.values_list("case__external_id", "decision__outcome"))
    assert len(said) > 300
    assert sum(scene.truth[case] != verdict for case, verdict in said.items()) < 0.1 * len(said)
    [held] = [each for each in certificates_of(scene.ws) if each.in_force]
    assert held.after_audit == scene.ws.ladders.active().get().after_audit
    found = report(scene.ws, refresh(scene.ws))
    assert found.certified == [held.slice]
    assert found.statement.tone == "good"
    assert 0.6 < found.trust_map.coverage.alone.value < 0.8
    labels = found.earning.main.labels
    assert labels.fitted + labels.proving + labels.behind_open + labels.other <= scene.ws.reviews.settled().count()
    page = b.browser(b.member(scene.ws, "admin")).get(f"/w/{scene.ws.slug}/trust/steps/")
    assert f"safest {found.earning.main.step}%" in page.text

    later = scene.send(100)
    assert 55 < scene.decided(later).count() < 85


def test_a_judge_that_is_not_named_has_no_effect_but_is_suggested():
    scene = Pairs(advisers=())
    scene.send(200)
    scene.review()
    earning = refresh(scene.ws).earning
    assert not scene.decided().exists()
    assert (earning.main.state, earning.suggested_advisers) == ("out_of_reach", ["second"])
    assert earning.main.limit_in_reach > 0.2

    admin = b.browser(b.member(scene.ws, "admin"))
    admin.post(f"/w/{scene.ws.slug}/trust/steps/", {"advisers": "", "adviser": ["second"]})
    assert current(scene.ws, RoutingPolicy).advisers == ("second",)
    outlook = scene.outlook
    assert (outlook.state, outlook.cases_at_hand) == ("proving", 0)


def test_a_called_judge_is_asked_only_once_named_and_only_where_a_step_could_decide():
    ws = b.workspace(provisional=False)
    with Vendor(lambda shown: "pass") as vendor:
        called_judge(ws, vendor, "second", limits={"shadow_rate": 0})
        finish_traffic(ws, b.send(ws, [b.record()]).case_ids)
        assert not vendor.requests
        change_earning(actor=OPERATOR, workspace=ws, more_advisers=["second"])
        finish_traffic(ws, b.send(ws, [b.record(), b.record(hard_types=["leap"])]).case_ids)
    assert len(vendor.requests) == 1


def test_coin_tosses_earn_nothing():
    scene = Pairs(limit=0.3)
    scene.send(400, wrong=lambda doubt: 0.5)
    scene.review(at_once=100)
    assert not certificates_of(scene.ws).exists()
    assert scene.outlook.state == "out_of_reach"


def test_a_pause_stops_the_fit_and_resuming_needs_nothing_more():
    scene = Pairs()
    change_earning(actor=OPERATOR, workspace=scene.ws, earning=False)
    scene.send(200)
    scene.review(at_once=200)
    assert (scene.outlook.state, scene.ws.ladders.count()) == ("paused", 0)
    change_earning(actor=OPERATOR, workspace=scene.ws, earning=True)
    assert scene.outlook.state == "proving"


@set_once
def earned(**options):
    scene = Pairs(**options)
    for cases in (210, 350):
        scene.send(cases, domain="billing")
        scene.review(at_once=cases)
    assert scene.outlook.step >= 60
    return scene


def test_a_judge_that_only_ever_sees_one_order_earns_its_share_too():
    scene = earned(orders=("ab",))
    assert scene.decided(scene.send(40, domain="billing")).count() > 15


def test_a_few_clean_audits_of_all_cases_do_not_end_the_proof_of_a_step():
    scene = Pairs(orders=("ab",))  # Then the labels before the fit are no audits of all cases.
    scene.send(210)
    scene.review(at_once=210)
    scene.send(5, wrong=lambda doubt: 0)
    scene.review()
    assert scene.outlook.state == "proving"


def test_steps_for_a_judges_fails_do_not_put_off_the_certificate_that_its_passes_nearly_have():
    ws, chance = b.workspace(provisional=False, raters=1), random.Random(1)
    cases = [(f"right-{n}", "pass", 0.5 + n % 50 / 100) for n in range(108)]
    cases += [(f"wrong-{n}", "pass", 0.7) for n in range(2)]
    cases += [(f"wrong-and-caught-{n}", "fail", chance.uniform(0.8, 1)) for n in range(60)]
    cases += [(f"right-but-failed-{n}", "fail", chance.uniform(0.5, 0.7)) for n in range(40)]
    judged = [(id, {"judge": "live", "verdict": verdict, "confidence": sure}) for id, verdict, sure in cases]
    b.send(ws, [b.record(id, judgments=[judgment]) for id, judgment in judged])
    scenes.answer(ws)
    act_on_audits(ws)
    assert not certificates_of(ws).exists()
    assert list(ws.ladders.active().get().aims) == ["fail"]


def test_a_refit_leaves_the_certified_step_deciding():
    scene = earned()
    step = scene.outlook.step
    b.send(scene.ws, [b.pair(judgments=[{"judge": "third", "verdict": "a"}])])
    change_earning(actor=OPERATOR, workspace=scene.ws, more_advisers=["third"])
    assert scene.outlook.step == step
    assert scene.ws.ladders.count() >= 2
    assert scene.decided(scene.send(40, domain="billing")).count() > 15


def test_after_a_change_of_rules_the_fit_waits_for_traffic_under_them():
    scene = earned()
    b.set_policy(scene.ws, RoutingPolicy, unseen_media=False)
    outlook = scene.outlook
    assert (outlook.state, outlook.step, outlook.labels_needed) == ("learning", None, 200)
    scene.send(200, domain="billing")
    scene.review(at_once=200)
    assert scene.outlook.state == "proving"


def test_a_step_that_new_cases_no_longer_fall_in_gives_way_to_a_new_rule(monkeypatch):
    monkeypatch.setattr(steps, "NEWEST_CASES", 100)
    scene = earned()
    first = scene.ws.ladders.active().get()
    scene.send(100, confidence=lambda doubt: 0.6 - doubt / 10, domain="billing")  # The adviser is now sure of nothing.
    found = report(scene.ws, refresh(scene.ws))
    assert (found.earning.main.state, found.statement.tone) == ("outdated", "warn")
    assert found.earning.main.labels_needed <= 100
    scene.review(at_once=100)
    assert scene.ws.ladders.active().order_by("id").last().pk > first.pk


def test_owners_hear_that_a_step_is_about_to_expire():
    scene = earned()
    owner = b.member(scene.ws, "evaluation_owner")
    with time_machine.travel(timezone.now() + timedelta(days=85)):
        act_on_audits(scene.ws)
        assert "clean audits renew it" in b.browser(owner).get("/inbox/").text


def test_a_skipped_review_that_holds_up_the_count_is_named():
    scene = Pairs()
    scene.send(20)
    rater = b.member(scene.ws, "reviewer")
    skip(actor=rater, workspace=scene.ws, seat_id=claim_seat(actor=rater, workspace=scene.ws).pk, reason="Too long")
    b.rate_next(rater, scene.ws, "a")
    assert report(scene.ws, refresh(scene.ws)).next_steps[0].path == "queue/?attention=unstaffed"
    b.member(scene.ws, "reviewer")
    assert refresh(scene.ws).backlog.stuck == 0


def test_the_countdown_says_when_the_rules_keep_most_reviews_from_counting():
    scene = Pairs()
    scene.send(5)
    scene.send(15, hard_types=["leap"])
    assert "25% of cases" in report(scene.ws, refresh(scene.ws)).statement.detail


def test_a_domain_whose_safest_verdicts_are_wrong_is_closed_and_the_step_goes_on_elsewhere():
    scene = earned()
    b.set_policy(scene.ws, RoutingPolicy, audit_rate=0.5)
    legal = scene.send(80, wrong=lambda doubt: 0.8, domain="legal")
    scene.review(at_once=80)
    assert not scene.decided(legal).exclude(case__in=scene.ws.reviews.settled().values("case")).exists()
    assert not scene.decided(scene.send(20, domain="legal")).exists()
    assert scene.decided(scene.send(40, domain="billing")).count() > 15
    assert scene.outlook.left_out == [{"domain": "legal"}]


def test_a_step_that_fails_stops_deciding_and_its_decisions_are_recalled():
    scene = earned()
    b.set_policy(scene.ws, RoutingPolicy, audit_rate=0.5)
    bad = scene.send(80, wrong=lambda doubt: 0.8, domain="billing")
    scenes.answer(scene.ws, scene.truth.__getitem__)
    act_on_audits(scene.ws)
    assert not scene.decided(bad).exclude(case__in=scene.ws.reviews.settled().values("case")).exists()
    assert not scene.decided(scene.send(20, domain="billing")).exists()


def test_a_step_lets_no_fallback_decide_and_does_not_outlive_a_suspension():
    scene = earned()
    proven = {"labels": [60, 0, 0, 0]}
    Fallback.objects.create(workspace=scene.ws, judge=find_judge(scene.ws, "second"), error_limit=0.1, grounds=proven)
    suspend_by_owner(actor=OPERATOR, workspace=scene.ws, reason="A complaint.")
    assert Authority(scene.ws).grant is None
    assert not scene.decided(scene.send(10, domain="billing")).exists()
    act_on_audits(scene.ws)
    assert not any(each.in_force for each in certificates_of(scene.ws))
    assert not scene.ws.ladders.active().exists()


def test_an_advisers_later_doubt_takes_a_decision_back():
    scene = earned()
    case = scene.decided(scene.send(20, domain="billing")).select_related("case", "decision").first()
    other = "b" if case.decision.outcome == "a" else "a"
    doubts = [{"judge": "second", "verdict": other, "confidence": 0.99, "repeat": repeat} for repeat in (2, 3, 4)]
    b.send(scene.ws, [b.pair(case.case.external_id, judgments=doubts, domain="billing")])
    assert not scene.decided([case.case.external_id]).exists()


@pytest.mark.parametrize("certified_first", [True, False])
def test_one_bad_domain_does_not_stop_the_rest(certified_first):
    ws = b.workspace(provisional=False, raters=1, audit_rate=1)
    b.show_failures(ws)
    if certified_first:
        scenes.audit(ws, 100, domain="billing")
    scenes.traffic(ws, 10, 30, domain="legal")
    scenes.audit(ws, 40, domain="billing")
    scenes.audit(ws, 0, 20, domain="legal")
    scenes.audit(ws, 45, domain="billing")
    assert scenes.goes_to_people(ws, domain="legal")
    assert not scenes.goes_to_people(ws, domain="billing")
    assert refresh(ws).map.default.let_through.share.count == 0
