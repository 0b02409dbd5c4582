"""A workspace that only watches asks people for the random sample, and decides nothing else."""

import random

import pytest
from django.urls import reverse

from calibration.trust.labels import traffic_history
from judgegov.base.access.models import User, Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Conflict
from judgegov.base.policies.queries import current
from review.queue.capacity import Scenario, current_plan
from review.routing.models import Decision, Routing
from review.routing.policy import RoutingPolicy
from review.routing.queries import status
from review.routing.rerouting import route_again
from review.routing.waiting import decide_waiting
from review.routing.watching import send_watched_to_people
from tests import builders as b

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    monkeypatch.setattr("review.routing.actions.draws", random.Random(1))


def mixed(count):
    return [b.record(hard_types=["math"] if number % 2 else []) for number in range(count)]


def asked(ws):
    return set(ws.reviews.backlog().values_list("case", flat=True))


def drawn(ws):
    return {each.pk for each in Routing.objects.filter(workspace=ws) if each.is_drawn}


@pytest.mark.parametrize("trusted", [True, False])
def test_people_get_the_sample_and_nothing_is_approved(trusted):
    ws = b.workspace(watch_only=True, audit_rate=0.2, raters=1, provisional=trusted)
    b.send(ws, mixed(60))
    assert asked(ws) == drawn(ws) != set()
    assert decide_waiting(ws) == route_again(actor=OPERATOR, workspace=ws) == 0
    assert not Decision.objects.exists()

    b.drain(ws, [b.member(ws, "reviewer")], "pass")
    assert (status(ws)["decided_by_people"], status(ws)["pending"]) == (len(drawn(ws)), 60 - len(drawn(ws)))
    history = traffic_history(ws)
    assert (sum(history.weights.values()), history.waiting) == (pytest.approx(60), {})


def test_a_late_verdict_is_noted_and_decides_nothing():
    ws = b.workspace(watch_only=True)
    b.send(ws, [b.record("late", judgments=[])])
    b.send(ws, [b.record("late", "fail")])
    assert (Routing.objects.get().judge_verdict, b.decision(ws, "late"), asked(ws)) == ("fail", None, set())


@pytest.mark.parametrize("trusted", [True, False])
def test_it_can_be_changed_either_way(trusted, django_capture_on_commit_callbacks):
    ws = b.workspace(audit_rate=0.2, provisional=trusted)
    b.send(ws, mixed(60))
    begun = b.rate_next(b.member(ws, "reviewer"), ws, "pass") and ws.reviews.get(ratings__isnull=False).case_id
    before = asked(ws)

    with django_capture_on_commit_callbacks(execute=True):
        b.set_policy(ws, RoutingPolicy, watch_only=True)
    assert asked(ws) == drawn(ws) | {begun}
    assert not Routing.objects.filter(turn="waiting").exists()
    with pytest.raises(Conflict):
        send_watched_to_people(actor=OPERATOR, workspace=ws)

    b.set_policy(ws, RoutingPolicy, watch_only=False)
    assert asked(ws) == drawn(ws) | {begun}
    send_watched_to_people(actor=OPERATOR, workspace=ws)
    assert asked(ws) == before
    b.send(ws, [b.record("new")])
    assert b.decision(ws, "new") == (("pass", "judge") if trusted else None)


def test_it_is_a_question_for_a_new_workspace_and_the_pages_follow_it():
    admin = b.member(b.workspace(), "admin")
    User.objects.update(is_superuser=True)
    page = b.browser(admin)
    page.post(reverse("workspace-new"), {"name": "a", "kind": "pointwise", "raters": 1, "watch_only": "yes"})
    page.post(reverse("workspace-new"), {"name": "b", "kind": "pointwise", "raters": 1, "watch_only": "no"})
    body = {"slug": "c", "kind": "pointwise", "judge": "live", "watch_only": True}
    b.api(admin).post("/api/v1/workspaces/", body, "application/json")
    made = [Workspace.objects.get(slug=slug) for slug in "abc"]
    assert [current(each, RoutingPolicy).watch_only for each in made] == [True, False, True]

    b.send(made[2], mixed(4))
    assert "only watches" in page.get("/w/c/overview/").text
    deciders = page.get(reverse("trust-map", args=["c"])).text
    assert ("Nobody" in deciders, ">People<" in deciders.replace(" ", "")) == (True, False)
    [stream] = current_plan(made[2]).streams(Scenario(cases_per_day=1000, audit_rate=0.05))
    assert stream.reviews_per_day == 50
