"""Make cases of the traces that have ended, and deal with what comes after."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta

import orjson
from django.contrib.postgres.aggregates import BoolOr
from django.db import transaction
from django.db.models import Max, Min, Q, Sum
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Actor
from judgegov.base.db import any_of
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.queries import current
from judgegov.base.rows import copy_rows
from review.cases.models import Case, CaseText
from review.cases.parsing import RawRow
from review.cases.queries import lock_cases
from review.imports.actions import import_records
from review.imports.models import Arrival, Tally
from review.imports.options import BadRecords, ImportOptions, Live
from review.imports.policy import IntakePolicy, trace_draw
from review.routing.actions import doubt_partial
from review.traces.assembly import Trace, key_of, said_in
from review.traces.conventions import Json
from review.traces.models import ClosedTrace, Piece

GIVEN_UP_AFTER, OPEN_AT_MOST = timedelta(minutes=10), timedelta(hours=1)
MOST_TRACE_BYTES = 64 * 2**20
BATCH_TRACES, BATCH_BYTES = 500, 8 * 2**20


def close_traces(workspace: Workspace) -> None:
    now = timezone.now()
    quiet = now - timedelta(seconds=current(workspace, IntakePolicy).quiet_seconds)
    traces = workspace.trace_pieces.values("trace_id").annotate(
        first=Min("received_at"), last=Max("received_at"), rooted=BoolOr("has_root"), bytes=Sum("size")
    )
    overdue = Q(last__lt=now - GIVEN_UP_AFTER) | Q(first__lt=now - OPEN_AT_MOST)
    add_to_closed(workspace, workspace.trace_pieces.values("trace_id"))  # What came while its trace was closing.
    too_large = list(traces.filter(bytes__gt=MOST_TRACE_BYTES).values_list("trace_id", flat=True))
    workspace.trace_pieces.filter(trace_id__in=too_large).delete()
    Tally.objects.add(workspace, {Arrival.TOO_LARGE: len(too_large)})
    ended = traces.filter(overdue | Q(rooted=True, last__lte=quiet)).order_by("first")
    given_up = set(traces.filter(overdue).values_list("trace_id", flat=True))
    for batch in _batches(list(ended.values_list("trace_id", "bytes"))):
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


def _take(workspace: Workspace, trace_ids: Collection[str]) -> list[tuple[Trace, list[int]]]:
    """Each with its pieces, which stay locked."""
    parts: dict[str, list[Json]] = defaultdict(list)
    pieces = defaultdict(list)
    rows = workspace.trace_pieces.filter(trace_id__in=trace_ids).order_by("pk").select_for_update()
    for pk, trace_id, written in rows.values_list("pk", "trace_id", "parts"):
        parts[trace_id] += orjson.loads(written)
        pieces[trace_id].append(pk)
    return [(Trace(trace_id, own), pieces[trace_id]) for trace_id, own in parts.items()]


@transaction.atomic
def _close(workspace: Workspace, trace_ids: Sequence[str], given_up: Collection[str]) -> None:
    counts: Counter[Arrival] = Counter()
    share, made, records, spent = _share_kept(workspace), [], [], []
    for trace, pieces in _take(workspace, trace_ids):
        if not (trace.is_whole or trace.id in given_up):
            continue
        spent += pieces
        if isinstance(found := trace.record() if trace_draw(trace.id) < share else Arrival.NOT_KEPT, Arrival):
            counts[found] += 1
        else:
            made.append(trace)
            records.append(found)
    partial = frozenset(trace.id for trace in made if not trace.is_whole)
    refused = import_what_fits(SYSTEM, workspace, records, Live(1 / share, partial))
    stored = {trace.id: trace for place, trace in enumerate(made) if place not in refused}
    cases = Case.objects.filter(workspace=workspace, external_id__in=stored).values_list("pk", "external_id")
    copy_rows(ClosedTrace, [{"case_id": pk, "keys": [*map(key_of, stored[name].telling_parts)]} for pk, name in cases])
    Piece.objects.filter(any_of("id", spent)).delete()
    counts.update({Arrival.CASE: len(stored), Arrival.UNREADABLE: len(refused)})
    Tally.objects.add(workspace, {**counts, Arrival.PARTIAL: len(partial & stored.keys())})


def _share_kept(workspace: Workspace) -> float:
    """The lowest in force while a trace may have been open. Above that, some of its spans were turned away."""
    versions = PolicyVersion.objects.filter(workspace=workspace, area=IntakePolicy.area).order_by("-version")
    since = timezone.now() - OPEN_AT_MOST
    in_force = [*versions.filter(created_at__gt=since), *versions.filter(created_at__lte=since)[:1]]
    return min((IntakePolicy.model_validate(each.values).trace_share for each in in_force), default=1.0)


def import_what_fits(actor: Actor, workspace: Workspace, records: Sequence[Json], live: Live) -> dict[int, str]:
    """One sender's bad record must not hold up the rest. Returns what was wrong with the others, by place."""
    refused: dict[int, str] = {}
    while rows := [RawRow(str(place), data) for place, data in enumerate(records) if place not in refused]:
        try:
            import_records(rows, actor=actor, workspace=workspace, options=ImportOptions(), live=live)
            break
        except BadRecords as refusal:
            refused |= {int(each.location): f"{each.field}: {each.message}" for each in refusal.problems}
    return refused


def add_to_closed(workspace: Workspace, trace_ids: Collection[object]) -> None:
    """A repeat changes nothing. News means that the case was made from part of its trace."""
    cases = dict(Case.objects.filter(workspace=workspace, external_id__in=trace_ids).values_list("external_id", "pk"))
    if not cases:
        return
    with transaction.atomic():
        lock_cases(cases.values())
        late = _take(workspace, cases)
        readable = CaseText.objects.filter(any_of("case_id", cases.values())).only("metadata").in_bulk()
        closed, doubted = ClosedTrace.objects.in_bulk(list(readable)), {}
        for trace, _ in late:
            known = closed.get(case_id := cases[trace.id])
            if known and (news := set(map(key_of, trace.telling_parts)) - set(known.keys)):
                known.keys.extend(news)
                known.save()
                said = [said_in(part) for part in trace.telling_parts if key_of(part) in news]
                earlier = readable[case_id].metadata.get("came_late")
                came_late = [*earlier, *said] if isinstance(earlier, list) else said
                doubted[case_id] = {"id": trace.id, "metadata": {"came_late": came_late}}
        if doubted:
            doubt_partial(workspace, list(doubted))
            import_what_fits(SYSTEM, workspace, list(doubted.values()), Live())  # A case's own text never changes.
        Piece.objects.filter(any_of("id", (pk for _, pieces in late for pk in pieces))).delete()
        taken = sum(cases[trace.id] not in closed for trace, _ in late)
        Tally.objects.add(workspace, {Arrival.ID_TAKEN: taken, Arrival.PARTIAL: len(doubted)})
