"""Ollama's own protocol, used wherever an OpenAI-compatible endpoint turns out to be Ollama.

Through OpenAI's protocol it cuts a long prompt without saying so, ignores the limit on the reply, and gives no sign
that the model behind a name has changed.
"""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel

from review.calls.failures import Cause, NoVerdict
from review.calls.prompts import Prompt
from review.calls.providers.errors import TooLong
from review.calls.providers.logprobs import with_logprobs
from review.calls.providers.transport import Completion, Ending, Endpoint, Exchange, Label, TokenCount
from review.calls.settings import JudgeSettings

FINGERPRINT = "fp_ollama"
# The first release that can be told not to cut a prompt. A build from source calls itself 0.0.0.
OLDEST = (0, 12, 6)
HEADERS = {"authorization": "Bearer {key}"}
ENDINGS: dict[str, Ending] = {"stop": "finished", "length": "truncated"}
THINKING: dict[str | None, bool | str | None] = {"none": False, "minimal": "low", "xhigh": "high"}

_base_urls: set[str] = set()


class _Version(BaseModel):
    version: Label


class _Model(BaseModel):
    name: Label
    digest: Label


class _Models(BaseModel):
    models: list[_Model]


class _Message(BaseModel):
    content: str = ""


class _Answer(BaseModel):
    message: _Message
    done_reason: str = ""
    prompt_eval_count: TokenCount = 0
    eval_count: TokenCount = 0
    logprobs: Any = None


def is_known(endpoint: Endpoint) -> bool:
    return endpoint.base_url in _base_urls


def complete(exchange: Exchange, prompt: Prompt, settings: JudgeSettings) -> Completion:
    endpoint = exchange.endpoint
    _require_version(endpoint)
    try:
        completion = with_logprobs(exchange, partial(_chat, exchange, prompt, settings))
    except TooLong:
        raise TooLong("Raise OLLAMA_CONTEXT_LENGTH on its server, or the model's num_ctx.") from None
    digest = _digest(endpoint)
    # A pin is never changed, so a judge that is pinned to the bare name is watched by its fingerprint.
    served = endpoint.model if endpoint.pinned_model == endpoint.model else f"{endpoint.model}@{digest}"
    return replace(completion, served_model=served, fingerprint=digest)


def _url(endpoint: Endpoint, name: str) -> str:
    return endpoint.url("/chat/completions").removesuffix("/chat/completions").removesuffix("/v1") + f"/api/{name}"


def _require_version(endpoint: Endpoint) -> None:
    try:
        version = Exchange(endpoint).get(_url(endpoint, "version"), HEADERS, _Version).version
    except NoVerdict as failure:
        _base_urls.discard(endpoint.base_url)
        if failure.cause not in (Cause.MISCONFIGURED, Cause.REJECTED):
            raise
        advice = "Ollama answers here, but not its own API, so it may cut a case short. Give Ollama's own address."
        raise NoVerdict(Cause.MISCONFIGURED, advice) from None
    _base_urls.add(endpoint.base_url)
    if (0, 0, 0) != tuple(map(int, re.findall("[0-9]+", version)[:3])) < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        raise NoVerdict(Cause.MISCONFIGURED, f"This Ollama cuts long cases short. Upgrade it to {oldest} or later.")


def _digest(endpoint: Endpoint) -> str:
    """Of the model's weights, template and parameters."""
    names = endpoint.model.lower(), f"{endpoint.model.lower()}:latest"
    for model in Exchange(endpoint).get(_url(endpoint, "tags"), HEADERS, _Models).models:
        if model.name.lower() in names:
            return model.digest[:12]
    raise NoVerdict(Cause.MISCONFIGURED, "Ollama does not list the model. Name it as `ollama list` does.")


def _chat(exchange: Exchange, prompt: Prompt, settings: JudgeSettings, logprobs: bool) -> Completion:
    # Through OpenAI's protocol, which the judge was defined by, both of these default to 1.
    options = {"temperature": 1, "top_p": 1} | settings.model_dump(
        include={"temperature", "top_p", "seed"}, exclude_none=True
    )
    images = {"images": [each.encoded for each in prompt.pictures]} if prompt.pictures else {}
    body = {
        "model": exchange.endpoint.model,
        "messages": [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user, **images}],
        "format": {"json_schema": prompt.schema, "json_object": "json"}.get(settings.output),
        "options": options | ({"num_predict": settings.max_tokens} if settings.max_tokens else {}),
        "think": THINKING.get(settings.reasoning_effort, settings.reasoning_effort),
        "logprobs": logprobs or None,
        "stream": False,
        "truncate": False,
        "shift": False,
    }
    answer = exchange.post(_url(exchange.endpoint, "chat"), body, HEADERS, _Answer)
    if not answer.done_reason:
        raise NoVerdict(Cause.SERVER_ERROR, "The endpoint broke its answer off.")
    return Completion(
        text=answer.message.content,
        ending=ENDINGS.get(answer.done_reason, "other"),
        input_tokens=answer.prompt_eval_count,
        output_tokens=answer.eval_count,
        logprobs=answer.logprobs,
    )
