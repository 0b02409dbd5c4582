"""Issue, renew and withdraw certificates as the audits come in."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial

from django.utils import timezone

from calibration.stats.certification import Target, first_failure
from calibration.stats.drift import Monitor, overturn_factors, watch
from calibration.trust.basis import Basis
from calibration.trust.evidence import Audit, Evidence, last_rated_audit
from calibration.trust.models import Certificate
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import Progress, progress_of
from calibration.trust.slices import certifiable, impacts_of, name_of
from judgegov.access.roles import SYSTEM, Ability, Actor
from judgegov.audit.actions import record
from judgegov.db import Lock, lock
from judgegov.inbox.actions import notify
from review.judges.models import ScopeEntry
from review.judges.scope import add_entry, withdraw_entries

WARNING = timedelta(days=7)
Ending = Certificate.Ending


def withdraw_unsound(evidence: Evidence, policy: TrustPolicy) -> None:
    workspace, now = evidence.basis.workspace, timezone.now()
    for held in Certificate.objects.filter(workspace=workspace, ended_at=None, expires_at__gt=now):
        if ending := _fault(held, evidence, policy):
            end(SYSTEM, held, ending)
            _tell(held, "certificate_withdrawn", f"was withdrawn. {ending.label}.")


def _fault(held: Certificate, evidence: Evidence, policy: TrustPolicy) -> Ending | None:
    if held.basis != evidence.basis.key:
        return Ending.BASIS_CHANGED
    if held.error_limit > policy.error_limit or held.confidence < policy.confidence:
        return Ending.TARGET_RAISED
    fresh = evidence.sample(partial(certifiable, slice_=held.slice), held.watched_after)
    if overturn_monitor(fresh, held.error_limit).alarmed:
        return Ending.OVERTURNS
    if first_failure((audit.wrong for audit in fresh), Target(held.error_limit, 1 - held.confidence)):
        return Ending.FAILING
    return None


def overturn_monitor(audits: Sequence[Audit], limit: float) -> Monitor:
    """One update for each finished day."""
    by_day: dict[date, list[bool]] = defaultdict(list)
    for audit in audits:
        if audit.closed_at and (day := timezone.localdate(audit.closed_at)) < timezone.localdate():
            by_day[day].append(bool(audit.wrong))
    history = watch([(sum(wrong), len(wrong)) for _, wrong in sorted(by_day.items())], limit, overturn_factors)
    return history[-1] if history else Monitor()


def issue_earned(evidence: Evidence, policy: TrustPolicy) -> None:
    if evidence.basis.suspended:
        return
    for progress in progress_of(evidence, policy):
        held = progress.certificate
        if progress.wants_audits and progress.certifies:
            _issue(evidence.basis, progress, policy)
        elif held and held.is_renewable and held.expires_at - timezone.now() <= WARNING:
            more = progress.target.audits_needed(progress.tally.errors, progress.tally.n)
            _tell(held, "certificate_expiring", f"expires on {held.expires_at:%d %b}; {more} clean audits renew it.")


def _issue(basis: Basis, progress: Progress, policy: TrustPolicy) -> None:
    assert basis.bench.judge is not None
    lock(Lock.AUTHORITY, basis.workspace.pk)
    progress.declaration.refresh_from_db()
    if progress.declaration.retired_at:
        return
    now, before = timezone.now(), progress.certificate
    through = progress.audits[progress.tally.n - 1].id
    certificate = Certificate(
        workspace=basis.workspace,
        declaration=progress.declaration,
        judge=basis.bench.judge,
        basis=basis.key,
        slice=dict(progress.slice),
        error_limit=policy.error_limit,
        confidence=policy.confidence,
        slices_tested=progress.target.slices,
        errors=progress.tally.errors,
        audits=progress.tally.n,
        after_audit=progress.after_audit,
        through_audit=through,
        spent_through=through,
        watched_after=before.watched_after if before else through,
        issued_at=now,
        expires_at=now + timedelta(days=policy.certificate_days),
    )
    # Owners agreed to a limit and a confidence, so their word carries over to no weaker certificate.
    if before:
        end(SYSTEM, before, Ending.RENEWED)
        if before.scope_entry_id and (before.error_limit, before.confidence) == (policy.error_limit, policy.confidence):
            certificate.added_by, certificate.added_at = before.added_by, before.added_at
            certificate.signed_by, certificate.scope_entry = before.signed_by, allowance(SYSTEM, certificate, basis)
    certificate.save()
    attest = {Certificate: [certificate.pk]}
    record(SYSTEM, "certificate.issued", basis.workspace, certificate, attest=attest, renews=before and before.pk)
    if not certificate.scope_entry:
        _tell(certificate, "certificate_issued", "is issued. An owner can now add it to the judge's scope.")


def allowance(actor: Actor, certificate: Certificate, basis: Basis) -> ScopeEntry:
    return add_entry(
        actor,
        certificate.judge,
        ScopeEntry.Effect.ALLOW,
        slice=certificate.slice,
        impacts=list(impacts_of(certificate.slice)),
        rules=basis.rules,
        expires_at=certificate.expires_at,
    )


def end(actor: Actor, certificate: Certificate, ending: Ending) -> None:
    workspace, now = certificate.workspace, timezone.now()
    lock(Lock.AUTHORITY, workspace.pk)
    certificate.refresh_from_db()
    if certificate.ended_at:
        return
    certificate.ended_at, certificate.ending = now, ending
    if ending in (Ending.OVERTURNS, Ending.FAILING):
        certificate.spent_through = last_rated_audit(workspace)
    elif ending == Ending.TARGET_RAISED:
        certificate.spent_through = certificate.after_audit
    certificate.save(update_fields=["ended_at", "ending", "spent_through"])
    withdraw_entries(actor, ScopeEntry.objects.filter(pk=certificate.scope_entry_id or 0))
    record(actor, "certificate.ended", workspace, certificate, ending=ending)


def _tell(certificate: Certificate, kind: str, what: str) -> None:
    text = f"The certificate for “{name_of(certificate.slice)}” {what}"
    path = f"trust/certificates/{certificate.pk}/"
    notify(certificate.workspace, to=Ability.GOVERN, kind=kind, key=certificate.pk, text=text, path=path)
