"""Erasing what is not a case yet: at an admin's request, again after a restore, and when it has waited too long."""

import re
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import any_of
from review.imports.early import KEPT_FOR
from review.imports.models import Arrival, Tally
from review.traces.models import CutTrace, Piece
from review.traces.pieces import remember_cut

CUT_REMEMBERED_FOR = timedelta(days=30)
TRACE_ID = re.compile("[0-9a-f]{32}")


@transaction.atomic
def discard_waiting(*, actor: Actor, workspace: Workspace) -> int:
    """Erase every open trace and early score: they are no cases yet, so no search finds a person in them."""
    require(actor, Ability.ADMINISTER, workspace)
    return _discard(actor, workspace, Q(), Q())


def _discard(actor: Actor, workspace: Workspace, pieces: Q, scores: Q) -> int:
    locked = workspace.trace_pieces.filter(pieces).order_by("pk").select_for_update()
    held = list(locked.values_list("pk", "trace_id", "is_score"))
    early = dict(workspace.early_scores.filter(scores).values_list("pk", "external_id"))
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
