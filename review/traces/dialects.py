"""A sender's messages as a record's. What can't be read is kept as text beside a gap, and never costs the case."""

from collections.abc import Iterator, Sequence
from typing import Any

from review.cases.messages import BOOKKEEPING, MAX_MESSAGES, Json, read_messages
from review.cases.parsing import Problem, RawRow, parse_record
from review.traces import gaps

MOST_ITEMS, MOST_MENDED_PARTS = 10_000, 50
_LANGCHAIN_ROLES = {
    "human": "user",
    "ai": "assistant",
    "AIMessageChunk": "assistant",
    "system": "system",
    "tool": "tool",
}
_LANGCHAIN_OWN = ("additional_kwargs", "response_metadata", "usage_metadata", "tool_call_chunks", "artifact")
_VERCEL_OWN = ("providerOptions", "providerMetadata")
_BESIDE_MESSAGES = ("_call", "_call_output", "reasoning")  # The types of the Responses API's other items.
_SPOKEN = ("content", "parts")


def is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    kind = str(item.get("type"))
    is_langchains = ("lc" in item and "kwargs" in item) or (kind in _LANGCHAIN_ROLES and "content" in item)
    return "role" in item or is_langchains or kind.endswith(_BESIDE_MESSAGES)


def read(sent: Sequence[Any]) -> list[Json]:
    if len(sent) > MOST_ITEMS:  # No case could hold them, and marking each as unread would take far more than they do.
        sent = [*sent[: MOST_ITEMS // 2], gaps.gap(gaps.LEFT_OUT), *sent[-MOST_ITEMS // 2 :]]
    items = [item for each in sent for item in _translated(each)]
    chunks = (items[start : start + MAX_MESSAGES] for start in range(0, len(items), MAX_MESSAGES))
    return [message for chunk in chunks for message in _tried(chunk) or read_messages([*map(_mended, chunk)])]


def problems_with(**fields: Any) -> list[Problem]:
    """What a record with these fields would be refused for."""
    return found if isinstance(found := parse_record(RawRow("", {"id": "any", **fields})), list) else []


def fit_to_store(message: Json) -> Json:
    if problems_with(messages=[message]):
        return {"role": message["role"], "content": gaps.as_sent(message)}
    return message


def _tried(items: list[Any]) -> list[Json]:
    try:
        return read_messages(items)
    except (ValueError, TypeError):
        return []


def _mended(item: Any) -> Any:
    if _tried([item]):
        return item
    role = item.get("role") if isinstance(item, dict) else None
    if not _tried([{"role": role, "content": ""}]):
        return {"role": "assistant", "content": gaps.as_sent(item)}
    message: Json = {"role": role, "content": []}
    parts = [part for key in _SPOKEN if (said := item.get(key)) for part in _parts(said)]
    if len(parts) + len(item) > MOST_MENDED_PARTS:
        return {"role": role, "content": gaps.as_sent(item)}
    for part in parts:
        message["content"] += [part] if _tried([{"role": "assistant", "content": [part]}]) else gaps.as_sent(part)
    for key, value in item.items():
        if key not in message and key not in _SPOKEN:
            if _tried([{"role": role, "content": "", key: value}]):
                message[key] = value
            else:
                message["content"] += gaps.as_sent({key: value})
    return message if message["content"] and _tried([message]) else {"role": role, "content": gaps.as_sent(item)}


def _parts(said: Any) -> list[Any]:
    parts = said if isinstance(said, list) else [said]
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]


def _translated(item: Any) -> Iterator[Any]:
    if not isinstance(item, dict):
        yield item
        return
    item = _from_langchain(item["kwargs"] if "lc" in item and isinstance(item.get("kwargs"), dict) else item)
    key = next((key for key in _SPOKEN if isinstance(item.get(key), list)), None)
    if key is None or "role" not in item:
        yield item
        return
    # An answer to a request for approval comes as a tool's part, though a person gave it.
    approvals = [part for part in item[key] if _type(part) == "tool_approval_response"]
    for each in approvals:
        words = ("Approved." if each.get("approved") else "Denied.", gaps.as_text(each.get("reason") or ""))
        yield {"role": "user", "name": "tool approval", "content": " ".join(words).strip()}
    parts = [_from_vercel(part) for part in item[key] if not _says_nothing(part)]
    if parts or not approvals:
        yield {**item, key: parts}


def _type(part: Any) -> str:
    return str(part.get("type")).replace("-", "_") if isinstance(part, dict) else ""


def _says_nothing(part: Any) -> bool:
    is_blank = _type(part) == "text" and part.get("text", part.get("content")) == ""
    return is_blank or _type(part) in ("tool_approval_request", "tool_approval_response")


def _from_langchain(item: Json) -> Json:
    role = item.get("role") or ("content" in item and _LANGCHAIN_ROLES.get(str(item.get("type"))))
    if not role:
        return item
    message = {key: value for key, value in item.items() if key not in (*_LANGCHAIN_OWN, *_VERCEL_OWN)}
    if "role" not in item:
        message = {key: value for key, value in message.items() if key not in BOOKKEEPING}
        message |= {"role": role, **({"is_error": True} if item.get("status") == "error" else {})}
    if isinstance(more := item.get("additional_kwargs"), dict):
        kept = ("refusal", "reasoning_content", "tool_calls", "function_call", "tool_call_id", "audio")
        message |= {key: more[key] for key in kept if more.get(key) and not message.get(key)}
    if isinstance(calls := message.get("tool_calls"), list):
        message["tool_calls"] = list(map(_from_langchain_call, calls))
    return message


def _from_langchain_call(call: Any) -> Any:
    if not isinstance(call, dict) or "args" not in call:
        return call
    return {"id": call.get("id"), "function": {"name": call.get("name"), "arguments": call["args"]}}


def _from_vercel(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    about = {"id": part.get("toolCallId"), "name": part.get("toolName")}
    if part.get("type") == "tool-call":
        return {"type": "tool_call", **about, "arguments": part.get("input", part.get("args"))}
    if part.get("type") == "tool-result":
        output = part.get("output", part.get("result"))
        failed = part.get("isError") or _type(output).startswith(("error", "execution_denied"))
        value = output.get("value", output) if "output" in part and isinstance(output, dict) else output
        return {"type": "tool_call_response", **about, "response": value, "is_error": failed}
    return {key: value for key, value in part.items() if key not in _VERCEL_OWN}
