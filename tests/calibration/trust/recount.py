"""The evidence as docs/trust.md defines it, read audit by audit with nothing kept."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from django.db.models import Min

from calibration.stats.certification import CONFIDENCE_GRID, Tally
from calibration.trust.basis import current_basis
from calibration.trust.evidence import Cells, Evidence, TrafficCell
from calibration.trust.models import Certificate
from calibration.trust.slices import certifiable
from review.cases.slices import Traits


class Audit(NamedTuple):
    place: int
    case: int
    traits: Traits
    version: int
    draw: float
    in_turn: bool
    wrong: bool | None
    day: date | None


@dataclass
class Listed:
    audits: list[Audit]

    @cached_property
    def _answered(self):
        return [each for each in self.audits if each.wrong is not None]

    @cached_property
    def _counted(self):
        return self.audits[: [*(each.wrong for each in self.audits), None].index(None)]

    @property
    def tally(self):
        return Tally(errors(self._counted), len(self._counted), len(self.audits) - len(self._counted))

    @property
    def answered(self):
        return Tally(errors(self._answered), len(self._answered))

    @property
    def last_counted(self):
        return max((each.place for each in self._counted), default=0)

    @property
    def last_answered(self):
        return max((each.place for each in self._answered), default=0)

    def ever_failed(self, target):
        return any(target.fails(*point) for point in running(self.audits))

    def ever_certified(self, target):
        return any(target.certifies(*point) for point in running(self._counted))

    def days(self):
        by_day = {each.day: [own for own in self.audits if own.day == each.day] for each in self.audits if each.day}
        return [(day, errors(own), len(own)) for day, own in sorted(by_day.items())]

    def cases(self, through):
        return {each.case: each.wrong for each in self._answered if each.place <= through}


def errors(audits):
    return sum(bool(each.wrong) for each in audits)


def running(audits):
    so_far = 0
    for n, each in enumerate(audits, start=1):
        so_far += bool(each.wrong)
        yield so_far, n


class PlainCells(Cells):
    def within(self, slice_):
        return np.array([cell.traits.within(slice_) for cell in self.all], bool)

    def certifiable(self, slice_):
        return np.array([certifiable(cell.traits, slice_) for cell in self.all], bool)


class Recounted(Evidence):
    def sample(self, part, after=0, only=None):
        audits = thinned(self.audits[0], [cell for cell in compress(self.cells.all, part) if cell.rules_allow])
        taken = {cell.traits for cell in compress(self.cells.all, part if only is None else only)}
        return Listed([each for each in audits if each.place > after and each.traits in taken])

    def failures(self, part, after=0):
        failed = thinned(self.audits[1], list(compress(self.cells.all, part)))
        return Listed([each for each in failed if each.place > after])


def thinned(audits, cells):
    members, lowest = {cell.traits for cell in cells}, {}
    for cell in cells:
        lowest[cell.policy_version] = min(cell.probability, lowest.get(cell.policy_version, 1))
    return sorted(
        each for each in audits if each.traits in members and (each.in_turn or each.draw < lowest[each.version])
    )


def recount(ws):
    basis, cells, audits, failures = current_basis(ws), Counter(), [], []
    both_waited = Certificate.objects.filter(basis=basis.key).aggregate(until=Min("through_audit"))["until"]
    routings = list(basis.routings().select_related("case", "audit_review__resolution"))
    for own in routings:
        case, review, verdict = own.case, own.audit_review, own.judge_verdict
        band = next((least for least in CONFIDENCE_GRID if (own.confidence or 0) >= least), None)
        labels = case.domain, case.impact, tuple(case.hard_types)
        traits = Traits(*labels, own.length, tuple(own.lineages), band, verdict, case.release)
        allowed = set(own.reasons) <= {"no_authority"} and verdict is not None
        cells[traits, allowed, own.policy_version, own.audit_probability] += 1
        if review is None or own.turn == "waiting":
            continue
        people, place = review.resolution and review.resolution.verdict, own.audit_place or review.pk
        wrong = None if review.state in ("open", "adjudication") else people != verdict
        day = review.closed_at and review.closed_at.date()
        audit = Audit(place, case.pk, traits, own.policy_version, own.draw, bool(own.turn), wrong, day)
        if allowed:
            audits.append(audit)
        if people == "fail":
            in_turn = audit.in_turn and place <= (both_waited or place)
            failures.append(audit._replace(wrong=allowed and verdict == "pass", in_turn=in_turn))
    first = min((own.routed_at for own in routings), default=None)
    return Recounted(basis, PlainCells(TrafficCell(*cell, n) for cell, n in cells.items()), (audits, failures), first)
