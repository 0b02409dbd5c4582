"""What a span or an event is, in each sender's conventions, and what it says about its trace."""

import re
from typing import Any

from review.cases.messages import Json
from review.cases.records import MAX_NAME_LENGTH
from review.traces import gaps
from review.traces.otlp import Attributes, Event, Span
from review.traces.payloads import first, listed, parse, retrieved, said_by_call, said_by_tool

MOST_TAGS = 50
_KIND_KEYS = (
    *("langsmith.span.kind", "gen_ai.operation.name", "openinference.span.kind", "llm.request.type"),
    *("ai.operationId", "langfuse.observation.type"),
)
_VERCEL_CALLS = ("generatetext.dogenerate", "streamtext.dostream", "generateobject.dogenerate", "streamobject.dostream")
_KINDS = {
    **dict.fromkeys(["chat", "text_completion", "completion", "generate_content", "llm", "generation"], "call"),
    **{f"ai.{name}": "call" for name in _VERCEL_CALLS},
    **dict.fromkeys(["invoke_agent", "invoke_workflow"], "agent"),
    **dict.fromkeys(["execute_tool", "tool", "ai.toolcall"], "tool"),
    **dict.fromkeys(["retrieval", "retriever"], "retrieval"),
    **dict.fromkeys(["embeddings", "embedding", "reranker", "rerank", "prompt"], "step"),
    **dict.fromkeys(["evaluator", "evaluation", "evaluate", "guardrail"], "evaluator"),
}
_PYDANTIC_JUDGES = ("judge_output", "judge_input_output", "judge_output_expected", "judge_input_output_expected")
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "developer", "user", "assistant", "tool")}
# Record fields and metadata, and the attributes that give them.
_ABOUT = {
    "release": ("service.version", "langfuse.release"),
    "domain": ("judgegov.domain",),
    "impact": ("judgegov.impact",),
    "service": ("service.name",),
    "environment": ("deployment.environment.name", "deployment.environment", "langfuse.environment"),
    "session": (
        *("gen_ai.conversation.id", "session.id", "ai.telemetry.metadata.sessionId"),
        *("langsmith.metadata.session_id", "langsmith.metadata.thread_id"),
    ),
    "user": (
        *("user.id", "enduser.id", "langfuse.user.id", "langsmith.metadata.user_id", "ai.telemetry.metadata.userId"),
        *("traceloop.association.properties.user_id", "gen_ai.user", "llm.user"),
    ),
    "prompt": ("gen_ai.prompt.name", "langfuse.observation.prompt.name", "langsmith.metadata.lc_hub_repo"),
    "prompt_version": (
        *("gen_ai.prompt.version", "llm.prompt_template.version", "langfuse.observation.prompt.version"),
        *("langsmith.metadata.lc_hub_commit_hash", "traceloop.prompt.version"),
    ),
}
_ABOUT_KEYS = {key for keys in _ABOUT.values() for key in keys}
_TAGS = ("tag.tags", "langfuse.trace.tags", "langsmith.span.tags", "ai.telemetry.metadata.tags", "logfire.tags")
_LANGCHAIN_TAGS = ("seq:step:", "graph:step:", "map:key:", "langsmith:")
_MODEL = (
    *("gen_ai.response.model", "llm.response.model_name", "llm.model_name", "langfuse.observation.model.name"),
    *("ai.response.model", "gen_ai.request.model", "ai.model.id"),
)
_CONTROLS = re.compile(r"[\x00-\x1f]")


def kind_of(found: Attributes) -> str:
    """Empty for a span that only holds others, such as a web request or a chain."""
    if found.get("gen_ai.agent.name") in _PYDANTIC_JUDGES:
        return "evaluator"
    kind = next(filter(None, (_KINDS.get(str(found[key]).lower()) for key in _KIND_KEYS if key in found)), "")
    return kind or ("evaluator" if "evaluator_name" in found or "gen_ai.evaluation.name" in found else "")


def part_of_span(span: Span) -> Json:
    """All that a case needs of it. Its other attributes are never stored."""
    found, kind = span.attributes, kind_of(span.attributes)
    part = {
        "span": span.span_id,
        "parent": span.parent_id,
        "root": span.is_root or found.get("langfuse.internal.is_app_root") is True,
        "at": span.start,
        "kind": kind,
        "failed": span.failed or found.get("langfuse.observation.level") == "ERROR",
        "about": _about(span.resource) | _about(found),
        "tags": _tags(first(found, *_TAGS)),
        **retrieved(found, is_retrieval=kind == "retrieval"),
    }
    if kind in ("call", "agent"):
        part |= {"model": _name(first(found, *_MODEL)), **said_by_call(found)}
    elif kind == "tool":
        part |= said_by_tool(found)
    if span.lost_attributes and (kind in ("call", "retrieval") or any(key.startswith("llm.") for key in found)):
        part["gaps"].append(gaps.DROPPED)
    return {key: value for key, value in part.items() if value}


def _about(found: Attributes) -> Json:
    if _ABOUT_KEYS.isdisjoint(found):
        return {}
    return {name: value for name, keys in _ABOUT.items() if (value := _name(first(found, *keys)))}


def _name(value: Any) -> str:
    """One short line. A resource's is repeated for each of its spans, however long it was sent."""
    if value is None or isinstance(value, list | dict):
        return "" if value is None else "(not a name)"
    return _CONTROLS.sub(" ", str(value)[:MAX_NAME_LENGTH]).strip()


def _tags(sent: Any) -> list[str]:
    tags = parse(sent).value
    names = map(_name, (tags.split(",", MOST_TAGS) if isinstance(tags, str) else listed(tags))[:MOST_TAGS])
    return [name for name in names if name and not name.startswith(_LANGCHAIN_TAGS)]


def part_of_event(event: Event) -> Json | None:
    """Some senders put a call's messages in events: all in one, or one in each."""
    if event.name == "gen_ai.client.inference.operation.details":
        said = said_by_call(event.attributes)
    elif event.name in _MESSAGE_EVENTS or event.name == "gen_ai.choice":
        said = _said_by_event(event)
    else:
        return None
    said = {side: messages for side, messages in said.items() if messages}
    return {"of": event.span_id, "at": event.at, **said} if said else None


def _said_by_event(event: Event) -> Json:
    body, is_cut = parse(event.body or event.attributes.get("gen_ai.event.content"))
    body, cut = body if isinstance(body, dict) else {}, [gaps.gap(gaps.CUT_SHORT)] * is_cut
    if event.name in _MESSAGE_EVENTS:
        return {"input": _event_message(_MESSAGE_EVENTS[event.name], body) + cut}
    is_first = not body.get("index") and isinstance(body.get("message"), dict)
    return {"output": (_event_message("assistant", body["message"]) if is_first else []) + cut}


def _event_message(role: str, body: Json) -> list[Json]:
    calls = body.get("tool_calls")
    if not (body.get("content") or (calls and '"arguments"' in gaps.as_text(calls))):
        return []  # Without content capture, the events still come.
    message = {"role": body.get("role") or role, "content": body.get("content"), "tool_calls": calls}
    return [{key: value for key, value in (message | {"tool_call_id": body.get("id")}).items() if value}]
