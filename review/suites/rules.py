"""What became of one input between two releases, and whether the check passes. Nothing here reads the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

Result = Literal["pass", "fail", "insufficient_evidence"]


class State(StrEnum):
    """In the order in which they are shown."""

    REGRESSED = "regressed"
    WAITING = "waiting"
    MISSING = "missing"
    FAILING = "failing"  # B fails it, as A did.
    FIXED = "fixed"
    PASSING = "passing"
    UNCHANGED = "unchanged"


@dataclass(frozen=True)
class Tested:
    """One answer, with the decision on it or on the same text."""

    case_id: int
    name: str
    first: int
    failed_at_source: bool = False
    outcome: str | None = None
    decided_on: int | None = None  # The case that holds that decision.
    by_people: bool = False
    major: bool = False
    is_disputed: bool = False  # The judge passed this text once, and has failed it since.

    def is_same_as(self, other: "Tested") -> bool:
        return (self.first, self.failed_at_source) == (other.first, other.failed_at_source)


@dataclass(frozen=True)
class Row:
    input_id: int
    a: Tested | None
    b: Tested | None

    @property
    def state(self) -> State:
        a, b = self.a, self.b
        if b is None:
            return State.MISSING
        if a and a.is_same_as(b):
            return State.UNCHANGED
        if b.outcome == "pass":
            return State.FIXED if a and a.outcome == "fail" else State.PASSING
        if b.outcome is None or a is None or a.outcome is None:
            return State.WAITING
        return State.REGRESSED if a.outcome == "pass" else State.FAILING

    @property
    def is_major(self) -> bool:
        return self.state == State.REGRESSED and bool(self.b and self.b.major)

    @property
    def lacks_baseline(self) -> bool:
        """B fails an input that A never answered, so nobody knows whether that is a step back."""
        return self.a is None and bool(self.b and self.b.outcome == "fail")

    @property
    def undecided(self) -> list[Tested]:
        """The answers that the check waits for. Both at once, so that one round of reviews settles it."""
        sides = filter(None, (self.b, self.a)) if self.state == State.WAITING else ()
        return [each for each in sides if each.outcome is None]


def rows_for(input_id: int, earlier: Sequence[Tested], later: Sequence[Tested]) -> list[Row]:
    """A release may have answered an input several times. Each of B's counts, against the best of A's."""

    def counterpart(b: Tested | None) -> Tested | None:
        def likeness(a: Tested) -> tuple[bool, bool, bool]:
            return bool(b and a.is_same_as(b)), a.outcome == "pass", a.outcome is None

        return max(earlier, key=likeness, default=None)

    return [Row(input_id, counterpart(b), b) for b in later] or [Row(input_id, counterpart(None), None)]


def result_of(rows: Sequence[Row], allow: int) -> Result:
    """Fixes offset nothing, and what waits is never passed."""
    states = [row.state for row in rows]
    if states.count(State.REGRESSED) > allow or any(row.is_major for row in rows):
        return "fail"
    return "insufficient_evidence" if not rows or {State.WAITING, State.MISSING} & set(states) else "pass"
