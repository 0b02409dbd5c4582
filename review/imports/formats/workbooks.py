"""Excel workbooks (xlsx)."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any

from review.cases.parsing import Problem, RawRow
from review.imports.formats import tables
from review.imports.formats.sources import (
    MAX_COLUMNS,
    MAX_ITEM_CHARACTERS,
    MAX_WORKBOOK_PART_BYTES,
    MB,
    Source,
    UnreadableFile,
    item_too_large,
)

MAX_SHEET_ROWS = 1_048_576

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which we don't read


def check_workbook(source: Source) -> None:
    """openpyxl holds a whole row in memory, and every part but the sheets. Refuse what would not fit."""
    with source.archive() as archive:
        sheets = [part for part in archive.infolist() if part.filename.startswith("xl/worksheets/")]
        if sum(part.file_size for part in set(archive.infolist()) - set(sheets)) > MAX_WORKBOOK_PART_BYTES:
            limit = MAX_WORKBOOK_PART_BYTES // MB
            raise UnreadableFile(f"holds more than the limit of {limit} MB of text; save it as CSV")
        for sheet in (sheet for sheet in sheets if sheet.file_size > MAX_ITEM_CHARACTERS):
            with archive.open(sheet) as content:
                since_row_end = 0
                while piece := content.read(2**16):
                    since_row_end = 0 if b"row>" in piece else since_row_end + len(piece)
                    if since_row_end > MAX_ITEM_CHARACTERS:
                        raise item_too_large("a row")


def workbook_items(source: Source, notes: list[str]) -> Iterator[RawRow | Problem]:
    """The rows of the sheet that looks most like cases, and of every other sheet with the same header."""
    with ExitStack() as stack:
        workbook = _Workbook(source, stack)
        sheets = []
        for title in workbook.visible_sheets():
            rows = workbook.rows(title)
            if first := list(islice(rows, tables.HEADER_WITHIN_ROWS)):
                index = tables.find_header([cells for _, cells in first])
                sheets.append((title, first[index], chain(first[index + 1 :], rows)))
        if not sheets:
            return
        names = tables.column_names(
            *max((header for _, header, _ in sheets), key=lambda row: tables.known_names(row[1]))
        )
        for title, (_, header), body in sheets:
            if {str(cell).strip() for cell in header} - {""} <= set(names) and len(header) >= len(names):
                own = tables.column_names(title, header)
                padded = ((where, [*cells, *[""] * (len(own) - len(cells))]) for where, cells in body)
                yield from tables.table_items(source, own, padded)
            else:
                notes.append(f"{source.name}: the sheet {title!r} has other columns and was skipped.")


class _Workbook:
    def __init__(self, source: Source, stack: ExitStack) -> None:
        self.source, self.stack = source, stack
        self.book = self._open(computed=False)

    def _open(self, *, computed: bool) -> Any:
        import openpyxl

        content = self.stack.enter_context(self.source.binary())
        try:
            return openpyxl.load_workbook(content, read_only=True, data_only=computed, keep_links=False)
        except Exception as error:  # openpyxl has no exception of its own for a damaged workbook
            raise UnreadableFile(f"is not a workbook that can be read ({str(error)[:100]})") from error

    def visible_sheets(self) -> list[str]:
        return [sheet.title for sheet in self.book.worksheets if sheet.sheet_state == "visible"]

    def rows(self, title: str) -> Iterator[tables.NumberedRow]:
        results = None  # the values that Excel saved for formulas, opened only if there is one
        several = len(self.book.worksheets) > 1
        for number, cells in _numbered(self.book[title]):
            where = f"sheet {title!r} row {number}" if several else f"row {number}"
            if formulas := [column for column, cell in cells.items() if cell.data_type == "f"]:
                results = results or _numbered(self._open(computed=True)[title])
                cells = next(computed for at, computed in results if at == number)
                if any(cells[column].value is None and cells[column].data_type == "n" for column in formulas):
                    raise UnreadableFile("has a formula with no saved result; format the cell as text", where)
            values = {column: value for column, cell in cells.items() if (value := _value(cell))}
            if tables.filled(list(values.values())):
                if max(values) > MAX_COLUMNS:
                    raise UnreadableFile(f"has more than the limit of {MAX_COLUMNS} columns", where)
                yield where, [values.get(column, "") for column in range(1, max(values) + 1)]


def _numbered(sheet: Any) -> Iterator[tuple[int, dict[int, Any]]]:
    """Only the cells that are stored. `iter_rows` would make up every empty one before them, at any cost."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    try:
        with sheet._get_source() as content:
            dates = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
            parser = WorkSheetParser(content, sheet._shared_strings, book.data_only, book.epoch, **dates)
            for number, cells in parser.parse():
                if number > MAX_SHEET_ROWS:
                    raise ValueError(f"more than {MAX_SHEET_ROWS} rows")
                yield number, {cell["column"]: ReadOnlyCell(sheet, **cell) for cell in cells}
    except Exception as error:
        raise UnreadableFile(f"is damaged ({str(error)[:100]})", f"sheet {sheet.title!r}") from error


def _value(cell: Any) -> Any:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format):
        return f"{value:0{len(cell.number_format)}}"  # 7 shown as 007
    return str(value)
