"""A slice's audits, and the sequential tests on them. A test goes on from its state at a checkpoint.

A state is found by everything that it rests on: the test, and which kinds of audit the slice takes in, up to which
draw. So a slice that has changed finds none, and reads the older audits again. Nothing here touches the database.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration.stats.certification import BETTER, Tally, Target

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
# A checkpoint stays this many answers behind, so that the usual disorder of answers does not undo it.
LAG = 4096


class Outcomes(NamedTuple):
    """Audits in draw order."""

    place: Array
    wrong: Array
    day: Array
    case: Array


class _Stretch:
    """The audits between two places, ready to be cut into slices."""

    def __init__(self, rows: Array, kinds: Array, both_waited: int | None) -> None:
        self.rows, self.kinds, self.both_waited = rows, kinds, both_waited

    @cached_property
    def _audits(self) -> tuple[Array, Array, Outcomes]:
        return self._columns("allowed", "wrong", self.rows["in_turn"])

    @cached_property
    def _failures(self) -> tuple[Array, Array, Outcomes]:
        # Once one verdict is certified, passes and fails no longer have the same chance of a review.
        places = self.rows["place"]
        return self._columns("failed", "approved", self.rows["in_turn"] & (places <= (self.both_waited or places)))

    def _columns(self, among: str, error: str, never_thinned: Array) -> tuple[Array, Array, Outcomes]:
        rows, at = self.rows, np.flatnonzero(self.rows[among])
        outcomes = Outcomes(*(rows[name][at] for name in ("place", error, "day", "case")))
        return np.searchsorted(self.kinds, rows["kind"][at]), np.where(never_thinned, -1, rows["draw"])[at], outcomes

    def of(self, sample: "Sample") -> Outcomes:
        kinds, draws, outcomes = self._failures if sample.of_failures else self._audits
        start = np.searchsorted(outcomes.place, sample.after, side="right")
        at = np.flatnonzero(draws[start:] < sample.rates[kinds[start:]]) + start
        return Outcomes._make(column[at] for column in outcomes)


@dataclass
class States:
    """Where tests stood after the audits up to a place."""

    place: int = 0
    kinds: Sequence[int] = ()
    """Of those audits."""
    by_test: dict[str, Any] = field(default_factory=dict)


class Audits:
    """All the audits of a basis. `read(a, b)` gives those with a place over a and up to b, in order.

    `kinds` is sorted. `reached` is what to keep for next time: with `advance`, only the tests that were asked for.
    """

    def __init__(
        self,
        kinds: Array,
        read: Callable[[int, int | None], Array],
        kept: States | None = None,
        *,
        both_waited: int | None = None,
        advance: bool = False,
    ) -> None:
        self.kinds, self.read, self.both_waited = kinds, read, both_waited
        self.kept = self.reached = kept = kept or States()
        rows = read(kept.place, None)
        answered, cut = np.flatnonzero(rows["wrong"] != OPEN), 0
        if advance and len(answered) > LAG:
            cut = answered[-LAG]
            seen = np.union1d(np.array(kept.kinds, np.int64), rows["kind"][:cut])
            self.reached = States(int(rows["place"][cut - 1]), seen.tolist())
        self._passed, self._newest = (_Stretch(part, kinds, both_waited) for part in (rows[:cut], rows[cut:]))
        self._in_kept, self._in_reached = (
            np.isin(kinds, np.array(states.kinds, np.int64)) for states in (self.kept, self.reached)
        )

    @cached_property
    def _older(self) -> _Stretch:
        rows = self.read(0, self.kept.place) if self.kept.place else np.empty(0, AUDIT)
        return _Stretch(rows, self.kinds, self.both_waited)

    def fold(self, sample: "Sample", step: Callable[..., Any], state: Any, *terms: Any) -> Any:
        """Take `state` through the sample. States are kept as JSON."""
        test = step.__name__, terms, sample.after, sample.of_failures and (self.both_waited,)
        if key := self._key(self.kept, self._in_kept, sample, test):
            if key not in self.kept.by_test:
                self.kept.by_test[key] = step(state, self._older.of(sample), *terms)
            state = self.kept.by_test[key]
        if self.reached is not self.kept and (key := self._key(self.reached, self._in_reached, sample, test)):
            state = self.reached.by_test[key] = step(state, self._passed.of(sample), *terms)
        return step(state, self._newest.of(sample), *terms)

    def _key(self, states: States, seen: Array, sample: "Sample", test: object) -> str | None:
        """None if the sample has no audit up to there."""
        if states.place <= sample.after or not (own := seen & (sample.rates >= 0)).any():
            return None
        rests_on = repr(test).encode() + self.kinds[own].tobytes() + sample.rates[own].tobytes()
        return hashlib.blake2b(rests_on, digest_size=16).hexdigest()

    def outcomes(self, sample: "Sample") -> Outcomes:
        parts = (stretch.of(sample) for stretch in (self._older, self._passed, self._newest))
        return Outcomes._make(map(np.concatenate, zip(*parts, strict=True)))


class _Counts(NamedTuple):
    drawn: int = 0
    answered: int = 0
    errors: int = 0
    last_answered: int = 0
    # The same, up to the first open audit.
    counted: int = 0
    counted_errors: int = 0
    last_counted: int = 0


@dataclass(frozen=True, eq=False)
class Sample:
    audits: Audits
    rates: Array
    """For each kind of audit, the draw under which it counts. Minus infinity leaves it out."""
    after: int = 0
    of_failures: bool = False
    """The cases that people failed, where an error is one that would have been approved."""

    @cached_property
    def _counts(self) -> _Counts:
        return _Counts._make(self.audits.fold(self, _count, _Counts()))

    @property
    def tally(self) -> Tally:
        """Easy cases are answered first, so counting past an open audit would flatter the judge."""
        counts = self._counts
        return Tally(counts.counted_errors, counts.counted, counts.drawn - counts.counted)

    @property
    def answered(self) -> Tally:
        return Tally(self._counts.errors, self._counts.answered)

    @property
    def last_counted(self) -> int:
        return self._counts.last_counted

    @property
    def last_answered(self) -> int:
        return self._counts.last_answered

    def ever_failed(self, target: Target) -> bool:
        """An open audit counts as correct, which can only weaken the finding, so one slow review hides no failure."""
        return target.fails(*self.audits.fold(self, _worst, (0, 0, (0, 0)), target.limit)[-1])

    def ever_certified(self, target: Target) -> bool:
        """Before an open audit stopped the count."""
        return target.certifies(*self.audits.fold(self, _best, (False, 0, 0, (0, 0)), target.limit)[-1])

    def days(self) -> list[tuple[date, int, int]]:
        """Errors and audits by the day on which they closed, oldest first."""
        return [(date.fromordinal(day), errors, n) for day, errors, n in self.audits.fold(self, _by_day, [])]

    def cases(self, through: int) -> dict[int, bool]:
        """Whether the judge was wrong, by case, in the answered audits up to a place. It reads them all."""
        found = self.audits.outcomes(self)
        at = (found.wrong != OPEN) & (found.place <= through)
        return dict(zip(found.case[at].tolist(), (found.wrong[at] == 1).tolist(), strict=True))


# Steps. Each takes a state and the audits that follow it, and gives the state after them.


def _count(state: Sequence[int], more: Outcomes) -> Sequence[int]:
    so_far, answered = _Counts._make(state), np.flatnonzero(more.wrong != OPEN)
    counted = _before_open(more.wrong) if so_far.counted == so_far.drawn else 0
    return _Counts(
        drawn=so_far.drawn + len(more.wrong),
        answered=so_far.answered + len(answered),
        errors=so_far.errors + _errors(more.wrong),
        last_answered=int(more.place[answered[-1]]) if len(answered) else so_far.last_answered,
        counted=so_far.counted + counted,
        counted_errors=so_far.counted_errors + _errors(more.wrong[:counted]),
        last_counted=int(more.place[counted - 1]) if counted else so_far.last_counted,
    )


def _worst(state: Sequence[Any], more: Outcomes, limit: float) -> Sequence[Any]:
    """The errors and audits at which the slice looked worst. That does not depend on how many slices share delta."""
    errors, n, worst = state
    at, target = np.flatnonzero(more.wrong == 1), Target(limit)
    worst = _strongest(worst, errors + np.arange(1, len(at) + 1), n + at + 1, target, target.worse)
    return errors + len(at), n + len(more.wrong), worst


def _best(state: Sequence[Any], more: Outcomes, limit: float) -> Sequence[Any]:
    stopped, errors, n, best = state
    wrong = more.wrong[: 0 if stopped else _before_open(more.wrong)]
    best = _strongest(best, errors + np.cumsum(wrong), n + np.arange(1, len(wrong) + 1), Target(limit), BETTER)
    return stopped or len(wrong) < len(more.wrong), errors + _errors(wrong), n + len(wrong), best


def _by_day(state: Sequence[Sequence[int]], more: Outcomes) -> Sequence[Sequence[int]]:
    days, at = np.unique(more.day, return_inverse=True)
    totals = {day: (errors, n) for day, errors, n in state}
    for day, errors, n in zip(days.tolist(), np.bincount(at, more.wrong == 1), np.bincount(at), strict=True):
        before = totals.get(day, (0, 0))
        totals[day] = before[0] + int(errors), before[1] + int(n)
    return [(day, *own) for day, own in sorted(totals.items()) if day]


def _strongest(so_far: Sequence[int], errors: Array, n: Array, target: Target, ratios: Sequence[float]) -> list[int]:
    if not len(n):
        return list(so_far)
    errors, n = np.append(so_far[0], errors), np.append(so_far[1], n)
    at = np.logaddexp.reduce(target.log_ratios(errors, n, ratios)).argmax()
    return [int(errors[at]), int(n[at])]


def _before_open(wrong: Array) -> int:
    still_open = np.flatnonzero(wrong == OPEN)
    return int(still_open[0]) if len(still_open) else len(wrong)


def _errors(wrong: Array) -> int:
    return int(np.count_nonzero(wrong == 1))
