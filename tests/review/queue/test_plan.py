import heapq
import os
import random
from datetime import timedelta

import pytest
from django.utils import timezone

from review.cases.records import LabelRecord
from review.judges.authority_models import Grant
from review.labels.seats import claim_seat
from review.queue.actions import raise_breached
from review.queue.capacity import Scenario, current_plan
from review.rating.actions import submit_rating
from tests import builders as b

pytestmark = pytest.mark.django_db
HOUR = 3600


@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("FORECAST_SEEDS", 1))))
def test_the_forecast_is_within_15_percent_of_the_real_queue(time_machine, seed):
    """The product's own routing, seats and breaches under a moved clock. The forecast sees only what it measures."""
    draw, start = random.Random(seed), timezone.now()
    time_machine.move_to(start, tick=False)
    ws = b.workspace()
    raters = [b.member(ws, "reviewer") for _ in range(3)]
    b.send(ws, [b.record(verdict=None, impact=draw.choice(["low", "medium"])) for _ in range(150)])
    events = [(0.0, "claim", index) for index in range(3)] + [(6.0 * HOUR, "arrive", 0), (48.0 * HOUR, "plan", 0)]
    heapq.heapify(events)
    held, expected, now = {}, None, 0.0
    while expected is None or ws.reviews.backlog().exists():
        now, kind, index = heapq.heappop(events)
        time_machine.move_to(start + timedelta(seconds=now), tick=False)
        if kind == "plan":
            expected = current_plan(ws).forecast(Scenario()).clears_in_days
        elif kind == "arrive":
            b.send(ws, [b.record(impact=draw.choice(["high", "medium", "low"])) for _ in range(draw.randint(2, 6))])
            raise_breached(ws)
            heapq.heappush(events, (now + 6 * HOUR, "arrive", 0))
        elif kind == "claim":
            if seat := claim_seat(actor=raters[index], workspace=ws):
                held[index] = seat.pk
            heapq.heappush(events, (now + draw.gammavariate(3, 40), "submit", index))
        else:
            if index in held:
                answer = LabelRecord(rater="x", verdict="pass")
                submit_rating(actor=raters[index], workspace=ws, seat_id=held.pop(index), answer=answer)
            heapq.heappush(events, (now + draw.uniform(0.5, 1.5) * HOUR * (0.7, 1, 1.3)[index], "claim", index))

    took = (now - 48 * HOUR) / (24 * HOUR)
    print(f"forecast {expected:.2f} days, queue {took:.2f} days")
    assert expected == pytest.approx(took, rel=0.15)


@pytest.fixture
def ws(time_machine):
    """Two days with 100 cases each, a fifth of them escalated, and two reviewers on the assumed pace."""
    time_machine.move_to(timezone.now(), tick=False)
    ws = b.workspace()
    b.member(ws, "reviewer"), b.member(ws, "reviewer")
    b.send(ws, [b.record() for _ in range(30)])
    time_machine.shift(timedelta(hours=49))
    b.send(ws, [b.record(hard_types=["missing_premise"] if n % 5 == 0 else []) for n in range(200)])
    return ws


def test_changes_of_people_and_rules(ws):
    api = b.api(b.member(ws, "auditor"))

    def ask(query=""):
        return api.get(f"/api/v1/workspaces/{ws}/capacity/?{query}").json()

    now = ask()
    assert (now["assumed"], now["cases_per_day"]) == (True, 100)
    assert now["clears_in_days"] == pytest.approx(80 / (120 - 40))
    assert now["suspension_hours"] == pytest.approx(80 * 2 * 120 / HOUR)
    assert ask("more_reviewers=2")["clears_in_days"] == pytest.approx(80 / (240 - 40))
    assert ask("raters=1")["clears_in_days"] == pytest.approx(40 / (120 - 20))
    assert ask("rule_off=hard_type&audit_rate=0.1")["hours_to_keep_up"] == pytest.approx(10 * 2 * 120 / HOUR)
    assert ask("auto_pass=false")["clears_in_days"] is None
    assert api.get(f"/api/v1/workspaces/{ws}/capacity/?hours_each=0").status_code == 400


def test_without_a_grant_every_case_is_work(ws):
    Grant.objects.update(revoked_at=timezone.now())

    page = b.browser(b.member(ws, "admin")).get(f"/w/{ws}/capacity/?hours_each=99")

    assert "The backlog never clears" in page.text
    assert "hours_each" in page.context["form"].errors
    restored = next(row for row in page.context["rows"] if row["label"] == "Judge restored")
    assert restored["forecast"].clears_in_days == pytest.approx(1)


def test_a_team_that_has_kept_up_is_asked_for_its_hours_and_not_told_that_it_never_will(ws, time_machine):
    for rater in [b.member(ws, "reviewer"), b.member(ws, "reviewer")] * 10:
        claim_seat(actor=rater, workspace=ws)
        time_machine.shift(timedelta(seconds=30))
        b.rate_next(rater, ws, "pass")
    admin = b.member(ws, "admin")

    page = b.browser(admin).get(f"/w/{ws}/capacity/")

    assert "clears only if reviewers work more than lately" in page.text
    assert "Everyone rates 2 hours a day" in page.text
    assert sum(count for _, _, count in page.context["misses"]) == page.context["result"].missed
    time_machine.shift(timedelta(days=2))
    assert "The backlog never clears" in b.browser(admin).get(f"/w/{ws}/capacity/").text
