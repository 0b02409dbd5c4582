"""OpenAI's Chat Completions protocol, which Azure, vLLM, Ollama, llama.cpp and most gateways speak."""

from functools import partial
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from review.calls.failures import Cause, NoVerdict
from review.calls.prompts import Picture, Prompt
from review.calls.providers import ollama
from review.calls.providers.logprobs import with_logprobs
from review.calls.providers.transport import Completion, Ending, Exchange, Label, TokenCount
from review.calls.settings import JudgeSettings

ENDINGS: dict[str | None, Ending] = {
    None: "finished",
    "stop": "finished",
    "eos": "finished",
    "length": "truncated",
    "model_length": "truncated",
    "content_filter": "refused",
    "sensitive": "refused",
}
# The server gave up, not the model.
BROKEN_OFF = ("error", "abort", "network_error", "insufficient_system_resource")


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        """Mistral's reasoning models answer in parts, of which some are thinking."""
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: Any = None


class _Usage(BaseModel):
    prompt_tokens: TokenCount = 0
    completion_tokens: TokenCount = 0
    total_tokens: TokenCount | None = None

    @property
    def output_tokens(self) -> int:
        """xAI and Google bill reasoning as output, and count it only in the total."""
        return max(self.completion_tokens, (self.total_tokens or 0) - self.prompt_tokens)


class _Answer(BaseModel):
    choices: Annotated[list[_Choice], Field(min_length=1)]
    model: Label | None = None
    system_fingerprint: Label | None = None
    usage: _Usage | None = None


def complete(exchange: Exchange, prompt: Prompt, settings: JudgeSettings) -> Completion:
    if not ollama.is_known(exchange.endpoint):
        completion = with_logprobs(exchange, partial(_chat, exchange, prompt, settings))
        if completion.fingerprint != ollama.FINGERPRINT:
            return completion
    return ollama.complete(exchange, prompt, settings)


def _part(part: str | Picture) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": f"data:{part.media_type};base64,{part.encoded}"}}


def _chat(exchange: Exchange, prompt: Prompt, settings: JudgeSettings, logprobs: bool) -> Completion:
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
    asked = list(map(_part, prompt.parts)) or prompt.user
    body = {
        "model": exchange.endpoint.model,
        "messages": [{"role": "system", "content": prompt.system}, {"role": "user", "content": asked}],
        "response_format": formats.get(settings.output),
        "temperature": settings.temperature,
        "top_p": settings.top_p,
        "seed": settings.seed,
        "max_completion_tokens": settings.max_tokens,
        "reasoning_effort": settings.reasoning_effort,
        # Unless told, llama.cpp adds twenty alternatives to each token.
        **({"logprobs": True, "top_logprobs": 1} if logprobs else {}),
    }
    if urlsplit(exchange.endpoint.base_url).hostname == "openrouter.ai":  # It cuts the middle out of a long prompt.
        body["plugins"] = [{"id": "context-compression", "enabled": False}]
    headers = {"api-key": "{key}"} if deployment else {"authorization": "Bearer {key}"}
    # A caching gateway would answer a repeat with the first reply, and hide both noise and drift.
    answer = exchange.post(
        exchange.endpoint.url("/chat/completions"), body, {**headers, "cache-control": "no-cache"}, _Answer
    )
    choice, usage = answer.choices[0], answer.usage or _Usage()
    if choice.finish_reason in BROKEN_OFF:
        raise NoVerdict(Cause.SERVER_ERROR, "The endpoint broke its answer off.")
    return Completion(
        text=choice.message.text,
        ending="refused" if choice.message.refusal else ENDINGS.get(choice.finish_reason, "other"),
        served_model=answer.model or "",
        fingerprint=answer.system_fingerprint or "",
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.output_tokens,
        logprobs=choice.logprobs.get("content") if isinstance(choice.logprobs, dict) else None,
    )
