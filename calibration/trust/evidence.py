"""The traffic and the blind audits of one basis, cut into slices."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property, reduce
from itertools import starmap
from operator import and_, or_
from typing import Any, NamedTuple

import numpy as np
import orjson

from calibration.stats.certification import Tally
from calibration.stats.false_passes import Crosstab
from calibration.trust.basis import Basis
from calibration.trust.samples import Array, BlindAudits, Sample
from calibration.trust.slices import conditions_met, impacts_of
from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from review.authority.grounds import Grounds, labelled_since, of_members
from review.cases.slices import DIMENSIONS, Slice, Traits
from review.routing.models import PLACE, Routing

VALUES_A_DIMENSION = 50
MOST_SAMPLED = 5000
_TRAIT_OF = {"hard_type": "hard_types", "lineage": "lineages", "step": "steps"}
# Says of each traffic cell whether it belongs.
Part = Array


class TrafficCell(NamedTuple):
    """Cases that no slice tells apart, routed under one policy with one audit probability."""

    traits: Traits
    rules_allow: bool
    policy_version: int
    probability: float
    cases: int


def kind_of(traits: Sequence[object], policy_version: int) -> int:
    """A number for audits that every slice takes or leaves alike."""
    digest = hashlib.blake2b(orjson.dumps([*traits, policy_version]), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


class Cells:
    """As arrays, since traits combine into tens of thousands of cells, from which hundreds of slices are cut."""

    def __init__(self, cells: Iterable[TrafficCell]) -> None:
        self.all = list(cells)
        kinds = np.array([kind_of(cell.traits, cell.policy_version) for cell in self.all], np.int64)
        self.kinds, self._kind = np.unique(kinds, return_inverse=True)
        self._versions, self._version = np.unique([cell.policy_version for cell in self.all], return_inverse=True)
        self._probability = np.array([cell.probability for cell in self.all])
        self.cases = np.array([cell.cases for cell in self.all], np.int64)
        self.allowed = np.array([cell.rules_allow for cell in self.all], bool)
        self._values, self._meeting = cache(self._values_of), cache(self._meet)

    def _values_of(self, trait: str) -> tuple[list[Traits], Array]:
        """Each value that a trait takes, and which of them each cell has."""
        numbers: dict[Any, int] = {}
        own = [numbers.setdefault(getattr(cell.traits, trait), len(numbers)) for cell in self.all]
        return [Traits(**{trait: value}) for value in numbers], np.array(own, int)

    def _meet(self, dimension: str, value: str) -> Part:
        values, own = self._values(_TRAIT_OF.get(dimension, dimension))
        return np.array([each.within({dimension: value}) for each in values], bool)[own]

    def within(self, slice_: Slice) -> Part:
        return reduce(and_, starmap(self._meeting, slice_.items()), np.ones(len(self.all), bool))

    def within_any(self, slices: Iterable[Slice]) -> Part:
        return reduce(or_, map(self.within, slices), np.zeros(len(self.all), bool))

    def certifiable(self, slice_: Slice) -> Part:
        return self.within_any({**slice_, "impact": impact} for impact in impacts_of(slice_))

    def rates(self, thinned_among: Part, taken: Part) -> Array:
        """An audit counts if it would have been drawn at the lowest probability under its version of the policy."""
        lowest, rates = np.full(len(self._versions), np.inf), np.full(len(self.kinds), -np.inf)
        np.minimum.at(lowest, self._version[thinned_among], self._probability[thinned_among])
        rates[self._kind[taken]] = lowest[self._version[taken]]
        return rates


@dataclass(frozen=True)
class Evidence:
    basis: Basis
    cells: Cells
    audits: BlindAudits
    first_routed: datetime | None = None
    _members: dict[bytes, dict[str, Grounds]] = field(default_factory=dict)

    @cached_property
    def cases(self) -> int:
        return int(self.cells.cases.sum())

    @cached_property
    def labels(self) -> Crosstab:
        """The judge against people wherever it has spoken since the last suspension. It reads the database."""
        judge, suspension = self.basis.lineup.judge, self.basis.lineup.authority.last_suspension()
        return labelled_since(judge, suspension.created_at if suspension else None) if judge else Crosstab()

    @cached_property
    def slices(self) -> list[dict[str, str]]:
        """The one-condition slices with the most `traffic`, in the order of `DIMENSIONS`."""
        sizes: dict[str, Counter[str]] = defaultdict(Counter)
        for cell in self.cells.all:
            for dimension, value in conditions_met(cell.traits) if cell.rules_allow else ():
                sizes[dimension][value] += cell.cases
        ranked = {name: sorted((-cases, value) for value, cases in sizes[name].items()) for name in DIMENSIONS}
        return [{name: value} for name, own in ranked.items() for _, value in own[:VALUES_A_DIMENSION]]

    @cached_property
    def covered(self) -> Part:
        """What the judge's scope held when this was read."""
        scope, certified_only = self.basis.lineup.scope, self.basis.policy.require_certified
        return np.array([scope.covers(cell.traits, certified_only=certified_only) for cell in self.cells.all], bool)

    def traffic(self, part: Part) -> int:
        """The cases that the rules would let the judge decide."""
        return int(self.cells.cases[part & self.cells.allowed].sum())

    def sample(self, part: Part, after: int = 0, only: Part | None = None) -> Sample:
        """The audits of those cases, thinned to one probability. `only` takes some of them, thinned as all are."""
        own = part & self.cells.allowed
        return self.audits.allowed.sample(self.cells.rates(own, own if only is None else own & only), after)

    def failures(self, part: Part, after: int = 0, only: Part | None = None) -> Sample:
        """The sampled cases that people failed. An error is one that the judge and the rules would approve."""
        return self.audits.failed.sample(self.cells.rates(part, part if only is None else part & only), after)

    def sampled(self, part: Part) -> dict[int, int]:
        """The newest audits that had one chance whatever the judges said, as their resolutions by case."""
        sample = self.audits.every.sample(self.cells.rates(part, part))
        cases = any_of("case_id", list(sample.cases(sample.last_answered))[-MOST_SAMPLED:])
        answered = Routing.objects.filter(cases, audit_review__resolution__verdict__isnull=False)
        return dict(answered.values_list("case", "audit_review__resolution"))

    def of_members(self, part: Part) -> dict[str, Grounds]:
        """For the gate: each critical criterion's judge, on the audits of these cases."""
        team, key = self.basis.lineup.judge, part.tobytes()
        if not (team and team.members):
            return {}
        if key not in self._members:
            self._members[key] = of_members(team, "the blind audits", self.sampled(part), since_suspension=True)
        return self._members[key]

    def let_through(self, part: Part) -> Tally:
        return self.failures(part).tally


def last_rated_audit(workspace: Workspace) -> int:
    """The place in the evidence after which nobody has seen a label."""
    rated = Routing.objects.filter(workspace=workspace, audit_review__isnull=False, audit_review__ratings__isnull=False)
    return rated.order_by(PLACE.desc()).values_list(PLACE, flat=True).first() or 0
