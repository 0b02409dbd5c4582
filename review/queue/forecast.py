"""The backlog forecast: work flows through the queue's own order at the rate the team can rate it."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

HORIZON_DAYS = 90
STEPS_PER_DAY = 24


@dataclass(frozen=True)
class Waiting:
    """Open reviews that share a place in the queue. Higher priority goes first, then the earlier deadline."""

    priority: int
    due_in_days: float
    reviews: float
    seats: float


@dataclass(frozen=True)
class Stream:
    """Reviews that keep arriving on the same terms."""

    priority: int
    deadline_days: float
    reviews_per_day: float
    raters: float


@dataclass(frozen=True)
class Team:
    """Each person's hours of rating per calendar day, and the mean time one rating takes."""

    hours_per_day: Sequence[float]
    seconds_per_rating: float

    def seats_per_day(self, raters: float) -> float:
        """Nobody rates a review twice, so a keen rater can't make up for a missing second one."""
        paces = sorted(hours * 3600 / self.seconds_per_rating for hours in self.hours_per_day)
        reviews = min(sum(paces[: max(len(paces) - keen, 0)]) / (raters - keen) for keen in range(math.ceil(raters)))
        return reviews * raters


@dataclass(frozen=True)
class Miss:
    """Reviews open today that will be finished after their deadline."""

    priority: int
    due_in_days: float
    reviews: float


@dataclass(frozen=True)
class Forecast:
    clears_in_days: float | None  # None: work arrives at least as fast as it is done
    backlog: list[tuple[float, float]]  # (days from now, open reviews), hourly
    misses: list[Miss]
    late_arrivals: float  # reviews yet to arrive that fall due, and are late, within the horizon
    hours_to_keep_up: float
    hours_to_meet_deadlines: float
    hours_usable: float

    @property
    def missed(self) -> int:
        return round(sum(miss.reviews for miss in self.misses))


def forecast(waiting: Sequence[Waiting], streams: Sequence[Stream], team: Team) -> Forecast:
    waiting = [group for group in waiting if group.seats > 0]
    streams = [stream for stream in streams if stream.reviews_per_day > 0]
    seats = sum(group.seats for group in waiting)
    arriving = sum(stream.reviews_per_day * stream.raters for stream in streams)
    # Seats per review over the work of the coming week.
    reviews = sum(group.reviews for group in waiting) + 7 * sum(stream.reviews_per_day for stream in streams)
    pace = team.seats_per_day(max((seats + 7 * arriving) / reviews, 1) if reviews else 1)

    clears = seats / (pace - arriving) if pace > arriving else (None if seats or arriving else 0.0)
    backlog, misses, late_arrivals = _flow(waiting, streams, pace)
    hours = team.seconds_per_rating / 3600
    return Forecast(
        clears_in_days=clears,
        backlog=backlog,
        misses=misses,
        late_arrivals=late_arrivals,
        hours_to_keep_up=arriving * hours,
        hours_to_meet_deadlines=max(arriving, _pace_to_meet_deadlines(waiting, streams)) * hours,
        hours_usable=pace * hours,
    )


def _flow(
    waiting: Sequence[Waiting], streams: Sequence[Stream], pace: float
) -> tuple[list[tuple[float, float]], list[Miss], float]:
    # Each entry is [-priority, due, open today, seats per review, seats left].
    queue = [[-group.priority, group.due_in_days, True, group.seats / group.reviews, group.seats] for group in waiting]
    heapq.heapify(queue)
    late: defaultdict[tuple[int, float, bool], float] = defaultdict(float)
    open_reviews = sum(group.reviews for group in waiting)
    backlog = [(0.0, open_reviews)]
    for step in range(HORIZON_DAYS * STEPS_PER_DAY):
        clock, end = step / STEPS_PER_DAY, (step + 1) / STEPS_PER_DAY
        for stream in streams:
            arrived = stream.reviews_per_day / STEPS_PER_DAY
            entry = [-stream.priority, end + stream.deadline_days, False, stream.raters, arrived * stream.raters]
            heapq.heappush(queue, entry)
            open_reviews += arrived
        budget = pace / STEPS_PER_DAY
        while queue and budget > 0:
            rank, due, today, per_review, left = queue[0]
            done = min(left, budget)
            in_time = min(done, max(due - clock, 0) * pace)
            late[int(-rank), due, bool(today)] += (done - in_time) / per_review
            budget -= done
            clock += done / pace
            open_reviews -= done / per_review
            queue[0][4] -= done
            if done == left:
                heapq.heappop(queue)
        backlog.append((end, open_reviews if queue else 0.0))
    for rank, due, today, per_review, left in queue:
        if due <= HORIZON_DAYS:
            late[int(-rank), due, bool(today)] += left / per_review
    misses = [Miss(priority, due, count) for (priority, due, today), count in late.items() if today and count > 0]
    late_arrivals = sum(count for (_, _, today), count in late.items() if not today)
    return backlog, sorted(misses, key=lambda miss: miss.due_in_days), late_arrivals


def _pace_to_meet_deadlines(waiting: Sequence[Waiting], streams: Sequence[Stream]) -> float:
    """The seats a day that finish each open review not yet overdue in time, with all that goes before it."""
    pace = ahead = 0.0
    for group in sorted(waiting, key=lambda group: (-group.priority, group.due_in_days)):
        ahead += group.seats
        if group.due_in_days > 0:
            overtaking = sum(_seats_overtaking(group, stream) for stream in streams)
            pace = max(pace, (ahead + overtaking) / group.due_in_days)
    return pace


def _seats_overtaking(group: Waiting, stream: Stream) -> float:
    if stream.priority < group.priority:
        return 0.0
    days = group.due_in_days - (stream.deadline_days if stream.priority == group.priority else 0)
    return max(days, 0) * stream.reviews_per_day * stream.raters
