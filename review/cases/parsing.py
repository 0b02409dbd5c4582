"""A row as a checked record, or all that is wrong with it in plain words."""

import difflib
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from review.cases.content import MAX_NESTING, TITLES
from review.cases.records import CaseRecord, Claim, JudgmentRecord, LabelRecord, Opinion, Quote, SourceRecord

MAX_RECORD_BYTES = 10 * 2**20  # Without its files.
MAX_BYTES_WITH_FILES = 60 * 2**20
TOO_MUCH_TEXT = f"the record is larger than the limit of {MAX_RECORD_BYTES // 2**20} MB"
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_FILE = re.compile(rb'(?:;base64,|"(?:file_)?data": ?"|"(?=iVBOR|/9j/|JVBER|UklGR|R0lGO))[A-Za-z0-9+/]{200,}')
_NESTED = ("metadata", "messages", *TITLES)


@dataclass(frozen=True, slots=True)
class RawRow:
    """A record as a reader found it, not yet checked."""

    location: str
    data: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Problem:
    """Why something can't be imported. `field` is empty when the whole row or file is at fault."""

    location: str
    field: str
    message: str

    def __post_init__(self) -> None:
        for name in ("location", "field", "message"):
            object.__setattr__(self, name, printable(getattr(self, name)))

    def __str__(self) -> str:
        return ": ".join(part for part in (self.location, self.field, self.message) if part)


def printable(text: str) -> str:
    """Text from a file, made safe to store in a message and to show in a terminal."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def parse_record(row: RawRow) -> CaseRecord | list[Problem]:
    """The checked record, or everything that is wrong with it."""
    if not isinstance(row.data, dict):
        return [Problem(row.location, "", "a record must be a JSON object")]
    if problems := _storage_problems(row):
        return problems
    try:
        return CaseRecord.model_validate(row.data)
    except ValidationError as error:
        return problems_in(row.location, error)


def problems_in(location: str, error: ValidationError) -> list[Problem]:
    return [_explain(location, detail) for detail in error.errors(include_url=False)]


def size_without_files(written: bytes) -> int:
    """Of JSON. Each file counts as the 200 bytes that the reference to it may take."""
    return len(written) - sum(found.end() - found.start() - 200 for found in _FILE.finditer(written))


def _storage_problems(row: RawRow) -> list[Problem]:
    # One pass in C clears nearly every record; only a suspect is walked to find the field.
    try:
        encoded = orjson.dumps(row.data)
    except orjson.JSONEncodeError as error:
        return list(_unstorable(row.location, row.data, ())) or [Problem(row.location, "", f"is not JSON: {error}")]
    if len(encoded) > MAX_RECORD_BYTES and size_without_files(encoded) > MAX_RECORD_BYTES:
        return [Problem(row.location, "", TOO_MUCH_TEXT)]
    if len(encoded) > MAX_BYTES_WITH_FILES:
        limit = MAX_BYTES_WITH_FILES // 2**20
        return [Problem(row.location, "", f"the record with its files is larger than the limit of {limit} MB")]
    if b"\\u0000" in encoded:
        return list(_unstorable(row.location, row.data, ()))
    nested = [name for name in _NESTED if name in row.data and not isinstance(row.data[name], str)]
    return [problem for name in nested for problem in _unstorable(row.location, row.data[name], (name,))]


def _unstorable(location: str, value: Any, path: tuple[str | int, ...]) -> Iterator[Problem]:
    if isinstance(value, str):
        if "\x00" in value:
            yield Problem(location, _field_name(path), "contains a NUL character, which can't be stored")
        elif not value.isascii() and _SURROGATE.search(value):
            yield Problem(location, _field_name(path), "contains half of a Unicode surrogate pair")
    elif isinstance(value, float) and not math.isfinite(value):
        yield Problem(location, _field_name(path), "must be a finite number, not NaN or Infinity")
    elif isinstance(value, int) and not -(2**63) <= value < 2**64:
        yield Problem(location, _field_name(path), "the number is too large; write it as text")
    elif isinstance(value, dict | list) and len(path) > MAX_NESTING:
        yield Problem(location, _field_name(path[:1]), f"is nested deeper than the limit of {MAX_NESTING} levels")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _unstorable(location, key, path)
            yield from _unstorable(location, item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unstorable(location, item, (*path, index))


def _field_name(path: Sequence[str | int]) -> str:
    parts = (part for part in path if part not in ("as text", "as list", "as object", "[key]"))
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in parts).lstrip(".")


_MESSAGES = {
    "missing": "is required",
    "string_type": "must be text",
    "string_too_short": "can't be empty",
    "string_too_long": "is longer than the limit of {max_length} characters",
    "string_pattern_mismatch": "can't contain line breaks or control characters",
    "list_type": "must be a list",
    "too_long": "has more than the limit of {max_length} items",
    "dict_type": "must be an object",
    "model_type": "must be an object",
    "float_type": "must be a number",
    "float_parsing": "{found} is not a number",
    "finite_number": "must be a finite number, not NaN or Infinity",
    "literal_error": "{found} is not one of {expected}",
    "greater_than_equal": "{found} is under the lowest value, {ge}",
    "less_than_equal": "{found} is over the highest value, {le}",
    "value_error": "{error}",
}


def _explain(location: str, detail: ErrorDetails) -> Problem:
    path, context = detail["loc"], detail.get("ctx", {})
    if detail["type"] == "extra_forbidden":
        message = _unknown_field(path)
    elif template := _MESSAGES.get(detail["type"]):
        message = template.format(found=repr(detail["input"])[:40], **context)
    else:
        message = detail["msg"].replace("Input should", "must")
    return Problem(location, context.get("field") or _field_name(path), message)


def _unknown_field(path: Sequence[str | int]) -> str:
    if len(path) == 1:
        known, advice = list(CaseRecord.model_fields), "put fields of your own under metadata"
    else:
        opinion: type[Opinion] = JudgmentRecord if path[0] == "judgments" else LabelRecord
        shapes = {"evidence": Quote, "claims": Claim, "context": SourceRecord}
        shape = next((shape for name, shape in shapes.items() if name in path[:-1]), None)
        known = list(shape.__annotations__ if shape else opinion.model_fields)
        advice = f"the fields here are {', '.join(known)}"
    close = difflib.get_close_matches(str(path[-1]).lower()[:60], known, n=1)
    return f"is not a known field; did you mean {close[0]}?" if close else f"is not a known field; {advice}"
