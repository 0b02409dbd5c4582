"""A tool's traces as records, through the reader of its files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import orjson

from review.cases.parsing import Problem
from review.imports.formats import sources
from review.imports.formats.columns import IGNORE
from review.imports.formats.mapping import Column
from review.imports.formats.meanings import UNSIGNED, Meanings
from review.imports.formats.opinions import is_a_persons
from review.imports.formats.reading import Reading
from review.imports.formats.statements import StatedRow
from review.sync.connection import TooLarge
from review.sync.models import SyncedTrace
from review.sync.sources.base import Source, Trace

LeftOut = SyncedTrace.LeftOut


def fetch_what_fits(source: Source, trace_ids: Sequence[str], too_large: list[str]) -> Iterator[list[Trace]]:
    try:
        yield source.fetch(trace_ids) if trace_ids else []
    except TooLarge:
        if not (half := len(trace_ids) // 2):
            too_large += trace_ids
            return
        for some in (trace_ids[:half], trace_ids[half:]):
            yield from fetch_what_fits(source, some, too_large)


def stated(source: Source, traces: Sequence[Trace]) -> dict[str, StatedRow]:
    """By id, without those that can't be read."""
    rows = ((trace.id, _stated(source.format, trace)) for trace in traces)
    return {trace_id: row for trace_id, row in rows if row}


def _stated(format: sources.Format, trace: Trace) -> StatedRow | None:
    """Each is a file of its own, so that how it is read never depends on what came with it."""
    try:
        file = sources.Source.from_bytes("trace.jsonl", orjson.dumps(trace.item))
    except orjson.JSONEncodeError:
        return None
    mapping = {"output": "answer", "timestamp": "created_at"} if format.suggest else {}
    [entry] = Reading([file], options := sources.Options(format=format.key, mapping=mapping)).files
    if entry.file is None:
        return None
    rows = format.read(entry.file, options)
    row = next(entry.columns.records(rows) if entry.columns else rows, None)
    return row if isinstance(row, StatedRow) else None


def meanings_under(mapping: Mapping[str, str]) -> Meanings:
    return Meanings(sources.Options(mapping=dict(mapping)), (), keeps_numbers=False, pairs=False)


def is_peoples(column: Column) -> bool:
    return column.by == "person" or column.name.startswith(UNSIGNED) or _seems_peoples(column)


def _seems_peoples(column: Column) -> bool:
    return column.by == "unknown" and is_a_persons(column.evaluator)


def record_of(row: StatedRow, mapping: Mapping[str, str]) -> tuple[dict[str, Any], str]:
    """The record, and what was left out of it.

    Nobody is there to ask. A score sent through the tool's API is kept as a judge's, so it gives no verdict and lets
    no other judge approve until it has a pass mark. People's scores wait there until they are explained. What
    is left out may have been a failure, so then no judge approves the case.
    """
    mapping, left_out = dict(mapping), ""
    while True:
        meanings = meanings_under(mapping)
        found = list(meanings.records(iter([row])))
        if not isinstance(found[0], Problem):
            return found[0].data | ({"failed_at_source": True} if left_out else {}), left_out
        for name in {each.field for each in found if isinstance(each, Problem)}:
            if is_peoples(column := meanings.columns[name]):
                mapping[name], left_out = IGNORE, left_out or LeftOut.UNCLEAR
            elif column.by == "unknown" and name not in mapping:
                mapping[name] = "score"
            else:
                mapping[name], left_out = IGNORE, LeftOut.SCORES
