"""Judges that are each good enough need not be good enough together."""

import random

import pytest

from calibration.trust.actions import certificates_of
from calibration.trust.policy import TrustPolicy
from calibration.trust.summary import act_on_audits
from review.routing import actions as routing
from review.routing.models import Decision
from tests import builders as b
from tests.calibration.trust.scenes import answer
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


def test_a_team_earns_its_safest_approvals_in_steps_once_each_critical_judge_has_caught_failures(monkeypatch):
    """The relevance judge misses failures only where it is unsure."""
    monkeypatch.setattr(routing, "draws", random.Random(0))
    ws, draws = s.team_workspace(), random.Random(0)
    b.set_policy(ws, TrustPolicy, error_limit=0.1)

    def case(*failed):
        is_sure = draws.random() < 0.6
        failed += ("relevance",) * (not is_sure and draws.random() < 0.6) + ("safety",) * (draws.random() < 0.06)
        record = s.record(s.named(*failed), stamps=["relevance"], answer="Its length gives no failure away.")
        record["judgments"][2]["confidence"] = draws.uniform(0.8, 1) if is_sure else draws.uniform(0.5, 0.6)
        return record

    def reviewed(cases, *failed):
        b.send(ws, [case(*failed) for _ in range(cases)])
        answer(ws, s.truth, scores=s.true_scores)
        return s.reported(ws).earning.main

    reviewed(220)
    outlook = reviewed(300)
    assert (outlook.state, outlook.labels.fitted) == ("held_back", 220)
    assert "grounded-judge" in outlook.held_back
    assert reviewed(25, "grounded").step >= 50

    later = b.send(ws, [case() for _ in range(50)]).case_ids
    approved = Decision.objects.filter(case__in=later, outcome="pass").values_list("case__external_id", flat=True)
    assert len(approved) > 20
    assert sum(s.truth(name) == "fail" for name in approved) <= len(approved) // 10
