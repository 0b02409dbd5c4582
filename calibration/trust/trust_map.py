"""Each slice against its evidence."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from itertools import compress
from typing import Literal

import numpy as np
from django.utils import timezone
from pydantic import BaseModel, Field, PrivateAttr

from calibration.stats.certification import Target
from calibration.stats.rates import Rate, rate
from calibration.trust.evidence import Evidence, Part
from calibration.trust.left_out import closed_slices, closes
from calibration.trust.models import Certificate, ClosedSlice
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import Progress, leak_target, progress_of, slices_tried
from calibration.trust.samples import Sample
from calibration.trust.slices import is_rejection, verdicts_of
from review.cases.slices import ABOVE_ALL_STEPS, Slice, Traits, cases_of, name_of, step_name


class Rejections(BaseModel):
    """A slice's fails, which are certified apart from its passes."""

    errors: Rate
    error_limit: float
    closed: bool
    audits_needed: int | None
    certificate: int | None = None
    certificate_state: str | None = None


class LetThrough(BaseModel):
    """Of the sampled cases that people failed, those that the judge and the rules would approve."""

    share: Rate
    limit: float
    finding: Literal["under", "over", "unknown"]


class MappedSlice(BaseModel):
    """Its state, errors and certificate are those of the judge's passes, or of all its verdicts on pairs."""

    slice: dict[str, str]
    name: str
    state: Literal["certified", "failing", "collecting", "undeclared"]
    cases: int = Field(description="Cases in it that the rules would let the judge decide.")
    share: float = Field(description="Those cases as a share of all traffic.")
    open_to_judge: int = Field(description="How many of them its grant covers now.")
    closed: bool = Field(description="It was found failing, and only a certificate opens it again.")
    standing: int = Field(description="If it is closed, the judge's unaudited approvals in it that still stand.")
    errors: Rate = Field(description="For a declared slice, in the audits that count toward its certificate.")
    waiting: int = Field(description="Audits that are open, or were drawn after one that is.")
    audits_needed: int | None = Field(description="More audits, all clean, that certify or renew it.")
    audits_expected: int | None = Field(description="The same if it errs as it has; null if none would do.")
    held_back: str = Field("", description="Why it is not certified although its audits are clean enough.")
    declaration: int | None = None
    certificate: int | None = None
    certificate_state: str | None = None
    error_limit: float
    expires_at: datetime | None = None
    rejections: Rejections | None = None
    let_through: LetThrough | None = None
    errors_as_closed: bool = Field(False, description="`errors` are those that closed it, under earlier rules.")
    _audits: tuple[Sample, int] = PrivateAttr()

    def cases_counted(self) -> dict[int, bool]:
        """Whether the judge was wrong, by case, in the audits behind `errors`. For a map whose evidence is at hand."""
        sample, through = self._audits
        return sample.cases(through)

    @property
    def is_domain(self) -> bool:
        """Slices overlap, so a summary names one kind only. Cases without a domain are no kind of case."""
        return list(self.slice) == ["domain"] and bool(self.slice["domain"])


class Coverage(BaseModel):
    """Of the cases routed under the present judge and rules, those that its present scope lets it decide."""

    cases: int
    alone: Rate
    certified: int
    uncertified_errors: Rate = Field(description="Blind audits of the cases it decides outside any certificate.")


class TrustMap(BaseModel):
    error_limit: float
    confidence: float
    coverage: Coverage
    slices: list[MappedSlice]

    @property
    def default(self) -> MappedSlice | None:
        return next((each for each in self.slices if each.declaration and not each.slice), None)

    def in_state(self, state: str) -> list[MappedSlice]:
        return [each for each in self.slices if each.state == state]


def draw_map(evidence: Evidence, standing: Mapping[Traits, int], policy: TrustPolicy) -> TrustMap:
    basis, covered = evidence.basis, evidence.covered
    progress = progress_of(evidence, policy)
    closings = [each for each in closed_slices(basis.workspace) if "step" not in each.scope_entry.slice]
    rows = _Rows(evidence, standing, covered, closings, policy)
    fails = {each.declaration.pk: each for each in progress if is_rejection(each.slice)}
    declared = [
        rows.declared(each, fails.get(each.declaration.pk)) for each in progress if not is_rejection(each.slice)
    ]
    seen: list[Slice] = [each.slice for each in declared]
    others = []
    for slice_ in [*(cases_of(closing.scope_entry.slice) for closing in closings), *evidence.slices]:
        if slice_ not in seen:
            seen.append(slice_)
            others.append(rows.undeclared(slice_))
    return TrustMap(
        error_limit=policy.error_limit,
        confidence=policy.confidence,
        coverage=_coverage(evidence),
        slices=declared + others,
    )


def reach_of(evidence: Evidence) -> tuple[Part, Part]:
    """The cells that the judge decides under a certificate, and those that its coverage is counted on."""
    held = Certificate.objects.filter(basis=evidence.basis.key, ended_at=None, expires_at__gt=timezone.now())
    certified = np.zeros(len(evidence.covered), bool)
    for each in held:
        certified |= evidence.covered & evidence.cells.certifiable(each.slice)
    # Cases from before the fit have no step, so they say nothing of what a step decides.
    ladder = max((each.ladder_id or 0 for each in held), default=0)
    return certified, evidence.cells.within({"step": step_name(ladder, ABOVE_ALL_STEPS)} if ladder else {})


def _coverage(evidence: Evidence) -> Coverage:
    covered, (certified, recent) = evidence.covered, reach_of(evidence)
    answered = evidence.sample(covered & ~certified).answered
    cases = int(evidence.cells.cases[recent].sum())
    return Coverage(
        cases=cases,
        alone=rate(evidence.traffic(covered & recent), cases),
        certified=evidence.traffic(certified & recent),
        uncertified_errors=rate(answered.errors, answered.n),
    )


class _Rows:
    def __init__(
        self,
        evidence: Evidence,
        standing: Mapping[Traits, int],
        covered: Part,
        closings: Sequence[ClosedSlice],
        policy: TrustPolicy,
    ) -> None:
        self.evidence, self.standing, self.covered, self.closings = evidence, standing, covered, closings
        self.policy, self.tried = policy, slices_tried(evidence)
        self.leak_limit, self.verdicts = (
            leak_target(evidence.basis.workspace, policy),
            verdicts_of(evidence.basis.workspace),
        )

    def declared(self, progress: Progress, fails: Progress | None) -> MappedSlice:
        row = self._declared(progress)
        return self._with(row, self._declared(fails)) if fails else row

    def undeclared(self, slice_: Slice) -> MappedSlice:
        row, *fails = (
            self._row({**slice_, **verdict}, self.evidence.cells.within, self.policy.target(self.tried + 1, verdict))
            for verdict in self.verdicts
        )
        return self._with(row, *fails) if fails else row

    def _with(self, row: MappedSlice, fails: MappedSlice) -> MappedSlice:
        row.rejections = Rejections.model_validate(fails, from_attributes=True)
        return row

    def _declared(self, progress: Progress) -> MappedSlice:
        counted, held, target = progress.tally, progress.certificate, progress.target
        row = self._row(progress.slice, self.evidence.cells.certifiable, target)
        row.declaration, row.waiting = progress.declaration.pk, counted.waiting
        row.audits_needed = None if progress.leaks else target.audits_needed(counted.errors, counted.n)
        row.audits_expected = None if progress.leaks else target.audits_expected(counted.errors, counted.n)
        if held:
            row.state, row.errors = "certified", rate(held.errors, held.audits)
            row.certificate, row.certificate_state = held.pk, held.state
            row.error_limit, row.expires_at = held.error_limit, held.expires_at
            part = self.evidence.cells.certifiable(held.slice) & ~self.evidence.cells.within_any(held.left_out)
            earned_on = self.evidence.sample(part, held.after_audit)
            row.errors_as_closed, row._audits = False, (earned_on, held.through_audit)
            if row.let_through:  # Nothing gets through where people decide.
                whole = self.evidence.cells.certifiable(cases_of(held.slice))
                row.let_through = self._let_through(whole & ~progress.left_out)
        elif not row.closed:
            row.state, row.errors = "failing" if progress.leaks else "collecting", rate(counted.errors, counted.n)
            row.held_back, row._audits = progress.held_back, (progress.audits, progress.audits.last_counted)
        return row

    def _row(self, slice_: Slice, cut: Callable[[Slice], Part], target: Target) -> MappedSlice:
        """The evidence for one verdict, beside the traffic of both."""
        evidence, whole = self.evidence, cases_of(slice_)
        within, audits = cut(whole), evidence.sample(cut(slice_))
        answered = audits.answered
        closing = next((each for each in reversed(self.closings) if closes(each, slice_)), None)
        failing_target = self.policy.target(len(evidence.slices), slice_)
        failing = closing or audits.ever_failed(failing_target)
        errors, cases = rate(answered.errors, answered.n), evidence.traffic(within)
        # After a change of rules the audits that closed a slice are no longer among its evidence.
        as_closed = rate(closing.errors, closing.audits) if closing and errors.n < closing.audits else None
        as_closed = None if closing and closing.of_failures else as_closed
        row = MappedSlice(
            slice=whole,
            name=name_of(whole),
            state="failing" if failing else "undeclared",
            cases=cases,
            share=cases / (evidence.cases or 1),
            open_to_judge=evidence.traffic(self.covered & within),
            closed=closing is not None,
            standing=self._standing(cut(slice_) & ~self.covered) if closing else 0,
            errors=as_closed or errors,
            errors_as_closed=as_closed is not None,
            waiting=audits.tally.waiting,
            audits_needed=target.audits_needed(0, 0),
            audits_expected=target.audits_needed(0, 0, target.expected_error_rate(errors.count, errors.n)),
            error_limit=target.limit,
            let_through=self._let_through(within) if slice_.get("verdict") == "pass" else None,
        )
        row._audits = audits, audits.last_answered
        return row

    def _standing(self, part: Part) -> int:
        return sum(
            self.standing.get(traits, 0) for traits in {cell.traits for cell in compress(self.evidence.cells.all, part)}
        )

    def _let_through(self, within: Part) -> LetThrough:
        through, target = self.evidence.let_through(within), self.leak_limit
        over, under = target.fails(through.errors, through.n), target.certifies(through.errors, through.n)
        return LetThrough(
            share=rate(through.errors, through.n),
            limit=target.limit,
            finding="over" if over else "under" if under else "unknown",
        )
