"""Two owners' signatures on exact evidence, for restarts and "not worse" cutovers."""

from dataclasses import dataclass

from calibration.governance.models import Signature
from judgegov.base.access.models import Role, Workspace
from judgegov.base.access.roles import Ability, Actor, can, people_who_can, require_signer
from judgegov.base.audit.actions import record
from judgegov.base.errors import Conflict, Forbidden, Refused
from judgegov.base.inbox.actions import notify
from review.judges.models import Judge

SIGNERS = {Role.EVALUATION_OWNER.value: Ability.OWN_EVALUATION, Role.RISK_OWNER.value: Ability.OWN_RISK}
EVIDENCE_CHANGED = "The evidence has changed since you opened this page. Read it again first."


@dataclass(frozen=True)
class Signatures:
    given: dict[str, Signature]
    refusal: Signature | None

    @property
    def missing(self) -> list[str]:
        return [role for role in SIGNERS if role not in self.given]

    @property
    def complete(self) -> bool:
        return not self.missing and not self.refusal

    def open_to(self, actor: Actor, workspace: Workspace) -> list[str]:
        """The roles in which this person could sign now."""
        if self.refusal or any(signature.created_by_id == actor.user_id for signature in self.given.values()):
            return []
        return [role for role in self.missing if can(actor, SIGNERS[role], workspace)]


def signatures_on(workspace: Workspace, evidence: str) -> Signatures:
    """A signature lapses when its signer loses the role; a refusal does not."""
    rows = list(Signature.objects.filter(workspace=workspace, evidence=evidence).select_related("created_by"))
    given = {
        row.role: row
        for row in rows
        if not row.refused and people_who_can(SIGNERS[row.role], workspace).filter(pk=row.created_by_id or 0).exists()
    }
    return Signatures(given, next((row for row in rows if row.refused), None))


def add_signature(
    actor: Actor, judge: Judge, subject: str, evidence: str, role: str, refusal: str | None = None
) -> Signatures:
    """Sign, or with `refusal` refuse. Callers hold the authority lock and have checked that `evidence` is current."""
    workspace = judge.workspace
    signer = require_signer(actor, SIGNERS[role], workspace)
    before = signatures_on(workspace, evidence)
    if before.refusal:
        raise Conflict("An owner has refused this. It needs a revised request or new evidence.")
    if refusal is None:
        if Signature.objects.filter(evidence=evidence, created_by=signer).exists():
            raise Forbidden("You have signed already. The two signatures must come from two different people.")
        if role in before.given:
            raise Conflict(f"The {Role(role).label.lower()} has signed already.")
    elif not refusal.strip():
        raise Refused("Say why you refuse.", field="reason")
    signature = Signature.objects.create(
        workspace=workspace,
        created_by=signer,
        subject=subject,
        judge=judge,
        evidence=evidence,
        role=role,
        refused=refusal is not None,
        reason=refusal or "",
    )
    action = "signature.refused" if signature.refused else "signature.given"
    record(actor, action, workspace, signature, attest={Signature: [signature.pk]}, role=role, evidence=evidence)
    return signatures_on(workspace, evidence)


def ask_for_signatures(workspace: Workspace, evidence: str, what: str, path: str) -> None:
    signatures = signatures_on(workspace, evidence)
    if signatures.refusal:
        text = f"{signatures.refusal.created_by} refused to sign {what}."
        notify(workspace, to=Ability.GOVERN, kind="signature_refused", key=evidence, text=text, path=path)
        return
    for role in signatures.missing:
        text = f"The {Role(role).label.lower()}'s signature is wanted on {what}."
        notify(workspace, to=SIGNERS[role], kind="signature_wanted", key=f"{role}:{evidence}", text=text, path=path)
