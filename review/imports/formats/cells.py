"""What people type into a cell, as the value they meant. Anything ambiguous raises ValueError."""

import ast
import json
import re
import unicodedata
import warnings
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

from judgegov.base import exact_json
from review.cases.content import ROLES
from review.cases.spellings import normalise_verdict, truth_of

DATE_ORDERS = ("day-first", "month-first")

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_NUMERIC_DATE = re.compile(r"\b\d{1,2}([/.-]) ?\d{1,2}\1 ?(\d{4}|\d{2})\b")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_QUOTED_LIST = re.compile(rf"\[(?:\s*+(?:{_QUOTED})\s*+,?+)++\]")
_LONGEST_LITERAL = 2**20


def as_number(value: Any) -> Any:
    if isinstance(value, list | dict):
        raise ValueError("must be one number")
    if not isinstance(value, str):
        return value
    text = unicodedata.normalize("NFKC", value[:100]).strip().replace("−", "-")
    digits = text.removesuffix("%").strip()
    if not _NUMBER.fullmatch(digits):
        raise ValueError(f"{value[:40]!r} is not a number; leave the cell empty for none")
    return float(digits.replace(",", "."))


def as_share(value: Any) -> Any:
    number = as_number(value)
    return round(number / 100, 12) if isinstance(value, str) and value.strip().endswith("%") else number


def as_time(value: Any, order: str = "") -> datetime:
    if isinstance(value, datetime):
        return value
    text = str(value).strip()[:100]
    if stamp := re.fullmatch(r"(1\d{9})(\d{3})?(\.0)?", text):  # Since 1970, in seconds or, as pandas has it, in ms.
        return datetime.fromtimestamp(int(stamp[1]), UTC).replace(microsecond=int(stamp[2] or 0) * 1000)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    advice = "write it like 2026-03-31"
    if _NUMBER.fullmatch(text):
        raise ValueError(f"{text!r} is a number, not a date; format the column as a date, or {advice}")
    numeric = _NUMERIC_DATE.search(text)
    if not numeric:
        day_first = {False}
    elif order:
        day_first = {order == "day-first"}
    else:
        day_first = {True} if numeric[1] == "." else {True, False}
    readings = _readings(text, day_first)
    if len({time.date() for time in readings}) == 1 and not (numeric and numeric[1] == "-" and len(numeric[2]) == 2):
        return readings[0]
    if numeric and readings:
        raise ValueError(
            f"{text!r} is ambiguous: day or month first? Say which (--dates day-first or month-first), or {advice}"
            if numeric[1] == "/" or len(numeric[2]) == 4
            else f"{text!r} is ambiguous: which part is the year? Please {advice}"
        )
    raise ValueError(f"{text!r} is not a whole date in a known time zone; {advice}")


def _readings(text: str, day_first: set[bool]) -> list[datetime]:
    from dateutil import parser

    # Two different defaults reveal a date whose year, month or day is missing.
    defaults = [datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03")]
    try:
        return [
            parser.parse(text, dayfirst=first, default=default, tzinfos=_offset)
            for first in day_first
            for default in defaults
        ]
    except (ValueError, ArithmeticError):
        return []


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise ValueError("zone abbreviations mean different things in different countries")
    return seconds


def as_names(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if isinstance(listed := as_literal(value), list):
        return listed
    return [name.strip() for name in re.split(r"[,;|\n]", value) if name.strip()]


def as_json(value: Any) -> Any:
    """The list or object that a text spells, or else the value itself."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(orjson.JSONDecodeError):
            return exact_json.loads(value)
    return value


def as_literal(value: Any) -> Any:
    """Like `as_json`, but also as pandas saves a list or an object: in Python's spelling, or NumPy's without commas."""
    parsed = as_json(value)
    if (
        not isinstance(parsed, str)
        or not (text := parsed.strip()).startswith(("[", "{"))
        or len(parsed) > _LONGEST_LITERAL
    ):
        return parsed
    with (
        warnings.catch_warnings(action="ignore"),
        suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
    ):
        if _QUOTED_LIST.fullmatch(text):
            return [ast.literal_eval(each) for each in re.findall(_QUOTED, text)]
        return json.loads(json.dumps(ast.literal_eval(text)))
    return parsed


def is_messages(value: Any) -> bool:
    return _list_of(value, dict) and all(
        turn.keys() == {"role", "content"}
        or (turn.get("role") in ROLES and turn.keys() & {"content", "tool_calls", "parts"})
        or turn.get("type") in ("function_call", "function_call_output", "reasoning")
        for turn in value
    )


def is_source(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value) and value.keys() <= {"id", "title", "url", "text", "file"}
    return isinstance(value, str)


def as_turns(value: Any) -> Any:
    """Messages written out become messages. Any other JSON stays text: it may well be the answer."""
    parsed = as_literal(value)
    if isinstance(parsed, list):  # Some tools append the reply as a list of its own.
        parsed = [turn for each in parsed for turn in (each if isinstance(each, list) else [each])]
    return parsed if is_messages(parsed) else value


def as_sources(value: Any) -> Any:
    parsed = as_literal(value)
    return parsed if isinstance(parsed, list) and all(map(is_source, parsed)) else value


def _list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def is_number(value: Any) -> bool:
    text = unicodedata.normalize("NFKC", str(value).strip()[:100]).replace("−", "-")
    return not isinstance(value, bool) and bool(_NUMBER.fullmatch(text))


def is_yes_or_no(value: Any) -> bool:
    return truth_of(value) is not None


def as_flag(value: Any) -> bool:
    if not is_yes_or_no(value):
        raise ValueError(f"{str(value)[:40]!r} is not yes or no")
    return bool(truth_of(value))


def as_inverted_verdict(value: Any) -> str | None:
    """For a column such as `hallucinated`, where yes is the bad answer."""
    if normalise_verdict(value) is None:
        return None
    return "fail" if as_flag(value) else "pass"
