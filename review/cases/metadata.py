"""Find cases by a value in their metadata, or by a tool that was called."""

from collections.abc import Iterator
from typing import Any

import orjson
from django.db.models import Exists, Func, JSONField, OuterRef, Q, TextField, Value
from django.db.models.fields.json import DataContains
from django.db.models.functions import Cast, Lower
from django.db.models.lookups import IsNull

from review.cases.models import CaseText

NONE, ANY = "-", "*"  # Ask for cases without a value, or with any.
DEEPEST_KEY = 5


def with_metadata(key: str, value: str, *, any_case: bool = False) -> Q:
    """Cases with this value under the key, alone or in a list. Dots in the key may lead into objects.

    With `any_case`, the key and the value may be in any letter case. No index serves that, so it is for few cases.
    """
    holds: list[Any]
    if value in (NONE, ANY):
        holds = [IsNull(_under("metadata", path), False) for path in _paths(key)]
        if any_case and value == ANY:
            holds += [IsNull(_under(_lowered("metadata"), path), False) for path in _paths(key.lower())]
    else:
        shapes = [shape for meant in _readings(value) for shape in (meant, [meant])]
        wanted = [_nested(path, shape) for path in _paths(key) for shape in shapes]
        holds = [Q(metadata__contains=each) for each in wanted]
        if any_case:
            holds += [DataContains(_lowered("metadata"), _lowered(Value(each, JSONField()))) for each in wanted]
    found = _having(Q(*holds, _connector=Q.OR))
    return ~found if value == NONE else found


def calling(tool: str) -> Q:
    call = [{"tool_calls": [{} if tool in (NONE, ANY) else {"function": {"name": tool}}]}]
    called = _having(Q(input__contains=call) | Q(answer_a__contains=call) | Q(answer_b__contains=call))
    return ~called if tool == NONE else called


def _having(condition: Q) -> Q:
    return Q(Exists(CaseText.stored.filter(condition, case=OuterRef("pk"))))


def _paths(key: str) -> Iterator[list[str]]:
    return (key.split(".", depth) for depth in range(min(key.count("."), DEEPEST_KEY) + 1))


def _lowered(document: Any) -> Cast:
    return Cast(Lower(Cast(document, TextField())), JSONField())


def _under(document: Any, path: list[str]) -> Any:
    """Django's own lookup would take a key such as "2024" for a place in a list."""
    return Func(document, *map(Value, path), function="jsonb_extract_path", output_field=JSONField())


def _nested(path: list[str], value: Any) -> Any:
    return {path[0]: _nested(path[1:], value)} if path else value


def _readings(value: str) -> list[Any]:
    """An address holds only text, so "1" and "true" also stand for the number and the flag."""
    try:
        parsed = orjson.loads(value.lower())
    except orjson.JSONDecodeError:
        return [value]
    return [value, parsed] if isinstance(parsed, int | float) else [value]
