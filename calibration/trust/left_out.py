"""Which closed slices a certificate leaves out. People decide those, so their audits say nothing of the rest."""

from functools import cache

import numpy as np

from calibration.stats.certification import Tally
from calibration.stats.steps import stands_out
from calibration.trust.evidence import Evidence, Part
from calibration.trust.models import ClosedSlice
from judgegov.base.access.models import Workspace
from review.cases.slices import Slice, cases_of, read_step
from review.routing.models import Ladder


def closed_slices(workspace: Workspace) -> list[ClosedSlice]:
    return list(ClosedSlice.objects.filter(workspace=workspace).select_related("scope_entry").order_by("id"))


def closes(closing: ClosedSlice, slice_: Slice) -> bool:
    """A slice that names no verdict is closed to both."""
    return closing.scope_entry.slice in (slice_, cases_of(slice_))


class Closings:
    """The closed slices as they are now. Make a new one after closing another."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.all = evidence, closed_slices(evidence.basis.workspace)
        self._is_ordinary, self._fitted_at = cache(self._weigh), cache(_fitted_at)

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
        """Whether it closed only because the judge errs too often everywhere, which is what steps are for."""
        if not ("step" in step and _binds(closing, step)):
            return False
        if closing.in_a_step or closing.judge_id != closing.scope_entry.judge_id:
            return False
        if "step" in closing.scope_entry.slice:
            return True
        # On audits up to a fixed place, so that the answer stays the same while the step is tested.
        through = max(closing.through_audit, self._fitted_at(read_step(step["step"])[0]))
        return self._is_ordinary(closing, step.get("verdict"), through)

    def _weigh(self, closing: ClosedSlice, verdict: str | None, through: int) -> bool:
        cells = self.evidence.cells
        whole = cells.certifiable({"verdict": verdict} if verdict else {})
        inside = cells.within(cases_of(closing.scope_entry.slice))

        def tally(part: Part) -> Tally:
            wrong = self.evidence.sample(whole, only=part).cases(through)
            return Tally(sum(wrong.values()), len(wrong))

        return not stands_out(tally(inside), tally(~inside), closing.error_limit)


def _binds(closing: ClosedSlice, slice_: Slice) -> bool:
    return closing.scope_entry.slice.get("verdict") in (None, slice_.get("verdict"))


def _fitted_at(ladder_id: int) -> int:
    return Ladder.objects.values_list("after_audit", flat=True).get(pk=ladder_id)
