import heapq
import random
from statistics import mean

import pytest

from review.queue.forecast import Stream, Team, Waiting, forecast


def simulate(waiting, streams, team, seed):
    """Whole reviews, distinct raters, Poisson arrivals and skewed handling times: (days to clear, late reviews)."""
    draw = random.Random(seed)
    queue = [
        {"order": (-group.priority, group.due_in_days), "seats": group.seats // group.reviews, "by": set(), "old": True}
        for group in waiting
        for _ in range(group.reviews)
    ]
    events = [(0.0, "free", person) for person in range(len(team.hours_per_day))]
    events += [(draw.expovariate(stream.reviews_per_day), "arrival", index) for index, stream in enumerate(streams)]
    heapq.heapify(events)
    queue.sort(key=lambda review: review["order"])
    now = late = 0
    while queue:
        now, kind, index = heapq.heappop(events)
        if kind == "arrival":
            stream = streams[index]
            order = (-stream.priority, now + stream.deadline_days)
            queue.append({"order": order, "seats": stream.raters, "by": set(), "old": False})
            queue.sort(key=lambda review: review["order"])
            heapq.heappush(events, (now + draw.expovariate(stream.reviews_per_day), kind, index))
            continue
        days = draw.gammavariate(2, team.seconds_per_rating / 2) / 3600 / team.hours_per_day[index]
        heapq.heappush(events, (now + days, kind, index))
        if review := next((review for review in queue if index not in review["by"]), None):
            review["by"].add(index)
            if len(review["by"]) == review["seats"]:
                queue.remove(review)
                late += review["old"] and now + days > review["order"][1]
    return now, late


@pytest.mark.parametrize(
    ("streams", "hours"),
    [
        ([], [2, 2, 2]),
        ([Stream(2, 1, 10, 2), Stream(1, 3, 20, 2)], [2, 2, 2, 2]),
        ([Stream(1, 3, 10, 2)], [6, 1, 1]),
    ],
    ids=["no arrivals", "urgent arrivals", "one keen rater"],
)
def test_forecast_follows_a_simulated_queue(streams, hours):
    waiting = [Waiting(2, 1, 100, 200), Waiting(1, 3, 300, 600)]
    team = Team(hours, 180)
    runs = [simulate(waiting, streams, team, seed) for seed in range(3)]

    result = forecast(waiting, streams, team)

    assert result.clears_in_days == pytest.approx(mean(days for days, _ in runs), rel=0.15)
    assert result.missed == pytest.approx(mean(late for _, late in runs), rel=0.15)


def test_a_queue_that_fills_faster_than_it_drains_never_clears():
    result = forecast([Waiting(1, 3, 10, 20)], [Stream(1, 3, 100, 2)], Team([1, 1], 60))

    assert result.clears_in_days is None
    assert result.backlog[24] == pytest.approx((1, 50))
    assert result.hours_to_keep_up == pytest.approx(200 / 60)
    assert result.late_arrivals > 0


def test_one_person_can_not_clear_reviews_that_need_two():
    result = forecast([Waiting(1, 3, 10, 20)], [], Team([8], 60))

    assert (result.clears_in_days, result.missed) == (None, 10)


def test_the_hours_asked_for_meet_every_deadline_and_fewer_do_not():
    waiting, streams = [Waiting(2, 1, 50, 100), Waiting(1, 3, 300, 600)], [Stream(2, 1, 20, 2)]
    needed = forecast(waiting, streams, Team([1, 1], 120)).hours_to_meet_deadlines

    assert forecast(waiting, streams, Team([needed / 2] * 2, 120)).missed == 0
    assert forecast(waiting, streams, Team([needed * 0.45] * 2, 120)).missed > 0
