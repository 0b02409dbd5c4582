"""Judges that are each good enough need not be good enough together."""

import random

import pytest

from calibration.governance.restart import suspend_by_owner
from calibration.stats.false_passes import Crosstab
from calibration.trust.actions import certificates_of
from calibration.trust.policy import TrustPolicy
from calibration.trust.summary import act_on_audits
from judgegov.base.access.roles import OPERATOR
from review.authority.grounds import Grounds
from review.authority.state import Authority
from review.authority.teams import switch_member
from review.judges.authority_models import Grant
from review.routing import actions as routing
from review.routing.models import Decision
from tests import builders as b
from tests.calibration.trust.scenes import answer
from tests.repeating import set_once
from tests.review.teams import scenes as s

pytestmark = pytest.mark.django_db
FAILING_SHARE = 0.25


def approves_alone(monkeypatch, seed, misses):
    """`misses` is the share of its criterion's failures that each judge passes. Owners look after every batch."""
    monkeypatch.setattr(routing, "draws", random.Random(seed))
    ws, draws = s.team_workspace(), random.Random(seed)

    def judged(case_id):
        stamps = [key for key, share in misses.items() if draws.random() < share]
        return s.record(case_id, stamps=stamps, answer="Its length gives no failure away.")

    for batch in range(4):
        b.send(ws, map(judged, s.some_ids(400, seed=10 * seed + batch, share=FAILING_SHARE)))
        answer(ws, s.truth, scores=s.true_scores)
        act_on_audits(ws)
    certified = certificates_of(ws).exclude(slice__verdict="fail").exists()
    assert certified or not Decision.objects.filter(outcome="pass", grant__workspace=ws).exists()
    return certified


# Of one judge's approvals 4.8% or 2% are wrong, where the limit is 5%. Of the team's, 18% or 7.6% are.
@pytest.mark.parametrize(("missed", "seed"), [(0.15, 1), (0.06, 3)])
def test_four_judges_that_are_each_inside_the_limit_are_not_certified_together(monkeypatch, missed, seed):
    assert not approves_alone(monkeypatch, seed, dict.fromkeys(s.KEYS, missed))


def test_one_such_judge_beside_three_perfect_ones_is(monkeypatch):
    assert approves_alone(monkeypatch, 3, {"relevance": 0.06})


class Unsure:
    """The relevance judge misses failures only where it is unsure."""

    def __init__(self):
        self.ws, self.draws = s.team_workspace(), random.Random(0)
        b.set_policy(self.ws, TrustPolicy, error_limit=0.1)

    def case(self, *failed):
        draws = self.draws
        is_sure = draws.random() < 0.6
        failed += ("relevance",) * (not is_sure and draws.random() < 0.6) + ("safety",) * (draws.random() < 0.06)
        record = s.record(s.named(*failed), stamps=["relevance"], answer="Its length gives no failure away.")
        record["judgments"][2]["confidence"] = draws.uniform(0.8, 1) if is_sure else draws.uniform(0.5, 0.6)
        return record

    def reviewed(self, cases, *failed):
        b.send(self.ws, [self.case(*failed) for _ in range(cases)])
        answer(self.ws, s.truth, scores=s.true_scores)
        return s.reported(self.ws).earning.main

    def approved(self, cases):
        later = b.send(self.ws, [self.case() for _ in range(cases)]).case_ids
        return Decision.objects.filter(case__in=later, outcome="pass").values_list("case__external_id", flat=True)


@set_once
def _on_a_step():
    scene = Unsure()
    scene.reviewed(220)
    scene.before_the_gate_opened = scene.reviewed(300)
    assert scene.reviewed(25, "grounded").step >= 50
    return scene


@pytest.fixture
def scene(monkeypatch):
    monkeypatch.setattr(routing, "draws", random.Random(0))
    return _on_a_step()


def test_a_team_earns_its_safest_approvals_in_steps_once_each_critical_judge_has_caught_failures(scene):
    outlook = scene.before_the_gate_opened
    assert (outlook.state, outlook.labels.fitted) == ("held_back", 220)
    assert "grounded-judge" in outlook.held_back

    approved = scene.approved(50)
    assert len(approved) > 20
    assert sum(s.truth(name) == "fail" for name in approved) <= len(approved) // 10


def test_a_step_ends_when_a_judge_whose_word_it_reads_is_suspended(scene):
    member = Authority(scene.ws).members["relevance"]
    suspend_by_owner(actor=OPERATOR, workspace=scene.ws, reason="It is sure of anything.", judge=member)
    assert not scene.approved(20)
    assert s.reported(scene.ws).earning.main.step is None
    assert not any(each.in_force for each in certificates_of(scene.ws))
    assert all(member.pk not in each.rule.formula.advisers for each in scene.ws.ladders.active())


def test_a_step_does_not_pass_to_a_team_with_another_judge(scene):
    team, proven = Authority(scene.ws).live, Grounds(labels=Crosstab(caught=30, rightly_passed=30))
    successor = s.assign_one(scene.ws, "successor", criterion="tone")
    switch_member(OPERATOR, successor, Grant.Road.CUTOVER, proven)
    records = [scene.case() for _ in range(20)]
    for record in records:
        record["judgments"][3]["judge"] = "successor"
    assert not Decision.objects.filter(case__in=b.send(scene.ws, records).case_ids, outcome="pass").exists()
    assert s.reported(scene.ws).earning.main.step is None
    assert not any(each.in_force for each in certificates_of(scene.ws))
    assert scene.ws.ladders.order_by("id").last().judge != team
