"""Spending a weekly number of audits so that the most traffic is certified soonest."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor

# Rates are set in tenths of a percent.
STEPS = 1000


@dataclass(frozen=True)
class Segment:
    """Cases that lie in exactly the same slices. Slices overlap; segments don't."""

    weekly_cases: float
    slices: frozenset[str]
    certified: bool = False


@dataclass(frozen=True)
class SlicePlan:
    slice: str
    weekly_cases: float
    rate: float
    audits_needed: int | None
    weeks: float | None


@dataclass(frozen=True)
class AuditPlan:
    slices: list[SlicePlan]
    weekly_audits: float
    floor_audits: float
    base_rate: float
    """The floor, raised by whatever the slices left over."""


def plan_audits(
    segments: Sequence[Segment], needed: Mapping[str, int | None], weekly_audits: float, floor_rate: float
) -> AuditPlan:
    """Give every case the floor, then fund slices by the traffic that each audit would win (Smith's rule).

    `needed` holds the audits that each slice still needs, or None for one that is out of reach. A case in several
    slices is drawn at the highest of their rates. A slice is funded to finish in a week at the soonest; what is
    left raises the rate everywhere, to find failures. The floor holds even when it costs more than the budget.
    """
    members = {name: [i for i, segment in enumerate(segments) if name in segment.slices] for name in needed}
    traffic = {name: sum(segments[i].weekly_cases for i in members[name]) for name in needed}
    rates = [floor_rate] * len(segments)
    won = {i for i, segment in enumerate(segments) if segment.certified}

    def cost(raised: Sequence[int] = (), to: float = 0.0) -> float:
        extra = sum(segments[i].weekly_cases * max(0.0, to - rates[i]) for i in raised)
        return extra + sum(segment.weekly_cases * each for segment, each in zip(segments, rates, strict=True))

    def raise_to(indices: Sequence[int], most_steps: int) -> float:
        steps = range(floor(floor_rate * STEPS) + 1, most_steps + 1)
        affordable = bisect_left(steps, True, key=lambda step: cost(indices, step / STEPS) > weekly_audits)
        rate = steps[affordable - 1] / STEPS if affordable else floor_rate
        for i in indices:
            rates[i] = max(rates[i], rate)
        return rate

    floor_audits = cost()
    chosen = dict.fromkeys(needed, floor_rate)
    waiting = {name: audits for name, audits in needed.items() if audits and traffic[name]}
    while waiting:
        name = max(
            waiting, key=lambda n: sum(segments[i].weekly_cases for i in members[n] if i not in won) / waiting[n]
        )
        enough = min(STEPS, ceil(STEPS * waiting.pop(name) / traffic[name]))
        chosen[name] = raise_to(members[name], enough)
        won.update(members[name])
    base_rate = raise_to(range(len(segments)), STEPS) if segments else floor_rate

    plans = []
    for name, audits in needed.items():
        # Evidence is thinned to the slice's lowest rate, so that is the one that sets its pace.
        pace = traffic[name] * min((rates[i] for i in members[name]), default=0.0)
        weeks = audits / pace if audits is not None and pace else None
        plans.append(SlicePlan(name, traffic[name], max(chosen[name], base_rate), audits, weeks))
    return AuditPlan(
        sorted(plans, key=lambda plan: (plan.weeks is None, plan.weeks or 0)), cost(), floor_audits, base_rate
    )
