"""Has the app got worse? The judge's own rate raises a suspicion, and people's labels confirm or clear it.

Days are ordinals. Rates are compared within one domain and one judge, so neither a new mix nor a new judge is a fall.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from calibration.stats.ranking import Floats
from calibration.stats.releases import Difference
from calibration.stats.sampling import draw

BASELINE_DAYS, SEARCHED_DAYS, SILENT_DAYS = 28, 56, 7
LEAST_FALL, LEAST_CASES = 0.05, 20
# Shared by the slices, and tiny because each is tried from every day, all year. People would bear out a chance run of
# bad answers, so this is what keeps steady traffic quiet.
BY_CHANCE = 5e-6
MOST_DOMAINS, MOST_RELEASES = 30, 3
YEARLY_FALSE_CONFIRMATIONS = 0.05
SAMPLE_SIZES = (0, 30, 80, 200)  # Of each side, at each look. The first look uses the labels that are there.

Mask = NDArray[np.bool_]


class Where(NamedTuple):
    """None stands for any domain, any release, and the verdict on the whole case."""

    domain: str | None = None
    release: str | None = None
    criterion: str | None = None


class Verdicts(NamedTuple):
    """What one judge said of like cases on one day. The last three are sums of the cases' weights."""

    day: int
    domain: str
    release: str
    judge: int
    criterion: str  # Empty for the whole case.
    passed: float
    judged: float
    squares: float


@dataclass(frozen=True)
class Suspicion:
    where: Where
    baseline_from: int
    since: int
    before: float
    after: float
    strength: float = 0.0
    earlier_releases: Sequence[str] = ()


class Noticed(NamedTuple):
    """An earlier fall. Its slice is compared only with days from `level_from` on, so that it is not found twice."""

    where: Where
    level_from: int
    is_open: bool = True


class _Change(NamedTuple):
    before: Floats
    after: Floats
    cases: Floats  # As many as would tell this much if one of the two rates were known.

    @classmethod
    def between(cls, before: Floats, after: Floats) -> Self:
        """Each has the axes: comparison, stratum, and the three sums. Strata get Mantel-Haenszel weights."""
        sizes = [_divide(side[..., 1] ** 2, side[..., 2]) for side in (before, after)]
        weights = _divide(sizes[0] * sizes[1], sizes[0] + sizes[1])
        cases = weights.sum(-1)
        was, now = (_divide((weights * _divide(side[..., 0], side[..., 1])).sum(-1), cases) for side in (before, after))
        return cls(was, now, cases)

    def angle(self, share: Floats | float) -> Floats:
        """On this scale a rate's standard error is the same everywhere, so rare failures raise no false alarm."""
        return 2 * np.arcsin(np.sqrt(np.clip((share * self.cases + 0.375) / (self.cases + 0.75), 0, 1)))

    def lead(self, higher: Floats | float, lower: Floats | float) -> Floats:
        return np.where(self.cases >= LEAST_CASES, (self.angle(higher) - self.angle(lower)) * np.sqrt(self.cases), 0)


def _divide(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 1e-9)


class JudgedDays:
    """The judges' verdicts up to `last_day`. `releases` are in the order in which they first came."""

    def __init__(self, rows: Sequence[Verdicts], releases: Sequence[str] = ()) -> None:
        columns = [np.array(column) for column in zip(*rows, strict=True)]
        self.day, self.domain, self.release, judge, self.criterion = columns[:5]
        self.sums, self.releases = np.stack(columns[5:], axis=1).astype(float), releases
        self.stratum = np.unique(self.domain, return_inverse=True)[1] * (judge.max() + 1) + judge
        self.first_day, self.last_day = int(self.day.min()), int(self.day.max())

    def suspicions(self, noticed: Collection[Noticed] = ()) -> Iterator[Suspicion]:
        """The clearest first, and each on what those before it leave. Criteria come after whole verdicts."""
        left = self.day > self.last_day - SEARCHED_DAYS - BASELINE_DAYS
        for earlier in noticed:
            left &= ~self._explained_by(earlier)
        tried = {each.where for each in noticed if each.where.release is not None}
        for criteria in ([None], sorted(set(self.criterion.tolist()) - {""})):
            places = [where for key in criteria for where in self._watched(key) if where not in tried]
            least = NormalDist().inv_cdf(1 - BY_CHANCE / max(len(places), 1))
            while found := [each for where in places if (each := self._suspect(where, left, least))]:
                yield (clearest := max(found, key=_clarity))
                left &= ~self._explained_by(Noticed(clearest.where, self.last_day + 1))

    def over_since(self, fall: Suspicion) -> int | None:
        """The day from which the slice has no more cases, or is clearly more than half way back."""
        own = self._within(fall.where) & (self.day >= fall.since)
        if (last := int(self.day[own].max(initial=fall.since))) <= self.last_day - SILENT_DAYS:
            return last + 1
        starts = np.arange(fall.since + 1, self.last_day + 1)
        baseline = self._baseline(fall)
        if not (len(starts) and baseline.any() and own.any()):
            return None
        before, after = self._running(baseline, own)
        change = _Change.between(before[-1:], after[-1] - after[starts - self.first_day])
        lead = change.lead(change.after, change.before - (fall.before - fall.after) / 2)
        return int(starts[lead.argmax()]) if lead.max() > 3 and lead[-1] > -1 else None

    def _watched(self, criterion: str | None) -> list[Where]:
        names, places = np.unique(self.domain, return_inverse=True)
        largest = names[np.argsort(-np.bincount(places, self.sums[:, 1]))[:MOST_DOMAINS]].tolist()
        domains = [None, *largest] if names.tolist() != [""] else [None]
        releases = [name for name in self.releases[1:][-MOST_RELEASES:] if name]
        return [
            *(Where(name, None, criterion) for name in domains),
            *(Where(None, name, criterion) for name in releases),
        ]

    def _within(self, where: Where) -> Mask:
        return self._cases_of(where) & (self.criterion == (where.criterion or ""))

    def _cases_of(self, where: Where) -> Mask:
        within = np.ones(len(self.day), bool)
        for column, value in ((self.domain, where.domain), (self.release, where.release)):
            if value is not None:
                within &= column == value
        return within

    def _explained_by(self, fall: Noticed) -> Mask:
        where, earlier = fall.where, self.day < fall.level_from
        if where.release is not None and not fall.is_open:
            where = where._replace(release=None)
        own = self._within(where) if where.criterion else self._cases_of(where)
        return own & earlier if where.release is None else own

    def _baseline(self, fall: Suspicion) -> Mask:
        within = self._within(fall.where._replace(release=None)) & (self.day >= fall.baseline_from)
        if fall.where.release is None:
            return within & (self.day < fall.since)
        return within & np.isin(self.release, fall.earlier_releases)

    def _running(self, *sides: Mask) -> list[Floats]:
        """For each side, its sums by stratum over the days before each day."""
        strata, places = np.unique(np.where(np.any(sides, axis=0), self.stratum, -1), return_inverse=True)
        found = []
        for side in sides:
            daily = np.zeros((self.last_day - self.first_day + 2, len(strata), 3))
            np.add.at(daily, (self.day[side] - self.first_day + 1, places[side]), self.sums[side])
            found.append(daily.cumsum(0))
        return found

    def _suspect(self, where: Where, left: Mask, least_strength: float) -> Suspicion | None:
        own, earlier = self._within(where) & left, self.releases[:0]
        if not own.any():
            return None
        first = int(self.day[own].min())
        if where.release is None:
            starts = np.unique(self.day[own & (self.day > self.last_day - SEARCHED_DAYS)])
            froms = np.maximum(starts - BASELINE_DAYS, first)
            [sums] = self._running(own)
            until = sums[starts - self.first_day]
            change = _Change.between(until - sums[froms - self.first_day], sums[-1] - until)
        else:
            starts, froms = np.array([first]), np.array([first - BASELINE_DAYS])
            earlier = self.releases[: self.releases.index(where.release)]
            baseline = self._baseline(Suspicion(where, first - BASELINE_DAYS, first, 0, 0, 0, earlier)) & left
            change = _Change.between(*(sums[-1:] for sums in self._running(baseline, own)))
        strength = np.where(change.before - change.after >= LEAST_FALL, change.lead(change.before, change.after), 0)
        if strength.max(initial=0) < least_strength:
            return None
        best = strength.argmax()
        rates = float(change.before[best]), float(change.after[best])
        return Suspicion(where, int(froms[best]), int(starts[best]), *rates, float(strength[best]), earlier)


def _clarity(found: Suspicion) -> float:
    """The whole app is named only when no domain explains it nearly as well, and a release only when neither does."""
    handicap = 1 if found.where.domain is not None else 0.8 if found.where.release is None else 0.7
    return found.strength * handicap


def same_mix(before: Mapping[int, str], after: Mapping[int, str], seed: int) -> tuple[list[int], list[int]]:
    """Of two sets of cases with their domains, random parts in which each domain has the same share."""
    sides: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, cases in enumerate((before, after)):
        for case, domain in cases.items():
            sides[domain][side].append(case)
    kept: tuple[list[int], list[int]] = [], []
    for earlier, later in sides.values():
        if earlier and later:
            share = min(len(earlier) / len(before), len(later) / len(after))
            kept[0].extend(draw(earlier, round(share * len(before)), seed=seed))
            kept[1].extend(draw(later, round(share * len(after)), seed=seed))
    return kept


def allowed_error(number: int) -> float:
    """For the year's nth suspicion, in any slice. However many there are, these add up to less than the year's."""
    return YEARLY_FALSE_CONFIRMATIONS / (number * (number + 1))


def finding(change: Difference, error: float, judges_fall: float) -> Literal["confirmed", "cleared", "suspected"]:
    """One look. Labels that still wait are taken to speak against each finding, so looking early gains nothing."""
    if not (change.a.labels and change.b.labels):
        return "suspected"
    if change.bounds(error / len(SAMPLE_SIZES))[1] < 0:
        return "confirmed"
    return "cleared" if change.value > -LEAST_FALL and change.interval[0] > -judges_fall else "suspected"
