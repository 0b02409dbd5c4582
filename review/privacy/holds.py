"""Legal holds."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from judgegov.access.models import Workspace
from judgegov.access.roles import Ability, Actor, require
from judgegov.audit.actions import record
from judgegov.audit.digests import to_ranges
from judgegov.db import copy_rows
from judgegov.errors import Conflict, Refused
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
    hold = Hold.objects.create(
        workspace=workspace, reference=reference.strip(), covers_all=selection.everything, placed_by=actor.user
    )
    copy_rows(Hold.cases.through, [{"hold_id": hold.pk, "case_id": case_id} for case_id in ids])
    record(actor, "hold.placed", workspace, hold, covers_all=hold.covers_all, case_ids=to_ranges(ids))
    return hold


@transaction.atomic
def release_hold(*, actor: Actor, hold: Hold) -> None:
    """Cases that expired meanwhile go with the next sweep."""
    require(actor, Ability.ADMINISTER, hold.workspace)
    if not Hold.objects.filter(pk=hold.pk, released_at=None).update(released_at=timezone.now()):
        raise Conflict("This hold was already released.")
    record(actor, "hold.released", hold.workspace, hold)
