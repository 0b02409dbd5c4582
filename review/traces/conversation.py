"""From a trace's model calls to one conversation that fits in a case."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

import orjson

from review.cases.content import INSTRUCTORS, pieces
from review.cases.messages import MAX_MESSAGES, Json
from review.cases.parsing import size_without_files
from review.traces import dialects, gaps

MOST_MESSAGES = MAX_MESSAGES - 2  # Room for the two that mark gaps.


def conversation(
    calls: Sequence[Json], read: Callable[[Json], list[Json]], results: Mapping[str, Any]
) -> Iterator[Json]:
    """A call that carries an earlier one's messages on replaces it. Unrelated calls follow each other.

    Earlier calls are read twice, since all of their histories together might not fit in memory. `results` are those
    of the tools' own spans, by call id: one that no later call was given is known only from there.
    """
    marks, unsent, remarks = [], dict(results), {}
    for call in calls:
        marks.append(_marks(last_read := read(call)))
        for message, mark in zip(last_read, marks[-1][1:], strict=True):
            unsent.pop(str(message.get("tool_call_id")), None)
            if message.get("tool_calls") and message.get("content"):  # Apps often leave it out of the history.
                remarks[mark] = message["content"]
    ends = {own[-1] for own in marks}
    spent = {mark for own in marks for mark in own if mark != own[-1] and mark in ends}
    shown: set[int] = set()
    for call, own in zip(calls, marks, strict=True):
        if own[-1] in spent:
            continue
        spent.add(own[-1])
        messages = [
            each | {"content": remarks[mark]} if mark in remarks and _only_calls(each) else each
            for each, mark in zip(last_read if call is calls[-1] else read(call), own[1:], strict=True)
        ]
        if any(map(_is_cut, messages)):  # A length limit leaves every later call with the same start.
            start = next(at for at, each in enumerate(messages) if _is_cut(each) or own[at + 1] not in shown)
            messages = messages[start:]
        if len(shown) < 100 * MAX_MESSAGES:  # Past that, `within` leaves out the middle anyway.
            shown.update(own)
        for message in messages:
            yield message
            if ids := [each.get("id") for each in message.get("tool_calls") or ()]:
                yield from dialects.read([{"role": "tool", **unsent.pop(each)} for each in ids if each in unsent])


def _only_calls(message: Json) -> bool:
    return bool(message.get("tool_calls")) and not message.get("content")


def _marks(messages: Iterable[Json]) -> "array[int]":
    """A number for each start of a conversation, from the empty one to the whole."""

    def after(mark: int, message: Json) -> int:
        for said in _outline(message):
            mark = hash((mark, said))
        return mark

    return array("q", accumulate(messages, after, initial=0))


def _outline(message: Json) -> Iterator[tuple[str, ...]]:
    """What stays the same when an app sends a message back as history, perhaps under new instructions."""
    if _gaps_in(message):
        yield "gap", gaps.as_text(message.get("content"))
    if calls := message.get("tool_calls"):
        yield from ((each["function"]["name"], _respaced(each["function"]["arguments"])) for each in calls)
    elif message["role"] not in INSTRUCTORS:
        spoken = pieces({"content": message.get("content")})
        if said := "".join(each.text or each.name for each in spoken).strip():
            yield message["role"], said


def _respaced(arguments: str) -> str:
    try:
        return orjson.dumps(orjson.loads(arguments), option=orjson.OPT_SORT_KEYS).decode()
    except (ValueError, TypeError):
        return arguments


def _gaps_in(message: Json) -> list[str]:
    parts = message["content"] if isinstance(message.get("content"), list) else ()
    return [part["gap"] for part in parts if part["type"] == "gap"]


def _is_cut(message: Json) -> bool:
    return gaps.CUT_SHORT in _gaps_in(message)


def within(messages: Iterable[Json], room: int) -> list[Json]:
    """All of them, or their start and their end in that many bytes."""
    start: list[Json] = []
    end: deque[tuple[Json, int]] = deque()
    half, used, is_short = room // 2, 0, False
    for message in messages:
        if (size := size_of(message)) > max(half, room - used):
            message = {"role": message["role"], "content": gaps.as_sent(message.get("content") or message)}
            size = size_of(message)
        used += size
        if not end and used <= half and len(start) < MOST_MESSAGES // 2:
            start.append(message)
        else:
            end.append((message, size))
        while used > room or len(start) + len(end) > MOST_MESSAGES:
            used, is_short = used - end.popleft()[1], True
    kept = [*start, *[gaps.gap(gaps.LEFT_OUT)] * is_short, *(message for message, _ in end)]
    return list(map(dialects.fit_to_store, kept)) if dialects.problems_with(messages=kept) else kept


def size_of(value: Any) -> int:
    written = gaps.as_text([value]).encode()
    return size_without_files(written) if len(written) > 10_000 else len(written)
