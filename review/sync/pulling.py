"""Bring in what a listing shows to be new. Every step is safe to repeat, so a crash costs only time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM
from judgegov.base.db import any_name
from review.cases.models import Case
from review.cases.parsing import Problem, RawRow
from review.cases.queries import lock_cases, replaced_among
from review.cases.records import content_id
from review.imports.actions import import_records
from review.imports.checking import ADDITIONS, OTHER_TEXT
from review.imports.formats.statements import OWN_SCORES
from review.imports.options import BadRecords, ImportOptions, Live
from review.routing.actions import doubt_partial
from review.sync.models import Sync, SyncedTrace
from review.sync.pushing import note_strays
from review.sync.reading import LeftOut, fetch_what_fits, record_of, stated
from review.sync.sources.base import Sighting, Source, Trace

TRACES_A_FETCH = 50  # Their ids go in an address, and servers limit its length.
_KEPT = ("case", "marks", "left_out", "is_origin", "labels", "round")
Record = dict[str, Any]


class Puller:
    def __init__(self, sync: Sync, source: Source, counts: Counter[str]) -> None:
        self.sync, self.workspace, self.source, self.counts = sync, sync.workspace, source, counts
        self.mapping_mark = content_id(sync.mapping, sync.rights)[:12]  # New rights reach earlier cases too.
        self.widest_share = max([sync.share, *(share for _, share in sync.earlier_shares)])
        self.rescored: set[str] = set()  # The keys of the present listing's traces that have a new score.

    def take(self, sightings: Sequence[Sighting], *, retried: Collection[str]) -> None:
        """Also the traces of which something was left out for one of the `retried` causes."""
        known = self._known({each.trace_id for each in sightings})
        fresh = [each for each in sightings if self._is_new(each, known, retried)]
        self.rescored = {content_id(each.trace_id) for each in fresh if each.score}
        news = list(dict.fromkeys(each.trace_id for each in fresh))
        gone = erased_among(self.workspace, news) if news else set()
        wanted = [each for each in news if each not in gone]
        too_large: list[str] = []
        for start in range(0, len(wanted), TRACES_A_FETCH):
            for traces in fetch_what_fits(self.source, wanted[start : start + TRACES_A_FETCH], too_large):
                self._store(traces, known)
        for trace_id in too_large:
            row = self._row(trace_id, known, (each for each in sightings if each.trace_id == trace_id))
            self._note_unreadable(row)
            self._save([row])
        if own := [each for each in sightings if each.score and each.score.name.startswith(OWN_SCORES)]:
            note_strays(self.sync, self._known(each.trace_id for each in own), own)

    def _known(self, trace_ids: Iterable[str]) -> dict[str, SyncedTrace]:
        ids = {content_id(each): each for each in trace_ids}
        return {ids[row.key]: row for row in self.sync.traces.filter(any_name("key", ids))}

    def _is_new(self, seen: Sighting, known: dict[str, SyncedTrace], retried: Collection[str]) -> bool:
        """A score alone brings no trace in: that may be outside the filter, and otherwise comes with its scores."""
        if (row := known.get(seen.trace_id)) is None:
            return not seen.score and self.sync.draw_of(seen.trace_id) < self.widest_share
        if seen.score:
            return seen.mark not in row.marks and not seen.score.name.startswith(OWN_SCORES)
        return self.mapping_mark not in row.marks or row.left_out in retried

    def _row(self, trace_id: str, known: dict[str, SyncedTrace], scores: Iterable[Sighting]) -> SyncedTrace:
        row = known.get(trace_id) or SyncedTrace(sync=self.sync, key=content_id(trace_id))
        row.marks = [self.mapping_mark, *(each.mark for each in scores if each.mark)]
        return row

    def _note_unreadable(self, row: SyncedTrace) -> None:
        row.left_out = LeftOut.UNREADABLE
        if row.key in self.rescored:  # The new score may be a failure.
            self._doubt(row)

    def _doubt(self, row: SyncedTrace) -> None:
        if row.case_id and Case.objects.filter(pk=row.case_id, is_partial=False).exists():
            with transaction.atomic():
                lock_cases([row.case_id])
                doubt_partial(self.workspace, [row.case_id])

    def _store(self, traces: Sequence[Trace], known: dict[str, SyncedTrace]) -> None:
        rows = {trace.id: self._row(trace.id, known, trace.scores) for trace in traces}
        shares = {trace.id: self.sync.share_at(trace.at) for trace in traces}
        kept = [trace for trace in traces if self.sync.draw_of(trace.id) < shares[trace.id]]
        read = stated(self.source, kept)
        by_share: dict[float, dict[str, Record]] = defaultdict(dict)
        for trace in kept:
            row = rows[trace.id]
            if trace.id in read:
                record, row.left_out = record_of(read[trace.id], self.sync.mapping)
                by_share[shares[trace.id]][trace.id] = _in_its_round(record, row)
            else:
                self._note_unreadable(row)
        for share, records in by_share.items():
            self._import(records, rows, Live(1 / share))
        for trace_id, case_id in _cases(self.workspace, rows).values_list("external_id", "id"):
            rows[trace_id].case_id = case_id
        self._save(list(rows.values()))

    def _import(self, records: dict[str, Record], rows: dict[str, SyncedTrace], live: Live) -> None:
        """One bad trace must not hold up the rest, and a bad label must not hold up its trace."""
        options = ImportOptions.model_validate({"rights": self.sync.rights, "basis": self.sync.basis})
        while records:
            try:
                sent = [RawRow(trace_id, record) for trace_id, record in records.items()]
                outcome = import_records(sent, actor=SYSTEM, workspace=self.workspace, options=options, live=live)
            except BadRecords as refusal:
                for trace_id, problem in {each.location: each for each in refusal.problems}.items():
                    if rest := self._without_fault(records.pop(trace_id), problem, rows[trace_id]):
                        records[trace_id] = rest
            else:
                self.counts.update(cases=outcome.new_cases, judgments=outcome.new_judgments, labels=outcome.new_labels)
                for trace_id, record in records.items():
                    rows[trace_id].is_origin |= "created_at" in record
                return

    def _without_fault(self, record: Record, problem: Problem, row: SyncedTrace) -> Record | None:
        if problem.message == OTHER_TEXT.format(id=record["id"]):
            # The case came another way, or the trace was rewritten, and then its scores are about other words.
            if row.is_origin:
                self._doubt(row)
                record = record | {"labels": []}
            return {"metadata": {}} | {name: record[name] for name in ("id", *ADDITIONS) if name in record}
        if problem.field.startswith("labels") and record.get("labels"):
            row.left_out, place = LeftOut.LABELS, problem.field.partition("]")[0]
            others = [each for at, each in enumerate(record["labels"]) if place not in (f"labels[{at}", "labels")]
            may_have_failed = any(each.get("verdict") != "pass" for each in record["labels"] if each not in others)
            return record | {"labels": others} | ({"failed_at_source": True} if may_have_failed else {})
        if problem.field.startswith("judg") and record.get("judgments"):
            row.left_out = LeftOut.SCORES
            return record | {"judgments": [], "checked_by": [], "failed_at_source": True}
        self._note_unreadable(row)
        return None

    def _save(self, rows: Sequence[SyncedTrace]) -> None:
        fresh = [
            SyncedTrace(sync=self.sync, key=row.key, case_id=row.case_id, **{x: getattr(row, x) for x in _KEPT[1:]})
            for row in rows
        ]
        SyncedTrace.objects.bulk_create(
            fresh, update_conflicts=True, unique_fields=["sync", "key"], update_fields=_KEPT
        )


def _cases(workspace: Workspace, trace_ids: Iterable[str]) -> QuerySet[Case]:
    return Case.objects.filter(any_name("external_id", trace_ids), workspace=workspace)


def erased_among(workspace: Workspace, trace_ids: Sequence[str]) -> set[str]:
    expired = _cases(workspace, trace_ids).exclude(erased_at=None).values_list("external_id", flat=True)
    return {*expired, *replaced_among(workspace, trace_ids)}


def _in_its_round(record: Record, row: SyncedTrace) -> Record:
    """An import takes a label that it has seen for a repeat. So going back to an earlier answer opens a new round."""
    given = {content_id(each["rater"]): content_id(each | {"reason": ""}) for each in record.get("labels", ())}
    if any(label in row.labels.get(rater, [])[:-1] for rater, label in given.items()):
        row.round, row.labels = row.round + 1, {}
    for rater, label in given.items():
        if label not in (earlier := row.labels.setdefault(rater, [])):
            earlier.append(label)
    if row.round == 1 or not given:
        return record
    return record | {"labels": [each | {"review": {"round": row.round}} for each in record["labels"]]}
