"""Judges that are each good enough need not be good enough together."""

import random

import pytest

from calibration.trust.actions import certificates_of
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
        s.reported(ws)
    certified = certificates_of(ws).exclude(slice__verdict="fail").exists()
    assert certified or not Decision.objects.filter(outcome="pass", grant__workspace=ws).exists()
    return certified


# Of one judge's approvals 4.8% or 2% are wrong, where the limit is 5%. Of the team's, 18% or 7.6% are.
@pytest.mark.parametrize(("missed", "seed"), [(0.15, 1), (0.06, 3)])
def test_four_judges_that_are_each_inside_the_limit_are_not_certified_together(monkeypatch, missed, seed):
    assert not approves_alone(monkeypatch, seed, dict.fromkeys(s.KEYS, missed))


def test_one_such_judge_beside_three_perfect_ones_is(monkeypatch):
    assert approves_alone(monkeypatch, 3, {"relevance": 0.06})
