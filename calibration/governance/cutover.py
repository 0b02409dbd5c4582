"""Change which judge is live: by promotion, by two signatures as "not worse", or back again."""

from typing import Any

from django.db import transaction

from calibration.governance.comparison import BETTER, NOT_WORSE, Comparison
from calibration.governance.models import (
    Cutover,
    DifferenceNote,
    DifferenceReview,
    Proposal,
    Signature,
)
from calibration.governance.signing import EVIDENCE_CHANGED, SIGNERS, add_signature, ask_for_signatures, signatures_on
from calibration.runs.consequences import error_limit
from judgegov.base.access.models import Role, Workspace
from judgegov.base.access.roles import Ability, Actor, require, require_signer
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import digest_of
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Conflict, Forbidden, NotFound, Refused
from judgegov.base.inbox.actions import notify
from review.authority.gate import admit, grounds_of, obstacles
from review.authority.grounds import Grounds
from review.authority.state import Authority, objections
from review.authority.stops import revoke_grant, suspend, widen_suspensions, withdraw_fallback
from review.authority.teams import switch_member
from review.judges.actions import seat
from review.judges.authority_models import Grant, Suspension
from review.judges.models import Judge
from review.judges.queries import model_changed, other_model
from review.labels.blindness import masked_among

# What must be equal in two judges for a change of criteria alone.
ALL_BUT_CRITERIA = ("provider", "base_url", "model", "prompt", "settings", "both_orders", "repeats")
_ROADS = {Cutover.Kind.ROLLBACK: Grant.Road.ROLLBACK, Cutover.Kind.SUCCESSION: Grant.Road.RESTART}


def stated(text: str, field: str, question: str) -> str:
    if not text.strip():
        raise Refused(question, field=field)
    return text.strip()


@transaction.atomic
def review_difference(*, actor: Actor, judge: Judge, case_id: int, finding: str, note: str = "") -> DifferenceReview:
    workspace = judge.workspace
    require(actor, Ability.MANAGE, workspace)
    comparison = Comparison(judge)
    if all(each.candidate.case != case_id for each in comparison.differences):
        raise NotFound(f"{judge} and {comparison.baseline} do not differ on that case.")
    if masked_among(actor, workspace, [case_id]):
        raise Forbidden("You may still have to rate this case, so its verdicts are hidden from you.")
    review = DifferenceReview.objects.create(
        workspace=workspace,
        created_by=actor.person,
        judge=judge,
        baseline=comparison.baseline,
        case_id=case_id,
        finding=DifferenceReview.Finding(finding),
    )
    if note.strip():
        DifferenceNote.stored.create(review=review, case_id=case_id, text=note.strip())
    record(actor, "difference.reviewed", workspace, review, judge=judge.pk, case=case_id, finding=finding)
    return review


@transaction.atomic
def promote(*, actor: Actor, judge: Judge, evidence: str, basis: str, remaining_biases: str) -> Cutover:
    """`evidence` is the digest of the comparison that the owner read."""
    require(actor, Ability.OWN_EVALUATION, judge.workspace)
    comparison = _cleared(judge, evidence, BETTER)
    return _cut_over(actor, comparison, Cutover.Kind.PROMOTION, **_grounds(basis, remaining_biases))


@transaction.atomic
def propose_not_worse(
    *, actor: Actor, judge: Judge, evidence: str, occasion: str, basis: str, remaining_biases: str
) -> Proposal:
    """The evaluation owner's proposal, which is also their signature."""
    workspace = judge.workspace
    require_signer(actor, Ability.OWN_EVALUATION, workspace)
    baseline = _cleared(judge, evidence, NOT_WORSE).baseline
    same_otherwise = all(getattr(judge, name) == getattr(baseline, name) for name in ALL_BUT_CRITERIA)
    if occasion == Proposal.Occasion.CRITERIA_CHANGE and not (same_otherwise and judge.criteria != baseline.criteria):
        raise Refused(f"{judge} does not differ from {baseline} in its criteria alone.", field="occasion")
    proposal = Proposal.objects.create(
        workspace=workspace,
        created_by=actor.user,
        judge=judge,
        occasion=Proposal.Occasion(occasion),
        evidence=evidence,
        **_grounds(basis, remaining_biases),
    )
    record(actor, "cutover.proposed", workspace, proposal, judge=judge.pk, occasion=occasion, evidence=evidence)
    sign_proposal(actor=actor, proposal=proposal, role=Role.EVALUATION_OWNER)
    return proposal


def open_proposal(comparison: Comparison) -> Proposal | None:
    """The newest proposal, unless its evidence has changed or a cutover has come since."""
    proposal = Proposal.objects.filter(judge=comparison.judge, evidence=comparison.evidence).order_by("id").last()
    cutovers = Cutover.objects.filter(workspace=comparison.workspace)
    return None if proposal is None or cutovers.filter(created_at__gte=proposal.created_at).exists() else proposal


def awaits_signatures(judge: Judge) -> bool:
    try:
        proposal = Proposal.objects.filter(judge=judge).exists() and open_proposal(Comparison(judge))
    except Conflict:  # It has just become the live judge.
        return False
    return bool(proposal and not signatures_on(judge.workspace, signed_evidence(proposal)).refusal)


def signed_evidence(proposal: Proposal) -> str:
    return digest_of(["cutover", proposal.pk, proposal.evidence, proposal.basis, proposal.remaining_biases])


@transaction.atomic
def sign_proposal(*, actor: Actor, proposal: Proposal, role: str, refusal: str | None = None) -> Cutover | None:
    """The second signature makes the cutover."""
    workspace, evidence = proposal.workspace, signed_evidence(proposal)
    require_signer(actor, SIGNERS[role], workspace)
    comparison = _cleared(proposal.judge, proposal.evidence, NOT_WORSE)
    if open_proposal(comparison) != proposal:
        raise Conflict(EVIDENCE_CHANGED)
    if add_signature(actor, proposal.judge, Signature.Subject.CUTOVER, evidence, role, refusal).complete:
        grounds = _grounds(f"{proposal.get_occasion_display()}. {proposal.basis}", proposal.remaining_biases)
        return _cut_over(actor, comparison, Cutover.Kind.NOT_WORSE, **grounds)
    path = f"judges/{proposal.judge_id}/compare/"
    ask_for_signatures(workspace, evidence, f"the switch to {proposal.judge}", path)
    return None


def _grounds(basis: str, remaining_biases: str) -> dict[str, str]:
    return {
        "basis": stated(basis, "basis", "Say what the switch rests on."),
        "remaining_biases": stated(
            remaining_biases, "remaining_biases", "Say which biases remain, or that none is known."
        ),
    }


def _cleared(judge: Judge, evidence: str, route: str) -> Comparison:
    lock(Lock.AUTHORITY, judge.workspace_id)
    comparison = Comparison(judge)
    if comparison.evidence != evidence:
        raise Conflict("The live judge or the evidence has changed since you read the comparison. Read it again first.")
    if found := comparison.obstacles(route):
        raise Conflict(found[0], details=found[1:])
    return comparison


def _cut_over(actor: Actor, comparison: Comparison, kind: Cutover.Kind, **grounds: str) -> Cutover:
    judge, calibrations = comparison.judge, [each.pk for each in comparison.calibrations]
    details: dict[str, Any] = {"calibrations": calibrations, "evidence": comparison.evidence, **grounds}
    cutover = make_live(actor, judge, kind, comparison.grounds, **details)
    if not (judge.criterion or Authority(comparison.workspace).suspension):
        admit(
            actor=actor,
            judge=comparison.judge,
            road=Grant.Road.CUTOVER,
            kind=Grant.Kind.ACTIVE,
            grounds=comparison.grounds,
            error_limit=error_limit(comparison.calibrations),
        )
    return cutover


def make_live(actor: Actor, judge: Judge, kind: Cutover.Kind, proof: Grounds | None = None, **grounds: Any) -> Cutover:
    """Swap the live judge, or one of its team, and record it. Callers hold the authority lock.

    A team's grant passes to the new team on the new member's `proof`. For any other grant the caller sees to it.
    """
    workspace, authority = judge.workspace, Authority(judge.workspace)
    previous = authority.incumbent(judge)
    assert previous is not None
    held = authority.held_by(previous)
    if judge.criterion:
        switch_member(actor, judge, _ROADS.get(kind, Grant.Road.CUTOVER), proof)
    else:
        widen_suspensions(actor, previous, judge)
        seat(actor, judge, previous)
        withdraw_fallback(actor, judge)
    cutover = Cutover.objects.create(
        workspace=workspace,
        created_by=actor.user,
        kind=kind,
        judge=judge,
        previous=previous,
        previous_grant=held,
        **grounds,
    )
    facts = {"kind": kind, "judge": judge.pk, "previous": previous.pk}
    record(actor, "cutover.made", workspace, cutover, attest={Cutover: [cutover.pk]}, **facts)
    text = f"{judge} is now the live judge{judge.criterion and ' for ' + judge.criterion}, in place of {previous}."
    notify(workspace, to=Ability.READ, kind="cutover", key=cutover.pk, text=text, path="governance/")
    return cutover


def reversible_cutover(workspace: Workspace) -> Cutover | None:
    last = Cutover.objects.filter(workspace=workspace).select_related("judge", "previous").order_by("id").last()
    return last if last and last.kind in (Cutover.Kind.PROMOTION, Cutover.Kind.NOT_WORSE) else None


@transaction.atomic
def roll_back(*, actor: Actor, workspace: Workspace, reason: str) -> Cutover:
    """The previous judge gets back what was left of its grant, unless it has failed a test: then it is suspended."""
    require(actor, Ability.GOVERN, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    undone = reversible_cutover(workspace)
    if undone is None:
        raise Conflict("There is no promotion to roll back.")
    judge, grant = undone.previous, undone.previous_grant
    basis = stated(reason, "reason", "Say why you roll back.")
    if Authority(workspace).incumbent(judge) != undone.judge:
        raise Conflict(f"{undone.judge} has been replaced since, so there is no promotion to roll back.")
    if judge.criterion:
        return _roll_back_member(actor, judge, grant, basis)
    cutover = make_live(actor, judge, Cutover.Kind.ROLLBACK, basis=basis)
    if Authority(workspace).suspension:
        return cutover
    if failure := _failure(judge, grant):
        suspend(actor=actor, judge=judge, cause=Suspension.Cause.BREACHED_LIMIT, explanation=failure)
        return cutover
    present = revoke_grant(actor=actor, workspace=workspace, cause="rolled_back")
    if grant and present and not obstacles(judge, grant.kind, grounds := grounds_of(grant.grounds)):
        admit(
            actor=actor,
            judge=judge,
            road=Grant.Road.ROLLBACK,
            kind=Grant.Kind(grant.kind),
            grounds=grounds,
            error_limit=grant.error_limit,
            scope=([impact for impact in grant.impacts if impact in present.impacts], present.domains or grant.domains),
            expires_at=grant.expires_at,
        )
    return cutover


def _roll_back_member(actor: Actor, judge: Judge, grant: Grant | None, basis: str) -> Cutover:
    """On what the team's earlier grant held of it. Without that, the team earns its authority anew."""
    earlier, failure = grounds_of(grant.grounds) if grant else None, _failure(judge, grant)
    # The gate asks nothing of a minor criterion's judge but what it asks of the whole team.
    proof = earlier.members.get(judge.criterion, None if judge.table.critical else earlier) if earlier else None
    proof = None if obstacles(judge, Grant.Kind.ACTIVE, proof) else proof
    cutover = make_live(actor, judge, Cutover.Kind.ROLLBACK, proof, basis=basis)
    if failure:
        suspend(actor=actor, judge=judge, cause=Suspension.Cause.BREACHED_LIMIT, explanation=failure)
    return cutover


def _failure(judge: Judge, grant: Grant | None) -> str:
    """What would have cost the judge its grant, had it been live."""
    if model := other_model(judge):
        return model_changed(judge, model)
    return " ".join(objections(judge, grant.kind if grant else Grant.Kind.ACTIVE))
