"""How far each declared slice has come toward its next certificate, for each verdict."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

from django.db.models import Q, QuerySet
from pydantic import BaseModel

from calibration.stats.certification import CONFIDENCE_GRID, Tally, Target, loosest_threshold
from calibration.stats.false_passes import false_pass_target
from calibration.stats.gates import Result, combine
from calibration.trust.evidence import Evidence, Part
from calibration.trust.left_out import Closings, closes
from calibration.trust.models import Certificate, Declaration
from calibration.trust.policy import TrustPolicy
from calibration.trust.samples import Sample
from calibration.trust.slices import at_confidence, impacts_of, is_rejection, verdicts_of
from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current
from review.authority.gate import examine, explain
from review.authority.grounds import Grounds, Misses
from review.authority.policy import PromotionPolicy
from review.cases.slices import Slice, cases_of


@dataclass(frozen=True)
class Progress:
    evidence: Evidence
    declaration: Declaration
    certificate: Certificate | None
    """The one in force."""
    slice: Slice
    after_audit: int
    audits: Sample
    target: Target
    leaks: bool
    """Too many failures get through, so its passes are not certified however clean they look."""
    left_out: Part
    """Closed slices within it."""

    @property
    def tally(self) -> Tally:
        return self.audits.tally

    @cached_property
    def grounds(self) -> Grounds:
        """For the gate. A certificate for the judge's fails approves nothing, so it has no false passes to show."""
        return self._with_misses if self.slice.get("verdict") == "pass" else Grounds(labels=self.evidence.labels)

    @cached_property
    def _with_misses(self) -> Grounds:
        misses = misses_in(self.evidence, self.slice, self.left_out, self.after_audit)
        part = _around(self.evidence, self.slice, self.left_out)
        return Grounds(labels=self.evidence.labels, samples=[misses], members=self.evidence.of_members(part))

    @cached_property
    def held_back(self) -> str:
        """Why a slice whose audits are clean enough is not certified yet."""
        lineup = self.evidence.basis.lineup
        if not (lineup.judge and self.target.certifies(self.tally.errors, self.tally.n)):
            return ""
        unmet = [check for check in examine(lineup.judge, self.grounds) if check.result != Result.PASS]
        # Once it rejects alone, people see few of the failures that it catches, and an open count would stay open.
        if not unmet and is_rejection(self.slice) and not self.certificate and lineup.scope.is_empty("pass"):
            on_passes = examine(lineup.judge, self._with_misses)
            is_open = combine(check.result for check in on_passes) == Result.INSUFFICIENT
            unmet = [check for check in on_passes if is_open and check.result != Result.PASS]
        return " ".join(map(explain, unmet))

    @property
    def certifies(self) -> bool:
        return not self.leaks and self.target.certifies(self.tally.errors, self.tally.n) and not self.held_back

    @property
    def wants_audits(self) -> bool:
        return self.certificate is None or self.certificate.is_renewable


def declarations_of(workspace: Workspace) -> QuerySet[Declaration]:
    """All low and medium impact traffic is a slice from the start. Nobody chose it, so every audit counts for it."""
    declared = Declaration.objects.filter(workspace=workspace)
    if not declared.filter(slice={}, by_confidence=False).exists():
        Declaration.objects.bulk_create(
            [Declaration(workspace=workspace, slice={}, after_audit=0)], ignore_conflicts=True
        )
    return declared.filter(retired_at=None).order_by("id")


def slices_tried(evidence: Evidence) -> int:
    """A retired slice keeps its share of delta while the basis lasts, so that retiring never lowers the bar."""
    first = evidence.first_routed
    tried = Q(retired_at=None) | Q(retired_at__gte=first) if first else Q(retired_at=None)
    return Declaration.objects.filter(tried, workspace=evidence.basis.workspace).count()


def leak_target(workspace: Workspace, policy: TrustPolicy) -> Target:
    return false_pass_target(current(workspace, PromotionPolicy).max_fpr, 1 - policy.confidence)


def _around(evidence: Evidence, slice_: Slice, left_out: Part) -> Part:
    """The slice's cases whatever the judge said of them, and however risky that was."""
    cases = {dimension: value for dimension, value in cases_of(slice_).items() if dimension != "step"}
    return evidence.cells.certifiable(cases) & ~left_out


def misses_in(evidence: Evidence, slice_: Slice, left_out: Part, after: int) -> Misses:
    """A failure above a step goes to people, so it counts as caught. Audits before the fit have no step."""
    part, step = _around(evidence, slice_, left_out), slice_.get("step")
    failures = evidence.failures(part, after if step else 0)
    approvable = evidence.failures(part, after, only=evidence.cells.within({"step": step})) if step else failures
    cases = approvable.cases(approvable.last_counted) if approvable.tally.errors else {}
    named = [case for case, was_missed in cases.items() if was_missed]
    return Misses(where="the blind audits", missed=len(named), failures=failures.tally.n, cases=named)


def leaks(evidence: Evidence, slice_: Slice, target: Target, left_out: Part, after: int) -> bool:
    """Where failures are rare, a judge that passes everything has clean passes. This is the test that it fails."""
    if slice_.get("verdict") != "pass":
        return False
    misses = misses_in(evidence, slice_, left_out, after)
    return target.fails(misses.missed, misses.failures)


def progress_of(evidence: Evidence, policy: TrustPolicy) -> list[Progress]:
    basis, workspace = evidence.basis, evidence.basis.workspace
    declared = list(declarations_of(workspace))
    certificates = Certificate.objects.filter(declaration__in=declared, basis=basis.key).exclude(slice__has_key="step")
    issued = list(certificates.order_by("id"))
    closings, tried, leak_limit = Closings(evidence), slices_tried(evidence), leak_target(workspace, policy)
    found = []
    for declaration, verdict in product(declared, verdicts_of(workspace)):
        slice_, target = {**declaration.slice, **verdict}, policy.target(tried, verdict)
        own = [
            each
            for each in issued
            if each.declaration_id == declaration.pk and each.slice.get("verdict") in (None, verdict.get("verdict"))
        ]
        failures = [closing.through_audit for closing in closings.all if closes(closing, slice_)]
        after = max([declaration.after_audit, *failures, *(each.spent_through for each in own[-1:])])
        held = own[-1] if own and own[-1].in_force else None
        if held:
            slice_ = {**held.slice, **verdict}
        elif declaration.by_confidence:
            slice_ = _loosest(closings, slice_, after, target)
        audits, left_out = evidence.sample(closings.claimed(slice_), after), closings.left_out(slice_)
        leaking = leaks(evidence, slice_, leak_limit, left_out, after)
        found.append(Progress(evidence, declaration, held, slice_, after, audits, target, leaking, left_out))
    return found


def _loosest(closings: Closings, slice_: Slice, after: int, target: Target) -> dict[str, str]:
    tallies = {
        least: closings.evidence.sample(closings.claimed(at_confidence(slice_, least)), after).tally
        for least in CONFIDENCE_GRID
    }
    return at_confidence(slice_, loosest_threshold(tallies, target) or max(CONFIDENCE_GRID))


class Need(BaseModel):
    """What an audit plan must know of a declared slice."""

    declaration: int
    slice: dict[str, str]
    wants_audits: bool
    audits_expected: int | None
    sampled_by: list[dict[str, str]]


def needs_of(evidence: Evidence, policy: TrustPolicy) -> list[Need]:
    return [
        Need(
            declaration=each.declaration.pk,
            slice=dict(each.slice),
            wants_audits=each.wants_audits,
            audits_expected=each.target.audits_expected(each.tally.errors, each.tally.n),
            sampled_by=_sampled_by(evidence, each),
        )
        for each in progress_of(evidence, policy)
        if not is_rejection(each.slice)  # Fails need far fewer audits.
    ]


def _sampled_by(evidence: Evidence, progress: Progress) -> list[dict[str, str]]:
    """An audit rate has one condition, so a slice with several is sampled through its narrowest."""
    slice_ = cases_of(progress.slice)
    if progress.declaration.by_confidence and not progress.certificate:
        slice_ = progress.declaration.slice
    if not slice_:
        return [{"impact": impact} for impact in impacts_of(slice_)]
    conditions = [{dimension: value} for dimension, value in slice_.items()]
    return [min(conditions, key=lambda condition: evidence.traffic(evidence.cells.within(condition)))]
