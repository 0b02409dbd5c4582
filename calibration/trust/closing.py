"""Close the slices that are clearly failing, without anyone asking."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from calibration.governance.recalls import recall_failing_slice
from calibration.stats.certification import Tally, Target
from calibration.trust.evidence import Evidence, Part
from calibration.trust.left_out import Closings, closed_slices, closes
from calibration.trust.models import Certificate, ClosedSlice, Unrecalled
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import declarations_of, leak_target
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
            cases_of(each.scope_entry.slice)
            for each in closings
            if closes(each, each.scope_entry.slice | verdict) and "step" not in each.scope_entry.slice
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
                _close(
                    evidence, slice_, finding, audits.last_answered, last.issued_at if last else evidence.first_routed
                )
            if finding or cases in already_closed:
                closed |= within
    for held in issued:
        if held.ladder_id and held.in_force:
            _close_within_step(evidence, held, watched, policy.target(len(watched), held.slice))


def _close_within_step(evidence: Evidence, held: Certificate, watched: Sequence[Slice], target: Target) -> None:
    """A step's clean average must not hide a slice whose safest verdicts are wrong too."""
    verdict = {"verdict": held.verdict} if held.verdict else {}
    step = Closings(evidence).claimed(held.slice) & evidence.cells.allowed
    for cases in watched:
        within = step & evidence.cells.within(cases)
        audits = evidence.sample(within, held.after_audit)
        if (step & ~within).any() and audits.ever_failed(target):
            failure = _Failure(audits.answered.errors, audits.answered.n, target.limit, False, in_a_step=True)
            _close(evidence, {**cases, **verdict}, failure, audits.last_answered, _deciding_since(held))
            step &= ~within
    fresh = evidence.sample(step, held.watched_after)
    if fresh.ever_failed(Target(held.error_limit, 1 - held.confidence)):
        failure = _Failure(fresh.answered.errors, fresh.answered.n, held.error_limit, False)
        _close(evidence, held.slice, failure, fresh.last_answered, _deciding_since(held))


def _deciding_since(step: Certificate) -> datetime:
    """When the first of the steps that rest on the same audits was certified."""
    same_audits = Certificate.objects.filter(basis=step.basis, slice__has_key="step", after_audit=step.after_audit)
    return same_audits.earliest("issued_at").issued_at


class _Failure(NamedTuple):
    errors: int
    audits: int
    limit: float
    of_failures: bool
    judge: Judge | None = None  # The member, where it is not the whole team that fails.
    in_a_step: bool = False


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
def _close(evidence: Evidence, slice_: Slice, failure: _Failure, through: int, since: datetime | None) -> None:
    """Approvals are recalled back to the slice's last certificate, or else to where the evidence starts."""
    workspace, judge = evidence.basis.workspace, evidence.basis.lineup.judge
    assert judge is not None
    lock(Lock.AUTHORITY, workspace.pk)
    entry, judge = close_slice(SYSTEM, judge, slice_), failure.judge or judge
    counts = {"errors": failure.errors, "audits": failure.audits, "of_failures": failure.of_failures}
    counts["in_a_step"] = failure.in_a_step
    closing = ClosedSlice.objects.create(
        workspace=workspace, judge=judge, scope_entry=entry, error_limit=failure.limit, through_audit=through, **counts
    )
    record(SYSTEM, "slice.closed", workspace, closing, judge=judge.pk, errors=failure.errors, audits=failure.audits)
    why = f"show that {judge.name} {closing.finding}, clearly over the limit of {failure.limit * 100:g}%."
    Unrecalled.objects.create(closing=closing, since=since, finding=why)
    closings = Closings(evidence)
    if steps := [
        each for each in _in_scope(evidence) if each.slice != slice_ and closings.is_ordinary(closing, each.slice)
    ]:
        _spare(closing, steps)


@transaction.atomic
def recall_closed(workspace: Workspace) -> bool:
    """Whether there was a slice to do it for. It costs what the judge approved there, so no closing waits for it."""
    waiting = Unrecalled.objects.filter(closing__workspace=workspace).select_related(
        "closing__scope_entry", "closing__judge"
    )
    taken = list(waiting.select_for_update(skip_locked=True, of=["self"]).order_by("pk"))
    for each in taken:
        closing, slice_ = each.closing, each.closing.scope_entry.slice
        but = "".join(f", but for {name_of(cases_of(step))}" for step in closing.scope_entry.unless)
        text = f"The slice “{name_of(slice_)}” now goes to people{but}: blind audits {each.finding}"
        if not is_rejection(slice_) and recall_failing_slice(
            judge=closing.scope_entry.judge,
            slice_=cases_of(slice_),
            since=each.since,
            reason=f"Blind audits {each.finding}",
            sparing=closing.scope_entry.unless,
        ):
            text += " Its unconfirmed approvals there are recalled."
        notify(workspace, to=Ability.MANAGE, kind="slice_failing", key=closing.pk, text=text, path="trust/")
        each.delete()
    return bool(taken)


def spare_certified(evidence: Evidence) -> None:
    """Open a closed slice where it overlaps a certificate in scope, if the overlap's own audits certify it."""
    in_scope, closings = _in_scope(evidence), Closings(evidence)
    for closing in closings.all:
        spared = [certificate for certificate in in_scope if _opens(closings, closing, certificate)]
        if [certificate.slice for certificate in spared] != closing.scope_entry.unless:
            lock(Lock.AUTHORITY, evidence.basis.workspace.pk)
            _spare(closing, spared)


def _in_scope(evidence: Evidence) -> list[Certificate]:
    held = Certificate.objects.filter(basis=evidence.basis.key, ended_at=None, expires_at__gt=timezone.now())
    return list(held.filter(scope_entry__isnull=False).order_by("id"))


def _spare(closing: ClosedSlice, certificates: Sequence[Certificate]) -> None:
    spare(SYSTEM, closing.scope_entry, [each.slice for each in certificates])
    record(SYSTEM, "slice.spared", closing.workspace_id, closing, certificates=[each.pk for each in certificates])


def _opens(closings: Closings, closing: ClosedSlice, certificate: Certificate) -> bool:
    closed, evidence = closing.scope_entry.slice, closings.evidence
    if closings.is_ordinary(closing, certificate.slice):
        return True
    # A failure that the certificate's own audits have not answered takes audits that are newer than the failure.
    is_unanswered = closing.created_at > certificate.issued_at or cases_of(closed) in certificate.left_out
    after = max(closing.through_audit, certificate.after_audit) if is_unanswered else certificate.after_audit
    overlap = evidence.cells.within(closed) & closings.claimed(certificate.slice, along_with=closing)
    target = Target(certificate.error_limit, 1 - certificate.confidence, certificate.slices_tested)
    return evidence.sample(overlap, after).ever_certified(target)
