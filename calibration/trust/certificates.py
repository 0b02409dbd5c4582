"""Issue, renew and withdraw certificates as the audits come in."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils import timezone

from calibration.stats.certification import Target
from calibration.stats.drift import Monitor, overturn_factors, watch
from calibration.trust.basis import Basis, current_basis
from calibration.trust.evidence import Evidence, last_rated_audit
from calibration.trust.left_out import Closings
from calibration.trust.models import Certificate
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import Progress, leak_target, leaks, progress_of
from calibration.trust.samples import Sample
from calibration.trust.slices import impacts_of, is_rejection, verdicts_of
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.inbox.actions import notify
from judgegov.base.policies.queries import current
from review.authority.gate import admit, admit_slice, grounds_of, obstacles
from review.authority.state import DEFAULT_IMPACTS, objections, was_active
from review.authority.stops import revoke_grant, withdraw_entries
from review.cases.slices import Slice, name_of
from review.judges.authority_models import Grant, ScopeEntry
from review.routing.own_rules import kept_out_of

WARNING = timedelta(days=7)
Ending = Certificate.Ending


def withdraw_unsound(evidence: Evidence, policy: TrustPolicy) -> None:
    workspace, now = evidence.basis.workspace, timezone.now()
    for held in Certificate.objects.filter(workspace=workspace, ended_at=None, expires_at__gt=now):
        if ending := _fault(held, evidence, policy):
            end(SYSTEM, held, ending)
            tell(held, "certificate_withdrawn", f"was withdrawn. {ending.label}.")


def _fault(held: Certificate, evidence: Evidence, policy: TrustPolicy) -> Ending | None:
    if held.basis != evidence.basis.key:
        return Ending.BASIS_CHANGED
    if held.ladder_id and held.ladder_id not in [each.id for each in evidence.basis.lineup.ladders]:
        return Ending.BASIS_CHANGED
    if held.error_limit > policy.limit(held.slice) or held.confidence < policy.confidence:
        return Ending.TARGET_RAISED
    closings = Closings(evidence)
    fresh = evidence.sample(closings.claimed(held.slice), held.watched_after)
    if overturn_monitor(fresh, held.error_limit).alarmed:
        return Ending.OVERTURNS
    if fresh.ever_failed(Target(held.error_limit, 1 - held.confidence)):
        return Ending.FAILING
    limit, left_out = leak_target(held.workspace, policy), closings.left_out(held.slice)
    return Ending.FAILING if leaks(evidence, held.slice, limit, left_out, held.after_audit) else None


def overturn_monitor(audits: Sample, limit: float) -> Monitor:
    """One update for each finished day."""
    today = timezone.localdate()
    history = watch([(errors, n) for day, errors, n in audits.days() if day < today], limit, overturn_factors)
    return history[-1] if history else Monitor()


def issue_earned(evidence: Evidence, policy: TrustPolicy) -> None:
    if evidence.basis.suspended:
        return
    for progress in progress_of(evidence, policy):
        held = progress.certificate
        if progress.wants_audits and progress.certifies:
            issue(evidence.basis, progress, policy)
        elif held and held.is_renewable:
            warn_of_expiry(held, progress)


def warn_of_expiry(held: Certificate, renewal: Progress) -> None:
    if held.expires_at - timezone.now() <= WARNING:
        more = renewal.target.audits_needed(renewal.tally.errors, renewal.tally.n)
        tell(held, "certificate_expiring", f"expires on {held.expires_at:%d %b}; {more} clean audits renew it.")


def issue(
    basis: Basis,
    progress: Progress,
    policy: TrustPolicy,
    expires_at: datetime | None = None,
    ending: Ending = Ending.RENEWED,
) -> None:
    """`ending` is that of the certificate whose place it takes."""
    assert basis.lineup.judge is not None
    lock(Lock.AUTHORITY, basis.workspace.pk)
    progress.declaration.refresh_from_db()
    if progress.declaration.retired_at:
        return
    now, before = timezone.now(), progress.certificate
    through = progress.audits.last_counted
    certificate = Certificate(
        workspace=basis.workspace,
        declaration=progress.declaration,
        judge=basis.lineup.judge,
        basis=basis.key,
        slice=dict(progress.slice),
        error_limit=progress.target.limit,
        left_out=Closings(progress.evidence).apart_from(progress.slice),
        confidence=1 - progress.target.delta,
        slices_tested=progress.target.slices,
        errors=progress.tally.errors,
        audits=progress.tally.n,
        after_audit=progress.after_audit,
        through_audit=through,
        spent_through=through,
        grounds=progress.grounds.model_dump(mode="json"),
        watched_after=before.watched_after if before and ending == Ending.RENEWED else through,
        issued_at=now,
        expires_at=expires_at or now + timedelta(days=policy.certificate_days),
    )
    is_open = not obstacles(certificate.judge, Grant.Kind.CERTIFIED, progress.grounds)
    # Owners agreed to a limit and a confidence, so their word carries over to no weaker certificate.
    if before:
        end(SYSTEM, before, ending)
        no_weaker = certificate.error_limit <= before.error_limit and certificate.confidence >= before.confidence
        no_weaker |= before.verdict is None and is_rejection(progress.slice)  # They had no limit of their own.
        if is_open and before.scope_entry_id and no_weaker:
            certificate.added_by, certificate.added_at = before.added_by, before.added_at
            certificate.signed_by, certificate.scope_entry = before.signed_by, allowance(SYSTEM, certificate, basis)
    is_unasked = progress.declaration.is_default and _needs_no_owner(basis, progress.slice)
    if is_open and is_unasked and (not before or before.scope_entry_id):
        certificate.added_at = certificate.added_at or now
        certificate.scope_entry = certificate.scope_entry or allowance(SYSTEM, certificate, basis)
    certificate.save()
    attest = {Certificate: [certificate.pk]}
    record(SYSTEM, "certificate.issued", basis.workspace, certificate, attest=attest, renews=before and before.pk)
    if not certificate.scope_entry:
        tell(certificate, "certificate_issued", "is issued. An owner can now add it to the judge's scope.")


def earns_by_audits(basis: Basis) -> bool:
    """A judge that has been active answers to regression audits, and one that a gold set rules out stays out."""
    judge = basis.lineup.judge
    return not (judge is None or basis.suspended or was_active(judge) or objections(judge, Grant.Kind.CERTIFIED))


def _needs_no_owner(basis: Basis, slice_: Slice) -> bool:
    """The default slice and its steps enter the scope by themselves, unless owners narrowed that at a restart."""
    grant = basis.lineup.authority.last_own_grant
    may_enter = earns_by_audits(basis) or ("step" in slice_ and grant is not None and grant == basis.lineup.grant)
    return may_enter and not (grant and (grant.domains or set(DEFAULT_IMPACTS) - set(grant.impacts)))


def follow_certificates(workspace: Workspace) -> None:
    """Authority that audits earned lasts as long as a certificate in scope does, and no longer."""
    basis, now = current_basis(workspace), timezone.now()
    held = Certificate.objects.filter(basis=basis.key, ended_at=None, expires_at__gt=now, scope_entry__isnull=False)
    # Most often nothing is to change. Posts would queue behind this lock while it waited for a batch of an import.
    if _is_in_line(basis, list(held.all())):
        return
    lock(Lock.AUTHORITY, workspace.pk)
    locked = current_basis(workspace)
    certificates = list(held.order_by("id")) if locked.key == basis.key else []
    judge, grant = locked.lineup.judge, locked.lineup.grant
    if _is_in_line(locked, certificates):
        return
    if not (certificates and judge and earns_by_audits(locked)):
        revoke_grant(actor=SYSTEM, workspace=workspace, cause="certificate_ended")
        return
    until = max(each.expires_at for each in certificates)
    grounds = grounds_of(max(reversed(certificates), key=lambda each: each.verdict == "pass").grounds)
    if obstacles(judge, Grant.Kind.CERTIFIED, grounds):
        return
    admit(
        actor=SYSTEM,
        judge=judge,
        road=Grant.Road.CERTIFICATE,
        kind=Grant.Kind.CERTIFIED,
        grounds=grounds,
        error_limit=max(map(current(workspace, TrustPolicy).limit, verdicts_of(workspace))),
        expires_at=until,
    )
    if grant is None:
        text = f"Blind audits show where {judge.name} can be trusted, and it now decides those cases alone."
        key = f"earned-{until}"
        notify(workspace, to=Ability.READ, kind="certificate_issued", key=key, text=text, path="overview/")


def _is_in_line(basis: Basis, certificates: Sequence[Certificate]) -> bool:
    """Whether the grant, or the lack of one, is what the certificates in scope call for."""
    if not (certificates and earns_by_audits(basis)):
        return not _earned_grant(basis)
    grant, slices = basis.lineup.grant, [each.slice for each in certificates]
    if grant and grant.kind == Grant.Kind.PROVISIONAL:  # It runs to its end, unless evidence covers all that it did.
        return not all(verdict in slices for verdict in verdicts_of(basis.workspace))
    return grant is not None and grant.expires_at == max(each.expires_at for each in certificates)


def _earned_grant(basis: Basis) -> bool:
    grant = basis.lineup.authority.unrevoked_grant
    return grant is not None and grant.kind == Grant.Kind.CERTIFIED


def allowance(actor: Actor, certificate: Certificate, basis: Basis) -> ScopeEntry:
    return admit_slice(
        actor,
        basis.lineup.judge or certificate.judge,
        certificate.slice,
        grounds_of(certificate.grounds),
        impacts=list(impacts_of(certificate.slice)),
        rules=basis.rules,
        untested=kept_out_of(basis.workspace, basis.routings(), certificate.after_audit, certificate.through_audit),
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
    elif ending in (Ending.TARGET_RAISED, Ending.RETESTED):
        certificate.spent_through = certificate.after_audit
    certificate.save(update_fields=["ended_at", "ending", "spent_through"])
    is_a_stop = ending in (Ending.OVERTURNS, Ending.FAILING, Ending.TARGET_RAISED, Ending.RETIRED)
    withdraw_entries(actor, ScopeEntry.objects.filter(pk=certificate.scope_entry_id or 0), is_a_stop=is_a_stop)
    record(actor, "certificate.ended", workspace, certificate, ending=ending)


def tell(certificate: Certificate, kind: str, what: str) -> None:
    text = f"The certificate for “{name_of(certificate.slice)}” {what}"
    path = f"trust/certificates/{certificate.pk}/"
    notify(certificate.workspace, to=Ability.GOVERN, kind=kind, key=certificate.pk, text=text, path=path)
