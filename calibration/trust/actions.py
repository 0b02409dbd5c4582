"""What owners do on the trust map."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from calibration.trust.basis import Basis, current_basis
from calibration.trust.certificates import allowance, earns_by_audits, end, follow_certificates
from calibration.trust.evidence import last_rated_audit
from calibration.trust.models import Certificate, Declaration
from calibration.trust.progress import declarations_of
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require, require_signer
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Conflict, Refused
from judgegov.base.inbox.actions import notify
from judgegov.base.policies.actions import revise
from judgegov.base.policies.queries import current
from judgegov.base.tasks import wake
from review.authority.stops import withdraw_entries
from review.cases.models import Impact
from review.cases.slices import DIMENSIONS, LENGTH_BANDS, Slice, name_of
from review.judges.authority_models import Grant, ScopeEntry
from review.routing.policy import MOST_ADVISERS, RoutingPolicy

MOST_DECLARED = 50
REFRESH = "calibration.trust.tasks.refresh_workspace"


def certificates_of(workspace: Workspace) -> QuerySet[Certificate]:
    found = Certificate.objects.filter(workspace=workspace)
    return found.select_related("judge", "added_by", "signed_by", "declaration").order_by("-id")


@transaction.atomic
def declare_slice(*, actor: Actor, workspace: Workspace, slice_: Slice, by_confidence: bool = False) -> Declaration:
    require(actor, Ability.GOVERN, workspace)
    _check(slice_)
    lock(Lock.CONFIGURATION, workspace.pk)
    declared = declarations_of(workspace)
    if same := declared.filter(slice=dict(slice_), by_confidence=by_confidence).first():
        if same.is_default:
            return same
        raise Conflict(f"The slice “{name_of(slice_)}” is already declared.")
    if declared.count() >= MOST_DECLARED:
        raise Refused(f"A workspace can have {MOST_DECLARED} declared slices. Retire one first.")
    declaration = Declaration.objects.create(
        workspace=workspace,
        slice=dict(slice_),
        by_confidence=by_confidence,
        after_audit=last_rated_audit(workspace),
        declared_by=actor.user,
    )
    record(actor, "slice.declared", workspace, declaration, after_audit=declaration.after_audit)
    wake(REFRESH, workspace.pk)
    return declaration


def _check(slice_: Slice) -> None:
    choices = {"impact": Impact.values, "length": LENGTH_BANDS}
    for dimension, value in slice_.items():
        if dimension not in DIMENSIONS or dimension == "confidence":
            raise Refused(f"A slice can't be declared by “{dimension}”; a confidence threshold comes from the grid.")
        if dimension in choices and value not in choices[dimension]:
            raise Refused(f"The {dimension} is one of {', '.join(choices[dimension])}.", field=dimension)


@transaction.atomic
def retire_slice(*, actor: Actor, declaration: Declaration) -> None:
    """Stop testing a slice, and withdraw its certificate."""
    workspace = declaration.workspace
    require(actor, Ability.GOVERN, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    if not Declaration.objects.filter(pk=declaration.pk, retired_at=None).update(retired_at=timezone.now()):
        return
    for certificate in declaration.certificates.filter(ended_at=None, expires_at__gt=timezone.now()):
        end(actor, certificate, Certificate.Ending.RETIRED)
    follow_certificates(workspace)
    record(actor, "slice.retired", workspace, declaration)
    wake(REFRESH, workspace.pk)


@transaction.atomic
def add_to_scope(*, actor: Actor, certificate: Certificate) -> None:
    """A high-impact slice enters the scope only when a model-risk owner has signed as well."""
    workspace = certificate.workspace
    require(actor, Ability.OWN_EVALUATION if certificate.is_high_impact else Ability.GOVERN, workspace)
    basis = _lock_sound(certificate)
    if certificate.added_at:
        return
    certificate.added_at = timezone.now()
    if certificate.is_high_impact:
        certificate.added_by = actor.person
        text = f"Sign to let {certificate.judge.name} decide “{name_of(certificate.slice)}” alone."
        key, path = f"certificate-{certificate.pk}-{certificate.added_at}", f"trust/certificates/{certificate.pk}/"
        notify(workspace, to=Ability.OWN_RISK, kind="signature_wanted", key=key, text=text, path=path)
    else:
        certificate.added_by, certificate.scope_entry = actor.user, allowance(actor, certificate, basis)
    _save(actor, certificate, "certificate.added")


@transaction.atomic
def sign_certificate(*, actor: Actor, certificate: Certificate) -> None:
    signer = require_signer(actor, Ability.OWN_RISK, certificate.workspace)
    basis = _lock_sound(certificate)
    if certificate.state != "awaiting_signature":
        raise Conflict("This certificate awaits no signature.")
    if certificate.added_by_id == signer.pk:
        raise Refused("You asked for this slice to be added, so another model-risk owner must sign.")
    certificate.signed_by, certificate.scope_entry = signer, allowance(actor, certificate, basis)
    _save(actor, certificate, "certificate.signed")


@transaction.atomic
def remove_from_scope(*, actor: Actor, certificate: Certificate) -> None:
    """Take a slice out of the scope, or decline to sign for it. The certificate stays."""
    workspace = certificate.workspace
    require(actor, Ability.GOVERN, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    certificate.refresh_from_db()
    if not (certificate.in_force and certificate.added_at):
        return
    withdraw_entries(actor, ScopeEntry.objects.filter(pk=certificate.scope_entry_id or 0), is_a_stop=True)
    certificate.added_at = certificate.added_by = certificate.signed_by = certificate.scope_entry = None
    _save(actor, certificate, "certificate.removed")


def _lock_sound(certificate: Certificate) -> Basis:
    workspace = certificate.workspace
    lock(Lock.AUTHORITY, workspace.pk)
    certificate.refresh_from_db()
    basis = current_basis(workspace)
    if not certificate.in_force or certificate.basis != basis.key:
        raise Conflict("This certificate is no longer in force. The slice needs fresh audits.")
    grant = basis.lineup.grant
    if grant is None and not earns_by_audits(basis):
        raise Conflict("The judge may not decide alone now. Renew its right to decide before you add this slice.")
    if certificate.is_high_impact and not (grant and grant.kind == Grant.Kind.ACTIVE):
        raise Conflict("High-impact cases need a judge that has passed on a gold set. Calibrate the judge first.")
    return basis


def _save(actor: Actor, certificate: Certificate, action: str) -> None:
    certificate.save(update_fields=["added_at", "added_by", "signed_by", "scope_entry"])
    record(actor, action, certificate.workspace_id, certificate, in_scope=bool(certificate.scope_entry_id))
    follow_certificates(certificate.workspace)
    wake(REFRESH, certificate.workspace_id)


@transaction.atomic
def change_earning(
    *, actor: Actor, workspace: Workspace, earning: bool | None = None, more_advisers: Sequence[str] = ()
) -> None:
    """Pause or resume the steps, or name advisers for them."""
    lock(Lock.CONFIGURATION, workspace.pk)
    policy = current(workspace, RoutingPolicy)
    advisers = tuple(dict.fromkeys([*policy.advisers, *more_advisers]))
    if len(advisers) > MOST_ADVISERS:
        raise Refused(f"A rule reads {MOST_ADVISERS} advisers at most.")
    changes = {"earning": policy.earning if earning is None else earning, "advisers": advisers}
    revise(actor=actor, workspace=workspace, policy=policy.model_copy(update=changes))
    wake(REFRESH, workspace.pk)
