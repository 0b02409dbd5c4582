"""What an endpoint's error means. Vendors agree on little, so their words count before their status."""

import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import orjson

from review.calls.failures import Cause, KeyRefused, NoVerdict

# What a vendor's error may call a setting, and what the judge's form calls it.
SETTING_NAMES = {
    "temperature": "temperature",
    "top_p": "top_p",
    "seed": "seed",
    "max_completion_tokens": "max_tokens",
    "max_tokens": "max_tokens",
    "reasoning_effort": "reasoning_effort",
    "effort": "reasoning_effort",
    "think": "reasoning_effort",
    "response_format": "output",
    "json_schema": "output",
    "format": "output",
}
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credits|balance|funds)|credit balance is too low|billing_(hard_limit|not_active)"
    r"|exceeded_current_quota|reached your specified (workspace )?API usage limits|used all available credits",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|(incorrect|invalid|a valid) API key", re.IGNORECASE)
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long|maximum prompt length", re.IGNORECASE)
_FILTERED = re.compile(r"content_filter|flagged_input")


class TooLong(NoVerdict):
    def __init__(self, advice: str = "") -> None:
        super().__init__(Cause.REJECTED, f"The case is too long for the model. {advice}".strip())


def failure_for(status: int, said: str, wait: float | None, request: dict[str, Any], key_variable: str) -> NoVerdict:
    answered = f"The endpoint answered {status}"
    if status == 402 or _NO_CREDIT.search(said):
        return NoVerdict(Cause.OUT_OF_CREDIT, f"{answered}: the account is out of credit, or at its spending limit.")
    if status == 429:
        return NoVerdict(Cause.RATE_LIMITED, f"{answered}.", retry_after=wait)
    if status >= 500 or status in (408, 409):
        return NoVerdict(Cause.SERVER_ERROR, f"{answered}.", retry_after=wait)
    if status < 400:
        return NoVerdict(Cause.MISCONFIGURED, f"{answered}. Redirects are not followed: give the final URL.")
    if _FILTERED.search(said):
        return NoVerdict(Cause.REFUSED, f"{answered}: its content filter refused the case.")
    if status in (401, 403) or _BAD_KEY.search(said):
        advice = f"it refused the key in {key_variable}" if key_variable else "it wants a key, and the judge names none"
        if key_variable and (status == 401 or _BAD_KEY.search(said)):  # A bare 403 may be about this case alone.
            return KeyRefused(f"{answered}: {advice}.")
        return NoVerdict(Cause.MISCONFIGURED, f"{answered}: {advice}.")
    if status == 404:
        return NoVerdict(Cause.MISCONFIGURED, f"{answered}: check the model, and the base URL (most end in /v1).")
    if status == 413 or _TOO_LONG.search(said):
        return TooLong()
    sent = orjson.dumps({name: value for name, value in request.items() if name != "messages"}).decode()
    for name, setting in SETTING_NAMES.items():
        if f'"{name}":' in sent and re.search(rf"\b{name}(ing)?\b", said):
            return NoVerdict(Cause.SETTING_REJECTED, f"The model rejects the setting {setting}: clear or change it.")
    return NoVerdict(Cause.REJECTED, f"{answered}.")


def error_within(document: Any) -> tuple[int, str] | None:
    """The status and words of an error that a gateway sends inside a 200, having answered before its upstream did."""
    if not isinstance(document, dict):
        return None
    choices = document.get("choices")
    for holder in (document, *(choices[:1] if isinstance(choices, list) else ())):
        if isinstance(holder, dict) and (error := holder.get("error")):
            code = error.get("code") if isinstance(error, dict) else None
            return code if isinstance(code, int) and 400 <= code < 600 else 502, orjson.dumps(error).decode()
    return None


def retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that Retry-After asks for, given as a number or as a date."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None
