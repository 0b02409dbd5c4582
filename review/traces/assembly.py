"""From a trace's parts, in any order and with repeats, to one record."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import orjson

from review.cases.content import INSTRUCTORS, plain
from review.cases.messages import read_messages
from review.imports.models import Arrival
from review.traces.conventions import Json

HIDDEN = "__REDACTED__"  # What OpenInference sends in place of text that it was told to hide.
RECORD_FIELDS = ("release", "domain", "impact")
_SAID = ("input", "output", "result", "sources")


def key_of(part: Json) -> int:
    """Tells a repeat from news, without keeping its text."""
    return int.from_bytes(hashlib.sha256(orjson.dumps(part, option=orjson.OPT_SORT_KEYS)).digest()[:7])


def said_in(part: Json) -> Json:
    return {key: part[key] for key in _SAID if key in part}


class Trace:
    def __init__(self, trace_id: str, parts: Iterable[Json]) -> None:
        self.id = trace_id
        self.parts = sorted({key_of(part): part for part in parts}.values(), key=lambda part: part.get("at", 0))
        self.spans = {part["span"]: part for part in self.parts if "span" in part}
        self.evaluating = self._under_evaluators()
        self.calls = self._with_messages("call")
        if not any(call["input"] or call["output"] for call in self.calls):
            self.calls = self._with_messages("agent") or self.calls

    def _under_evaluators(self) -> set[str]:
        """A judge's own calls are no part of the case, and would tell raters its verdict."""
        children = defaultdict(list)
        for span_id, span in self.spans.items():
            children[span.get("parent")].append(span_id)
        found = [span_id for span_id, span in self.spans.items() if span.get("kind") == "evaluator"]
        for span_id in found:
            found += children.pop(span_id, ())
        return set(found)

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
        return [
            part
            for part in self.parts
            if (part.get("kind") == "call" or said_in(part)) and part.get("span", part.get("of")) not in self.evaluating
        ]

    @property
    def is_whole(self) -> bool:
        """Every span and event leads up to a root, and no call lacks the text that the others have."""
        linked = (part.get("root") or part.get("parent", part.get("of")) in self.spans for part in self.parts)
        told = {bool(call["input"]) + bool(call["output"]) for call in self.calls if not call.get("failed")}
        return all(linked) and any(span.get("root") for span in self.spans.values()) and told in (set(), {0}, {2})

    def record(self) -> Json | Arrival:
        """Or why it has none."""
        if not self.calls:
            return Arrival.NO_MODEL_CALL
        try:
            messages = self._conversation()
        except ValueError:
            return Arrival.UNREADABLE
        answered = [call for call in self.calls if call["output"]]
        if not any(call["input"] for call in self.calls) or any(each.get("content") == HIDDEN for each in messages):
            return Arrival.NO_TEXT
        if not answered:
            return Arrival.NO_ANSWER
        own = [span for span_id, span in self.spans.items() if span_id not in self.evaluating]
        about = {name: value for span in (*own, answered[-1]) for name, value in span.get("about", {}).items()}
        sources = {orjson.dumps(source): source for span in own for source in span.get("sources", ())}
        start = self.parts[0].get("at")
        return {
            "id": self.id,
            "messages": messages,
            "context": list(sources.values()) or None,
            "model": answered[-1].get("model"),
            "created_at": start and datetime.fromtimestamp(start / 1e9, UTC).isoformat(),
            **{name: about.pop(name, None) for name in RECORD_FIELDS},
            "metadata": about,
        }

    def _conversation(self) -> list[Json]:
        """A call that carries an earlier one's messages on replaces it. Unrelated calls follow each other."""
        threads: list[tuple[list[Any], list[Json]]] = []
        for call in self.calls:
            messages = read_messages(call["input"] + call["output"])
            outline = _outline(messages)
            if any(earlier[: len(outline)] == outline for earlier, _ in threads):
                continue
            threads = [each for each in threads if outline[: len(each[0])] != each[0]] + [(outline, messages)]
        return self._with_results([message for _, thread in threads for message in thread])

    def _with_results(self, messages: Sequence[Json]) -> list[Json]:
        """A tool's result that no later call was given is known only from the tool's own span."""
        results = {str(span["result"]["tool_call_id"]): span["result"] for span in self.parts if "result" in span}
        for message in messages:
            results.pop(str(message.get("tool_call_id")), None)
        whole = []
        for message in messages:
            ids = [call.get("id") for call in message.get("tool_calls") or ()]
            whole += [message, *({"role": "tool", **results.pop(each)} for each in ids if each in results)]
        return whole


def _outline(messages: Sequence[Json]) -> list[Any]:
    """What stays the same when an app sends a reply back as history, perhaps under new instructions."""
    return [
        (each["role"], [call.get("id") for call in each.get("tool_calls") or ()] or _said(each))
        for each in messages
        if each["role"] not in INSTRUCTORS
    ]


def _said(message: Json) -> str:
    content = message.get("content")
    return plain([{"role": "", "content": content}]).strip() if isinstance(content, str | list) else ""
