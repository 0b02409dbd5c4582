"""Open traces in the database. An agent sends its history with every call, so each text is kept once for a trace."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import orjson
from django.db.models import Count, Sum

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Busy
from judgegov.base.rows import copy_rows
from review.cases.messages import Json
from review.traces import gaps
from review.traces.assembly import TEXTS, Trace, digest
from review.traces.models import CutTrace, Piece
from review.traces.otlp import TooLarge
from review.traces.wire import BROKEN, MOST_VALUES

MOST_PIECES, MOST_BYTES = 200_000, 512 * 2**20
MOST_TRACE_BYTES = 64 * 2**20
LEAST_PART_BYTES = 512  # About what the smallest takes in memory, when its trace closes.


@dataclass
class _Arrived:
    parts: list[bytes] = field(default_factory=list)
    texts: dict[int, bytes] = field(default_factory=dict)
    has_root: bool = False


class Arrivals:
    """The parts of one request, by trace. Each is written out at once, so that memory follows the request's size."""

    def __init__(self) -> None:
        self.traces: dict[str, _Arrived] = defaultdict(_Arrived)
        self._count = 0

    def add(self, trace_id: str, part: Json) -> None:
        trace, noted = self.traces[trace_id], set(part.get("gaps", ()))

        def keep(value: Any) -> int:
            if (written := _written(value)) != (whole := written.replace(BROKEN.encode(), "\ufffd".encode())):
                noted.add(gaps.BROKEN_CHARACTER)
            trace.texts.setdefault(key := digest(whole), whole)
            return key

        for name in TEXTS & part.keys():
            self._count += len(part[name])
            if self._count > MOST_VALUES:
                raise TooLarge(f"The request holds over {MOST_VALUES:,} messages. Send smaller batches.")
            part[name] = list(map(keep, part[name])) if isinstance(part[name], list) else keep(part[name])
        trace.parts.append(orjson.dumps(part | {"gaps": sorted(noted)} if noted else part))
        trace.has_root |= bool(part.get("root"))

    def store(self, workspace: Workspace) -> None:
        if not self.traces:
            return
        _require_room(workspace)
        sizes: dict[str, int] = defaultdict(int)
        held = workspace.trace_pieces.filter(trace_id__in=list(self.traces)).values_list("trace_id", "size", "digests")
        for trace_id, size, digests in held:
            sizes[trace_id] += size
            for key in digests:
                self.traces[trace_id].texts.pop(key, None)
        rows = [_row(trace_id, own, MOST_TRACE_BYTES - sizes[trace_id]) for trace_id, own in self.traces.items()]
        copy_rows(Piece, rows, workspace_id=workspace.pk)


def _written(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        return orjson.dumps(gaps.gap(gaps.TOO_DEEP, "assistant"))


def _row(trace_id: str, arrived: _Arrived, room: int) -> Json:
    size = sum(max(len(part), LEAST_PART_BYTES) for part in arrived.parts) + sum(map(len, arrived.texts.values()))
    if size > room:
        arrived, size = _Arrived([orjson.dumps({"gaps": [gaps.TOO_LARGE]})], has_root=arrived.has_root), 0
    texts = orjson.dumps({"texts": [[key, text.decode()] for key, text in arrived.texts.items()]})
    parts = b"[%b]" % b",".join([*arrived.parts, texts])
    about = {"size": size, "has_root": arrived.has_root, "digests": list(arrived.texts)}
    return {"trace_id": trace_id, "parts": parts.decode(), **about}


def hold_passes(workspace: Workspace, passes: Iterable[tuple[str, str, Json]]) -> None:
    """Each, by the ids of its trace and span, waits for its trace to show what that span is."""
    _require_room(workspace)
    rows = []
    for trace_id, span_id, judgment in passes:
        parts = orjson.dumps([{"passes": span_id, "judgment": judgment}])
        rows.append({"trace_id": trace_id, "parts": parts.decode(), "size": len(parts)})
    copy_rows(Piece, rows, workspace_id=workspace.pk, has_root=False, is_score=True)


def _require_room(workspace: Workspace) -> None:
    held = workspace.trace_pieces.aggregate(rows=Count("pk"), size=Sum("size", default=0))
    if held["rows"] >= MOST_PIECES or held["size"] >= MOST_BYTES:
        raise Busy("Too many traces are still open. Check that judgegov's workers are running.")


def take(workspace: Workspace, trace_ids: Collection[str]) -> list[tuple[Trace, list[int]]]:
    """Each with its pieces, which stay locked."""
    parts: dict[str, list[Json]] = defaultdict(list)
    pieces = defaultdict(list)
    rows = workspace.trace_pieces.filter(trace_id__in=trace_ids).order_by("pk").select_for_update()
    for pk, trace_id, written in rows.values_list("pk", "trace_id", "parts"):
        parts[trace_id] += orjson.loads(written)
        pieces[trace_id].append(pk)
    cut = CutTrace.objects.filter(workspace=workspace, trace_id__in=list(parts))
    was_cut = set(cut.values_list("trace_id", flat=True))
    return [(Trace(name, own, was_cut=name in was_cut), pieces[name]) for name, own in parts.items()]


def remember_cut(workspace: Workspace, trace_ids: Iterable[str]) -> None:
    """What follows of these traces might look whole."""
    rows = [CutTrace(workspace=workspace, trace_id=trace_id) for trace_id in sorted(set(trace_ids))]
    unique = ["workspace", "trace_id"]
    CutTrace.objects.bulk_create(rows, 5000, update_conflicts=True, update_fields=["cut_at"], unique_fields=unique)
