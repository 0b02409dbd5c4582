from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from judgegov.base import journal
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.models import Event
from judgegov.base.db import Lock, waited_turn
from judgegov.base.errors import Conflict, NotFound, Refused
from judgegov.base.outbound import require_allowed
from judgegov.base.tasks import wake
from review.criteria.actions import publish, replace_draft
from review.imports.assigning import Setup
from review.sync.inputs import NewSync, SyncChoices
from review.sync.models import Sync
from review.sync.running import ALL, SyncCounts, run
from review.sync.tasks import run_sync
from review.teams.actions import assign

_LOGGED = ("tool", "share", "rights", "pushes", "paused")


def find_sync(workspace: Workspace, name: str) -> Sync:
    if sync := workspace.syncs.filter(name=name).first():
        return sync
    raise NotFound(f"There is no sync “{name}”.")


def add_sync(*, actor: Actor, workspace: Workspace, new: NewSync) -> Sync:
    """It is added only if the address, the key and the filter work."""
    require(actor, Ability.ADMINISTER, workspace)
    if workspace.is_pairwise:
        raise Refused("A trace has one answer, so it can't be a case in a pairwise workspace.")
    require_allowed(new.url)
    if {"?", "#"} & set(new.url):
        raise Refused("Give the tool's own address, without ? or # and what follows.", field="url")
    sync = Sync(workspace=workspace, **new.model_dump() | {"url": new.url.rstrip("/")})
    with sync.source() as source:
        sync.project_id = source.project_id = source.find_project(new.project)
        source.newest(1)
    try:
        with transaction.atomic():
            sync.save()
            _record(actor, "sync.added", sync)
    except IntegrityError:
        raise Conflict(f"There is a sync “{new.name}” already.", field="name") from None
    return sync


def change_sync(*, actor: Actor, sync: Sync, choices: SyncChoices, setup: Setup | None = None) -> Sync:
    """`setup` holds the answers about its scores. Criteria and judges come first, so that each is read as it comes."""
    require(actor, Ability.ADMINISTER, sync.workspace)
    given = choices.model_dump(exclude_unset=True)
    if given.get("filter", sync.filter) != sync.filter:
        with sync.source() as source:
            source.filter = choices.filter
            source.newest(1)
    if setup and setup.criteria:
        with transaction.atomic():
            replace_draft(actor=actor, workspace=sync.workspace, table=setup.criteria)
            publish(actor=actor, workspace=sync.workspace)
    if setup and setup.assignments:
        assign(actor=actor, workspace=sync.workspace, assignments=setup.assignments)
    return _change(actor, sync, given | ({"mapping": setup.mapping} if setup else {}))


@transaction.atomic
def _change(actor: Actor, sync: Sync, given: dict[str, Any]) -> Sync:
    sync = Sync.objects.select_for_update(no_key=True).get(pk=sync.pk)
    changes = {name: value for name, value in given.items() if value != getattr(sync, name)}
    if "share" in changes and sync.traces.exists():
        sync.earlier_shares.append([timezone.now().timestamp(), sync.share])
    if changes.keys() & {"since", "filter", "mapping", "rights"}:
        sync.passes = {}
    for name, value in changes.items():
        setattr(sync, name, value)
    if changes:
        _note_change(sync)
        _start_again(sync)
        _record(actor, "sync.changed", sync, changed=sorted(changes))
    return sync


def run_now(*, actor: Actor, sync: Sync) -> SyncCounts:
    """Read all of the tool, push, and return when that is done."""
    require(actor, Ability.ADMINISTER, sync.workspace)
    with waited_turn(Lock.SYNC, sync.pk):
        sync.refresh_from_db()
        return run(sync)


@transaction.atomic
def ask_for_run(*, actor: Actor, sync: Sync) -> Sync:
    """The same on a worker."""
    require(actor, Ability.ADMINISTER, sync.workspace)
    sync = Sync.objects.select_for_update(no_key=True).get(pk=sync.pk)
    if sync.paused:
        raise Conflict("This sync is paused. Resume it first.")
    sync.passes.pop(ALL.name, None)
    _start_again(sync)
    _record(actor, "sync.run_asked", sync)
    return sync


def delete_sync(*, actor: Actor, sync: Sync) -> None:
    """Its cases stay, and so does what it pushed."""
    require(actor, Ability.ADMINISTER, sync.workspace)
    _change(actor, sync, {"paused": True})  # A run under way ends after its page.
    with waited_turn(Lock.SYNC, sync.pk), transaction.atomic():
        _note_change(sync)
        _record(actor, "sync.deleted", sync)
        sync.delete()


def pause_again(entry: journal.SyncEntry) -> str:
    """After a restore, since the backup may push, or attest rights, where an admin has stopped that.

    A pause alone would not do: `sync run` reads a paused sync too.
    """
    stopped: dict[str, Any] = {"paused": True, "pushes": False, "rights": []}
    sync = Sync.objects.filter(pk=entry.sync, created_at=entry.added_at).exclude(**stopped).first()
    changes = Event.objects.filter(subject_type="sync", subject_id=entry.sync, at__gte=entry.changed_at)
    if sync is None or changes.exists():
        return ""
    _change(SYSTEM, sync, stopped)
    return (
        f"The sync “{sync}” of {sync.workspace} is paused, writes nothing back and attests no rights:"
        " it was changed or deleted since. Check its settings."
    )


def _start_again(sync: Sync) -> None:
    sync.revision, sync.next_at, sync.pushed_to = sync.revision + 1, timezone.now(), -1
    sync.save()
    wake(run_sync, sync.pk)


def _note_change(sync: Sync) -> None:
    """Before the audit event, by which a restore tells that the backup has the change."""
    journal.append([journal.SyncEntry(sync=sync.pk, added_at=sync.created_at, changed_at=timezone.now())])


def _record(actor: Actor, action: str, sync: Sync, **more: Any) -> None:
    record(actor, action, sync.workspace_id, sync, **{name: getattr(sync, name) for name in _LOGGED}, **more)
