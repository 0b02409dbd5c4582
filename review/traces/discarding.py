"""Erasing what is not a case yet: at an admin's request, again after a restore, and when it has waited too long."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from judgegov.base import journal
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import any_of
from review.cases.queries import TRACE_ID, replaced_among
from review.imports.early import KEPT_FOR
from review.imports.models import Arrival, Tally
from review.privacy.models import ErasedId
from review.traces.models import CutTrace, Piece
from review.traces.pieces import remember_cut

CUT_REMEMBERED_FOR = timedelta(days=30)


@transaction.atomic
def discard_waiting(*, actor: Actor, workspace: Workspace) -> int:
    """Erase every open trace and early score: they are no cases yet, so no search finds a person in them."""
    require(actor, Ability.ADMINISTER, workspace)
    count = _discard(actor, workspace, Q())
    journal.append([journal.DiscardEntry(workspace=workspace.slug, discarded_at=timezone.now())])
    return count


@transaction.atomic
def discard_again(entries: Collection[journal.Entry]) -> None:
    """In a restored backup, erase what still waited when it was made and has been erased since."""
    erasures = [entry for entry in entries if isinstance(entry, journal.TracesEntry)]
    discards = [entry for entry in entries if isinstance(entry, journal.DiscardEntry)]
    for workspace in Workspace.objects.all():
        digests = {each for entry in erasures if entry.workspace == workspace.slug for each in entry.trace_digests}
        erased = [ErasedId(workspace=workspace, digest=each) for each in digests]
        ErasedId.objects.bulk_create(erased, batch_size=5000, ignore_conflicts=True)
        waiting = workspace.trace_pieces.values_list("trace_id", flat=True)
        drop_erased(workspace, {*waiting, *workspace.early_scores.values_list("external_id", flat=True)})
        if times := [entry.discarded_at for entry in discards if entry.workspace == workspace.slug]:
            before = Q(received_at__lte=max(times))
            if workspace.trace_pieces.filter(before).exists() or workspace.early_scores.filter(before).exists():
                _discard(SYSTEM, workspace, before)
        # Whatever was acknowledged after the backup is lost, and spans and verdicts also follow a trace's root.
        remember_cut(workspace, waiting.filter(is_score=False))


def drop_erased(workspace: Workspace, trace_ids: Collection[str]) -> None:
    """What comes for a trace whose case was erased, and has lost its id, is not kept until it closes."""
    if erased := replaced_among(workspace, trace_ids):
        workspace.trace_pieces.filter(trace_id__in=erased).delete()
        workspace.early_scores.filter(external_id__in=erased).delete()
        Tally.objects.add(workspace, {Arrival.ID_TAKEN: len(erased)})


def _discard(actor: Actor, workspace: Workspace, which: Q) -> int:
    locked = workspace.trace_pieces.filter(which).order_by("pk").select_for_update()
    held = list(locked.values_list("pk", "trace_id", "is_score"))
    early = dict(workspace.early_scores.filter(which).values_list("pk", "external_id"))
    traces = {trace_id for _, trace_id, is_score in held if not is_score}
    # A lost score may have been a failure.
    remember_cut(workspace, [*traces, *filter(TRACE_ID.fullmatch, early.values())])
    Piece.objects.filter(any_of("id", (pk for pk, *_ in held))).delete()
    workspace.early_scores.filter(any_of("id", early)).delete()
    count = len(traces) + sum(is_score for *_, is_score in held) + len(early)
    Tally.objects.add(workspace, {Arrival.DISCARDED: count})
    record(actor, "intake.discarded", workspace, count=count)
    return count


def drop_expired() -> None:
    now = timezone.now()
    CutTrace.objects.filter(cut_at__lt=now - CUT_REMEMBERED_FOR).delete()
    unclaimed = Piece.objects.filter(is_score=True, received_at__lt=now - KEPT_FOR)
    for workspace in Workspace.objects.filter(pk__in=unclaimed.values("workspace")):
        Tally.objects.add(workspace, {Arrival.NO_CASE: unclaimed.filter(workspace=workspace).delete()[0]})
