"""OpenAI's Chat Completions protocol, which Azure, vLLM, Ollama, llama.cpp and most gateways speak."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from review.calls.prompts import Prompt
from review.calls.providers.transport import Completion, Ending, Exchange, Label, TokenCount
from review.calls.settings import JudgeSettings

ENDINGS: dict[str | None, Ending] = {
    None: "finished",
    "stop": "finished",
    "eos": "finished",
    "length": "truncated",
    "content_filter": "refused",
}


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: TokenCount = 0
    completion_tokens: TokenCount = 0


class _Answer(BaseModel):
    choices: Annotated[list[_Choice], Field(min_length=1)]
    model: Label | None = None
    system_fingerprint: Label | None = None
    usage: _Usage | None = None


def complete(exchange: Exchange, prompt: Prompt, settings: JudgeSettings) -> Completion:
    # Azure's deployment URLs carry an api-version and take the key in a header of their own.
    deployment = "api-version=" in exchange.endpoint.base_url
    schema = prompt.unbounded_schema if deployment or ".azure.com" in exchange.endpoint.base_url else prompt.schema
    formats: dict[str, Any] = {
        "json_schema": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": schema},
        },
        "json_object": {"type": "json_object"},
    }
    body = {
        "model": exchange.endpoint.model,
        "messages": [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}],
        "response_format": formats.get(settings.output),
        "temperature": settings.temperature,
        "top_p": settings.top_p,
        "seed": settings.seed,
        "max_completion_tokens": settings.max_tokens,
        "reasoning_effort": settings.reasoning_effort,
    }
    headers = {"api-key": "{key}"} if deployment else {"authorization": "Bearer {key}"}
    # A caching gateway would answer a repeat with the first reply, and hide both noise and drift.
    answer = exchange.post("/chat/completions", body, {**headers, "cache-control": "no-cache"}, _Answer)
    choice, usage = answer.choices[0], answer.usage or _Usage()
    return Completion(
        text=choice.message.content or "",
        ending="refused" if choice.message.refusal else ENDINGS.get(choice.finish_reason, "other"),
        served_model=answer.model or "",
        fingerprint=answer.system_fingerprint or "",
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.completion_tokens,
    )
