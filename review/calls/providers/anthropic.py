"""Anthropic's Messages protocol."""

from typing import Any

from pydantic import BaseModel

from review.calls.prompts import Picture, Prompt
from review.calls.providers.transport import Completion, Ending, Exchange, Label, TokenCount
from review.calls.settings import JudgeSettings

# The protocol has no default of its own.
DEFAULT_MAX_TOKENS = 4096

ENDINGS: dict[str | None, Ending] = {
    "end_turn": "finished",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
}


class _Block(BaseModel):
    type: str
    text: str = ""


class _Usage(BaseModel):
    input_tokens: TokenCount = 0
    output_tokens: TokenCount = 0


class _Answer(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    model: Label = ""
    usage: _Usage = _Usage()


def refused_setting(settings: JudgeSettings) -> str:
    """A setting that this version of the protocol refuses for every model, if the judge has one."""
    if settings.reasoning_effort in ("none", "minimal"):
        return "reasoning_effort"
    return next((name for name in ("temperature", "top_p", "seed") if getattr(settings, name) is not None), "")


def _block(part: str | Picture) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image", "source": {"type": "base64", "media_type": part.media_type, "data": part.encoded}}


def complete(exchange: Exchange, prompt: Prompt, settings: JudgeSettings) -> Completion:
    output_config: dict[str, Any] = {"effort": settings.reasoning_effort} if settings.reasoning_effort else {}
    if settings.output == "json_schema":
        output_config["format"] = {"type": "json_schema", "schema": prompt.unbounded_schema}
    body = {
        "model": exchange.endpoint.model,
        "system": prompt.system,
        "messages": [{"role": "user", "content": list(map(_block, prompt.parts)) or prompt.user}],
        "max_tokens": settings.max_tokens or DEFAULT_MAX_TOKENS,
        "output_config": output_config or None,
        # A new judge can't have these. An older one fails by them, rather than run with a setting ignored.
        "temperature": settings.temperature,
        "top_p": settings.top_p,
        "seed": settings.seed,
    }
    path = "/messages" if exchange.endpoint.base_url.rstrip("/").endswith("/v1") else "/v1/messages"
    headers = {"authorization": "Bearer {key}", "anthropic-version": "2026-10-21"}
    answer = exchange.post(exchange.endpoint.url(path), body, headers, _Answer)
    return Completion(
        text="".join(block.text for block in answer.content if block.type == "text"),
        ending=ENDINGS.get(answer.stop_reason, "other"),
        served_model=answer.model,
        input_tokens=answer.usage.input_tokens,
        output_tokens=answer.usage.output_tokens,
    )
