"""A slice's audits, and the sequential tests on them. Nothing here touches the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from calibration.stats.certification import Tally, Target

Array = NDArray[Any]
OPEN = -1
AUDIT = np.dtype(
    [
        ("place", "<i8"),
        ("case", "<i8"),
        ("kind", "<i8"),  # Stands for its traits and policy version.
        ("draw", "<f8"),
        ("day", "<i4"),  # When it closed, as an ordinal, or 0.
        ("wrong", "i1"),  # 0, 1 or OPEN.
        ("in_turn", "?"),  # Drawn while every case with its verdict waited, all with the same chance.
        ("allowed", "?"),  # The rules would let the judge decide it.
        ("failed", "?"),  # By people, whatever the rules said.
        ("approved", "?"),  # By the judge and the rules.
    ]
)


@dataclass(frozen=True, eq=False)
class Sample:
    """Audits in the order of their draws, as columns."""

    place: Array
    wrong: Array
    day: Array
    case: Array

    def _taking(self, at: Array) -> Self:
        return type(self)(self.place[at], self.wrong[at], self.day[at], self.case[at])

    @cached_property
    def _answered(self) -> Self:
        return self._taking(np.flatnonzero(self.wrong != OPEN))

    @cached_property
    def _counted(self) -> Self:
        """Easy cases are answered first, so counting past an open audit would flatter the judge."""
        still_open = np.flatnonzero(self.wrong == OPEN)
        return self._taking(np.arange(still_open[0])) if len(still_open) else self

    @property
    def _errors(self) -> int:
        return int(np.count_nonzero(self.wrong == 1))

    @property
    def tally(self) -> Tally:
        counted = len(self._counted.wrong)
        return Tally(self._counted._errors, counted, len(self.wrong) - counted)

    @property
    def answered(self) -> Tally:
        return Tally(self._errors, len(self._answered.wrong))

    @property
    def last_counted(self) -> int:
        return int(self._counted.place.max(initial=0))

    @property
    def last_answered(self) -> int:
        return int(self._answered.place.max(initial=0))

    def ever_failed(self, target: Target) -> bool:
        """An open audit counts as correct, which can only weaken the finding, so one slow review hides no failure."""
        at = np.flatnonzero(self.wrong == 1)  # It looks worst just after an error.
        return target.fails(*_strongest(np.arange(1, len(at) + 1), at + 1, target, target.worse))

    def ever_certified(self, target: Target) -> bool:
        """Before an open audit stopped the count."""
        wrong = self._counted.wrong
        return target.certifies(*_strongest(np.cumsum(wrong), np.arange(1, len(wrong) + 1), target, target.better))

    def days(self) -> list[tuple[date, int, int]]:
        """Errors and audits by the day on which they closed, oldest first."""
        days, at = np.unique(self.day, return_inverse=True)
        counts = zip(days.tolist(), np.bincount(at, self.wrong == 1), np.bincount(at), strict=True)
        return [(date.fromordinal(day), int(errors), int(n)) for day, errors, n in counts if day]

    def up_to(self, place: int) -> Self:
        return self._taking(np.flatnonzero(self.place <= place))

    def cases(self, through: int) -> dict[int, bool]:
        """Whether the judge was wrong, by case, in the answered audits up to a place."""
        found = self._answered.up_to(through)
        return dict(zip(found.case.tolist(), (found.wrong == 1).tolist(), strict=True))


def _strongest(errors: Array, n: Array, target: Target, ratios: Sequence[float]) -> tuple[int, int]:
    """Of these running counts, the errors and audits at which the evidence was strongest."""
    if not len(n):
        return 0, 0
    at = np.logaddexp.reduce(target.log_ratios(errors, n, ratios)).argmax()
    return int(errors[at]), int(n[at])


class Pool:
    """Audits of one sort, ready to be cut into slices. `kinds` is sorted."""

    def __init__(self, rows: Array, kinds: Array, error: str, never_thinned: Array) -> None:
        self.all = Sample(*(np.ascontiguousarray(rows[name]) for name in ("place", error, "day", "case")))
        self.kind, self.draw = np.searchsorted(kinds, rows["kind"]), np.where(never_thinned, -1, rows["draw"])

    def sample(self, rates: Array, after: int = 0) -> Sample:
        """`rates` has, for each kind of audit, the draw under which it counts. Minus infinity leaves it out."""
        return self.all._taking(np.flatnonzero((self.draw < rates[self.kind]) & (self.all.place > after)))


@dataclass(frozen=True)
class BlindAudits:
    """All the audits of a basis, in order. Up to the place `both_waited`, passes and fails both waited for people."""

    kinds: Array
    rows: Array
    both_waited: int | None = None

    @cached_property
    def allowed(self) -> Pool:
        """Those that the rules would let the judge decide. An error is a verdict that people overturned."""
        rows = self.rows[self.rows["allowed"]]
        return Pool(rows, self.kinds, "wrong", rows["in_turn"])

    @cached_property
    def failed(self) -> Pool:
        """Those that people failed. An error is one that the judge and the rules would approve."""
        return self._whatever_the_verdict(self.rows[self.rows["failed"]], "approved")

    @cached_property
    def every(self) -> Pool:
        return self._whatever_the_verdict(self.rows, "wrong")

    def _whatever_the_verdict(self, rows: Array, error: str) -> Pool:
        """Once one verdict is certified, passes and fails no longer have the same chance of a review."""
        alike = rows["place"] <= (self.both_waited or rows["place"])
        return Pool(rows, self.kinds, error, rows["in_turn"] & alike)
