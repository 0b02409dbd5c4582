"""Find cases by a value in their metadata, or by a tool that was called."""

from collections.abc import Iterator
from typing import Any

import orjson
from django.db.models import Exists, Func, JSONField, OuterRef, Q, Value
from django.db.models.lookups import IsNull

from review.cases.models import CaseText

NONE, ANY = "-", "*"  # Ask for cases without a value, or with any.
DEEPEST_KEY = 5


def with_metadata(key: str, value: str) -> Q:
    """Cases with this value under the key, alone or in a list. Dots in the key may lead into objects."""
    if value in (NONE, ANY):
        present = _having(Q(*(IsNull(_under(path), False) for path in _paths(key)), _connector=Q.OR))
        return present if value == ANY else ~present
    shapes = [shape for meant in _readings(value) for shape in (meant, [meant])]
    holds = (Q(metadata__contains=_nested(path, shape)) for path in _paths(key) for shape in shapes)
    return _having(Q(*holds, _connector=Q.OR))


def calling(tool: str) -> Q:
    call = [{"tool_calls": [{} if tool in (NONE, ANY) else {"function": {"name": tool}}]}]
    called = _having(Q(input__contains=call) | Q(answer_a__contains=call) | Q(answer_b__contains=call))
    return ~called if tool == NONE else called


def _having(condition: Q) -> Q:
    return Q(Exists(CaseText.stored.filter(condition, case=OuterRef("pk"))))


def _paths(key: str) -> Iterator[list[str]]:
    return (key.split(".", depth) for depth in range(min(key.count("."), DEEPEST_KEY) + 1))


def _under(path: list[str]) -> Any:
    """Django's own lookup would take a key such as "2024" for a place in a list."""
    return Func("metadata", *map(Value, path), function="jsonb_extract_path", output_field=JSONField())


def _nested(path: list[str], value: Any) -> Any:
    return {path[0]: _nested(path[1:], value)} if path else value


def _readings(value: str) -> list[Any]:
    """An address holds only text, so "1" and "true" also stand for the number and the flag."""
    try:
        parsed = orjson.loads(value.lower())
    except orjson.JSONDecodeError:
        return [value]
    return [value, parsed] if isinstance(parsed, int | float) else [value]
