"""The traffic and the blind audits of one basis, cut into slices."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import orjson

from calibration.stats.certification import Tally
from calibration.trust.basis import Basis
from calibration.trust.samples import Array, Audits, Sample
from calibration.trust.slices import conditions_met
from judgegov.base.access.models import Workspace
from review.routing.models import PLACE, Routing
from review.routing.slices import DIMENSIONS, Traits

VALUES_A_DIMENSION = 50
Within = Callable[[Traits], bool]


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
    """The traffic, arranged to give a slice's audit rates."""

    def __init__(self, cells: Iterable[TrafficCell]) -> None:
        self.all = list(cells)
        numbers = {traits: number for number, traits in enumerate({cell.traits for cell in self.all})}
        kinds = np.array([kind_of(cell.traits, cell.policy_version) for cell in self.all], np.int64)
        self.kinds, self._kind = np.unique(kinds, return_inverse=True)
        self._versions, self._version = np.unique([cell.policy_version for cell in self.all], return_inverse=True)
        self._distinct, self._traits = list(numbers), np.array([numbers[cell.traits] for cell in self.all], int)
        self._probability = np.array([cell.probability for cell in self.all])
        self.allowed = np.array([cell.rules_allow for cell in self.all], bool)

    def within(self, within: Within) -> Array:
        return np.fromiter(map(within, self._distinct), bool)[self._traits]

    def rates(self, thinned_among: Array, taken: Array) -> Array:
        """An audit counts if it would have been drawn at the lowest probability under its version of the policy."""
        lowest, rates = np.full(len(self._versions), np.inf), np.full(len(self.kinds), -np.inf)
        np.minimum.at(lowest, self._version[thinned_among], self._probability[thinned_among])
        rates[self._kind[taken]] = lowest[self._version[taken]]
        return rates


@dataclass(frozen=True)
class Evidence:
    basis: Basis
    cells: Cells
    audits: Audits
    first_routed: datetime | None = None

    @cached_property
    def cases(self) -> int:
        return sum(cell.cases for cell in self.cells.all)

    @cached_property
    def allowed(self) -> Counter[Traits]:
        """The cases that the rules would let the judge decide."""
        found: Counter[Traits] = Counter()
        for cell in self.cells.all:
            if cell.rules_allow:
                found[cell.traits] += cell.cases
        return found

    @cached_property
    def slices(self) -> list[dict[str, str]]:
        """The one-condition slices that hold the most of those cases, in the order of `DIMENSIONS`."""
        sizes: dict[str, Counter[str]] = defaultdict(Counter)
        for traits, cases in self.allowed.items():
            for dimension, value in conditions_met(traits):
                sizes[dimension][value] += cases
        return [{name: value} for name in DIMENSIONS for value, _ in sizes[name].most_common(VALUES_A_DIMENSION)]

    def traffic(self, within: Within) -> int:
        return sum(cases for traits, cases in self.allowed.items() if within(traits))

    def sample(self, within: Within, after: int = 0, only: Within | None = None) -> Sample:
        """A slice's audits of cases that the rules would let the judge decide, thinned to one probability.

        `only` takes a part of them, thinned as the whole is.
        """
        own = self.cells.within(within) & self.cells.allowed
        return Sample(self.audits, self.cells.rates(own, own & self.cells.within(only) if only else own), after)

    def let_through(self, within: Within) -> Tally:
        """Of a slice's sampled failures, those that the judge and the rules would approve."""
        own = self.cells.within(within)
        return Sample(self.audits, self.cells.rates(own, own), of_failures=True).tally


def last_rated_audit(workspace: Workspace) -> int:
    """The place in the evidence after which nobody has seen a label."""
    rated = Routing.objects.filter(workspace=workspace, audit_review__isnull=False, audit_review__ratings__isnull=False)
    return rated.order_by(PLACE.desc()).values_list(PLACE, flat=True).first() or 0
