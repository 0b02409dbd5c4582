"""Tables: CSV and TSV with any separator, and what they share with spreadsheets."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any

from review.cases.parsing import Problem, RawRow
from review.imports.formats import escapes
from review.imports.formats.cells import is_number
from review.imports.formats.columns import alias_of, own_name
from review.imports.formats.sources import MAX_COLUMNS, MAX_ITEM_CHARACTERS, Source, UnreadableFile, item_too_large

HEADER_WITHIN_ROWS = 40
NumberedRow = tuple[str, Sequence[Any]]  # where it is, and its cells; an empty cell is ""
SEPARATORS = ",;\t|"
PROVIDER_COLUMN = re.compile(r"\[([^\]]+)\] ?(.+)", re.DOTALL)  # promptfoo's `[provider] prompt`
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)


# What CSV files and spreadsheets share: finding the header, and turning rows of cells into items.


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


def filled(cells: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def known_names(cells: Sequence[Any]) -> int:
    short = {cell for cell in cells[:MAX_COLUMNS] if isinstance(cell, str) and len(cell) < 80}
    return sum(bool(own_name(cell) or alias_of(cell)) for cell in short)


def find_header(rows: Sequence[Sequence[Any]]) -> int:
    """The index of the row with the most names we know or, failing that, of the first as wide as most rows."""
    known = [known_names(row) for row in rows]
    if max(known) >= 2:
        return known.index(max(known))
    usual_width = Counter(filled(row) for row in rows).most_common(1)[0][0]
    return next(index for index, row in enumerate(rows) if filled(row) >= usual_width)


def column_names(where: str, cells: Sequence[Any]) -> list[str]:
    names = [str(cell).strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    if len(names) > MAX_COLUMNS:
        raise UnreadableFile(f"has more than the limit of {MAX_COLUMNS} columns", where)
    names = [name or f"column {number}" for number, name in enumerate(names, start=1)]
    if any(map(PROVIDER_COLUMN.match, names)):  # The same few columns follow each of them. Number them as pandas does.
        names = [f"{name}.{n}" if (n := names[:place].count(name)) else name for place, name in enumerate(names)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise UnreadableFile(f"two columns are named {twice[0][:60]!r}; rename or remove one", where)
    return names


def table_items(source: Source, names: list[str], rows: Iterable[NumberedRow]) -> Iterator[RawRow | Problem]:
    exported = escapes.COLUMN in names
    for where, cells in _joined(rows, names.index(escapes.COLUMN)) if exported else rows:
        if not filled(cells) or [str(cell).strip() for cell in cells[: len(names)]] == names:
            continue
        if len(cells) < len(names) or filled(cells[len(names) :]):
            advice = "put quotes around text that holds the separator, and give every column a name"
            if len(cells) < len(names):
                advice = "it is cut short, or is not part of the table"
            yield Problem(source.at(where), "", f"has {len(cells)} cells, but the header has {len(names)}: {advice}")
            continue
        if not exported and _is_row_of_totals(cells):
            yield Problem(source.at(where), "", "looks like a row of totals, not a case; remove it")
            continue
        item = dict(zip(names, cells, strict=False))
        if exported:
            for name in set(str(item.pop(escapes.COLUMN)).split()) & item.keys():
                item[name] = escapes.unescape(str(item[name]))
        yield RawRow(source.at(where), item)


def _is_row_of_totals(cells: Sequence[Any]) -> bool:
    title, *rest = (cell for cell in cells if not is_blank(cell))
    titled = isinstance(title, str) and title[:20].strip().lower().rstrip("s:") in ("total", "sum", "average", "mean")
    return titled and 0 < len(rest) < len(cells) - 1 and all(map(is_number, rest))


def _joined(rows: Iterable[NumberedRow], marker: int) -> Iterator[NumberedRow]:
    """A case with images may go on over thousands of rows, so each cell is joined only once."""
    begun, size = "", 0
    held: list[Sequence[Any]] = []
    for where, cells in rows:
        if held and len(cells) > marker and cells[marker] == escapes.CONTINUED:
            held.append(cells)
            if (size := size + sum(len(str(cell)) for cell in cells)) > MAX_ITEM_CHARACTERS:
                raise item_too_large(begun)
            continue
        if held:
            yield begun, _as_one_row(held, marker)
        begun, held, size = where, [cells], 0
    if held:
        yield begun, _as_one_row(held, marker)


def _as_one_row(rows: Sequence[Sequence[Any]], marker: int) -> Sequence[Any]:
    if len(rows) == 1:
        return rows[0]
    return [
        start if index == marker or all(each == "" for each in rest) else "".join(map(str, [start, *rest]))
        for index, (start, *rest) in enumerate(zip(*rows, strict=False))
    ]


# CSV and TSV, with whichever separator the file uses.


csv.field_size_limit(MAX_ITEM_CHARACTERS)


def delimited_items(source: Source, notes: list[str]) -> Iterator[RawRow | Problem]:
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
        first = list(islice((row for row in rows if filled(row[1])), HEADER_WITHIN_ROWS))
        if not first:
            return
        index = find_header([cells for _, cells in first])
        if index:
            notes.append(f"{source.name}: the header is on {first[index][0]}; what is above it was skipped.")
        yield from table_items(source, column_names(*first[index]), chain(first[index + 1 :], rows))


def _header(start: str, separator: str) -> list[str]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(csv.reader(io.StringIO(start, newline=""), delimiter=separator), HEADER_WITHIN_ROWS))
    rows = [row for row in rows if filled(row)]
    return rows[find_header(rows)] if rows else []


def _fit(start: str, separator: str) -> tuple[int, int]:
    """How well a separator splits the header: by the names we know, then by the columns on the first lines."""
    header = _header(start, separator)
    return known_names(header), filled([name for name in header if len(name) < 40])


def _is_padded(start: str, separator: str) -> bool:
    names = [name for name in _header(start, separator)[1:] if name]
    return bool(names) and all(name.startswith(" ") for name in names)


def _rows(text: IO[str], separator: str, *, padded: bool) -> Iterator[NumberedRow]:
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
