"""Close the slices that are clearly failing, without anyone asking."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from django.db import transaction

from calibration.governance.recalls import recall_failing_slice
from calibration.stats.certification import Tally, Target
from calibration.trust.basis import Basis
from calibration.trust.evidence import Evidence, Part
from calibration.trust.models import Certificate, ClosedSlice, Unrecalled
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import closed_slices, closes, declarations_of, leak_target
from calibration.trust.samples import Sample
from calibration.trust.slices import is_rejection, verdicts_of
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.inbox.actions import notify
from review.authority.gate import spare
from review.authority.state import critical_members
from review.authority.stops import close_slice
from review.cases.slices import Slice, cases_of, name_of
from review.judges.models import Judge


def watched_slices(evidence: Evidence) -> list[Slice]:
    """The narrow ones come first. Confidence is left out: closing the surest verdicts would leave the rest open."""
    declared = declarations_of(evidence.basis.workspace)
    own: list[Slice] = [each.slice for each in declared if each.slice not in evidence.slices]
    mapped = [each for each in evidence.slices if "confidence" not in each]
    watched = [
        *(each for each in own if len(each) > 1),
        *mapped,
        *sorted((each for each in own if len(each) <= 1), key=len, reverse=True),
    ]
    return [each for place, each in enumerate(watched) if each not in watched[:place]]


def close_failing(evidence: Evidence, policy: TrustPolicy) -> None:
    """Each slice is judged without the cases of those closed before it, so one bad domain does not close them all.

    Each closing commits by itself, so that it holds while the later slices are tested.
    """
    basis, workspace, cells = evidence.basis, evidence.basis.workspace, evidence.cells
    if basis.lineup.judge is None or basis.suspended:
        return
    watched, closings, leak_limit = watched_slices(evidence), closed_slices(workspace), leak_target(workspace, policy)
    issued = list(Certificate.objects.filter(basis=basis.key).order_by("id"))
    if basis.lineup.judge.members and {} not in watched:  # Its judges are tested on all cases, declared or not.
        watched.append({})
    for verdict in verdicts_of(workspace):
        target = policy.target(len(watched), verdict)
        already_closed = [
            cases_of(each.scope_entry.slice) for each in closings if closes(each, each.scope_entry.slice | verdict)
        ]
        closed = cells.within_any(each for each in already_closed if each not in watched)
        for cases in watched:
            slice_, within = {**cases, **verdict}, cells.within(cases) & ~closed
            audits = evidence.sample(within, only=cells.within(verdict))
            last = next((each for each in reversed(issued) if each.slice == slice_), None)
            tests = [] if cases in already_closed else [(audits, target)]
            if last and last.in_force:  # A long clean record must not shield what has come since.
                fresh = evidence.sample(within, last.watched_after, only=cells.certifiable(slice_))
                tests.append((fresh, replace(target, slices=1)))
            through = evidence.let_through(within) if verdict.get("verdict") == "pass" else Tally()
            findings = (_failure(tested, through, bar, leak_limit) for tested, bar in tests)
            finding = next(filter(None, findings), None)
            if not (finding or cases or cases in already_closed) and verdict.get("verdict") == "pass":
                finding = _member_failure(evidence, within, leak_limit)
            if finding:
                _close(basis, slice_, finding, audits.last_answered, last.issued_at if last else evidence.first_routed)
            if finding or cases in already_closed:
                closed |= within


class _Failure(NamedTuple):
    errors: int
    audits: int
    limit: float
    of_failures: bool
    judge: Judge | None = None  # The member, where it is not the whole team that fails.


def _failure(audits: Sample, through: Tally, target: Target, leak_limit: Target) -> _Failure | None:
    if audits.ever_failed(target):
        return _Failure(audits.answered.errors, audits.answered.n, target.limit, of_failures=False)
    if replace(leak_limit, slices=target.slices).fails(through.errors, through.n):
        return _Failure(through.errors, through.n, leak_limit.limit, of_failures=True)
    return None


def _member_failure(evidence: Evidence, part: Part, leak_limit: Target) -> _Failure | None:
    """The team's own count can look fine while one critical criterion's judge passes everything."""
    team = evidence.basis.lineup.judge
    for key, grounds in evidence.of_members(part).items():
        [misses] = grounds.samples
        if team and replace(leak_limit, slices=len(critical_members(team))).fails(misses.missed, misses.failures):
            return _Failure(misses.missed, misses.failures, leak_limit.limit, True, team.members[key])
    return None


@transaction.atomic
def _close(basis: Basis, slice_: Slice, failure: _Failure, through: int, since: datetime | None) -> None:
    """Approvals are recalled back to the slice's last certificate, or else to where the evidence starts."""
    workspace, judge = basis.workspace, basis.lineup.judge
    assert judge is not None
    lock(Lock.AUTHORITY, workspace.pk)
    entry, judge = close_slice(SYSTEM, judge, slice_), failure.judge or judge
    counts = {"errors": failure.errors, "audits": failure.audits, "of_failures": failure.of_failures}
    closing = ClosedSlice.objects.create(
        workspace=workspace, judge=judge, scope_entry=entry, error_limit=failure.limit, through_audit=through, **counts
    )
    record(SYSTEM, "slice.closed", workspace, closing, judge=judge.pk, errors=failure.errors, audits=failure.audits)
    why = f"show that {judge.name} {closing.finding}, clearly over the limit of {failure.limit * 100:g}%."
    Unrecalled.objects.create(closing=closing, since=since, finding=why)


@transaction.atomic
def recall_closed(workspace: Workspace) -> bool:
    """Whether there was a slice to do it for. It costs what the judge approved there, so no closing waits for it."""
    waiting = Unrecalled.objects.filter(closing__workspace=workspace).select_related(
        "closing__scope_entry", "closing__judge"
    )
    taken = list(waiting.select_for_update(skip_locked=True, of=["self"]).order_by("pk"))
    for each in taken:
        closing, slice_ = each.closing, each.closing.scope_entry.slice
        text = f"The slice “{name_of(slice_)}” now goes to people: blind audits {each.finding}"
        if not is_rejection(slice_) and recall_failing_slice(
            judge=closing.scope_entry.judge,
            slice_=cases_of(slice_),
            since=each.since,
            reason=f"Blind audits {each.finding}",
        ):
            text += " Its unconfirmed approvals there are recalled."
        notify(workspace, to=Ability.MANAGE, kind="slice_failing", key=closing.pk, text=text, path="trust/")
        each.delete()
    return bool(taken)


def spare_certified(evidence: Evidence) -> None:
    """Open a closed slice where it overlaps a certificate in scope, if the overlap's own audits certify it."""
    basis = evidence.basis
    held = Certificate.objects.filter(basis=basis.key, scope_entry__isnull=False, ended_at=None).order_by("id")
    in_scope = [certificate for certificate in held if certificate.in_force]
    for closing in closed_slices(basis.workspace):
        entry = closing.scope_entry
        spared = [certificate for certificate in in_scope if _overlap_is_certified(evidence, closing, certificate)]
        if (unless := [certificate.slice for certificate in spared]) != entry.unless:
            lock(Lock.AUTHORITY, basis.workspace.pk)
            spare(SYSTEM, entry, unless)
            record(SYSTEM, "slice.spared", basis.workspace, closing, certificates=[each.pk for each in spared])


def _overlap_is_certified(evidence: Evidence, closing: ClosedSlice, certificate: Certificate) -> bool:
    # A failure that was found after the certificate is answered only by audits that are newer still.
    is_newer = closing.created_at > certificate.issued_at
    after = closing.through_audit if is_newer else certificate.after_audit
    overlap = evidence.cells.within(closing.scope_entry.slice) & evidence.cells.certifiable(certificate.slice)
    audits = evidence.sample(overlap, after)
    target = Target(certificate.error_limit, 1 - certificate.confidence, certificate.slices_tested)
    return audits.ever_certified(target)
