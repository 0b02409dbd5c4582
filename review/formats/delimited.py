"""CSV and TSV, with whichever separator the file uses."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

from review.cases.records import Problem, Row
from review.formats import tables
from review.formats.limits import MAX_ITEM_CHARACTERS, UnreadableFile, item_too_large
from review.formats.sources import Source

SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)

csv.field_size_limit(MAX_ITEM_CHARACTERS)


def delimited_items(source: Source, notes: list[str]) -> Iterator[Row | Problem]:
    with source.text() as text:
        start = text.read(2**16)
    if "\x00" in start[:20]:
        raise UnreadableFile("is not UTF-8 text. If it is UTF-16, name the encoding (--encoding utf-16)")
    stated = _SEPARATOR_LINE.match(start)
    separator = stated[1] if stated else max(SEPARATORS, key=lambda candidate: _fit(start, candidate))
    with source.text() as text:
        rows = _rows(text, separator, padded=_is_padded(start, separator))
        if stated:
            next(rows, None)
        first = list(islice((row for row in rows if tables.filled(row[1])), tables.HEADER_WITHIN_ROWS))
        if not first:
            return
        index = tables.find_header([cells for _, cells in first])
        if index:
            notes.append(f"{source.name}: the header is on {first[index][0]}; what is above it was skipped.")
        yield from tables.table_items(source, tables.column_names(*first[index]), chain(first[index + 1 :], rows))


def _header(start: str, separator: str) -> list[str]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(csv.reader(io.StringIO(start, newline=""), delimiter=separator), tables.HEADER_WITHIN_ROWS))
    rows = [row for row in rows if tables.filled(row)]
    return rows[tables.find_header(rows)] if rows else []


def _fit(start: str, separator: str) -> tuple[int, int]:
    """How well a separator splits the header: by the names we know, then by the columns on the first lines."""
    header = _header(start, separator)
    return tables.known_names(header), tables.filled([name for name in header if len(name) < 40])


def _is_padded(start: str, separator: str) -> bool:
    names = [name for name in _header(start, separator)[1:] if name]
    return bool(names) and all(name.startswith(" ") for name in names)


def _rows(text: IO[str], separator: str, *, padded: bool) -> Iterator[tables.NumberedRow]:
    row_length, row_start = 0, 1

    def lines() -> Iterator[str]:
        nonlocal row_length
        while line := text.readline(MAX_ITEM_CHARACTERS + 1):
            row_length += len(line)
            if row_length > MAX_ITEM_CHARACTERS:
                raise item_too_large(f"line {row_start}")
            yield line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=padded, strict=True)
    try:
        for number, cells in enumerate(reader, start=1):
            # A spreadsheet shows the row and an editor the line; they part after a cell with a line break.
            yield f"line {row_start}" + (f" (row {number})" if number != row_start else ""), cells
            row_length, row_start = 0, reader.line_num + 1
    except csv.Error as error:
        message = f"has a quotation mark that is not closed, or one inside quoted text that is not doubled ({error})"
        raise UnreadableFile(message, f"line {row_start}") from error
