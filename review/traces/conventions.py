"""What a span or an event says, in OpenTelemetry's GenAI conventions or in OpenInference's."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from judgegov.base import exact_json
from review.traces.otlp import Attributes, Event, Span

Json = dict[str, Any]
EVALUATION = "gen_ai.evaluation.result"
_KINDS = {
    **dict.fromkeys(["chat", "text_completion", "generate_content", "LLM"], "call"),
    **dict.fromkeys(["invoke_agent", "invoke_workflow"], "agent"),
    **dict.fromkeys(["execute_tool", "TOOL"], "tool"),
    "EVALUATOR": "evaluator",
    "GUARDRAIL": "evaluator",
}
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "developer", "user", "assistant", "tool")}
# Record fields and metadata, and the attributes that give them.
_ABOUT = {
    "release": ("service.version",),
    "domain": ("judgegov.domain",),
    "impact": ("judgegov.impact",),
    "service": ("service.name",),
    "environment": ("deployment.environment.name", "deployment.environment"),
    "session": ("gen_ai.conversation.id", "session.id"),
}
_MODEL = ("gen_ai.response.model", "llm.response.model_name", "llm.model_name", "gen_ai.request.model")


class Evaluation(NamedTuple):
    trace_id: str
    name: Any
    label: Any
    score: Any
    explanation: Any
    error: Any = None
    by_person: bool = False


def part_of_span(span: Span) -> Json:
    """All that a case needs of it. Its other attributes are never stored."""
    found, both = span.attributes, span.resource | span.attributes
    kinds = (_KINDS.get(str(found.get(key))) for key in ("gen_ai.operation.name", "openinference.span.kind"))
    kind = next(filter(None, kinds), "")
    part = {
        "span": span.span_id,
        "parent": span.parent_id,
        "root": span.is_root,
        "at": span.start,
        "kind": kind,
        "failed": span.failed,
        "about": {name: str(value) for name, keys in _ABOUT.items() if (value := _first(both, *keys)) is not None},
        "sources": list(_sources(found)),
    }
    if kind in ("call", "agent"):
        part |= {"model": str(_first(found, *_MODEL) or ""), **_messages(found)}
    elif kind == "tool" and (result := _first(found, "gen_ai.tool.call.result", "output.value")) is not None:
        part["result"] = {"tool_call_id": _first(found, "gen_ai.tool.call.id", "tool.id"), "content": result}
    return {key: value for key, value in part.items() if value}


def part_of_event(event: Event) -> Json | None:
    """Some senders put a call's messages in events: all in one, or one in each."""
    body = _parsed(event.body or event.attributes.get("gen_ai.event.content"))
    body = body if isinstance(body, dict) else {}
    if event.name == "gen_ai.client.inference.operation.details":
        said = _messages(event.attributes)
    elif event.name in _MESSAGE_EVENTS:
        said = {"input": _event_message(_MESSAGE_EVENTS[event.name], body)}
    elif event.name == "gen_ai.choice" and not body.get("index") and isinstance(body.get("message"), dict):
        said = {"output": _event_message("assistant", body["message"])}
    else:
        return None
    said = {side: messages for side, messages in said.items() if messages}
    return {"of": event.span_id, "at": event.at, **said} if said else None


def _event_message(role: str, body: Json) -> list[Json]:
    calls = body.get("tool_calls")
    if not (body.get("content") or (calls and b'"arguments"' in orjson.dumps(calls))):
        return []  # Without content capture, the events still come.
    message = {"role": body.get("role") or role, "content": body.get("content"), "tool_calls": calls}
    return [{key: value for key, value in (message | {"tool_call_id": body.get("id")}).items() if value}]


def evaluation_in(event: Event) -> Evaluation:
    said = (event.attributes.get(f"gen_ai.evaluation.{key}") for key in ("score.label", "score.value", "explanation"))
    label, score, explanation = said
    name, error = event.attributes.get("gen_ai.evaluation.name"), event.attributes.get("error.type")
    return Evaluation(event.trace_id, name, label, score, explanation, error)


def evaluations_of(span: Span) -> Iterator[Evaluation]:
    yield from (evaluation_in(event) for event in span.events if event.name == EVALUATION)
    for prefix in ("evaluations", "trace.evaluations"):
        for said in _items(span.attributes, prefix, "evaluation"):
            name, label, score, explanation = map(said.get, ("name", "label", "score", "explanation"))
            yield Evaluation(
                span.trace_id, name, label, score, explanation, None, said.get("annotator_kind") == "HUMAN"
            )


def _messages(found: Attributes) -> Json:
    instructions, given, replies = (
        _listed(found.get(f"gen_ai.{key}")) for key in ("system_instructions", "input.messages", "output.messages")
    )
    given = given or [_flattened_message(each) for each in _items(found, "llm.input_messages", "message")]
    replies = replies or [_flattened_message(each) for each in _items(found, "llm.output_messages", "message")]
    given = given or [{"role": "user", "content": each.get("text")} for each in _items(found, "llm.prompts", "prompt")]
    texts = (each.get("text") for each in _items(found, "llm.choices", "completion"))
    replies = replies or [{"role": "assistant", "content": text} for text in texts]
    system = [{"role": "system", "parts": instructions}] if instructions else []
    return {"input": system + given, "output": replies}


def _flattened_message(found: Attributes) -> Json:
    parts = [_flattened_part(each) for each in _items(found, "contents", "message_content")]
    calls = [
        {"id": each.get("id"), "function": {key: each.get(f"function.{key}") for key in ("name", "arguments")}}
        for each in _items(found, "tool_calls", "tool_call")
    ]
    if name := found.get("function_call_name"):
        calls.append({"function": {"name": name, "arguments": found.get("function_call_arguments_json")}})
    about = {"tool_calls": calls, "tool_call_id": found.get("tool_call_id"), "name": found.get("name")}
    content = [*filter(None, [found.get("content")]), *parts] if parts else found.get("content")
    return {"role": found.get("role", "assistant"), "content": content} | {k: v for k, v in about.items() if v}


def _flattened_part(found: Attributes) -> Json:
    kind = found.get("type", "text")
    if kind in ("text", "reasoning"):
        return {"type": kind, "text": found.get("text", "")}
    address = next((value for key, value in found.items() if key.endswith(".url")), None)
    return {"type": "image" if kind == "image" else "file", "url": address}


def _sources(found: Attributes) -> Iterator[Json]:
    listed = _listed(found.get("gen_ai.retrieval.documents"))
    for each in (*listed, *_items(found, "retrieval.documents", "document")):
        document = each if isinstance(each, dict) else {"text": each}
        source = {"id": document.get("id"), "title": _first(document, "title", "name"), "url": document.get("url")}
        source["text"] = _first(document, "content", "text")
        if source := {key: str(value) for key, value in source.items() if value is not None}:
            yield source


def _items(found: Attributes, prefix: str, noun: str) -> list[Attributes]:
    """OpenInference flattens a list into keys of the form `prefix.0.noun.field`."""
    items: dict[int, Attributes] = {}
    start = f"{prefix}."
    for key in [key for key in found if key.startswith(start)]:
        place, _, field = key[len(start) :].partition(".")
        if place.isdecimal() and len(place) < 7:
            items.setdefault(int(place), {})[field.removeprefix(f"{noun}.")] = found[key]
    return [items[place] for place in sorted(items)]


def _parsed(value: Any) -> Any:
    """JSON that a length limit cut short stays text, which is then refused as no message."""
    try:
        return exact_json.loads(value.encode()) if isinstance(value, str) else value
    except orjson.JSONDecodeError:
        return value


def _listed(value: Any) -> list[Any]:
    value = _parsed(value)
    return value if isinstance(value, list) else [value] if value else []


def _first(found: Attributes, *keys: str) -> Any:
    return next((found[key] for key in keys if found.get(key) is not None), None)
