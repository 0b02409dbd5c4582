"""Keep the evidence between readings, so that one costs what has changed since the last."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from django.db.models import Count, Min, QuerySet
from django.db.models.functions import TruncDate

from calibration.trust.basis import Basis, basis_of, current_basis
from calibration.trust.changes import EVIDENCE, UNTESTED
from calibration.trust.evidence import Cells, Evidence, TrafficCell, kind_of
from calibration.trust.models import BlockCount, Certificate, Changed
from calibration.trust.samples import AUDIT, OPEN, Array, BlindAudits
from calibration.trust.tallies import KeptCount, Row, block_of_case, in_turn, one_snapshot
from calibration.trust.traffic import TRAITS, first_routed, with_traits
from judgegov.base.access.models import Workspace
from judgegov.base.db import Lock
from review.cases.slices import Traits
from review.labels.models import UNFINISHED
from review.routing.models import PLACE, Routing

# Raise it with any change to what is kept of an audit. Everything is then read again.
FORMAT = 2


@contextmanager
def present_evidence(workspace: Workspace, *, to_act: bool = False) -> Iterator[Evidence]:
    """Up to date, and nobody else reads or acts on it meanwhile. Enter holding no lock, and lock no case inside."""
    with in_turn(Lock.TRUST_EVIDENCE, workspace):
        count = _EvidenceCount(current_basis(workspace))
        cells = _cells(count.catch_up())
        audits = BlindAudits(cells.kinds, count.audits(), _both_waited(count.basis))
        yield Evidence(count.basis, cells, audits, first_routed(workspace))
        if to_act:
            Changed.objects.filter(workspace=workspace, name=UNTESTED).delete()


def certified_on(certificate: Certificate) -> dict[int, bool]:
    """Whether the judge was wrong, by case, in the audits that earned a certificate. Its basis may be over."""
    with present_evidence(certificate.workspace) as evidence:
        if evidence.basis.key == certificate.basis:
            return _earning(certificate, evidence)
    count = _EvidenceCount(basis_of(certificate))
    with one_snapshot():
        cells = _cells(count.groups)
        rows = _in_order(np.array([audit for _, audit in _read(count.drawn)], AUDIT))
    return _earning(certificate, Evidence(count.basis, cells, BlindAudits(cells.kinds, rows)))


def _earning(certificate: Certificate, evidence: Evidence) -> dict[int, bool]:
    sample = evidence.sample(evidence.cells.certifiable(certificate.slice), certificate.after_audit)
    return sample.cases(certificate.through_audit)


def _both_waited(basis: Basis) -> int | None:
    return Certificate.objects.filter(basis=basis.key).aggregate(until=Min("through_audit"))["until"]


def _cells(rows: Iterable[Row]) -> Cells:
    def traits(row: Row) -> Traits:
        return Traits._make(tuple(value) if isinstance(value, list) else value for value in row[: len(TRAITS)])

    return Cells(TrafficCell(traits(row), *row[len(TRAITS) :]) for row in rows)


class _EvidenceCount(KeptCount):
    """Beside its cells, each block keeps its audits as an array."""

    def __init__(self, basis: Basis) -> None:
        self.basis, routings = basis, with_traits(basis)
        self.drawn = routings.filter(audit_review__isnull=False).exclude(turn=Routing.Turn.WAITING)
        cells = routings.values_list(*TRAITS, "rules_allow", "policy_version", "audit_probability")
        super().__init__(basis.workspace, EVIDENCE, cells.annotate(Count("pk")), f"{basis.key}:{FORMAT}")

    def routings(self) -> QuerySet[Routing]:
        return self.basis.routings()

    def earliest(self) -> Any:
        return Min("routed_at")

    def count(self, cases: tuple[int, int]) -> list[BlockCount]:
        parts, by_block = super().count(cases), defaultdict(list)
        for block, audit in _read(self.drawn.filter(case__pk__range=cases)):
            by_block[block].append(audit)
        for part in parts:
            part.audits = np.array(by_block[part.block], AUDIT).tobytes()
        Changed.objects.get_or_create(workspace=self.workspace, name=UNTESTED, first_case=0, last_case=0)
        return parts

    def audits(self) -> Array:
        return _in_order(np.frombuffer(b"".join(self.kept.values_list("audits", flat=True)), AUDIT))


def _read(drawn: QuerySet[Any]) -> Iterator[tuple[int, Row]]:
    """The audits, as `AUDIT` has them, each with its block."""
    review = ("audit_review__state", TruncDate("audit_review__closed_at"), "audit_review__resolution__verdict")
    own = ("case", "policy_version", "draw", "turn", "rules_allow")
    for block, place, state, day, people, case, version, draw, turn, allowed, *traits in drawn.values_list(
        block_of_case(), PLACE, *review, *own, *TRAITS
    ):
        verdict = Traits._make(traits).verdict
        # An audit that closed without a verdict counts against the judge.
        wrong = OPEN if state in UNFINISHED else people != verdict
        flags = bool(turn), allowed, people == "fail", allowed and verdict == "pass"
        yield block, (place, case, kind_of(traits, version), draw, day.toordinal() if day else 0, wrong, *flags)


def _in_order(rows: Array) -> Array:
    return rows.take(np.argsort(rows["place"], kind="stable"))
