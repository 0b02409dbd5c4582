"""How a judge loses authority. Stopping one needs no evidence, and takes effect at once.

Each stop holds the workspace's authority lock, and deciding takes it shared, so no automatic decision commits after
a stop does. Stops are also written to the journal, so that restoring an older backup does not undo them.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base import journal
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.inbox.actions import notify
from review.authority.gate import add_entry, admit, end_grant, grounds_of, obstacles
from review.authority.state import DEFAULT_IMPACTS, Authority, critical_members
from review.cases.slices import Slice
from review.judges.actions import change_mode
from review.judges.authority_models import Fallback, Grant, Objection, ScopeEntry, Suspension
from review.judges.homework import erase_instructions
from review.judges.models import Judge, JudgeState

SEATED = (JudgeState.Mode.LIVE, JudgeState.Mode.MEMBER)


@transaction.atomic
def revoke_grant(*, actor: Actor, workspace: Workspace, cause: str) -> Grant | None:
    lock(Lock.AUTHORITY, workspace.pk)
    if grant := Authority(workspace).unrevoked_grant:
        end_grant(actor, grant, cause)
        _note_stop(workspace, grant.revoked_at)
    return grant


@transaction.atomic
def suspend(
    *, actor: Actor, judge: Judge, cause: Suspension.Cause, explanation: str, served_model: str = ""
) -> Suspension:
    """Only a restart ends it. During a suspension, naming the fallback judge takes its authority too."""
    workspace = judge.workspace
    require(actor, Ability.GOVERN, workspace)
    lock(Lock.AUTHORITY, workspace.pk)
    authority = Authority(workspace)
    details: dict[str, Any] = {"cause": cause, "explanation": explanation, "served_model": served_model}
    if judge in authority.members.values():
        return _suspend_member(actor, authority, judge, details)
    if authority.suspension:
        if held := authority.held_by(judge):
            revoke_grant(actor=actor, workspace=workspace, cause=cause)
            _announce(workspace, f"fallback-{held.pk}", f"The fallback judge is stopped. {explanation}")
        return authority.suspension
    in_force = authority.grant
    revoke_grant(actor=actor, workspace=workspace, cause="suspended")
    suspension = _start(actor, judge, **details)
    if in_force and authority.fallback and authority.fallback.judge != judge:
        _hand_over(actor, in_force, authority.fallback)
    _announce(workspace, suspension.pk, f"Deciding alone is suspended. {explanation}")
    return suspension


def _suspend_member(actor: Actor, authority: Authority, judge: Judge, details: dict[str, Any]) -> Suspension:
    """The team keeps its grant, so the other judges' failures still count."""
    if already := authority.suspended_criteria.get(judge.criterion):
        return already
    assert authority.live is not None
    critical = judge.criterion in critical_members(authority.live)
    suspension = _start(actor, judge, criterion=judge.criterion, stops_approvals=critical, **details)
    effect = "so nothing is approved" if critical else "and the others decide without it"
    text = f"{judge}, the judge for {judge.criterion}, is suspended, {effect}. {suspension.explanation}"
    _announce(judge.workspace, suspension.pk, text)
    return suspension


def widen_suspensions(actor: Actor, team: Judge, successor: Judge) -> None:
    """A suspended seat that the successor lacks could never be restarted, so the whole workspace awaits a restart.

    Callers hold the authority lock.
    """
    for key, own in Authority(team.workspace).suspended_criteria.items():
        if key not in successor.members:
            suspend(actor=SYSTEM, judge=team, cause=Suspension.Cause(own.cause), explanation=own.explanation)
            Suspension.objects.filter(pk=own.pk).update(lifted_at=timezone.now())
            record(actor, "suspension.widened", team.workspace, own, judge=own.judge_id, criterion=key)


def _start(actor: Actor, judge: Judge, **details: Any) -> Suspension:
    workspace = judge.workspace
    suspension = Suspension.objects.create(workspace=workspace, judge=judge, created_by=actor.user, **details)
    _note_stop(workspace, suspension.created_at)
    facts = {"judge": judge.pk, "cause": suspension.cause, "criterion": suspension.criterion}
    record(actor, "suspension.started", workspace, suspension, attest={Suspension: [suspension.pk]}, **facts)
    return suspension


def _hand_over(actor: Actor, revoked: Grant, fallback: Fallback) -> None:
    """The fallback takes over the authority that there was, and no more. So none, if that covered only slices."""
    allowed = ScopeEntry.objects.filter(
        judge__in=revoked.judge.line, effect=ScopeEntry.Effect.ALLOW, withdrawn_at=None, expires_at__gt=timezone.now()
    )
    if revoked.kind == Grant.Kind.CERTIFIED and not allowed.filter(slice__in=[{}, {"verdict": "pass"}]).exists():
        return
    if not obstacles(fallback.judge, Grant.Kind.FALLBACK, grounds := grounds_of(fallback.grounds)):
        admit(
            actor=actor,
            judge=fallback.judge,
            road=Grant.Road.FALLBACK,
            kind=Grant.Kind.FALLBACK,
            grounds=grounds,
            error_limit=fallback.error_limit,
            scope=([impact for impact in revoked.impacts if impact in DEFAULT_IMPACTS], revoked.domains),
        )


def withdraw_fallback(actor: Actor, judge: Judge) -> None:
    if Fallback.objects.filter(judge=judge).delete()[0]:
        record(actor, "fallback.withdrawn", judge.workspace_id, judge)
        entry = journal.FallbackEntry(workspace=judge.workspace.slug, withdrawn_at=timezone.now())
        transaction.on_commit(lambda: journal.append([entry]))


def close_slice(actor: Actor, judge: Judge, slice_: Slice) -> ScopeEntry:
    """It binds every judge, until a certificate opens it. Callers hold the authority lock."""
    entry = add_entry(actor, judge, ScopeEntry.Effect.CLOSE, slice=dict(slice_))
    _note_stop(judge.workspace, entry.created_at)
    return entry


def withdraw_entries(actor: Actor, entries: QuerySet[ScopeEntry], *, is_a_stop: bool) -> None:
    """Take certified slices out of a scope. It is no stop where other authority or other rules take their place.

    Callers hold the authority lock.
    """
    now = timezone.now()
    for entry in entries.filter(withdrawn_at=None).select_related("judge").order_by("id"):
        ScopeEntry.objects.filter(pk=entry.pk).update(withdrawn_at=now)
        record(actor, "scope.entry_withdrawn", entry.judge.workspace_id, entry, judge=entry.judge_id)
        if is_a_stop:
            _note_stop(entry.judge.workspace, now)


def _note_stop(workspace: Workspace, at: datetime | None) -> None:
    assert at is not None
    transaction.on_commit(lambda: journal.append([journal.StopEntry(workspace=workspace.slug, stopped_at=at)]))


def _announce(workspace: Workspace, key: object, text: str) -> None:
    notify(workspace, to=Ability.READ, kind="suspension", key=key, text=text, path="governance/")


# What stops a judge without an owner's word.


@transaction.atomic
def breach(judge: Judge, cause: Suspension.Cause, explanation: str) -> None:
    """Evidence against a judge: suspend it if it has authority, and withdraw its approval as the fallback."""
    lock(Lock.AUTHORITY, judge.workspace_id)
    withdraw_fallback(SYSTEM, judge)
    if Authority(judge.workspace).held_by(judge):
        suspend(actor=SYSTEM, judge=judge, cause=cause, explanation=explanation)


def note_test(judge: Judge, subject: str, failure: str = "", *, is_firm: bool = True) -> None:
    """A judge's latest test of this subject. A failure keeps the gate shut until a later test answers it."""
    judge.objections.filter(subject=subject, answered_at=None).update(answered_at=timezone.now())
    if failure:
        Objection.objects.create(judge=judge, subject=subject, explanation=failure, is_firm=is_firm)


@transaction.atomic
def note_served(judge: Judge, models: Iterable[str], fingerprint: str = "") -> None:
    """Pin a judge to the first model that served it, and suspend it if it may decide and another one does.

    Call it in the transaction that stores the judgments, after locking cases.
    """
    served = [model for model in models if model]
    for each in (judge, *(Judge.objects.built_on([judge.pk]) if served else ())):
        if each.speaker == judge:  # A judge with several sources has no one model.
            _note_served(each, served, fingerprint)
        elif judge in each.stages:
            _stop_if_unpinned(each, judge, JudgeState.objects.get(judge=judge).pinned_model, served)


def _note_served(judge: Judge, served: list[str], fingerprint: str) -> None:
    states = JudgeState.objects.filter(judge=judge)
    state = states.get()
    if fingerprint and fingerprint != state.fingerprint:
        states.update(fingerprint=fingerprint, fingerprint_changed_at=timezone.now() if state.fingerprint else None)
        record(SYSTEM, "judge.fingerprint_seen", judge.workspace_id, judge, first=not state.fingerprint)
    if served and not state.pinned_model:
        if states.filter(pinned_model="").update(pinned_model=served[0]):
            record(SYSTEM, "judge.pinned", judge.workspace_id, judge)
        state = states.get()
    _stop_if_unpinned(judge, judge, state.pinned_model, served)


def _stop_if_unpinned(judge: Judge, speaker: Judge, pinned: str, served: list[str]) -> None:
    other = next((model for model in served if model != pinned), None)
    if other is None:
        return
    withdraw_fallback(SYSTEM, judge)
    explanation = f"{speaker.name} is pinned to {pinned}, but {other} answered."
    if JudgeState.objects.get(judge=judge).mode in SEATED or Authority(judge.workspace).held_by(judge):
        cause = Suspension.Cause.UNANNOUNCED_UPDATE
        suspend(actor=SYSTEM, judge=judge, cause=cause, explanation=explanation, served_model=other)
        return
    key = f"{judge.pk}:{other}"
    notify(judge.workspace, to=Ability.GOVERN, kind="model_changed", key=key, text=explanation, path="judges/")


def forget_cases(workspace: Workspace, case_ids: Iterable[int]) -> list[int]:
    """Erase the instructions that may quote these cases, and stop the judges that had them. Returns their ids."""
    judges = erase_instructions(workspace, case_ids)
    for judge in judges:
        breach(judge, Suspension.Cause.ERASURE, f"The instructions of {judge.name} drew on a case that was erased.")
        # The live judge stays live until a cutover, but gives no verdict.
        if JudgeState.objects.get(judge=judge).mode not in SEATED:
            change_mode(SYSTEM, judge, JudgeState.Mode.RETIRED)
        record(SYSTEM, "judge.instructions_erased", workspace, judge)
    return [judge.pk for judge in judges]
