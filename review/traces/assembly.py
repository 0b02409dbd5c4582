"""From a trace's parts, in any order and with repeats, to one record."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import orjson

from review.cases.messages import Json
from review.cases.models import Impact
from review.cases.parsing import MAX_RECORD_BYTES
from review.cases.tools import MAX_TOOLS, read_tool
from review.imports.models import Arrival
from review.traces import dialects, gaps
from review.traces.conventions import MOST_TAGS
from review.traces.conversation import conversation, size_of, within
from review.traces.payloads import listed

HIDDEN = "__REDACTED__"  # What OpenInference sends in place of text that it was told to hide.
RECORD_FIELDS = ("release", "domain")
SAID = ("input", "output", "result", "sources")
TEXTS = {*SAID, "tools"}  # A stored part has their digests, and the trace has each text once.
ROOM = MAX_RECORD_BYTES - 2**18  # For a case's messages, sources and tools.
_STEPS = ("tool", "retrieval", "step")


def digest(written: bytes) -> int:
    return int.from_bytes(hashlib.sha256(written).digest()[:7])


def key_of(part: Json) -> int:
    """Tells a repeat from news, without keeping its text."""
    return digest(orjson.dumps(part, option=orjson.OPT_SORT_KEYS))


class Trace:
    def __init__(self, trace_id: str, stored: Collection[Json], *, was_cut: bool = False) -> None:
        self.id, self.was_cut = trace_id, was_cut
        self.texts = {key: text for each in stored for key, text in each.get("texts", ())}
        self.passes = [each for each in stored if "passes" in each]
        parts = {key_of(part): part for part in stored if "texts" not in part and "passes" not in part}
        self.parts = sorted(parts.values(), key=lambda part: part.get("at", 0))
        self.spans = {part["span"]: part for part in self.parts if "span" in part}
        # A judge's own calls are no part of the case, and would tell raters its verdict.
        self.evaluating = self._and_below(name for name, span in self.spans.items() if span.get("kind") == "evaluator")
        self.own = [part for part in self.parts if part.get("span", part.get("of")) not in self.evaluating]
        self.calls = self._with_messages("call")
        if not any(call["input"] or call["output"] for call in self.calls):
            self.calls = self._with_messages("agent") or self.calls
        self.answered = [call for call in self.calls if call["output"]]

    def text(self, stored: Any) -> Any:
        if type(stored) is not int:
            return stored
        return orjson.loads(self.texts[stored]) if stored in self.texts else gaps.gap(gaps.DISCARDED)

    def _and_below(self, span_ids: Iterable[str]) -> set[str]:
        children = defaultdict(list)
        for span_id, span in self.spans.items():
            children[span.get("parent")].append(span_id)
        found = list(span_ids)
        for span_id in found:
            found += children.pop(span_id, ())
        return set(found)

    def _and_above(self, span_ids: Iterable[str | None]) -> set[str]:
        found: set[str] = set()
        for start in span_ids:
            span_id = start
            while span_id and span_id not in found:
                found.add(span_id)
                span_id = self.spans.get(span_id, {}).get("parent")
        return found

    def _with_messages(self, kind: str) -> list[Json]:
        events = defaultdict(list)
        for part in self.parts:
            events[part.get("of")].append(part)
        spans = {span_id: span for span_id, span in self.spans.items() if span.get("kind") == kind}
        if kind == "call":
            spans |= {of: own[0] for of, own in events.items() if of and of not in self.spans}
        calls = [
            span
            | {
                side: ("span" in span and span.get(side))
                or [message for event in events[span_id] for message in event.get(side, ())]
                for side in ("input", "output")
            }
            for span_id, span in spans.items()
            if span_id not in self.evaluating
        ]
        return sorted(calls, key=lambda call: call.get("at", 0))

    @property
    def telling_parts(self) -> list[Json]:
        """Those that add to its case."""
        return [part for part in self.own if part.get("kind") == "call" or not part.keys().isdisjoint((*SAID, "gaps"))]

    @property
    def is_whole(self) -> bool:
        """Every span and event leads up to a root, and no call lacks the text that the others have."""
        linked = (part.get("root") or part.get("parent", part.get("of")) in self.spans for part in self.parts)
        told = {bool(call["input"]) + bool(call["output"]) for call in self.calls if not call.get("failed")}
        return all(linked) and any(span.get("root") for span in self.spans.values()) and told in (set(), {0}, {2})

    def steps(self, known: Iterable[str] = ()) -> set[str]:
        """The spans that stand for a step on the way to the last answer, such as a retrieval or an earlier call."""
        work = [part["span"] for part in self.own if part.get("kind") in _STEPS]
        if not self.answered:
            return self._and_below([*work, *known])
        calls = [call.get("span") for call in self.calls]
        answering = self._and_above([self.answered[-1].get("span")])
        return self._and_below([*(self._and_above([*work, *calls]) - answering), *known])

    def said_about(self, name: str) -> list[str]:
        return [part["about"][name] for part in self.parts if name in part.get("about", ())]

    @property
    def impact(self) -> str | None:
        """The highest that any span gives. One that we don't know may be anything."""
        said = (each.lower() for each in self.said_about("impact"))
        return max((each if each in Impact.values else "high" for each in said), key=Impact.values.index, default=None)

    @cached_property
    def noted_gaps(self) -> list[str]:
        """Those that have no place among its messages."""
        noted = [why for part in self.own for why in part.get("gaps", ())]
        noted += [gaps.DISCARDED] * self.was_cut + [gaps.LOST] * (not self.is_whole and gaps.TOO_LARGE not in noted)
        noted += [gaps.ENDED_IN_ERROR] * bool(self.calls and self.calls[-1].get("failed"))
        is_odd = any(each.lower() not in Impact.values for each in self.said_about("impact"))
        return list(dict.fromkeys(noted + [gaps.ODD_IMPACT] * is_odd))

    def record(self) -> Json | Arrival:
        """Or why it has none."""
        if gaps.TOO_LARGE in self.noted_gaps and not self.answered:
            return Arrival.TOO_LARGE
        if not self.calls:
            return Arrival.NO_MODEL_CALL
        messages = self._messages()
        if not any(call["input"] for call in self.calls) or any(each.get("content") == HIDDEN for each in messages):
            return Arrival.NO_TEXT
        if not self.answered:
            return Arrival.NO_ANSWER
        sources, all_sources = _those_that_fit(self._each_once("sources", self.own), room := ROOM - size_of(messages))
        tools, all_tools = _those_that_fit(self._tools(), room - size_of(sources), MAX_TOOLS)
        if noted := self.noted_gaps + [gaps.ALSO_LEFT_OUT] * (not (all_sources and all_tools)):
            messages.append(gaps.gap(" ".join(dict.fromkeys(noted))))
        last, start = self.answered[-1], next((part["at"] for part in self.parts if "at" in part), None)
        about = {name: value for span in (*self.own, last) for name, value in span.get("about", {}).items()}
        about.pop("impact", None)
        tags = self._tags()
        return {
            "id": self.id,
            "messages": messages,
            "context": sources or None,
            "tools": tools or None,
            "model": last.get("model"),
            "created_at": start and datetime.fromtimestamp(start / 1e9, UTC).isoformat(),
            "impact": self.impact,
            **{name: about.pop(name, None) for name in RECORD_FIELDS},
            "metadata": about | ({"tags": tags} if tags else {}),
        }

    def _tags(self, earlier: Iterable[str] = ()) -> list[str]:
        return list(dict.fromkeys([*earlier, *(tag for span in self.own for tag in span.get("tags", ()))]))[:MOST_TAGS]

    def metadata_beyond(self, stored: Json) -> Json:
        """What late spans add to a case's metadata: further tags, and keys that it lacks."""
        about = {name: value for span in self.own for name, value in span.get("about", {}).items()}
        news = {name: value for name, value in about.items() if name not in (*stored, *RECORD_FIELDS, "impact")}
        earlier = [str(tag) for tag in listed(stored.get("tags"))]
        return news | ({"tags": tags} if set(tags := self._tags(earlier)).difference(earlier) else {})

    def _messages(self) -> list[Json]:
        def read(call: Json) -> list[Json]:
            return dialects.read([self.text(each) for each in (*call["input"], *call["output"])])

        results = (self.text(part["result"]) for part in self.own if "result" in part)
        by_call = {str(each["tool_call_id"]): each for each in results if each.get("tool_call_id")}
        return within(conversation(self.calls, read, by_call), ROOM)

    def _each_once(self, name: str, parts: Iterable[Json]) -> Iterator[Any]:
        stored = (each for part in parts for each in part.get(name, ()))
        return map(self.text, {orjson.dumps(each): each for each in stored}.values())

    def _tools(self) -> Iterator[Json | None]:
        """None for one that can't be read. A tool's own span is believed where no call says what it was offered."""
        offered = set()
        for by_tool in (False, True):
            parts = (part for part in self.own if (part.get("kind") == "tool") == by_tool)
            for sent in self._each_once("tools", parts):
                if dialects.problems_with(input="", answer="", tools=[sent]):
                    yield None
                elif (name := (tool := read_tool(sent))["function"]["name"]) not in offered or not by_tool:
                    offered.add(name)
                    yield tool


def _those_that_fit(values: Iterable[Json | None], room: int, most: int = 100_000) -> tuple[list[Json], bool]:
    """With whether that is all of them."""
    kept: dict[bytes, Json] = {}
    is_all = True
    for value in values:
        if (written := orjson.dumps(value)) in kept:
            continue
        if value is None or "role" in value or len(written) >= room or len(kept) >= most:
            is_all = False
        else:
            kept[written], room = value, room - len(written) - 1
    return list(kept.values()), is_all
