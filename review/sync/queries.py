"""How a sync stands, and what its tool holds."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from django.db.models import Count, Q
from pydantic import Field, ValidationError

from review.cases.parsing import RawRow, parse_record
from review.cases.records import CaseRecord, JudgmentRecord
from review.criteria.queries import current_criteria
from review.imports.assigning import as_row, is_code
from review.imports.formats.columns import IGNORE
from review.imports.formats.mapping import Column
from review.imports.formats.opinions import names_a_model
from review.sync.inputs import NewSync
from review.sync.models import Sync
from review.sync.reading import LeftOut, fetch_what_fits, is_peoples, meanings_under, record_of, stated
from review.teams.sent import Sent, assignable, summary_of

SAMPLED, SAMPLED_UNCLEAR = 30, 15


class SyncStatus(NewSync):
    state: Literal["paused", "stopped", "catching_up", "in_step"]
    error: str = Field(description="Why it has stopped.")
    read_to: datetime | None = Field(description="The tool has been read up to this time.")
    cases: int
    pushed_cases: int
    push_refused: int = Field(description="Traces on which the tool takes no score, mostly since they were deleted.")
    left_out: dict[str, int] = Field(description="Traces of which something was left out, by cause.")
    trace_url: str = Field(description="A case's trace in the tool, with the case's id in place of CASE_ID.")


def status_of(sync: Sync) -> SyncStatus:
    counts = sync.traces.aggregate(
        cases=Count("case"),
        pushed_cases=Count("pk", filter=~Q(pushed={}) & Q(push_refused=False)),
        push_refused=Count("pk", filter=Q(push_refused=True)),
    )
    left_out = dict(sync.traces.exclude(left_out="").values_list("left_out").annotate(Count("pk")))
    state = "paused" if sync.paused else "stopped" if sync.error else "in_step" if sync.is_in_step else "catching_up"
    fields = {name: getattr(sync, name) for name in (*NewSync.model_fields, "error", "read_to")}
    return SyncStatus(**fields, **counts, state=state, left_out=left_out, trace_url=sync.link_to("CASE_ID"))


class Sample:
    """The tool's latest traces, and some whose scores wait for a meaning. Nothing of it is stored."""

    def __init__(self, sync: Sync) -> None:
        self.sync, self.workspace = sync, sync.workspace
        waiting = sync.traces.filter(left_out=LeftOut.UNCLEAR, case__isnull=False, case__erased_at=None)
        unclear = waiting.order_by("-pk").values_list("case__external_id", flat=True)[:SAMPLED_UNCLEAR]
        with sync.source() as source:
            newest = source.newest(SAMPLED)
            ids = list(dict.fromkeys([*newest, *unclear]))
            self.traces = [trace for some in fetch_what_fits(source, ids, []) for trace in some]
            self.rows = rows = stated(source, self.traces)
        self.traces.sort(key=lambda trace: trace.at, reverse=True)
        self.records = [record_of(rows[trace.id], {})[0] for trace in self.traces if trace.id in rows]
        meanings = meanings_under({})
        meanings.learn(rows.values())
        self.columns = [each for each in meanings.columns.values() if each.target not in ("reason", "label_reason")]
        self.people = [each for each in self.columns if _holds_labels(each)]
        self.assigned = {each.name: each for each in assignable(self.workspace) if each.criterion or each.pass_mark}

    @cached_property
    def judges(self) -> dict[str, Sent]:
        given: dict[str, list[Any]] = defaultdict(list)
        for said in (said for record in self.records for said in record.get("judgments", ())):
            with suppress(ValidationError):
                given[said["judge"]].append(as_row(JudgmentRecord.model_validate(said)))
        return {name: summary_of(given[name]) for name in sorted(given, key=lambda name: (is_code(name), name))}

    def read_with(self, mapping: dict[str, str]) -> list[CaseRecord]:
        cases = (parse_record(RawRow("", record_of(row, mapping)[0])) for row in self.rows.values())
        return [case for case in cases if not isinstance(case, list)]

    def columns_of(self, judge: str) -> list[str]:
        names = (judge, judge.partition("/")[2])
        return [each.name for each in self.columns if each.evaluator in names and not is_peoples(each)]

    @property
    def graders(self) -> list[str]:
        return [name for name in self.judges if not is_code(name)] or list(self.judges)

    @property
    def is_a_team(self) -> bool:
        return len(self.graders) > 1 and not all(names_a_model([name]) for name in self.graders)

    @cached_property
    def scored_criteria(self) -> set[str]:
        """Criteria that anybody has rated by must stay."""
        is_rated = self.workspace.reviews.filter(ratings__isnull=False).exists()
        return set(current_criteria(self.workspace).table.by_key) if is_rated or self.assigned else set()


def _holds_labels(column: Column) -> bool:
    is_short = all(isinstance(each, int | float) or len(str(each)) <= 40 for each in column.examples)
    return is_peoples(column) and bool(column.examples) and is_short and column.target != IGNORE
