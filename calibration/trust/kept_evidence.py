"""Keep the evidence between readings. Only the blocks of cases that have changed are counted again.

That closes a failing slice in 0.2 s at a million cases, where a count from nothing takes 10 s.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import groupby
from typing import Any

import numpy as np
import orjson
from django.db import connection
from django.db.models import BigIntegerField, Count, ExpressionWrapper, F, Min, QuerySet
from django.db.models.functions import TruncDate

from calibration.trust.basis import Basis, basis_of, current_basis
from calibration.trust.evidence import Cells, Evidence, TrafficCell, kind_of
from calibration.trust.models import BlockCount, Certificate, Total
from calibration.trust.samples import AUDIT, OPEN, Array, BlindAudits
from calibration.trust.traffic import TRAITS, traits_of, with_traits
from judgegov.base.access.models import Workspace
from judgegov.base.db import Lock, any_of, lock, one_snapshot, run, waited_turn
from review.cases.slices import Traits
from review.labels.models import UNFINISHED
from review.routing.models import PLACE, Routing

BLOCK = 1024
BLOCKS_A_QUERY = 64
# Raise it with any change to what is kept of an audit. Everything is then read again.
FORMAT = 2
Row = Sequence[Any]

# The ORM has no DELETE ... RETURNING. A note that commits later stays for the next count, whatever its id.
_TAKE_CHANGED_BLOCKS = """
    WITH taken AS (DELETE FROM trust_changed WHERE workspace_id = %(workspace)s RETURNING *)
    SELECT DISTINCT generate_series(first_case / %(size)s, last_case / %(size)s) FROM taken"""


@contextmanager
def present_evidence(workspace: Workspace, *, to_act: bool = False) -> Iterator[Evidence]:
    """Up to date, and nobody else reads or acts on it meanwhile. Enter holding no lock, and lock no case inside."""
    with _in_turn(workspace):
        count = _Count(current_basis(workspace))
        cells = _cells(count.catch_up())
        audits = BlindAudits(cells.kinds, count.audits(), _both_waited(count.basis))
        yield Evidence(count.basis, cells, audits, count.kept.aggregate(at=Min("earliest"))["at"])
        if to_act:
            Total.objects.filter(workspace=workspace, untested=True).update(untested=False)


@contextmanager
def _in_turn(workspace: Workspace) -> Iterator[None]:
    """Keep others from the evidence until what is written here has committed."""
    if connection.in_atomic_block:
        lock(Lock.TRUST_EVIDENCE, workspace.pk)
        yield
    else:
        with waited_turn(Lock.TRUST_EVIDENCE, workspace.pk):
            yield


def certified_on(certificate: Certificate) -> dict[int, bool]:
    """Whether the judge was wrong, by case, in the audits that earned a certificate. Its basis may be over."""
    with present_evidence(certificate.workspace) as evidence:
        if evidence.basis.key == certificate.basis:
            return _earning(certificate, evidence)
    count = _Count(basis_of(certificate))
    with one_snapshot():
        cells = _cells(count.groups)
        rows = _in_order(np.array([audit for _, audit in _read(count.drawn)], AUDIT))
    return _earning(certificate, Evidence(count.basis, cells, BlindAudits(cells.kinds, rows)))


def _earning(certificate: Certificate, evidence: Evidence) -> dict[int, bool]:
    part = evidence.cells.certifiable(certificate.slice) & ~evidence.cells.within_any(certificate.left_out)
    sample = evidence.sample(part, certificate.after_audit)
    return sample.cases(certificate.through_audit)


def _both_waited(basis: Basis) -> int | None:
    return Certificate.objects.filter(basis=basis.key).aggregate(until=Min("through_audit"))["until"]


def _cells(rows: Iterable[Row]) -> Cells:
    return Cells(TrafficCell(traits_of(row[: len(TRAITS)]), *row[len(TRAITS) :]) for row in rows)


class _Count:
    """Cases by cell, and their audits. It may read only what `changes.py` watches."""

    def __init__(self, basis: Basis) -> None:
        self.basis, routings = basis, with_traits(basis)
        self.drawn = routings.filter(audit_review__isnull=False).exclude(turn=Routing.Turn.WAITING)
        cells = routings.values_list(*TRAITS, "rules_allow", "policy_version", "audit_probability")
        self.groups = cells.annotate(Count("pk"))
        self.kept = BlockCount.objects.filter(workspace=basis.workspace)

    def catch_up(self) -> list[Row]:
        """The rows of `groups`, in an order that doesn't depend on the order of the changes."""
        workspace, version = self.basis.workspace, self._version()
        with one_snapshot():  # Another transaction is then seen whole or not at all, however many blocks it changed.
            total, _ = Total.objects.get_or_create(workspace=workspace)
            blocks = [block for (block,) in run(_TAKE_CHANGED_BLOCKS, {"workspace": workspace.pk, "size": BLOCK}).rows]
            cases = Counter[str](orjson.loads(total.groups))
            if total.version != version:
                self.kept.delete()
                cases, blocks = Counter(), list(self.basis.routings().values_list(_block(), flat=True).distinct())
            for adjacent in _runs(blocks):
                self._recount(adjacent, cases)
            cases = +cases
            if blocks or total.version != version:
                total.version, total.groups, total.untested = version, orjson.dumps(cases).decode(), True
                total.save()
        return [(*orjson.loads(cell), count) for cell, count in sorted(cases.items())]

    def audits(self) -> Array:
        return _in_order(np.frombuffer(b"".join(self.kept.values_list("audits", flat=True)), AUDIT))

    def _version(self) -> str:
        """So that a release that counts otherwise starts again. A set's items come in any order."""
        sql, parameters = self.groups.query.sql_with_params()
        constants = sorted(map(repr, parameters))
        return hashlib.sha256(repr((sql, constants, self.basis.key, FORMAT, BLOCK)).encode()).hexdigest()

    def _recount(self, blocks: Sequence[int], total: Counter[str]) -> None:
        outdated = self.kept.filter(any_of("block", blocks))
        for groups in outdated.values_list("groups", flat=True):
            total.subtract(orjson.loads(groups))
        outdated.delete()
        for part in BlockCount.objects.bulk_create(self.count((blocks[0] * BLOCK, (blocks[-1] + 1) * BLOCK - 1))):
            total.update(orjson.loads(part.groups))

    def count(self, cases: tuple[int, int]) -> list[BlockCount]:
        cells: dict[int, dict[str, int]] = defaultdict(dict)
        earliest: dict[int, datetime] = {}
        found = self.groups.filter(case__pk__range=cases).annotate(block=_block(), earliest=Min("routed_at"))
        for *cell, count, block, at in found:
            cells[block][orjson.dumps(cell).decode()] = count
            earliest[block] = min(at, earliest.get(block, at))
        audits = defaultdict(list)
        for block, audit in _read(self.drawn.filter(case__pk__range=cases)):
            audits[block].append(audit)
        return [
            BlockCount(
                workspace=self.basis.workspace,
                block=block,
                groups=orjson.dumps(own).decode(),
                earliest=earliest[block],
                audits=np.array(audits[block], AUDIT).tobytes(),
            )
            for block, own in cells.items()
        ]


def _block() -> Any:
    return ExpressionWrapper(F("pk") / BLOCK, BigIntegerField())


def _runs(blocks: Iterable[int]) -> Iterator[list[int]]:
    for _, own in groupby(enumerate(sorted(blocks)), lambda at: (at[1] - at[0], at[0] // BLOCKS_A_QUERY)):
        yield [block for _, block in own]


def _read(drawn: QuerySet[Any]) -> Iterator[tuple[int, Row]]:
    """The audits, as `AUDIT` has them, each with its block."""
    review = ("audit_review__state", TruncDate("audit_review__closed_at"), "audit_review__resolution__verdict")
    own = ("case", "policy_version", "draw", "turn", "rules_allow")
    for block, place, state, day, people, case, version, draw, turn, allowed, *traits in drawn.values_list(
        _block(), PLACE, *review, *own, *TRAITS
    ):
        verdict = Traits._make(traits).verdict
        # An audit that closed without a verdict counts against the judge.
        wrong = OPEN if state in UNFINISHED else people != verdict
        flags = bool(turn), allowed, people == "fail", allowed and verdict == "pass"
        yield block, (place, case, kind_of(traits, version), draw, day.toordinal() if day else 0, wrong, *flags)


def _in_order(rows: Array) -> Array:
    return rows.take(np.argsort(rows["place"], kind="stable"))
