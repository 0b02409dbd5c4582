"""A judge's confidence, from the log-probabilities of its reply. They are a bonus: no call fails for them."""

import math
import re
import time
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from review.calls.failures import Cause, NoVerdict
from review.calls.providers.errors import TooLong
from review.calls.providers.transport import Completion, Exchange

ASK_AGAIN_SECONDS = 3600
# Some servers measure nothing, and fill in these for a token that was chosen or not.
PLACEHOLDERS = (0, -9999)
# By base URL and model. Each process finds out for itself, at the price of one refused request.
_refused_until: dict[tuple[str, str], float] = {}


class _Token(BaseModel):
    token: str
    logprob: Annotated[float, Field(allow_inf_nan=False)]


_TOKENS = TypeAdapter(list[_Token])


def with_logprobs(exchange: Exchange, ask: Callable[[bool], Completion]) -> Completion:
    """`ask(True)`, or `ask(False)` where the endpoint's refusal may be of the log-probabilities."""
    model = exchange.endpoint.base_url, exchange.endpoint.model
    if time.monotonic() < _refused_until.get(model, 0):
        return ask(False)
    try:
        return ask(True)
    except NoVerdict as failure:
        unexplained = failure.cause in (Cause.REJECTED, Cause.SETTING_REJECTED, Cause.UNREADABLE)
        if isinstance(failure, TooLong) or not (unexplained or re.search(r"(?i)log.?prob", exchange.error)):
            raise
    completion = ask(False)
    _refused_until[model] = time.monotonic() + ASK_AGAIN_SECONDS
    return completion


def verdict_probability(logprobs: Any, verdict: str) -> float | None:
    """The probability of the tokens that spell the reply's verdict, given all that the judge wrote before them."""
    try:
        tokens = _TOKENS.validate_python(logprobs)
    except ValidationError:
        return None
    if all(each.logprob in PLACEHOLDERS for each in tokens):
        return None
    # The last one, since a model may think aloud first. Inside a JSON string the quotes would be escaped.
    found = list(re.finditer(rf'"verdict"\s*:\s*"({re.escape(verdict)})"', "".join(each.token for each in tokens)))
    if not found:
        return None
    (start, end), at, total = found[-1].span(1), 0, 0.0
    for each in tokens:
        if at < end and at + len(each.token) > start:
            if each.logprob == PLACEHOLDERS[1]:
                return None
            total += min(each.logprob, 0)
        at += len(each.token)
    return math.exp(total)
