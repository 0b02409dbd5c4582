"""Reading the files of one import: recognise each, say what is still open, then stream its rows."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from review.cases.parsing import Problem, RawRow, printable
from review.cases.records import CaseRecord
from review.imports.formats.archives import table_in, with_zipped_files
from review.imports.formats.columns import IGNORE, KEEP, REPORTS, plain_name
from review.imports.formats.json_files import json_items
from review.imports.formats.mapping import Column, ColumnMap
from review.imports.formats.meanings import Meanings
from review.imports.formats.parquet import parquet_items
from review.imports.formats.sources import MAX_COLUMNS, TOO_DEEP, File, Format, Options, Rows, Source, UnreadableFile
from review.imports.formats.statements import StatedRow
from review.imports.formats.tables import delimited_items, is_blank
from review.imports.formats.tools import (
    alpaca_eval,
    argilla,
    azure,
    deepeval,
    inspect_logs,
    label_studio,
    langfuse,
    langsmith,
    llmbar,
    mlflow,
    mt_bench,
    phoenix,
    promptfoo,
    promptfoo_table,
    pydantic_evals,
    ragas,
)
from review.imports.formats.workbooks import check_workbook, workbook_items

SAMPLED_ROWS = 200
_SAMPLED_BYTES = 8 * 2**20

RECORDS = Format("records", "Records", recognises=lambda item, file: True, read=lambda file, options: file.items())
TOOLS = [
    mt_bench.PAIRS,
    mt_bench.SINGLES,
    mt_bench.QUESTIONS,
    llmbar.RESULTS,
    alpaca_eval.ANNOTATIONS,
    promptfoo.RESULTS,
    promptfoo_table.TABLE,
    inspect_logs.LOG,
    label_studio.TASKS,
    argilla.RECORDS,
    azure.RESULTS,
    mlflow.TRACES,
    mlflow.TABLE,
    pydantic_evals.REPORT,
    langfuse.SCORES,
    langfuse.TRACES,
    langsmith.FEEDBACK,
    langsmith.RUNS,
    deepeval.RUN,
    phoenix.FRAME,
    ragas.RESULTS,
]
CONTAINERS = {"jsonl": "json", "json": "json", "csv": "csv", "tsv": "csv", "xlsx": "xlsx", "parquet": "parquet"}
FORMAT_NAMES = [*CONTAINERS, *(tool.key for tool in TOOLS)]

_CONTAINER_TITLES = {
    "json": "JSON records",
    "csv": "CSV or TSV table",
    "xlsx": "Excel workbook",
    "parquet": "Parquet table",
}
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Office file; save it as xlsx or CSV, without a password",
    b"%PDF": "is a PDF, not a file of cases; put it in a zip with a table that names it",
}


@dataclass
class RecognisedFile:
    """One file of an import. `problems` must be settled first; the two flags say which answer would do it."""

    source: Source
    file: File | None = None
    format: Format = RECORDS
    columns: ColumnMap | None = None
    meanings: Meanings | None = None
    problems: list[Problem] = field(default_factory=list)
    sampled_columns: list[str] = field(default_factory=list)  # sorted; later rows of JSON may bring more
    needs_mapping: bool = False
    needs_judge: bool = False
    failed_at_source: int = 0

    @property
    def all_columns(self) -> dict[str, Column]:
        return (self.columns.columns if self.columns else {}) | (self.meanings.columns if self.meanings else {})

    def records(self, rows: Rows) -> Rows:
        rows = self.columns.records(rows) if self.columns else rows
        return self.meanings.records(rows) if self.meanings else rows

    @property
    def title(self) -> str:
        if self.file is None:
            return "Not recognised"
        return _CONTAINER_TITLES.get(self.file.container, "") if self.format is RECORDS else self.format.title


class Reading:
    def __init__(
        self,
        sources: Sequence[Source],
        options: Options,
        known_judges: Collection[str] = (),
        *,
        needs_answers: bool = True,
    ) -> None:
        self.options, self.known_judges, self.needs_answers = options, known_judges, needs_answers
        self.files = [self._recognise(source) for source in sources]
        for entry in self.files:
            self._attach(entry)
        for entry in self.files:
            if entry.file and not entry.problems and not entry.format.completes:
                try:
                    self._examine(entry, entry.file)
                except (UnreadableFile, RecursionError) as error:
                    entry.problems.append(_problem(entry.source, error))
        for source in sources:
            source.position = 0

    @property
    def problems(self) -> list[Problem]:
        return [problem for entry in self.files for problem in entry.problems]

    @property
    def size(self) -> int:
        return sum(entry.source.size for entry in self.files)

    @property
    def position(self) -> int:
        return sum(entry.source.position for entry in self.files)

    @property
    def notes(self) -> list[str]:
        """What was assumed or skipped. Complete once the rows have been read."""
        notes = [f"{entry.source.name}: {note}." for entry in self.files for note in _notes(entry)]
        notes += [note for entry in self.files if entry.file for note in entry.file.notes]
        columns = {plain_name(name) for entry in self.files for name in entry.all_columns} | {"*"}
        if unused := [name for name in self.options.mapping if plain_name(name) not in columns]:
            notes.append(f"No file has a column to map under these names: {', '.join(unused)}.")
        return [printable(note) for note in notes]

    def __iter__(self) -> Rows:
        if self.problems:
            yield from self.problems
            return
        for entry in self.files:
            yield from self.rows_of(entry)

    def rows_of(self, entry: RecognisedFile) -> Rows:
        if entry.file is None or entry.format.completes:
            return
        entry.failed_at_source = 0
        try:
            rows = entry.records(entry.format.read(entry.file, self.options))
            for row in rows if entry.file.source is entry.source else with_zipped_files(rows, entry.source, entry.file):
                entry.failed_at_source += isinstance(row, RawRow) and _was_failed(row.data)
                yield row
        except (UnreadableFile, RecursionError) as error:
            yield _problem(entry.source, error)
        entry.source.position = entry.source.size

    def _recognise(self, source: Source) -> RecognisedFile:
        try:
            file = _open(source, CONTAINERS.get(self.options.format))
            first = list(islice(file.items(), 3))
        except UnreadableFile as error:
            return RecognisedFile(source, problems=[_problem(source, error)])
        if not first:
            return RecognisedFile(source, problems=[Problem(source.name, "", "holds no cases: it has no rows of data")])
        items = [item.data for item in first if isinstance(item, RawRow)]
        found = [tool for tool in TOOLS if any(tool.recognises(_named_for(tool, item), file) for item in items)]
        if self.options.format and not any(self.options.format in tool.completes for tool in found):
            found = [tool for tool in TOOLS if tool.key == self.options.format]
        if found and found[0].is_data_frame:
            file.read_items = partial(_renamed_items, found[0], file.read_items)
        return RecognisedFile(source, file, found[0] if found else RECORDS)

    def _attach(self, entry: RecognisedFile) -> None:
        if entry.file is None or not entry.format.completes:
            return
        completed = [other.file for other in self.files if other.file and other.format.key in entry.format.completes]
        for file in completed:
            file.companions.append(entry.file)
        if not completed:
            title = next(tool.title for tool in TOOLS if tool.key == entry.format.completes[0])
            message = f"holds {entry.format.title} but no answers; import it together with the file of {title}"
            entry.problems.append(Problem(entry.source.name, "", message))

    def _examine(self, entry: RecognisedFile, file: File) -> None:
        sample = _sample(file.source, entry.format.read(file, self.options))
        ours, stated = entry.format is RECORDS, any(isinstance(row, StatedRow) for row in sample)
        if not sample or (ours and not file.is_table and all(_is_record(row.data, self.options) for row in sample)):
            return  # Rows that are problems say so when they are read.
        if ours or entry.format.suggest:
            keep_unknown = file.is_table or not ours
            entry.columns = ColumnMap(
                self.options, keep_unknown=keep_unknown, text_cells=file.is_table, case_only=stated
            )
            columns = _columns(sample)
            examples = {column.name: column.examples for column in columns}
            entry.columns.learn(columns, entry.format.suggest(examples) if entry.format.suggest else {})
            entry.problems += entry.columns.problems(file.source.name, needs_answers=self.needs_answers)
        if stated:
            pairs, keeps_numbers = bool(entry.columns and entry.columns.maps("answer_a")), entry.format.keeps_numbers
            entry.meanings = Meanings(self.options, self.known_judges, keeps_numbers=keeps_numbers, pairs=pairs)
            entry.problems += entry.meanings.learn(sample)
        says = (
            entry.meanings.columns
            if entry.meanings
            else entry.columns and entry.columns.maps("verdict", "score", "scores", "scores_a", part="judgment")
        )
        if entry.format.needs_verdicts and not says and not self.options.mapping:
            entry.problems.append(_no_verdicts(file, list(entry.all_columns.values())))
        entry.sampled_columns, entry.needs_mapping = sorted(entry.all_columns), bool(entry.problems)
        if entry.needs_mapping and stated:
            return
        read = list(entry.records(iter(sample)))
        if entry.columns and not entry.problems:
            entry.problems += entry.columns.questions_among(row for row in read if isinstance(row, Problem))
            entry.needs_mapping = bool(entry.problems)
        sample = [row for row in read if isinstance(row, RawRow)]
        judgments = [one for row in sample if isinstance(listed := row.data.get("judgments"), list) for one in listed]
        named = [isinstance(one, dict) and one.get("judge") for one in judgments]
        names_judges = (
            not stated
            and entry.columns
            and (entry.columns.maps("judge", part="judgment") or entry.columns.maps("judgments"))
        )
        if judgments and not (any(named) if names_judges else all(named)):
            entry.needs_judge = True
            message = "the file doesn't say which judge gave its verdicts; name it (--judge NAME)"
            entry.problems.append(Problem(file.source.name, "judge", message))


def _named_for(tool: Format, item: dict[str, Any]) -> dict[str, Any]:
    renamed = {plain_name(name): value for name, value in item.items()} if tool.is_data_frame else item
    return renamed if len(renamed) == len(item) else item


def _renamed_items(tool: Format, read_items: Callable[[File], Rows], file: File) -> Rows:
    for row in read_items(file):
        yield row if isinstance(row, Problem) else RawRow(row.location, _named_for(tool, row.data))


def _was_failed(record: dict[str, Any]) -> bool:
    judgments = record.get("judgments") if record.get("checked_by") else None
    said = (each.get("verdict") for each in judgments if isinstance(each, dict)) if isinstance(judgments, list) else ()
    return record.get("failed_at_source") is True or "fail" in said


def _notes(entry: RecognisedFile) -> Iterator[str]:
    guessed = [column for column in entry.all_columns.values() if column.guessed]
    said = {
        "read": [f"{one.name} as {one.target}" for one in guessed if one.target not in ("", KEEP, IGNORE)],
        "kept as metadata:": [one.name for one in guessed if one.target == KEEP],
        "left out:": [one.name for one in guessed if one.target == IGNORE],
    }
    yield from (f"{how} {', '.join(names)}" for how, names in said.items() if names)
    yield from (f"{what}: {count:,}" for what, count in (entry.file.counts.items() if entry.file else ()) if count)
    if entry.failed_at_source:
        yield f"cases that a check in the file failed, which no other judge overrules: {entry.failed_at_source:,}"
    if entry.meanings and entry.meanings.keeps_numbers and all(one.guessed for one in entry.meanings.columns.values()):
        yield "its scores are no verdicts until they are mapped (--map METRIC=score:KEY or METRIC=verdict_from:0.8)"


def _open(source: Source, container: str | None, *, is_zipped: bool = False) -> File:
    with source.binary() as content:
        magic = content.read(4)
    if magic in _OTHER_FILES:
        raise UnreadableFile(_OTHER_FILES[magic])
    if magic == b"PAR1":
        return File(source, "parquet", lambda file: parquet_items(file.source))
    if magic == b"PK\x03\x04":
        with source.archive() as archive:
            names = set(archive.namelist())
        if names & set(inspect_logs.HEADERS):
            return File(source, "eval", inspect_logs.archive_items)
        if "[Content_Types].xml" in names:
            check_workbook(source)
            return File(source, "xlsx", lambda file: workbook_items(file.source, file.notes))
        if is_zipped:
            raise UnreadableFile("holds another archive in place of a table; unpack it")
        return _open(table_in(source, names), container, is_zipped=True)
    with source.text() as text:
        looks_like_json = text.read(4096).lstrip().startswith(("{", "["))
    container = container or CONTAINERS.get(source.suffix[1:].replace("ndjson", "jsonl"))
    if container == "json" or (container != "csv" and looks_like_json):
        return File(source, "json", lambda file: json_items(file.source, file.header))
    return File(source, "csv", lambda file: delimited_items(file.source, file.notes))


def _sample(source: Source, rows: Rows) -> list[RawRow]:
    sample = []
    for row in islice(rows, SAMPLED_ROWS):
        if isinstance(row, RawRow):
            sample.append(row)
        if source.position > _SAMPLED_BYTES and len(sample) >= 3:
            break
    return sample


def _is_record(item: dict[str, Any], options: Options) -> bool:
    """Whether a JSON item is in the record format as it stands, and so needs no mapping."""
    own_fields = item.keys() <= CaseRecord.model_fields.keys() and not item.keys() & options.mapping.keys()
    own_fields = own_fields and not isinstance(item.get("created_at"), int | float)
    return own_fields and all(isinstance(item[report], dict) for report in item.keys() & REPORTS.keys())


def _columns(sample: list[RawRow]) -> list[Column]:
    columns: dict[str, Column] = {}
    for row in sample:
        for name, value in row.data.items():
            if "\x00" in name or name != name.encode(errors="replace").decode():
                raise UnreadableFile(f"the column name {name[:60]!r} holds a character that can't be stored")
            column = columns.setdefault(name, Column(name, row.location))
            if not is_blank(value):
                column.examples.append(value)
        if len(columns) > MAX_COLUMNS:
            raise UnreadableFile(f"has more than the limit of {MAX_COLUMNS} different fields")
    return list(columns.values())


def _no_verdicts(file: File, columns: list[Column]) -> Problem:
    return Problem(
        file.source.name,
        "verdict",
        "no column is clearly a judge's verdict. Map one (--map COLUMN=verdict), or confirm the mapping without one "
        f"(--map '*=metadata'). The columns are: {', '.join(column.name[:40] for column in columns[:30])}",
    )


def _problem(source: Source, error: UnreadableFile | RecursionError) -> Problem:
    if isinstance(error, RecursionError):
        return Problem(source.name, "", TOO_DEEP)
    return Problem(source.at(error.where), "", error.message)
