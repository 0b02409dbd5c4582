"""Legal holds."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import copy_rows
from judgegov.base.errors import Conflict, Refused
from review.privacy import journal
from review.privacy.models import Hold
from review.privacy.selection import Selection, select


def held(workspace: Workspace) -> Q:
    """A filter for cases under a hold that stands."""
    holds = Hold.objects.filter(workspace=workspace, released_at=None)
    return Q(Exists(holds.filter(covers_all=True))) | Q(Exists(holds.filter(cases=OuterRef("pk"))))


def lock_holds(workspace: Workspace) -> None:
    """Placing a hold and erasing take turns, so an erasure never misses a hold that was placed before it."""
    Workspace.objects.select_for_update(no_key=True).get(pk=workspace.pk)


@transaction.atomic
def place_hold(*, actor: Actor, workspace: Workspace, reference: str, selection: Selection) -> Hold:
    require(actor, Ability.ADMINISTER, workspace)
    if not reference.strip():
        raise Refused("Name the matter that the hold is for.", field="reference")
    lock_holds(workspace)
    cases = select(workspace, selection).filter(erased_at=None)
    ids = [] if selection.everything else list(cases.values_list("id", flat=True))
    if not (ids or selection.everything):
        raise Refused("No case that still has its text matches, so there is nothing to hold.")
    hold = Hold(workspace=workspace, reference=reference.strip(), covers_all=selection.everything, placed_by=actor.user)
    _store(actor, hold, ids)
    return hold


def _store(actor: Actor, hold: Hold, ids: Sequence[int]) -> None:
    hold.save()
    copy_rows(Hold.cases.through, [{"hold_id": hold.pk, "case_id": case_id} for case_id in ids])
    record(actor, "hold.placed", hold.workspace, hold, covers_all=hold.covers_all, case_ids=to_ranges(ids))
    _note(hold, covers_all=hold.covers_all, cases=journal.entries_for(hold.cases.all()))


def _note(hold: Hold, **facts: Any) -> None:
    journal.append([journal.HoldEntry(workspace=hold.workspace.slug, placed_at=hold.placed_at, **facts)])


@transaction.atomic
def hold_again(entries: Collection[journal.Entry | journal.HoldEntry]) -> int:
    """In a restored backup, place the holds that were placed since and still stood. Returns how many."""
    noted = [entry for entry in entries if isinstance(entry, journal.HoldEntry)]
    done = {entry.placed_at for entry in noted if entry.released} | {hold.placed_at for hold in Hold.objects.all()}
    before = len(done)
    for entry in noted:
        workspace = Workspace.objects.filter(slug=entry.workspace).first()
        ids = list(journal.cases_among(entry.cases).values_list("id", flat=True))
        if entry.placed_at not in done and workspace and (ids or entry.covers_all):
            facts = {"reference": "Placed again by a restore", "covers_all": entry.covers_all}
            _store(SYSTEM, Hold(workspace=workspace, placed_at=entry.placed_at, **facts), ids)
            done.add(entry.placed_at)
    return len(done) - before


@transaction.atomic
def release_hold(*, actor: Actor, hold: Hold) -> None:
    """Cases that expired meanwhile go with the next sweep."""
    require(actor, Ability.ADMINISTER, hold.workspace)
    if not Hold.objects.filter(pk=hold.pk, released_at=None).update(released_at=timezone.now()):
        raise Conflict("This hold was already released.")
    record(actor, "hold.released", hold.workspace, hold)
    _note(hold, released=True)
