"""Which closed slices a certificate leaves out. People decide those, so their audits say nothing of the rest."""

from functools import cache

import numpy as np
from django.db.models import QuerySet

from calibration.stats.certification import Tally
from calibration.stats.steps import FEWEST_TO_COMPARE, stands_out
from calibration.trust.evidence import Evidence, Part
from calibration.trust.models import ClosedSlice
from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from review.cases.slices import Slice, cases_of, read_step
from review.routing.models import Ladder


@composed_once
def closed_slices(workspace: Workspace) -> QuerySet[ClosedSlice]:
    return ClosedSlice.objects.filter(workspace=workspace).select_related("scope_entry").order_by("id")


def closes(closing: ClosedSlice, slice_: Slice) -> bool:
    """A slice that names no verdict is closed to both."""
    return closing.scope_entry.slice in (slice_, cases_of(slice_))


class Closings:
    """The closed slices as they are now. Make a new one after closing another."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.all = evidence, closed_slices(evidence.basis.workspace)
        self._fitted_at = cache(_fitted_at)

    def claimed(self, slice_: Slice, *, along_with: ClosedSlice | None = None) -> Part:
        """The cases that a certificate for this slice speaks for."""
        return self.evidence.cells.certifiable(slice_) & ~self.left_out(slice_, along_with=along_with)

    def left_out(self, slice_: Slice, *, along_with: ClosedSlice | None = None) -> Part:
        return self.evidence.cells.within_any(self.apart_from(slice_, along_with=along_with))

    def apart_from(self, slice_: Slice, *, along_with: ClosedSlice | None = None) -> list[dict[str, str]]:
        apart = [each for each in self.all if each != along_with and self.leaves_out(slice_, each)]
        return [cases_of(each.scope_entry.slice) for each in apart]

    def leaves_out(self, slice_: Slice, closing: ClosedSlice) -> bool:
        closed, cells = closing.scope_entry, self.evidence.cells
        if not _binds(closing, slice_) or slice_ in closed.unless:
            return False
        if "step" in slice_:
            return not self.is_ordinary(closing, slice_)
        # Where nothing would be left, the certificate is an attempt to open it again.
        return bool(np.any(cells.certifiable(slice_) & cells.allowed & ~cells.within(cases_of(closed.slice))))

    def is_ordinary(self, closing: ClosedSlice, step: Slice) -> bool:
        """Whether it closed only for verdicts above the step, or because the judge errs too often everywhere."""
        if not ("step" in step and _binds(closing, step)):
            return False
        if closing.in_a_step or closing.judge_id != closing.scope_entry.judge_id:
            return False
        if "step" in closing.scope_entry.slice:
            return True
        # On audits up to a fixed place, so that the answer stays the same while the step is tested.
        through = max(closing.through_audit, self._fitted_at(read_step(step["step"])[0]))
        cells = self.evidence.cells
        inside = cells.within(cases_of(closing.scope_entry.slice))
        safest = self._tally(cells.certifiable(step), inside, through)
        if safest.n >= FEWEST_TO_COMPARE and safest.errors <= closing.error_limit * safest.n:
            return True
        whole = cells.certifiable({"verdict": step["verdict"]} if "verdict" in step else {})
        return not stands_out(
            self._tally(whole, inside, through), self._tally(whole, ~inside, through), closing.error_limit
        )

    def _tally(self, whole: Part, part: Part, through: int) -> Tally:
        return self.evidence.sample(whole, only=part).up_to(through).answered


def _binds(closing: ClosedSlice, slice_: Slice) -> bool:
    return closing.scope_entry.slice.get("verdict") in (None, slice_.get("verdict"))


def _fitted_at(ladder_id: int) -> int:
    return Ladder.objects.values_list("after_audit", flat=True).get(pk=ladder_id)
