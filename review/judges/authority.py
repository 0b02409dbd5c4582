"""Raise and lower a judge's authority. Callers that raise it hold the evidence; lowering needs none.

Each takes the workspace's authority lock exclusively, and deciding takes it shared, so no automatic decision
commits after a revocation does.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base import journal
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import Conflict
from judgegov.base.inbox.actions import notify
from review.judges.models import Fallback, Grant, Judge, JudgeState, ScopeEntry, Suspension
from review.judges.queries import live_judge, open_suspension

DEFAULT_IMPACTS = ("low", "medium")
PROVISIONAL_ERROR_LIMIT = 0.20
GRANT_DAYS = {Grant.Kind.PROVISIONAL: 30, Grant.Kind.ACTIVE: 90, Grant.Kind.FALLBACK: 30}


@transaction.atomic
def issue_grant(
    *,
    actor: Actor,
    judge: Judge,
    kind: Grant.Kind,
    error_limit: float,
    impacts: Sequence[str] = DEFAULT_IMPACTS,
    domains: Sequence[str] = (),
    expires_at: datetime | None = None,
) -> Grant:
    """Replace the workspace's grant."""
    workspace = judge.workspace
    lock(Lock.AUTHORITY, workspace.pk)
    if kind != Grant.Kind.FALLBACK and open_suspension(workspace):
        raise Conflict("Deciding alone is suspended in this workspace; only a restart gives it back.")
    revoke_grant(actor=actor, workspace=workspace, cause="replaced")
    grant = Grant.objects.create(
        workspace=workspace,
        judge=judge,
        kind=kind,
        impacts=list(impacts),
        domains=list(domains),
        error_limit=error_limit,
        expires_at=expires_at or timezone.now() + timedelta(days=GRANT_DAYS[kind]),
    )
    facts: dict[str, Any] = {"judge": judge.pk, "kind": kind, "expires_at": grant.expires_at}
    record(actor, "grant.issued", workspace, grant, attest={Grant: [grant.pk]}, **facts)
    return grant


def latest_grant(workspace: Workspace) -> Grant | None:
    """The last grant of a live judge, in force or not. A new one keeps its scope unless a restart states another."""
    return Grant.objects.filter(workspace=workspace).exclude(kind=Grant.Kind.FALLBACK).order_by("id").last()


def issue_active_grant(*, actor: Actor, judge: Judge, error_limit: float) -> Grant:
    before = latest_grant(judge.workspace)
    impacts, domains = (before.impacts, before.domains) if before else (DEFAULT_IMPACTS, ())
    return issue_grant(
        actor=actor, judge=judge, kind=Grant.Kind.ACTIVE, error_limit=error_limit, impacts=impacts, domains=domains
    )


@transaction.atomic
def revoke_grant(*, actor: Actor, workspace: Workspace, cause: str) -> Grant | None:
    lock(Lock.AUTHORITY, workspace.pk)
    grant = Grant.objects.filter(workspace=workspace, revoked_at=None).first()
    if grant:
        grant.revoked_at, grant.revoked_for = timezone.now(), cause
        grant.save(update_fields=["revoked_at", "revoked_for"])
        record(actor, "grant.revoked", workspace, grant, judge=grant.judge_id, cause=cause)
        if cause != "replaced":
            _note_stop(workspace, grant.revoked_at)
    return grant


@transaction.atomic
def suspend(
    *, actor: Actor, judge: Judge, cause: Suspension.Cause, explanation: str, served_model: str = ""
) -> Suspension:
    """Remove auto-pass now. During a suspension, naming the fallback judge takes its authority too."""
    workspace = judge.workspace
    require(actor, Ability.GOVERN, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    if suspension := open_suspension(workspace):
        if Grant.objects.filter(judge=judge, revoked_at=None).exists():
            revoked = revoke_grant(actor=actor, workspace=workspace, cause=cause)
            _announce(workspace, f"fallback-{revoked and revoked.pk}", f"The fallback judge is stopped. {explanation}")
        return suspension
    revoked = revoke_grant(actor=actor, workspace=workspace, cause="suspended")
    suspension = Suspension.objects.create(
        workspace=workspace,
        judge=judge,
        cause=cause,
        explanation=explanation,
        served_model=served_model,
        created_by=actor.user,
    )
    _note_stop(workspace, suspension.created_at)
    attest = {Suspension: [suspension.pk]}
    record(actor, "suspension.started", workspace, suspension, attest=attest, judge=judge.pk, cause=cause)
    fallback = Fallback.objects.filter(workspace=workspace).exclude(judge=judge).first()
    # The fallback takes over the authority that there was, and no more.
    if fallback and revoked and revoked.expires_at > timezone.now() and _approved_throughout(revoked):
        issue_grant(
            actor=actor,
            judge=fallback.judge,
            kind=Grant.Kind.FALLBACK,
            error_limit=fallback.error_limit,
            impacts=[impact for impact in revoked.impacts if impact in DEFAULT_IMPACTS],
            domains=revoked.domains,
        )
    _announce(workspace, suspension.pk, f"Deciding alone is suspended. {explanation}")
    return suspension


def _note_stop(workspace: Workspace, at: datetime) -> None:
    transaction.on_commit(lambda: journal.append([journal.StopEntry(workspace=workspace.slug, stopped_at=at)]))


def _approved_throughout(grant: Grant) -> bool:
    allowed = grant.judge.scope_entries.filter(
        effect=ScopeEntry.Effect.ALLOW, withdrawn_at=None, expires_at__gt=timezone.now()
    )
    return grant.kind != Grant.Kind.CERTIFIED or allowed.filter(slice__in=[{}, {"verdict": "pass"}]).exists()


@transaction.atomic
def breach(judge: Judge, cause: Suspension.Cause, explanation: str) -> None:
    """Evidence against a judge: suspend it if it has authority, and withdraw its approval as the fallback."""
    lock(Lock.AUTHORITY, judge.workspace_id)
    withdraw_fallback(SYSTEM, judge)
    if Grant.objects.filter(judge=judge, revoked_at=None).exists():
        suspend(actor=SYSTEM, judge=judge, cause=cause, explanation=explanation)


def withdraw_fallback(actor: Actor, judge: Judge) -> None:
    if Fallback.objects.filter(judge=judge).delete()[0]:
        record(actor, "fallback.withdrawn", judge.workspace_id, judge)
        entry = journal.FallbackEntry(workspace=judge.workspace.slug, withdrawn_at=timezone.now())
        transaction.on_commit(lambda: journal.append([entry]))


def _announce(workspace: Workspace, key: object, text: str) -> None:
    notify(workspace, to=Ability.READ, kind="suspension", key=key, text=text, path="governance/")


@transaction.atomic
def note_served(judge: Judge, models: Iterable[str], fingerprint: str = "") -> None:
    """Pin a judge to the first model that served it, and suspend it if it may decide and another one does.

    Call it in the transaction that stores the judgments, after locking cases.
    """
    served = [model for model in models if model]
    for cut in judge.children.filter(settings__has_key="cut") if served else ():
        note_served(cut, served, fingerprint)
    states = JudgeState.objects.filter(judge=judge)
    state = states.get()
    if fingerprint and fingerprint != state.fingerprint:
        states.update(fingerprint=fingerprint, fingerprint_changed_at=timezone.now() if state.fingerprint else None)
        record(SYSTEM, "judge.fingerprint_seen", judge.workspace_id, judge, first=not state.fingerprint)
    if served and not state.pinned_model:
        if states.filter(pinned_model="").update(pinned_model=served[0]):
            record(SYSTEM, "judge.pinned", judge.workspace_id, judge)
        state = states.get()
    other = next((model for model in served if model != state.pinned_model), None)
    if other is None:
        return
    withdraw_fallback(SYSTEM, judge)
    explanation = f"{judge.name} is pinned to {state.pinned_model}, but {other} answered."
    if state.mode == JudgeState.Mode.LIVE or Grant.objects.filter(judge=judge, revoked_at=None).exists():
        cause = Suspension.Cause.UNANNOUNCED_UPDATE
        suspend(actor=SYSTEM, judge=judge, cause=cause, explanation=explanation, served_model=other)
        return
    key = f"{judge.pk}:{other}"
    notify(judge.workspace, to=Ability.GOVERN, kind="model_changed", key=key, text=explanation, path="judges/")


@transaction.atomic
def appoint_first_judge(*, actor: Actor, judge: Judge) -> None:
    """A workspace's first live judge. It decides nothing until there is evidence for it."""
    workspace = judge.workspace
    require(actor, Ability.MANAGE, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    if live_judge(workspace) or Grant.objects.filter(workspace=workspace).exists():
        raise Conflict("This workspace has had a live judge. Another takes its place through a switch of judges.")
    JudgeState.objects.filter(judge=judge).update(mode=JudgeState.Mode.LIVE)
    record(actor, "judge.appointed", workspace, judge)


def may_trust_provisionally(judge: Judge) -> bool:
    """Once, for a first judge: it is no way round a suspension, a lapse or a failed calibration."""
    workspace = judge.workspace
    earlier = Grant.objects.filter(workspace=workspace).exclude(kind=Grant.Kind.CERTIFIED)
    return judge == live_judge(workspace) and not earlier.exists() and not workspace.suspensions.exists()


@transaction.atomic
def trust_provisionally(*, actor: Actor, judge: Judge, ability: Ability = Ability.GOVERN) -> Grant:
    """An owner's decision to let the first judge decide for 30 days with no evidence."""
    require(actor, ability, judge.workspace)
    lock(Lock.AUTHORITY, judge.workspace_id)
    if not may_trust_provisionally(judge):
        raise Conflict("Only a workspace's first live judge can be trusted provisionally, and only once.")
    record(actor, "judge.trusted_provisionally", judge.workspace, judge)
    return issue_grant(actor=actor, judge=judge, kind=Grant.Kind.PROVISIONAL, error_limit=PROVISIONAL_ERROR_LIMIT)


# Changes to a judge's scope, each with its audit event. Callers hold the workspace's authority lock.


def add_entry(actor: Actor, judge: Judge, effect: ScopeEntry.Effect, **terms: Any) -> ScopeEntry:
    entry = ScopeEntry.objects.create(judge=judge, effect=effect, **terms)
    if effect == ScopeEntry.Effect.BLOCK:
        _note_stop(judge.workspace, entry.created_at)
    attest = {ScopeEntry: [entry.pk]}
    record(actor, "scope.entry_added", judge.workspace_id, entry, attest=attest, judge=judge.pk, effect=effect)
    return entry


def withdraw_entries(actor: Actor, entries: QuerySet[ScopeEntry]) -> None:
    for entry in entries.filter(withdrawn_at=None).select_related("judge").order_by("id"):
        _change(actor, "scope.entry_withdrawn", entry, withdrawn_at=timezone.now())


def set_exceptions(actor: Actor, entry: ScopeEntry, unless: list[Any]) -> None:
    _change(actor, "scope.exceptions_set", entry, unless=unless)


def _change(actor: Actor, action: str, entry: ScopeEntry, **values: Any) -> None:
    ScopeEntry.objects.filter(pk=entry.pk).update(**values)
    record(actor, action, entry.judge.workspace_id, entry, judge=entry.judge_id)
