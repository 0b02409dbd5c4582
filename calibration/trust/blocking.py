"""Close the slices that are clearly failing, without anyone asking."""

from collections.abc import Sequence
from functools import partial

from calibration.stats.certification import Target, first_certified, first_failure
from calibration.trust.evidence import Evidence
from calibration.trust.models import Block, Certificate, Declaration
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import blocks_of
from calibration.trust.slices import certifiable, name_of
from judgegov.access.roles import SYSTEM, Ability
from judgegov.audit.actions import record
from judgegov.db import Lock, lock
from judgegov.inbox.actions import notify
from review.decisions.slices import Slice, Traits
from review.judges.models import Judge, ScopeEntry
from review.judges.scope import add_entry, set_exceptions


def watched_slices(evidence: Evidence) -> list[Slice]:
    """The narrow ones come first. Confidence is left out: closing the surest verdicts would leave the rest open."""
    declared = Declaration.objects.filter(workspace=evidence.basis.workspace, retired_at=None).order_by("id")
    own: list[Slice] = [each.slice for each in declared if each.slice not in evidence.slices]
    mapped = [each for each in evidence.slices if "confidence" not in each]
    watched = [*(each for each in own if len(each) > 1), *mapped, *(each for each in own if len(each) <= 1)]
    return [each for place, each in enumerate(watched) if each not in watched[:place]]


def close_failing(evidence: Evidence, policy: TrustPolicy) -> None:
    """Each slice is judged without the cases of those closed before it, so one bad domain does not close them all."""
    judge = evidence.basis.bench.judge
    if judge is None or evidence.basis.suspended:
        return
    watched = watched_slices(evidence)
    target = policy.target(len(watched))
    blocked = [block.scope_entry.slice for block in blocks_of(judge)]
    closed: list[Slice] = [each for each in blocked if each not in watched]
    for slice_ in watched:
        if slice_ in blocked or _close_if_failing(evidence, judge, slice_, closed, target):
            closed.append(slice_)


def _close_if_failing(evidence: Evidence, judge: Judge, slice_: Slice, closed: Sequence[Slice], target: Target) -> bool:
    audits = evidence.sample(lambda traits: traits.within(slice_) and not any(map(traits.within, closed)))
    if not first_failure((audit.wrong for audit in audits), target):
        return False
    answered = [audit for audit in audits if audit.wrong is not None]
    errors = sum(bool(audit.wrong) for audit in answered)
    lock(Lock.AUTHORITY, judge.workspace_id)
    entry = add_entry(SYSTEM, judge, ScopeEntry.Effect.BLOCK, slice=dict(slice_))
    block = Block.objects.create(
        workspace_id=judge.workspace_id,
        judge=judge,
        scope_entry=entry,
        error_limit=target.limit,
        errors=errors,
        audits=len(answered),
        through_audit=answered[-1].id,
    )
    record(SYSTEM, "slice.closed", judge.workspace_id, block, judge=judge.pk, errors=errors, audits=len(answered))
    text = (
        f"The slice “{name_of(slice_)}” now goes to people: blind audits overturned {judge.name} in {errors} of"
        f" {len(answered)} cases, clearly over the limit of {target.limit * 100:g}%."
    )
    notify(evidence.basis.workspace, to=Ability.MANAGE, kind="slice_failing", key=block.pk, text=text, path="trust/")
    return True


def spare_certified(evidence: Evidence) -> None:
    """Open a closed slice where it overlaps a certificate in scope, if the overlap's own audits certify it."""
    basis = evidence.basis
    held = Certificate.objects.filter(basis=basis.key, scope_entry__isnull=False, ended_at=None).order_by("id")
    in_scope = [certificate for certificate in held if certificate.in_force]
    for block in blocks_of(basis.bench.judge):
        entry = block.scope_entry
        spared = [certificate for certificate in in_scope if _overlap_is_certified(evidence, block, certificate)]
        if (unless := [certificate.slice for certificate in spared]) != entry.unless:
            lock(Lock.AUTHORITY, basis.workspace.pk)
            set_exceptions(SYSTEM, entry, unless)
            record(SYSTEM, "slice.spared", basis.workspace, block, certificates=[each.pk for each in spared])


def _overlap_is_certified(evidence: Evidence, block: Block, certificate: Certificate) -> bool:
    # A failure that was found after the certificate is answered only by audits that are newer still.
    is_newer = block.created_at > certificate.issued_at
    after = block.through_audit if is_newer else certificate.after_audit
    audits = evidence.sample(partial(_in_both, block.scope_entry.slice, certificate.slice), after)
    target = Target(certificate.error_limit, 1 - certificate.confidence, certificate.slices_tested)
    return first_certified((audit.wrong for audit in audits), target) is not None


def _in_both(closed: Slice, certified: Slice, traits: Traits) -> bool:
    return traits.within(closed) and certifiable(traits, certified)
