"""Where each sender puts a call's messages, its tools and retrieved documents. `dialects` reads what is found."""

import re
from typing import Any, NamedTuple

from pydantic_core import from_json

from judgegov.base import exact_json
from review.cases.messages import Json
from review.traces import gaps
from review.traces.dialects import is_message
from review.traces.otlp import Attributes
from review.traces.wire import json_has_too_many, storable

# A whole request or reply in one attribute: Langfuse, LangSmith, and Vercel's AI SDK before version 7.
_REQUESTS = ("langfuse.observation.input", "gen_ai.prompt", "ai.prompt.messages")
_REPLIES = ("langfuse.observation.output", "gen_ai.completion")
_RESULTS = ("gen_ai.tool.call.result", "output.value", "ai.toolCall.result", *_REPLIES)
_DEFINING = ("function", "input_schema")
_OPENS_JSON = re.compile(r'\s*(\[\s*)*\{\s*"')


class Parsed(NamedTuple):
    value: Any
    is_cut: bool = False


def parse(sent: Any) -> Parsed:
    """Text that is no JSON stays text. Of JSON that a length limit cut short, as much is read as there is."""
    if not isinstance(sent, str):
        return Parsed(sent)
    if json_has_too_many(written := storable(sent.encode())):
        return Parsed(sent[: gaps.SHOWN_CHARACTERS], is_cut=True)
    try:
        return Parsed(exact_json.loads(written))
    except (ValueError, RecursionError):
        if not _OPENS_JSON.match(sent):
            return Parsed(sent)
    try:
        return Parsed(from_json(written, allow_partial="trailing-strings"), is_cut=True)
    except ValueError:
        return Parsed(sent, is_cut=True)


def said_by_call(found: Attributes) -> Json:
    instructions = parse(found.get("gen_ai.system_instructions"))
    request, reply = parse(first(found, "gen_ai.input.messages", *_REQUESTS)), parse(_reply(found))
    system = [{"role": "system", "parts": listed(instructions.value)}] if instructions.value else []
    given = _declared(request, found.get("gen_ai.input.messages")) or _given(request.value)
    given = given or _flattened(found, "user", "llm.input_messages", "gen_ai.prompt")
    replies = _declared(reply, found.get("gen_ai.output.messages")) or _replies(reply.value)
    replies = replies or _flattened(found, "assistant", "llm.output_messages", "gen_ai.completion")
    if all(map(_is_empty, replies)):  # LiteLLM has a reply's tool calls in the older attributes alone.
        replies = _flattened(found, "assistant", "gen_ai.completion") or replies
    given = given or [{"role": "user", "content": each.get("text")} for each in items(found, "llm.prompts", "prompt")]
    texts = (each.get("text") for each in items(found, "llm.choices", "completion"))
    replies = replies or [{"role": "assistant", "content": text} for text in texts]
    return {
        "input": [
            *system,
            *[gaps.gap(gaps.CUT_SHORT)] * instructions.is_cut,
            *(each for each in given if not _is_definition(each)),
            *[gaps.gap(gaps.CUT_SHORT)] * request.is_cut,
        ],
        "output": [*replies, *[gaps.gap(gaps.CUT_SHORT, "assistant")] * reply.is_cut],
        "tools": _tools(found, request.value) or [each["content"] for each in given if _is_definition(each)],
    }


def said_by_tool(found: Attributes) -> Json:
    result, call_id = first(found, *_RESULTS), first(found, "gen_ai.tool.call.id", "tool.id", "ai.toolCall.id")
    schema = parse(found.get("tool.parameters")).value
    definition = {"name": found.get("tool.name"), "description": found.get("tool.description"), "parameters": schema}
    return {
        "result": None if result is None else {"tool_call_id": call_id, "content": result},
        "tools": [definition] if schema and definition["name"] else [],
    }


def retrieved(found: Attributes, *, is_retrieval: bool) -> Json:
    sent, is_cut = parse(first(found, "gen_ai.retrieval.documents", *(_REPLIES if is_retrieval else ())))
    sent = sent.get("documents", sent) if isinstance(sent, dict) else sent
    sources = filter(None, map(_source, (*listed(sent), *items(found, "retrieval.documents", "document"))))
    return {"sources": list(sources), "gaps": [gaps.ALSO_LEFT_OUT] * is_cut}


def _source(sent: Any) -> Json:
    document = sent if isinstance(sent, dict) else {"text": sent}
    source = {"id": document.get("id"), "title": first(document, "title", "name"), "url": document.get("url")}
    source["text"] = first(document, "content", "text", "page_content")
    known = {key: gaps.as_text(value) for key, value in source.items() if value is not None}
    return known or ({"text": gaps.as_text(sent)} if sent else {})


def _reply(found: Attributes) -> Any:
    text = first(found, "ai.response.text", "ai.response.object", "ai.result.text")
    calls = parse(first(found, "ai.response.toolCalls", "ai.result.toolCalls"))
    if (whole := first(found, "gen_ai.output.messages", *_REPLIES)) or (text is None and not calls.value):
        return whole
    parts = [{"type": "reasoning", "text": found.get("ai.response.reasoning")}, {"type": "text", "text": text or ""}]
    parts += [{"type": "tool-call", **each} for each in listed(calls.value) if isinstance(each, dict)]
    return [{"role": "assistant", "content": parts}, *[gaps.gap(gaps.CUT_SHORT, "assistant")] * calls.is_cut]


def _declared(parsed: Parsed, as_messages: Any) -> list[Any]:
    """A list that was sent as messages is read as that, whatever it holds."""
    return parsed.value if as_messages and isinstance(parsed.value, list) else []


def _given(request: Any) -> list[Any]:
    if isinstance(request, dict) and not is_message(request) and (turns := first(request, "messages", "input")):
        system = first(request, "system", "instructions")
        return [*([{"role": "system", "content": system}] if system else []), *_as_messages(turns, "user")]
    return _as_messages(request, "user")


def _replies(reply: Any) -> list[Any]:
    """OpenAI's two shapes and LangChain's hold the messages among much else."""
    for key in ("choices", "generations", "output") if isinstance(reply, dict) and "role" not in reply else ():
        found = [each.get("message", each) if isinstance(each, dict) else each for each in _flat(reply.get(key))]
        if found and all(map(is_message, found)):
            return found
    return _as_messages(reply, "assistant")


def _as_messages(value: Any, role: str) -> list[Any]:
    if any(map(is_message, found := _flat(value))):
        return found
    return [] if value in (None, "", [], {}) else [{"role": role, "content": gaps.as_text(value)}]


def _flat(value: Any) -> list[Any]:
    """LangChain sends a batch of one conversation."""
    return [item for each in listed(value) for item in (each if isinstance(each, list) else [each])]


def _is_empty(message: Any) -> bool:
    return isinstance(message, dict) and message.get("parts") == []


def _is_definition(message: Any) -> bool:
    """Langfuse's handler for LangChain lists the tools as if they were messages."""
    if not isinstance(message, dict) or message.get("role") != "tool" or "tool_call_id" in message:
        return False
    return isinstance(content := message.get("content"), dict) and not content.keys().isdisjoint(_DEFINING)


def _tools(found: Attributes, request: Any) -> list[Any]:
    whole = listed(parse(first(found, "gen_ai.tool.definitions", "ai.prompt.tools")).value)
    schemas = [each.get("json_schema") for each in items(found, "llm.tools", "tool")]
    functions = items(found, "llm.request.functions", "function")
    settings = (request, parse(found.get("llm.invocation_parameters")).value)
    return (
        [parse(each).value for each in whole or schemas]
        or [each | {"parameters": parse(each.get("parameters")).value} for each in functions]
        or [tool for each in settings if isinstance(each, dict) for tool in listed(each.get("tools"))]
    )


def _flattened(found: Attributes, role: str, *prefixes: str) -> list[Json]:
    messages = next(filter(None, (items(found, prefix, "message") for prefix in prefixes)), [])
    return [_flattened_message(each, role) for each in messages]


def _flattened_message(found: Attributes, role: str) -> Json:
    parts = [_flattened_part(each) for each in items(found, "contents", "message_content")]
    calls = [
        {
            "id": each.get("id"),
            "function": {key: first(each, f"function.{key}", key) for key in ("name", "arguments")},
        }
        for each in items(found, "tool_calls", "tool_call")
    ]
    if name := first(found, "function_call_name", "function_call.name"):
        arguments = first(found, "function_call_arguments_json", "function_call.arguments")
        calls.append({"function": {"name": name, "arguments": arguments}})
    about = {"tool_calls": calls, "tool_call_id": found.get("tool_call_id"), "name": found.get("name")}
    content = found.get("content")
    if parts:
        content = parts if not content or _repeats(str(content), parts) else [content, *parts]
    return {"role": found.get("role", role), "content": content} | {k: v for k, v in about.items() if v}


def _repeats(flat: str, parts: list[Json]) -> bool:
    """Some senders give a message's text twice: in its parts, and joined."""
    joined = "".join(str(part["text"]) for part in parts if part["type"] == "text")
    return "".join(flat.split()) == "".join(joined.split())


def _flattened_part(found: Attributes) -> Json:
    kind = found.get("type", "text")
    if kind in ("text", "reasoning"):
        return {"type": kind, "text": found.get("text", "")}
    address = next((value for key, value in found.items() if key.endswith(".url")), None)
    return {"type": "image" if kind == "image" else "file", "url": address}


def items(found: Attributes, prefix: str, noun: str) -> list[Attributes]:
    """A list that was flattened into keys of the form `prefix.0.noun.field`."""
    by_place: dict[int, Attributes] = {}
    start = f"{prefix}."
    for key in [key for key in found if key.startswith(start)]:
        place, _, field = key[len(start) :].partition(".")
        if place.isdecimal() and len(place) < 7:
            by_place.setdefault(int(place), {})[field.removeprefix(f"{noun}.")] = found[key]
    return [by_place[place] for place in sorted(by_place)]


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def first(found: Attributes, *keys: str) -> Any:
    for key in keys:
        if (value := found.get(key)) is not None:
            return value
    return None
