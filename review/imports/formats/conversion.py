"""The value of a field, from what a column holds."""

import json
from collections.abc import Callable
from typing import Any

from review.cases.spellings import is_no_verdict, normalise_verdict
from review.imports.formats import cells
from review.imports.formats.columns import ColumnTarget, plain_name

_TRUTH = {"true": 1, "false": 0}
READ_AS: dict[str, Callable[[Any], Any]] = {
    "turns": cells.as_turns,
    "sources": cells.as_sources,
    "text": lambda value: value,
    "name": lambda value: value.strip() if isinstance(value, str) else value,
    "names": cells.as_names,
    "number": cells.as_number,
    "score": lambda value: cells.as_number(value) if cells.is_number(value) else value,
    "json": cells.as_json,
    "flag": cells.as_flag,
    "verdict": normalise_verdict,
    "inverted": cells.as_inverted_verdict,
    "status": lambda value: str(value).strip().lower() in ("failure", "failed", "fail", "error", "errored", "timeout"),
    "failure": lambda value: normalise_verdict(value) == "fail",
}


def as_text(value: Any) -> str:
    """Structured data as text that a rater can read."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def convert(target: ColumnTarget, value: Any, dates: str) -> Any:
    """The value of a field, from what a column holds. Raises ValueError."""
    if target.rule:
        verdict = _by_rule(*target.rule, value)
        return verdict and int(verdict == "pass") if target.key else verdict
    if target.field == "rights_until" and isinstance(each := cells.as_json(value), dict):
        return each
    if target.content == "time" or target.field == "rights_until":
        return cells.as_time(value, dates)
    if target.field == "confidence":
        return None if is_no_verdict(value) else cells.as_share(value)
    converted = READ_AS[target.content](value)
    if target.content in ("turns", "sources", "text") and not isinstance(converted, str):
        return converted if _has_shape(target, converted) else as_text(converted)
    return converted


def number_behind(target: ColumnTarget, value: Any) -> float | None:
    """The judge's own number, where a rule made a verdict of it."""
    is_ruled = target.is_verdict_of_a_judge and target.rule and target.rule[0] in ("from", "up_to")
    return cells.as_number(value) if is_ruled and cells.is_number(value) else None


def _by_rule(rule: str, bound: str, value: Any) -> str | None:
    word = plain_name(str(value))
    if rule == "either":
        sides = zip(("pass", "fail"), bound.split("/", 1), strict=True)
        return next((verdict for verdict, words in sides if word in map(plain_name, words.split("|"))), None)
    if rule == "if" and word == plain_name(bound):
        return "pass"
    if is_no_verdict(value):
        return None
    if rule == "if":
        return "fail"
    number = _TRUTH[word] if word in _TRUTH else cells.as_number(value)
    passes = number >= cells.as_number(bound) if rule == "from" else number <= cells.as_number(bound)
    return "pass" if passes else "fail"


def _has_shape(target: ColumnTarget, value: Any) -> bool:
    if not isinstance(value, list) or target.content == "text":
        return False
    if target.content == "sources":
        return all(map(cells.is_source, value))
    return not value or target.field == "messages" or cells.is_messages(value)
