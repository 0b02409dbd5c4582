"""The items of a JSON file, one at a time: JSON Lines, an array, or an array that a tool wraps in an object."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import orjson

from judgegov.base import exact_json
from review.cases.parsing import Problem, RawRow
from review.imports.formats.sources import MAX_ITEM_CHARACTERS, TOO_DEEP, Source, UnreadableFile, item_too_large

# Where our own API and other tools keep their items.
WRAPPED_ARRAYS = {("results", "results"), ("samples",), ("data",), ("cases",), ("failures",), ("rows",)} | {
    (*outer, name) for outer in ((), ("testRunData",)) for name in ("testCases", "conversationalTestCases")
}

_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(parse_int=exact_json.whole_number)


def json_items(source: Source, header: dict[str, Any]) -> Iterator[RawRow | Problem]:
    """Yield each item. What a wrapping object holds before its array is put into `header`."""
    one_a_line = _is_json_lines(source)
    with source.text() as text:
        if one_a_line:
            for number, line in _filled_lines(text):
                yield parse_item(f"{source.name} line {number}", line)
        else:
            for where, value in _Scanner(text).items(header):
                yield _as_row(source.at(where), _named(value, header.get("columns")))


def parse_item(location: str, text: str | bytes) -> RawRow | Problem:
    try:
        return _as_row(location, exact_json.loads(text))
    except orjson.JSONDecodeError:
        pass
    # The standard parser takes NaN, which Inspect writes, and lets the record check name the field that holds it.
    try:
        return _as_row(location, json.loads(text, parse_int=exact_json.whole_number))
    except json.JSONDecodeError as error:
        return Problem(location, "", _syntax_message(error, column=error.pos + 1))
    except ValueError:
        return Problem(location, "", "is not valid JSON")
    except RecursionError:
        return Problem(location, "", TOO_DEEP)


def _named(cells: Any, columns: Any) -> Any:
    """pandas and MLflow save a table as its `columns`, and `data` with a list for each row."""
    is_row = isinstance(cells, list) and isinstance(columns, list) and len(cells) == len(columns)
    return dict(zip(map(str, columns), cells, strict=True)) if is_row else cells


def _as_row(location: str, value: Any) -> RawRow | Problem:
    return RawRow(location, value) if isinstance(value, dict) else Problem(location, "", "must be a JSON object")


def _syntax_message(error: json.JSONDecodeError, column: int | None = None) -> str:
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    place = f" at column {column}" if column else ""
    return f"is not valid JSON: {cause}{place}, near {error.doc[max(0, error.pos - 15) : error.pos + 15].strip()!r}"


def _filled_lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_ITEM_CHARACTERS + 1), ""), start=1):
        if len(line) > MAX_ITEM_CHARACTERS:
            raise item_too_large(f"line {number}")
        if not line.isspace():
            yield number, line


def _is_json_lines(source: Source) -> bool:
    with source.text() as text:
        lines = (line for line in iter(lambda: text.readline(MAX_ITEM_CHARACTERS), "") if not line.isspace())
        first = next(lines, "")
        if first.lstrip().startswith("["):
            return False
        if not first.lstrip().startswith("{"):
            return True
        second = "".join(islice(lines, 1))
    return bool(second) and (second.startswith("{") or isinstance(parse_item("", first), RawRow))


class _Scanner:
    """Steps through a document and hands each value to the standard parser, so memory holds one item.

    Streaming parsers refuse the bare NaN in Inspect's logs, and can neither bound an item nor give its line.
    """

    def __init__(self, text: IO[str]) -> None:
        self.text, self.buffer, self.index, self.line, self.ended = text, "", 0, 1, False

    def items(self, header: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        while first := self._peek():
            if first == "[":
                yield from self._array()
                continue
            where, members = f"line {self.line}", dict[str, Any]()
            wrapped = False
            for item in self._object((), members):
                if not wrapped:
                    header.update(members)
                wrapped = True
                yield item
            if not wrapped:
                yield where, members

    def _object(self, path: tuple[str, ...], members: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        start = self.line
        for count in self._elements("{", "}"):
            key = self._value()
            if not isinstance(key, str) or count > 100_000:
                raise UnreadableFile("is not a record or a list of records", f"line {start}")
            self._take(":")
            inner = (*path, key)
            if inner in WRAPPED_ARRAYS and self._peek() == "[" and "input" not in members:
                yield from self._array()
            elif inner in (("results",), ("testRunData",)) and self._peek() == "{":
                members[key] = {}
                yield from self._object(inner, members[key])
            else:
                members[key] = self._value()

    def _array(self) -> Iterator[tuple[str, Any]]:
        for number in self._elements("[", "]"):
            yield f"item {number} (line {self.line})", self._value()

    def _elements(self, opening: str, closing: str) -> Iterator[int]:
        self._take(opening)
        number = 0
        while self._peek() != closing:
            number += 1
            yield number
            if self._peek() != closing:
                self._take(",")
        self._take(closing)

    def _take(self, expected: str) -> None:
        if (found := self._peek()) != expected:
            cause = f"expected {expected!r}, found {found!r}" if found else "the file is cut short"
            raise UnreadableFile(f"is not valid JSON: {cause}", f"line {self.line}")
        self.index += 1

    def _peek(self) -> str:
        while True:
            self._advance(_SPACE.match(self.buffer, self.index).end())  # type: ignore[union-attr]
            if self.index < len(self.buffer) or self.ended:
                return self.buffer[self.index : self.index + 1]
            self._read_more()

    def _value(self) -> Any:
        self._peek()
        while True:
            # A value or an error close to the buffer's end may be only the buffer's doing.
            settled = len(self.buffer) + 1 if self.ended else len(self.buffer) - 32
            try:
                value, end = _DECODER.raw_decode(self.buffer, self.index)
            except json.JSONDecodeError as error:
                if self.ended or (error.pos < settled and not error.msg.startswith("Unterminated")):
                    self._advance(error.pos)
                    raise UnreadableFile(_syntax_message(error), f"line {self.line}") from error
            except RecursionError as error:
                raise UnreadableFile(TOO_DEEP, f"line {self.line}") from error
            else:
                if end < settled:
                    self._advance(end)
                    return value
            self._read_more()

    def _advance(self, index: int) -> None:
        self.line += self.buffer.count("\n", self.index, index)
        self.index = index

    def _read_more(self) -> None:
        rest = self.buffer[self.index :]
        if len(rest) > MAX_ITEM_CHARACTERS:
            raise item_too_large(f"line {self.line}")
        more = self.text.read(max(2**18, min(len(rest), MAX_ITEM_CHARACTERS + 64 - len(rest))))
        self.buffer, self.index, self.ended = rest + more, 0, not more
