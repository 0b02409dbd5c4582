"""Check records against their workspace, and merge those with one id."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can
from judgegov.base.audit.digests import digest_of
from judgegov.base.errors import Forbidden
from review.cases.records import CaseRecord, Problem, RawRow, parse_record
from review.criteria.queries import current_criteria
from review.criteria.rules import is_complete, misfits
from review.criteria.table import Table
from review.imports.options import MAX_PROBLEMS, BadRecords, ImportOptions
from review.judges.queries import judges_of

CHUNK_CASES = 2000
CHUNK_BYTES = 8_000_000
OTHER_TEXT = "“{id}” is already a case with other text; a changed case needs a new id"


@dataclass
class Incoming:
    location: str
    record: CaseRecord
    case_id: int = 0
    origin: str = ""

    def __post_init__(self) -> None:
        self.text = self.record.content
        self.digest = digest_of(self.text.identity)[:32]

    @property
    def text_row(self) -> dict[str, Any]:
        return {"case_id": self.case_id, **self.text._asdict(), "metadata": self.record.metadata, "digest": self.digest}

    def absorb(self, other: "Incoming") -> Iterator[Problem]:
        if other.digest != self.digest:
            yield Problem(other.location, "id", f"“{other.record.id}” has other text at {self.location}")
            return
        if other.record.judgments is not None:
            self.record.judgments = [*(self.record.judgments or ()), *other.record.judgments]
        self.record.labels.extend(other.record.labels)


class Checker:
    """Passes on the good records of one import, and gathers the problems of the others."""

    def __init__(self, actor: Actor, workspace: Workspace, options: ImportOptions) -> None:
        self.kind, self.skip_labels = workspace.kind, options.skip_labels
        self.may_label = can(actor, Ability.MANAGE, workspace)
        self.table = current_criteria(workspace).table
        self.tables = {judge.name: judge.criteria.table for judge in judges_of(workspace)}
        self.problems: list[Problem] = []
        self.records = self.problem_count = 0

    def chunks(self, rows: Iterable[RawRow | Problem]) -> Iterator[list[Incoming]]:
        chunk: dict[str, Incoming] = {}
        size = 0
        for row in rows:
            if (case := self.check(row)) is None or isinstance(row, Problem):
                continue
            incoming = Incoming(row.location, case)
            if (first := chunk.setdefault(case.id, incoming)) is not incoming:
                self.report(first.absorb(incoming))
            size += len(orjson.dumps(row.data))
            if len(chunk) >= CHUNK_CASES or size >= CHUNK_BYTES:
                yield list(chunk.values())
                chunk, size = {}, 0
        if chunk:
            yield list(chunk.values())

    def check(self, row: RawRow | Problem, *, keep_misfit: bool = False) -> CaseRecord | None:
        case = [row] if isinstance(row, Problem) else parse_record(row)
        if isinstance(case, list):
            self.report(case)
            return None
        self.records += 1
        if self.skip_labels:
            case.labels = []
        elif case.labels and not self.may_label:
            raise Forbidden(f"{row.location}: only admins and owners may import labels.")
        found = problems_of(row.location, case, self.kind, self.table, lambda name: self.tables.get(name, self.table))
        return None if self.report(found) and not keep_misfit else case

    def report(self, problems: Iterable[Problem]) -> bool:
        found = list(problems)
        self.problems += found[: MAX_PROBLEMS - len(self.problems)]
        self.problem_count += len(found)
        return bool(found)

    def refuse_if_any_problem(self) -> None:
        if self.problem_count:
            raise BadRecords(self.problems, self.problem_count)


def problems_of(
    location: str, case: CaseRecord, kind: str, label_table: Table, judge_table: Callable[[str], Table]
) -> Iterator[Problem]:
    pairwise = kind == "pairwise"
    if case.content.kind != kind:
        wanted = "answer_a and answer_b" if pairwise else "one answer"
        yield Problem(location, "answer", f"this workspace is {kind}, so a case has {wanted}")
        return
    for index, judgment in enumerate(case.judgments or ()):
        for name, cause in misfits(judgment, judge_table(judgment.judge), pairwise=pairwise):
            yield Problem(location, f"judgments[{index}].{name}", cause)
    for index, label in enumerate(case.labels):
        for name, cause in misfits(label, label_table, pairwise=pairwise):
            yield Problem(location, f"labels[{index}].{name}", cause)
        if label.verdict is None and not is_complete(label_table, label.scores):
            yield Problem(location, f"labels[{index}].scores", "score every critical criterion, or state the verdict")
