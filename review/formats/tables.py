"""What CSV files and spreadsheets share: finding the header, and turning rows of cells into items."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from review.cases.records import Problem, Row
from review.formats import escapes
from review.formats.columns import alias_of, own_name
from review.formats.limits import MAX_COLUMNS, MAX_ITEM_CHARACTERS, UnreadableFile, item_too_large
from review.formats.sources import Source

HEADER_WITHIN_ROWS = 40

NumberedRow = tuple[str, Sequence[Any]]  # where it is, and its cells; an empty cell is ""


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
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise UnreadableFile(f"two columns are named {twice[0][:60]!r}; rename or remove one", where)
    return names


def table_items(source: Source, names: list[str], rows: Iterable[NumberedRow]) -> Iterator[Row | Problem]:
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
        item = dict(zip(names, cells, strict=False))
        if exported:
            for name in set(str(item.pop(escapes.COLUMN)).split()) & item.keys():
                item[name] = escapes.unescape(str(item[name]))
        yield Row(source.at(where), item)


def _joined(rows: Iterable[NumberedRow], marker: int) -> Iterator[NumberedRow]:
    held: NumberedRow | None = None
    for where, cells in rows:
        if held and len(cells) > marker and cells[marker] == escapes.CONTINUED:
            pairs = enumerate(zip(held[1], cells, strict=False))
            joined = [start if rest == "" or index == marker else f"{start}{rest}" for index, (start, rest) in pairs]
            if sum(len(str(cell)) for cell in joined) > MAX_ITEM_CHARACTERS:
                raise item_too_large(held[0])
            held = held[0], joined
            continue
        if held:
            yield held
        held = where, cells
    if held:
        yield held
