"""Make cases of the traces that have ended."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta

from django.contrib.postgres.aggregates import BoolOr
from django.db import transaction
from django.db.models import Max, Min, Q, Sum
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM
from judgegov.base.db import any_of
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.queries import current
from judgegov.base.rows import copy_rows
from review.cases.models import Case
from review.imports.models import Arrival, Tally
from review.imports.options import Live
from review.imports.policy import IntakePolicy, trace_draw
from review.traces.assembly import key_of
from review.traces.discarding import drop_erased
from review.traces.late import add_to_closed, import_what_fits, passes_of_answer
from review.traces.models import ClosedTrace, Piece
from review.traces.pieces import remember_cut, take

GIVEN_UP_AFTER, OPEN_AT_MOST = timedelta(minutes=10), timedelta(hours=1)
BATCH_TRACES, BATCH_BYTES = 500, 8 * 2**20


def close_traces(workspace: Workspace) -> None:
    now = timezone.now()
    quiet = now - timedelta(seconds=current(workspace, IntakePolicy).quiet_seconds)
    pieces = workspace.trace_pieces.filter(is_score=False)
    traces = pieces.values("trace_id").annotate(
        first=Min("received_at"), last=Max("received_at"), rooted=BoolOr("has_root"), bytes=Sum("size")
    )
    overdue = Q(last__lt=now - GIVEN_UP_AFTER) | Q(first__lt=now - OPEN_AT_MOST)
    add_to_closed(workspace, workspace.trace_pieces.values("trace_id"))  # What came while its trace was closing.
    ended = traces.filter(overdue | Q(rooted=True, last__lte=quiet)).order_by("first")
    given_up = set(traces.filter(overdue).values_list("trace_id", flat=True))
    for batch in _batches(list(ended.values_list("trace_id", "bytes"))):
        drop_erased(workspace, batch)
        _close(workspace, batch, given_up)


def _batches(sizes: Sequence[tuple[str, int]]) -> Iterator[list[str]]:
    batch, total = [], 0
    for trace_id, size in sizes:
        batch.append(trace_id)
        if (total := total + size) >= BATCH_BYTES or len(batch) >= BATCH_TRACES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


@transaction.atomic
def _close(workspace: Workspace, trace_ids: Sequence[str], given_up: Collection[str]) -> None:
    counts: Counter[Arrival] = Counter()
    share, made, records, passes, spent, caseless = _share_kept(workspace), [], [], [], [], []
    for trace, pieces in take(workspace, trace_ids):
        if not (trace.is_whole or trace.id in given_up):
            continue
        spent += pieces
        if isinstance(found := trace.record() if trace_draw(trace.id) < share else Arrival.NOT_KEPT, Arrival):
            counts[found] += 1
            caseless += [trace.id] if trace.telling_parts or trace.impact else []
        else:
            made.append(trace)
            records.append(found)
        passes += passes_of_answer(trace, trace.steps(), counts)  # A case may yet be posted under the trace's id.
    refused = import_what_fits(SYSTEM, workspace, [*records, *passes], Live(1 / share))
    stored = {trace.id: trace for place, trace in enumerate(made) if place not in refused}
    cases = Case.objects.filter(workspace=workspace, external_id__in=stored)
    closed = [
        {"case_id": pk, "keys": [*map(key_of, stored[name].telling_parts)], "steps": sorted(stored[name].steps())}
        for pk, name in cases.values_list("pk", "external_id")
    ]
    copy_rows(ClosedTrace, closed)
    remember_cut(workspace, [*caseless, *(trace.id for trace in made if trace.id not in stored)])
    Piece.objects.filter(any_of("id", spent)).delete()
    unreadable = len(made) - len(stored)
    counts.update({Arrival.CASE: len(stored), Arrival.PARTIAL: cases.filter(is_partial=True).count()})
    counts.update({Arrival.UNREADABLE: unreadable, Arrival.UNCLEAR_SCORE: len(refused) - unreadable})
    Tally.objects.add(workspace, counts)


def _share_kept(workspace: Workspace) -> float:
    """The lowest in force while a trace may have been open. Above that, some of its spans were turned away."""
    versions = PolicyVersion.objects.filter(workspace=workspace, area=IntakePolicy.area).order_by("-version")
    since = timezone.now() - OPEN_AT_MOST
    in_force = [*versions.filter(created_at__gt=since), *versions.filter(created_at__lte=since)[:1]]
    return min((IntakePolicy.model_validate(each.values).trace_share for each in in_force), default=1.0)
