"""What the readers of other tools' files share."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from review.cases.parsing import Problem, problems_in
from review.cases.records import content_id
from review.imports.formats.cells import as_literal, as_number, as_time, is_messages, is_number, is_source
from review.imports.formats.conversion import as_text
from review.imports.formats.sources import File, Rows
from review.imports.formats.tables import is_blank

Item = TypeVar("Item", bound=BaseModel)

_LANGCHAIN_ROLES = {"system": "system", "human": "user", "ai": "assistant", "tool": "tool"}
_MESSAGE_FIELDS = (
    *("role", "content", "parts", "name", "tool_call_id"),
    *("function_call", "refusal", "reasoning_content", "is_error"),
)
_MEDIA = ("image", "image_url", "input_image", "audio", "input_audio", "video", "document", "file")


def checked(items: Rows, model: type[Item]) -> Iterator[tuple[str, Item] | Problem]:
    """Each item with its location, in the shape that the tool documents, or what is wrong with it."""
    for item in items:
        if isinstance(item, Problem):
            yield item
            continue
        try:
            yield item.location, model.model_validate(item.data)
        except ValidationError as error:
            yield from problems_in(item.location, error)


class Repeats:
    """Numbers a judge's further verdicts on one case, as in a results file that a second run appended to."""

    def __init__(self) -> None:
        self.seen: Counter[str] = Counter()

    def next(self, *case_and_judge: Any) -> int:
        key = content_id(ascii(case_and_judge))
        self.seen[key] += 1
        return self.seen[key] - 1


def time_of(value: Any) -> datetime | None:
    with suppress(ValueError):
        if value:
            time = as_time(value)
            return time if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def spelt(*names: str) -> Any:
    """A field that a tool spells in several ways, such as camelCase in its API and snake_case in its exports."""
    return Field(default=None, validation_alias=AliasChoices(*names))


def without_blanks(item: dict[str, Any]) -> dict[str, Any]:
    """A table has an empty cell, and pandas a NaN, where JSON has nothing."""
    return {name: value for name, value in item.items() if not is_blank(value) and value == value}


def as_turns(value: Any, file: File) -> Any:
    """Messages in a shape that records take. Text stays as written, and any other value becomes readable JSON."""
    parsed = as_literal(value)
    turns = parsed.get("messages", [parsed]) if isinstance(parsed, dict) else parsed
    if isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns):
        turns = [_from_langchain(turn) for turn in turns]
        if is_messages(turns):
            return [_message(turn, file) if "role" in turn else turn for turn in turns]
    return "" if value is None else as_text(value)


def as_said(value: Any, file: File) -> Any:
    """What a function was given or returned: the text or messages inside it, where it holds nothing else."""
    if isinstance(value, dict) and isinstance(choices := value.get("choices"), list) and choices:
        value = choices[0].get("message", value) if isinstance(choices[0], dict) else value
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    return as_turns(value, file)


def as_object(cell: Any) -> dict[str, Any]:
    return value if isinstance(value := as_literal(cell), dict) else {}


def as_list(cell: Any) -> list[Any]:
    return value if isinstance(value := as_literal(cell), list) else []


def number_in(cell: Any) -> float | None:
    return float(as_number(cell)) if is_number(cell) else None


def tagged(tags: Any) -> dict[str, Any]:
    """For a case's metadata."""
    return {"tags": as_literal(tags)} if tags and as_literal(tags) else {}


def _from_langchain(turn: dict[str, Any]) -> dict[str, Any]:
    """LangChain and Ragas name a message's type, not its role, and LangChain may wrap it with its class."""
    turn = turn["kwargs"] if "lc" in turn and isinstance(turn.get("kwargs"), dict) else turn
    role = _LANGCHAIN_ROLES.get(str(turn.get("type")))
    return turn | {"role": role} if role and "role" not in turn and "content" in turn else turn


def _message(turn: dict[str, Any], file: File) -> dict[str, Any]:
    message = {name: turn[name] for name in _MESSAGE_FIELDS if turn.get(name)}
    if isinstance(parts := message.get("content"), list):
        message["content"] = [kept for part in parts if (kept := _part(part, file))] or ""
    if isinstance(calls := turn.get("tool_calls"), list) and calls:
        message["tool_calls"] = [_call(call) for call in calls]
    if turn["role"] == "tool" and isinstance(error := turn.get("error"), dict) and not message.get("content"):
        message["content"] = as_text(error)
    return message if "parts" in message else {"content": ""} | message


def _part(part: Any, file: File) -> Any:
    """Inspect keeps a part's content under the name of its type. Records read the vendors' own parts."""
    if not isinstance(part, dict):
        return {"type": "text", "text": as_text(part)}
    kind = str(part.get("type"))
    if kind == "reasoning" and kind in part:
        file.count("passages of the model's own reasoning, left out")
        return None
    if kind in _MEDIA and isinstance(address := part.get(kind), str):
        if address.startswith("data:") and "image" not in kind:
            return {"type": "file", "file": {"file_data": address}}
        if address.startswith(("data:", "http://", "https://")):
            return {"type": "image" if "image" in kind else "file", "url": address}
        file.count("images and other media that the file does not hold, which show as gaps")
        return {"type": "file", "file": {"filename": kind}}
    return {"type": "text", "text": part.get("text", part.get("content"))} if kind == "text" else part


def _call(call: Any) -> Any:
    if not isinstance(call, dict) or isinstance(call.get("function"), dict):
        return call
    return tool_call(call.get("id"), call.get("function") or call.get("name"), call.get("arguments", call.get("args")))


def tool_call(call_id: Any, name: Any, arguments: Any) -> dict[str, Any]:
    written = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    return {"id": call_id or "", "type": "function", "function": {"name": name, "arguments": written}}


def as_sources(*values: Any) -> list[Any] | None:
    listed = [each for value in values if value for each in (value if isinstance(value, list) else [value])]
    return [each if is_source(each) else as_text(each) for each in listed] or None
