"""Conversations. Four vendors' shapes are read here, once, into the OpenAI chat shape that is stored and exported."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal, NotRequired

import orjson
from pydantic import with_config
from typing_extensions import TypedDict

MAX_MESSAGES = 2000
Json = dict[str, Any]

# Kept and exported, but never shown: it says nothing of the conversation, and some of it names the generator.
BOOKKEEPING = frozenset(
    {"id", "type", "status", "model", "usage", "index", "phase", "metadata", "timestamp", "logprobs", "annotations"}
    | {"finish_reason", "stop_reason", "stop_sequence", "cache_control", "provider_specific_fields"}
)
MEDIA = {"image_url": "image", "input_audio": "audio", "file": "file"}
_CHAT_PARTS = ("text", "refusal", "gap", *MEDIA)  # A gap is our own: it says what is missing in its place.
_SAID = ("content", "parts", "tool_calls", "function_call", "refusal", "reasoning_content", "reasoning", "audio")
_FIELDS = ("role", "name", "tool_call_id", "is_error", *_SAID)


class Function(TypedDict):
    name: str
    arguments: str


class ToolCall(TypedDict):
    id: NotRequired[str]
    type: Literal["function"]
    function: Function


@with_config(extra="allow")
class Message(TypedDict):
    """In the OpenAI chat shape. OpenAI Responses items, Anthropic blocks and OpenTelemetry GenAI parts are read too."""

    role: str
    content: NotRequired[str | list[Json] | None]
    tool_calls: NotRequired[list[ToolCall] | None]
    tool_call_id: NotRequired[str | None]
    name: NotRequired[str | None]
    refusal: NotRequired[str | None]
    reasoning_content: NotRequired[str | None]
    is_error: NotRequired[bool | None]


def read_messages(items: Any) -> list[Json]:
    """One message or a list, in any of the shapes. What is in the chat shape already comes back equal.

    Raises ValueError, which names the message and what was not understood.
    """
    items = [items] if isinstance(items, dict) else items
    if not isinstance(items, list):
        raise ValueError("must be a list of messages")
    if len(items) > MAX_MESSAGES:
        raise ValueError(f"has more than the limit of {MAX_MESSAGES:,} messages")
    messages: list[Json] = []
    for number, item in enumerate(items, 1):
        try:
            if not isinstance(item, dict) or not ("role" in item or "type" in item):
                raise ValueError("must be an object with a role")
            if "role" in item:
                messages += _from_message(item)
            else:  # The Responses API lists reasoning, calls and their outputs beside the messages.
                _add_part(messages, "assistant", item)
        except ValueError as error:
            raise ValueError(f"message {number}: {error}") from None
    return messages


def _from_message(item: Json) -> list[Json]:
    role = str(item["role"]).strip() if isinstance(item["role"], str | int) else ""
    if not (0 < len(role) <= 200 and role.isprintable()):
        raise ValueError("its role must be a short name, such as user or assistant")
    if len(item) == 2 and isinstance(item.get("content"), str):
        return [{"role": role, "content": item["content"]}]
    _refuse_unknown(item, _FIELDS)
    if item.keys().isdisjoint(_SAID):
        raise ValueError("it has no content")
    message = {**item, "role": role}
    if message.get("function_call"):
        message["tool_calls"] = [{"function": message.pop("function_call")}]
    if message.get("tool_calls"):
        message["tool_calls"] = [_chat_call(call) for call in _objects(message["tool_calls"], "tool_calls")]
    if message.get("reasoning"):
        message["reasoning_content"] = _text(message.pop("reasoning"))
    if message.get("parts") and message.get("content"):
        raise ValueError("it has both content and parts")
    if "parts" in message:
        message["content"] = message.pop("parts") or message.get("content")
    content = message.get("content")
    if role == "tool" and not _is_parts(content) and content is not None:
        return [{**message, "content": _text(content)}]
    if not isinstance(content, list | dict):
        return [message]
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in _listed(content)]
    if all(map(_is_chat_part, _objects(parts, "content"))):
        return [{**message, "content": parts}]
    return _split(message, parts)


def _split(message: Json, parts: list[Json]) -> list[Json]:
    """Calls and results that stand among the parts become those of messages, in the order given."""
    messages: list[Json] = []
    for part in parts:
        _add_part(messages, message["role"], part)
    own = next((each for each in messages if each["role"] == message["role"]), None)
    if own is None and (not messages or any(message.get(key) for key in _SAID if key != "content")):
        messages.append(own := {"role": message["role"], "content": None})
    if own is not None:
        calls = [*own.get("tool_calls", ()), *(message.get("tool_calls") or ())]
        own |= {key: value for key, value in message.items() if key not in own}
        own |= {"tool_calls": calls} if calls else {}
    for each in messages:
        each["content"] = _simplest(each["content"])
    return messages


def _add_part(messages: list[Json], role: str, part: Json) -> None:
    def current(*unless_it_has: str) -> Json:
        if not messages or messages[-1]["role"] != role or any(map(messages[-1].get, unless_it_has)):
            messages.append({"role": role, "content": None})
        return messages[-1]

    kind = str(part.get("type"))
    if kind in ("thinking", "reasoning", "redacted_thinking"):
        if thought := "\n\n".join(_thoughts(part)):
            current("content", "tool_calls", "reasoning_content")["reasoning_content"] = thought
    elif kind.endswith(("tool_result", "_call_output", "tool_call_response")):
        messages.append(_result(part))
    elif kind.endswith(("tool_use", "_call")):
        caller = current()
        caller["tool_calls"] = caller.get("tool_calls") or []
        caller["tool_calls"].append(call := _call(part))
        # A tool that the vendor runs itself holds its own outcome.
        if outcome := _first(part, "error", "output", "outputs", "results", "result"):
            messages.append(_result({"id": call.get("id"), "output": outcome, "is_error": part.get("error")}))
    else:
        message = current("tool_calls", "tool_call_id")
        if not isinstance(message.get("content"), list):
            message["content"] = [{"type": "text", "text": message["content"]}] if message.get("content") else []
        message["content"].append(_content_part(part))


def _thoughts(part: Json) -> Iterator[str]:
    """The readable ones. Signatures and encrypted reasoning serve only the vendor that wrote them."""
    for key in ("thinking", "text", "summary", "content"):
        for piece in _listed(part.get(key) or []):
            yield _text(piece.get("text", "") if isinstance(piece, dict) else piece)


def _chat_call(call: Json) -> Json:
    _refuse_unknown(call, ("function", "custom"))
    inner = call.get("function") or call.get("custom")
    if not isinstance(inner, dict) or not inner.get("name"):
        raise ValueError("a tool call needs a function with a name")
    _refuse_unknown(inner, ("name", "arguments", "input"))
    return _call({**inner, "type": "function_call", "id": call.get("id")})


def _call(part: Json) -> Json:
    outcome = ("call_id", "name", "error", "output", "outputs", "results", "result")
    rest = {key: value for key, value in part.items() if key not in BOOKKEEPING and key not in outcome}
    arguments = _first(part, "arguments", "input", "action")
    function = {
        "name": _text(part.get("name") or part["type"].removesuffix("_call")),
        "arguments": _text({key: value for key, value in rest.items() if value} if arguments is None else arguments),
    }
    call_id = _first(part, "call_id", "id")
    return {**({} if call_id is None else {"id": _text(call_id)}), "type": "function", "function": function}


def _result(part: Json) -> Json:
    output = _first(part, "content", "output", "response", "result", "server_tool_call_response")
    if _is_parts(output) and all(_is_content(each) for each in _listed(output)):
        content = _simplest([_content_part(each) for each in _listed(output)])
    else:
        content = "" if output is None else _text(output)
    call_id = _first(part, "tool_use_id", "call_id", "id")
    about = {"tool_call_id": call_id is not None and _text(call_id), "name": part.get("name")}
    about["is_error"] = bool(part.get("is_error"))
    return {"role": "tool", **{key: value for key, value in about.items() if value}, "content": content}


_TEXT_TYPES = ("text", "input_text", "output_text")
_MEDIA_TYPES = ("image", "input_image", "computer_screenshot", "document", "input_file", "file", "blob", "uri", "audio")


def _is_content(part: Json) -> bool:
    return _is_chat_part(part) or part["type"] in (*_TEXT_TYPES, *_MEDIA_TYPES)


def _content_part(part: Json) -> Json:
    if _is_chat_part(part):
        return part
    kind, source = part.get("type"), part["source"] if isinstance(part.get("source"), dict) else part
    if kind in _TEXT_TYPES:
        if not isinstance(text := _first(part, "text", "content"), str):
            raise ValueError(f"a part of type {kind} needs its text")
        notes = {key: value for key, value in part.items() if key not in ("type", "text", "content") and value}
        return {"type": "text", "text": text, **notes}
    if kind == "document" and source.get("type") == "text":
        return {
            "type": "text",
            "text": "\n\n".join(_text(each) for each in (part.get("title"), source.get("data")) if each),
        }
    if kind not in _MEDIA_TYPES:
        raise ValueError(f"{str(kind)[:60]!r} is not a known type of part")
    mime = _first(source, "media_type", "mime_type", "mimeType") or "application/octet-stream"
    inline = _first(source, "data", "content")
    address = f"data:{mime};base64,{inline}" if inline else _first(source, "url", "uri", "image_url", "file_url")
    if address and (part.get("modality") == "image" or "image" in kind or "screenshot" in kind):
        return {"type": "image_url", "image_url": {"url": _text(address)}}
    file = {"file_data" if inline else "url": address, "filename": _first(part, "filename", "title")}
    file |= {key: source[key] for key in ("file_id", "file_data") if key in source}
    return {"type": "file", "file": {key: value for key, value in file.items() if value}}


def _is_chat_part(part: Json) -> bool:
    kind = part.get("type")
    return kind in _CHAT_PARTS and isinstance(part.get(kind), dict if kind in MEDIA else str)


def _is_parts(value: Any) -> bool:
    """A tool may return any JSON, so only a list of parts that we know is taken for one."""
    return (
        isinstance(value, list)
        and all(isinstance(each, dict) and isinstance(each.get("type"), str) for each in value)
        and all(_is_content(each) or each["type"].endswith(("tool_result", "tool_call_response")) for each in value)
        and bool(value)
    )


def _simplest(parts: Any) -> Any:
    only_text = isinstance(parts, list) and len(parts) == 1 and parts[0].keys() == {"type", "text"}
    return parts[0]["text"] if only_text else parts


def _refuse_unknown(found: Json, known: Collection[str]) -> None:
    for key, value in found.items():
        if value and key not in known and key not in BOOKKEEPING:
            close = difflib.get_close_matches(key.lower()[:60], known, n=1)
            advice = f"did you mean {close[0]}?" if close else "put fields of your own under metadata"
            raise ValueError(f"{key[:60]} is not a known field; {advice}")


def _objects(value: Any, name: str) -> list[Json]:
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        raise ValueError(f"its {name} must be a list of objects")
    return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _first(found: Mapping[str, Any], *keys: str) -> Any:
    return next((found[key] for key in keys if found.get(key) is not None), None)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()
