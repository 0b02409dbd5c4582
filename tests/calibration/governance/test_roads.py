"""Whatever happens in whatever order, only a judge that catches failures holds authority on evidence."""

import os
import random

import pytest
import time_machine
from django.utils import timezone

from review.authority.state import Authority
from review.judges.authority_models import Grant
from review.judges.queries import find_judge, live_judge
from review.routing import actions as routing
from review.routing.models import Decision
from tests import builders as b
from tests.calibration.governance.walk import LOOSEST, SOUND, UNSOUND, TeamWalk, Walk

pytestmark = pytest.mark.django_db
STEPS = int(os.environ.get("WALK_STEPS", 10))


@pytest.fixture
def walk(monkeypatch, django_capture_on_commit_callbacks):
    with time_machine.travel(timezone.now()) as clock:

        def begin(seed, first_judge, bad_share, kind=Walk):
            monkeypatch.setattr(routing, "draws", random.Random(seed))
            random.seed(seed)
            return kind(seed, first_judge, bad_share, clock, django_capture_on_commit_callbacks)

        yield begin


@pytest.mark.parametrize(
    ("seed", "first_judge", "bad_share"), [(1, "stamp", 0.02), (4, "coin", 0.9), (5, "perfect", 0.08)]
)
def test_an_unsound_judge_never_holds_authority_and_a_perfect_one_gets_it(walk, seed, first_judge, bad_share):
    scene = walk(seed, first_judge, bad_share)
    if first_judge in UNSOUND:  # Otherwise each road's own tests stop it, and the gate is never asked.
        scene.loosen()
    scene.go(STEPS)

    if not Authority(scene.ws).suspension:
        scene.take(scene.suspend)
    stopped = {live_judge(scene.ws).name, Authority(scene.ws).suspension.judge.name}
    successor = find_judge(scene.ws, next((name for name in SOUND if name not in stopped), live_judge(scene.ws).name))
    scene.take(scene.restart, successor)
    assert Authority(scene.ws).grant.judge == successor, scene.trail


@pytest.mark.parametrize("unsound", UNSOUND)
def test_the_gate_holds_where_owners_have_loosened_every_limit(walk, unsound):
    scene = walk(6, unsound, 0.08)
    scene.loosen()
    for step in (scene.certificate, scene.certificate, scene.calibration, scene.regression_audit, scene.suspend):
        scene.take(step)
    for name in UNSOUND:
        scene.take(scene.restart, find_judge(scene.ws, name))
    assert scene.roads_taken() == set()


def test_a_perfect_judge_gets_through_on_every_road(walk):
    scene = walk(7, "perfect", 0.2)
    b.set_policy(scene.ws, next(iter(LOOSEST)), not_worse_margin=0.1, missed_failure_margin=0.1)
    scene.any_judge = lambda: find_judge(scene.ws, "second")
    earning = [scene.traffic, scene.traffic, scene.provisional, scene.calibration, scene.regression_audit]
    for step in (*earning, scene.cutover, scene.rollback, scene.fallback, scene.suspend, scene.restart):
        scene.take(step)
    scene.take(scene.provisional)
    assert scene.roads_taken() == set(Grant.Road.values)


@pytest.mark.parametrize(("seed", "first_judge"), [(1, "stamp"), (6, "perfect")])
def test_a_team_never_approves_on_evidence_with_an_unsound_member_and_does_with_a_sound_one(walk, seed, first_judge):
    scene = walk(seed, first_judge, 0.2, TeamWalk)
    for step in (scene.traffic, scene.traffic):
        scene.take(step)
    approvals = Decision.objects.filter(outcome="pass", grant__isnull=False)
    scene.take(scene.traffic)
    assert approvals.exists() == (first_judge in SOUND)
    scene.go(STEPS)
    scene.take(scene.traffic)


def test_a_team_that_was_suspended_as_a_whole_is_restarted_as_a_whole(walk):
    scene = walk(8, "perfect", 0.3, TeamWalk)
    for step in (scene.traffic, scene.traffic, scene.suspend):
        scene.take(step)
    scene.restart(live_judge(scene.ws))
    assert Authority(scene.ws).grant.road == Grant.Road.RESTART
