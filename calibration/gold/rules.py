"""Which cases may enter a gold set, and how they are described there."""

from collections.abc import Sequence
from typing import NamedTuple

NO_CONSENSUS = "no_consensus"
# Under this, even a judge that makes no mistake can't clear the default gates.
SMALL_SET = 30
# With more of its sample unrated, a representative set is mostly what the queue puts first.
MOST_UNRATED = 0.2


class Sample(NamedTuple):
    """The traffic that a representative set stands for: cases before `until`, all drawn with one probability."""

    probability: float
    until: int | None = None


def refusal(release_cause: str, verdict: str | None, *, outlives_period: bool) -> str:
    """Why a case stays out, or nothing. `outlives_period`: it is already older than the set would keep it."""
    if outlives_period:
        return "expired"
    return release_cause or ("" if verdict else NO_CONSENSUS)


def difficulty(*, adjudicated: bool, hard_types: Sequence[str]) -> str:
    return "subtle" if adjudicated or hard_types else "clear"


def is_major(*, failed_critical: Sequence[str], impact: str) -> bool:
    return bool(failed_critical) or impact == "high"
