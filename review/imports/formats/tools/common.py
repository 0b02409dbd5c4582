"""What the readers of other tools' files share."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from review.cases.records import Problem, RawRow, content_id, problems_in
from review.cases.spellings import is_verdict
from review.imports.formats.cells import is_yes_or_no
from review.imports.formats.mapping import as_text
from review.imports.formats.sources import Rows

Item = TypeVar("Item", bound=BaseModel)

# Names under which yes is the good answer. Yes under `hallucination` is not, so other names need a person's word.
_YES_IS_GOOD = re.compile(
    r"(is[ _-]?|answer[ _-]?)?(verdict|pass(ed)?|ok|correct(ness)?|accura(te|cy)|grounded(ness)?|faithful(ness)?"
    r"|relevan(t|ce)|helpful(ness)?|safe|quality|acceptable|approved)",
    re.IGNORECASE,
)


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


def as_turns(value: Any) -> Any:
    """Text, or chat messages reduced to their role and text. Any other value becomes readable JSON."""
    turns = value.get("messages", [value]) if isinstance(value, dict) else value
    if isinstance(turns, list) and turns and all(isinstance(turn, dict) and "role" in turn for turn in turns):
        return [{"role": turn["role"], "content": _message_text(turn)} for turn in turns]
    return "" if value is None else as_text(value)


def _message_text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    parts = [content_text(content)] if content else []
    return "\n".join([*parts, as_text(message["tool_calls"])] if message.get("tool_calls") else parts)


def content_text(content: Any) -> str:
    """The text of a message's content. A part that isn't text, such as an image, leaves its type in brackets."""
    if not isinstance(content, list):
        return as_text(content)
    return "\n".join(
        as_text(part.get("text", f"[{part.get('type')}]") if isinstance(part, dict) else part) for part in content
    )


def one_judgment_each(judgments: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Merge one judge's checks of a case: any failure fails it, and it passes only if all of them passed."""
    by_judge: dict[str, list[dict[str, Any]]] = {}
    for judgment in judgments:
        by_judge.setdefault(judgment["judge"], []).append(judgment)
    merged = []
    for checks in by_judge.values():
        verdicts = {check["verdict"] for check in checks}
        verdict = "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else None
        reason, error = ("\n\n".join(filter(None, (check.get(key) for check in checks))) for key in ("reason", "error"))
        merged.append(checks[0] | {"verdict": verdict, "reason": reason, "error": "" if verdict else error})
    return merged


def verdict_column(examples: Mapping[str, Sequence[Any]], prefix: str) -> str | None:
    """The one column under a prefix that can only mean a verdict, if there is exactly one."""
    found = [
        name
        for name, values in examples.items()
        if name.startswith(prefix)
        and values
        and all(is_verdict(value) for value in values)
        and (_YES_IS_GOOD.fullmatch(name.removeprefix(prefix)) or not any(is_yes_or_no(value) for value in values))
    ]
    return found[0] if len(found) == 1 else None


def rows_for_case(location: str, case: dict[str, Any], opinions: Sequence[dict[str, Any]]) -> Iterator[RawRow]:
    """Flat rows, as in a table: the case beside each judgment or label."""
    for opinion in opinions or [{}]:
        yield RawRow(location, case | opinion)
