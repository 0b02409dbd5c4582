"""How an exported table keeps every value exact, though a cell holds only limited, plain text.

The column `escaped` names the cells of its row that are not as they seem. Such a cell is either an apostrophe and
then the text, or JSON. A row whose `escaped` cell says `continued` holds the rest of cells too long for Excel.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

COLUMN = "escaped"
CONTINUED = "continued"

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
# What XML can't hold or spreadsheets rewrite, and the markup that xlsxwriter passes through as rich text.
_FRAGILE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)|x(?=005F_)|<(?=r>)")
_LONGEST_CELL = 32_767 // 2  # Excel counts UTF-16 units, of which a character takes up to two


def escape(value: Any, read_as: Callable[[str], Any], *, for_spreadsheet: bool = True) -> tuple[str, bool]:
    """The cell for a value, and whether it is escaped. `read_as` is how a plain cell would be read."""
    if isinstance(value, str) and value.strip() and not (for_spreadsheet and _FRAGILE.search(value)):
        if (for_spreadsheet and _FORMULA_START.match(value)) or read_as(value) != value:
            return f"'{value}", True
        return value, False
    text = json.dumps(value, ensure_ascii=False)
    return _FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", text), True


class Exact:
    """An unescaped value, to be taken as it is."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __str__(self) -> str:
        return str(self.value)


def unescape(cell: str) -> Exact:
    try:
        return Exact(cell[1:] if cell.startswith("'") else json.loads(cell))
    except (ValueError, RecursionError):
        return Exact(cell)  # edited since the export, or a spreadsheet dropped the apostrophe


def split_long_cells(row: list[Any]) -> Iterator[list[Any]]:
    """The row, then as many continuation rows as its longest cell needs. Its last cell is `escaped`."""
    longest = max(len(cell) if isinstance(cell, str) else 0 for cell in row)
    yield [cell[:_LONGEST_CELL] if isinstance(cell, str) else cell for cell in row]
    for start in range(_LONGEST_CELL, longest, _LONGEST_CELL):
        yield [*(cell[start : start + _LONGEST_CELL] if isinstance(cell, str) else "" for cell in row[:-1]), CONTINUED]
