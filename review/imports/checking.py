"""Check records against their workspace, and merge those with one id."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can
from judgegov.base.audit.digests import digest_of
from judgegov.base.errors import Forbidden
from review.cases.content import MAX_NESTING
from review.cases.media.lifting import BadFile, Lifter, may_hold_files
from review.cases.media.reading import Arrived
from review.cases.media.references import Kept
from review.cases.media.store import find_kept
from review.cases.parsing import MAX_RECORD_BYTES, TOO_MUCH_TEXT, Problem, RawRow, parse_record
from review.cases.records import MAX_OPINIONS, CaseRecord
from review.criteria.queries import current_criteria
from review.criteria.rules import is_complete, misfits
from review.criteria.table import Table
from review.imports.options import MAX_PROBLEMS, BadRecords, ImportOptions
from review.judges.queries import all_judges

MAX_NEW_JUDGES = 50
_ROUNDED = re.compile(r"\d[.,]\d+[Ee]\+\d\d")
CHUNK_CASES = 2000
CHUNK_BYTES = 8_000_000
ROUNDS = range(1, MAX_OPINIONS + 1)
# What a record may bring for a known case.
ADDITIONS = {"judgments", "labels", "metadata", "failed_at_source", "checked_by"}
NO_SUCH_CASE = "“{id}” is no case here, and the record has no input and answer to make one"
OTHER_TEXT = "“{id}” is already a case with other text; a changed case needs a new id"


@dataclass
class Incoming:
    location: str
    record: CaseRecord
    case_id: int = 0
    origin: str = ""
    only_adds: bool = False
    files: dict[str, Arrived] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.text = self.record.content
        self.digest = digest_of(self.text.identity)[:32]

    @property
    def text_row(self) -> dict[str, Any]:
        return {"case_id": self.case_id, **self.text._asdict(), "metadata": self.record.metadata, "digest": self.digest}

    def absorb(self, other: "Incoming") -> Iterator[Problem]:
        if not (self.only_adds or other.only_adds) and other.digest != self.digest:
            yield Problem(other.location, "id", f"“{other.record.id}” has other text at {self.location}")
            return
        first, second = self.record, other.record
        if not (self.only_adds or other.only_adds) and first.test != second.test:
            yield Problem(other.location, "id", f"“{second.id}” is of another release or suite at {self.location}")
            return
        # An addition's metadata wins over its case's, whichever came first.
        overtook = self.only_adds and not other.only_adds
        metadata = second.metadata | first.metadata if overtook else first.metadata | second.metadata
        if self.only_adds:
            self.record, self.text, self.digest, self.only_adds = second, other.text, other.digest, other.only_adds
            self.files = other.files
        if first.judgments is not None or second.judgments is not None:
            self.record.judgments = [*(first.judgments or ()), *(second.judgments or ())]
        self.record.labels, self.record.metadata = first.labels + second.labels, metadata
        self.record.failed_at_source = first.failed_at_source or second.failed_at_source
        self.record.checked_by = sorted({*first.checked_by, *second.checked_by})


def only_adds(row: RawRow) -> bool:
    """Whether it brings no case, but judgments, labels or metadata for one."""
    if not isinstance(row.data, dict) or row.data.get("input") is not None:
        return False
    given = {name for name, value in row.data.items() if value is not None}
    return {"id"} < given <= {"id", *ADDITIONS} and row.data["id"] != ""


class Checker:
    """Passes on the good records of one import, and gathers the problems of the others."""

    def __init__(self, actor: Actor, workspace: Workspace, options: ImportOptions) -> None:
        self.kind, self.skip_labels = workspace.kind, options.skip_labels
        self.skip_partial_labels, self.partial_labels = options.skip_partial_labels, 0
        self.is_gold = bool(options.gold)
        self.may_label = can(actor, Ability.MANAGE, workspace)
        self.criteria = current_criteria(workspace)
        self.table = self.criteria.table
        self.tables = {judge.name: judge.whole_table for judge in all_judges(workspace)}
        self.problems: list[Problem] = []
        self.records = self.problem_count = self.with_nul = self.rounded_ids = 0
        self.new_judges: set[str] = set()
        self.workspace_id = workspace.pk
        self.documents: dict[str, Kept] = {}  # The PDFs of this chunk. Those of earlier ones are stored.

    def chunks(self, rows: Iterable[RawRow | Problem]) -> Iterator[list[Incoming]]:
        chunk: dict[str, Incoming] = {}
        size = 0
        for row in rows:
            if (case := self.check(row)) is None or isinstance(row, Problem):
                continue
            incoming = Incoming(row.location, case, only_adds=only_adds(row))
            written = orjson.dumps(row.data)
            if may_hold_files(written, incoming.text) and self.report(self._lift_files(incoming)):
                continue
            if (first := chunk.setdefault(case.id, incoming)) is not incoming:
                self.report(first.absorb(incoming))
            size += len(written)
            if len(chunk) >= CHUNK_CASES or size >= CHUNK_BYTES:
                yield list(chunk.values())
                chunk, size, self.documents = {}, 0, {}
        if chunk:
            yield list(chunk.values())

    def _lift_files(self, incoming: Incoming) -> Iterator[Problem]:
        """Its id and digest stay those of the record as it came."""
        lifter = Lifter(lambda digest: self.documents.get(digest) or find_kept(self.workspace_id, digest), is_new=True)
        try:
            incoming.text = lifter.content(incoming.text)
            incoming.record.metadata = lifter.in_place(incoming.record.metadata)
        except BadFile as bad:
            yield Problem(incoming.location, bad.field, bad.problem)
            return
        incoming.files = lifter.files
        self.documents |= {digest: file.kept for digest, file in lifter.files.items() if file.kept.pages}
        if len(orjson.dumps([*incoming.text, incoming.record.metadata])) > MAX_RECORD_BYTES:
            yield Problem(incoming.location, "", TOO_MUCH_TEXT)

    def check(self, row: RawRow | Problem, *, keep_misfit: bool = False) -> CaseRecord | None:
        case = [row] if isinstance(row, Problem) else self._parse(row)
        if isinstance(case, list):
            self.report(case)
            return None
        self.rounded_ids += bool(_ROUNDED.fullmatch(case.id))
        self.records += 1
        if self.skip_labels:
            case.labels = []
        elif case.labels and not self.may_label:
            raise Forbidden(f"{row.location}: only admins and owners may import labels.")
        elif self.skip_partial_labels:
            whole = [label for label in case.labels if label.verdict or is_complete(self.table, label.scores)]
            self.partial_labels += len(case.labels) - len(whole)
            case.labels = whole
        if case.suite and self.is_gold:
            self.report([Problem(row.location, "suite", "a case can't be imported both as gold and as a suite's test")])
            return None
        found = problems_of(row.location, case, self.kind, self.table, lambda name: self.tables.get(name, self.table))
        misfit = self.report(found) | self.report(self._too_many_judges(row.location, case))
        return None if misfit and not keep_misfit else case

    def _parse(self, row: RawRow) -> CaseRecord | list[Problem]:
        if only_adds(row):  # Empty text stands in for the stored case's.
            text = ("input", "answer_a", "answer_b") if self.kind == "pairwise" else ("input", "answer")
            row = RawRow(row.location, row.data | dict.fromkeys(text, ""))
        case = parse_record(row)
        if isinstance(case, list) and any("NUL" in problem.message for problem in case):
            self.with_nul += 1
            return parse_record(RawRow(row.location, _without_nul(row.data)))
        return case

    def _too_many_judges(self, location: str, case: CaseRecord) -> Iterator[Problem]:
        for name in {judgment.judge for judgment in case.judgments or ()} - self.tables.keys() - self.new_judges:
            if len(self.new_judges) >= MAX_NEW_JUDGES:
                yield Problem(location, "judge", f"one import may name at most {MAX_NEW_JUDGES} new judges")
                return
            self.new_judges.add(name)

    @property
    def notes(self) -> list[str]:
        counts = {
            "Records with a NUL character, which can't be stored and became U+FFFD": self.with_nul,
            "Ids that a spreadsheet seems to have rounded, so that they may not match your own": self.rounded_ids,
            "Labels without a verdict that skip a critical criterion, left out": self.partial_labels,
        }
        return [f"{what}: {count:,}." for what, count in counts.items() if count]

    def report(self, problems: Iterable[Problem]) -> bool:
        if not (found := list(problems)):
            return False
        self.problems += found[: MAX_PROBLEMS - len(self.problems)]
        self.problem_count += len(found)
        return True

    def refuse_if_any_problem(self) -> None:
        if self.problem_count:
            raise BadRecords(self.problems, self.problem_count)


def _without_nul(value: Any, depth: int = 0) -> Any:
    if depth > 2 * MAX_NESTING:  # It is refused anyway.
        return value
    if isinstance(value, dict):
        return {_without_nul(key): _without_nul(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nul(item, depth + 1) for item in value]
    return value.replace("\x00", "\ufffd") if isinstance(value, str) else value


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
        if (number := (label.review or {}).get("round")) is not None and number not in ROUNDS:
            yield Problem(location, f"labels[{index}].review.round", f"must be a whole number up to {ROUNDS[-1]}")
        if label.verdict is None and not is_complete(label_table, label.scores):
            yield Problem(location, f"labels[{index}].scores", "score every critical criterion, or state the verdict")
