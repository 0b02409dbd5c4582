"""Records out: JSON Lines, CSV, xlsx and Parquet, each as a stream of bytes that imports again unchanged."""

import csv
import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from typing import Any

import orjson

from review.imports.formats import escapes
from review.imports.formats.columns import ColumnTarget, Content, target_named
from review.imports.formats.conversion import READ_AS
from review.imports.formats.workbooks import MAX_SHEET_ROWS

MEDIA_TYPES = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
_CHUNK_BYTES = 2**18
_ROW_GROUP_BYTES = 16 * 2**20
Record = dict[str, Any]


def write(records: Iterable[Record], file_format: str, columns: Sequence[str]) -> Iterator[bytes]:
    """`columns` are those of a table (see `record_columns`); JSON Lines has no need of them."""
    if file_format == "jsonl":
        return _json_lines(records)
    writer = {"csv": _csv, "xlsx": _xlsx, "parquet": _parquet}[file_format]
    return writer([*columns, escapes.COLUMN], _table_rows(records, columns, file_format != "parquet"))


def _json_lines(records: Iterable[Record]) -> Iterator[bytes]:
    chunk = bytearray()
    for record in records:
        chunk += orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def _table_rows(records: Iterable[Record], columns: Sequence[str], for_spreadsheet: bool) -> Iterator[list[Any]]:
    """One row for each judgment and label, side by side, with the case repeated so that rows can be filtered."""
    targets = {name: target_named(name) or _other_target(name) for name in columns}
    none: Record = {}
    for record in records:
        case = {
            name: _cell(target, record, for_spreadsheet) for name, target in targets.items() if target.part == "case"
        }
        for judgment, label in zip_longest(record.get("judgments") or [none], record.get("labels", []), fillvalue=none):
            cells = {
                name: case.get(name) or _cell(target, judgment if target.part == "judgment" else label, for_spreadsheet)
                for name, target in targets.items()
            }
            escaped = " ".join(name for name, (_, is_escaped) in cells.items() if is_escaped)
            yield [*(cell for cell, _ in cells.values()), escaped]


def _other_target(name: str) -> ColumnTarget:
    """Metadata, or a detail of a report."""
    field, _, detail = name.partition(".")
    content: Content = "names" if detail == "reasons" else "number" if detail in ("seconds", "version") else "json"
    return ColumnTarget(name, "label" if field == "review" else "case", field, content, key=detail)


def _cell(target: ColumnTarget, part: Record, for_spreadsheet: bool) -> tuple[Any, bool]:
    value = part.get(target.field)
    if target.key and value:
        value = value.get(target.key)
    # An empty answer, context or list of rights differs from none; other empty values don't.
    if value is None or (
        value in ("", [], {}) and target.content not in ("turns", "sources") and target.field != "rights"
    ):
        return "", False
    if isinstance(value, datetime):
        return value.isoformat(), False
    if isinstance(value, bool):
        return "yes" if value else "no", False
    if target.content in ("number", "verdict"):
        return value, False
    if target.content == "score" and not isinstance(value, str):  # A Parquet column that may hold categories is text.
        return value if for_spreadsheet else repr(value), False
    if target.content == "names":
        plain, escaped = escapes.escape(", ".join(value), str)
        if not escaped and READ_AS["names"](plain) == value:
            return plain, False
    return escapes.escape(value, READ_AS[target.content], for_spreadsheet=for_spreadsheet)


def _csv(header: list[str], rows: Iterable[list[Any]]) -> Iterator[bytes]:
    buffer = io.StringIO()
    buffer.write("\ufeff")  # without the mark, Excel reads the file in the machine's own code page
    # Quoted text stays in one cell even where the spreadsheet expects semicolons.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    for row in rows:
        writer.writerow(row)
        if buffer.tell() >= _CHUNK_BYTES:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def _parquet(header: list[str], rows: Iterable[list[Any]]) -> Iterator[bytes]:
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    numbers = {name for name in header if (target_named(name) or _other_target(name)).content == "number"}
    schema = pyarrow.schema((name, pyarrow.float64() if name in numbers else pyarrow.string()) for name in header)
    with tempfile.TemporaryFile(prefix="judgegov-export-") as file:
        with ParquetWriter(file, schema, compression="zstd") as writer:
            for group in _row_groups(rows):
                columns = [[None if cell == "" else cell for cell in column] for column in zip(*group, strict=True)]
                writer.write_table(pyarrow.table(columns, schema=schema))
        file.seek(0)
        yield from iter(lambda: file.read(_CHUNK_BYTES), b"")


def _row_groups(rows: Iterable[list[Any]]) -> Iterator[list[list[Any]]]:
    group, size = [], 0
    for row in rows:
        group.append(row)
        size += sum(8 + (len(cell) if isinstance(cell, str) else 0) for cell in row)
        if size >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _xlsx(header: list[str], rows: Iterable[list[Any]]) -> Iterator[bytes]:
    import xlsxwriter

    # A workbook is a zip archive, which can't be sent before it is whole; it is built on disk, not in memory.
    with tempfile.TemporaryDirectory(prefix="judgegov-export-") as folder:
        path = Path(folder, "export.xlsx")
        with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as workbook:
            sheet, number = _add_sheet(workbook, header), 1
            for row in rows:
                pieces = list(escapes.split_long_cells(row))
                if number + len(pieces) > MAX_SHEET_ROWS:
                    sheet, number = _add_sheet(workbook, header), 1
                for piece in pieces:
                    for column, cell in enumerate(piece):
                        _write_cell(sheet, number, column, cell)
                    number += 1
        with path.open("rb") as file:
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    # xlsxwriter keeps 16 digits of a number; one that needs 17 goes as text.
    if not isinstance(cell, str) and float(f"{cell:.16G}") == cell:
        sheet.write_number(row, column, cell)
    elif cell != "":
        sheet.write_string(row, column, str(cell))


def _add_sheet(workbook: Any, header: list[str]) -> Any:
    sheet = workbook.add_worksheet()
    sheet.freeze_panes(1, 1)
    bold = workbook.add_format({"bold": True})
    for column, name in enumerate(header):
        target = target_named(name)
        sheet.set_column(column, column, 50 if target and target.content in ("turns", "sources", "text") else 16)
        sheet.write_string(0, column, name, bold)
    return sheet
