"""How far each declared slice has come toward its next certificate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from django.db.models import Q

from calibration.stats.certification import CONFIDENCE_GRID, Tally, Target, loosest_threshold
from calibration.trust.evidence import Audit, Evidence, count
from calibration.trust.models import Block, Certificate, Declaration
from calibration.trust.policy import TrustPolicy
from calibration.trust.slices import at_confidence, certifiable
from review.decisions.slices import Slice
from review.judges.models import Judge


@dataclass(frozen=True)
class Progress:
    declaration: Declaration
    certificate: Certificate | None
    """The one in force."""
    slice: Slice
    after_audit: int
    audits: Sequence[Audit]
    tally: Tally
    target: Target

    @property
    def certifies(self) -> bool:
        return self.target.certifies(self.tally.errors, self.tally.n)

    @property
    def wants_audits(self) -> bool:
        return self.certificate is None or self.certificate.is_renewable


def blocks_of(judge: Judge | None) -> list[Block]:
    found = Block.objects.filter(judge=judge)
    return list(found.select_related("scope_entry").order_by("id"))


def declared_target(evidence: Evidence, policy: TrustPolicy) -> Target:
    """A retired slice keeps its share of delta while the basis lasts, so that retiring never lowers the bar."""
    first = evidence.basis.routings().order_by("case").values_list("routed_at", flat=True).first()
    tried = Q(retired_at=None) | Q(retired_at__gte=first) if first else Q(retired_at=None)
    return policy.target(Declaration.objects.filter(tried, workspace=evidence.basis.workspace).count())


def progress_of(evidence: Evidence, policy: TrustPolicy) -> list[Progress]:
    basis = evidence.basis
    declared = Declaration.objects.filter(workspace=basis.workspace, retired_at=None).order_by("id")
    issued = Certificate.objects.filter(declaration__in=declared, basis=basis.key).order_by("id")
    latest = {certificate.declaration_id: certificate for certificate in issued}
    blocks, target = blocks_of(basis.bench.judge), declared_target(evidence, policy)
    found = []
    for declaration in declared:
        last = latest.get(declaration.pk)
        failures = (block.through_audit for block in blocks if block.scope_entry.slice == declaration.slice)
        after = max([declaration.after_audit, last.spent_through if last else 0, *failures])
        held = last if last and last.in_force else None
        slice_ = held.slice if held else _slice_to_test(evidence, declaration, after, target)
        audits = evidence.sample(partial(certifiable, slice_=slice_), after)
        found.append(Progress(declaration, held, slice_, after, audits, count(audits), target))
    return found


def _slice_to_test(evidence: Evidence, declaration: Declaration, after: int, target: Target) -> Slice:
    if not declaration.by_confidence:
        return declaration.slice
    tallies = {
        least: count(evidence.sample(partial(certifiable, slice_=at_confidence(declaration.slice, least)), after))
        for least in CONFIDENCE_GRID
    }
    return at_confidence(declaration.slice, loosest_threshold(tallies, target) or max(CONFIDENCE_GRID))
