"""One HTTP request to a judge's endpoint, bounded in time and size. Retries are the queue's business."""

import re
import threading
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

import httpx
import orjson
from pydantic import BaseModel, Field, ValidationError

from judgegov.base.errors import Refused
from judgegov.base.outbound import is_loopback, require_allowed
from review.calls.failures import Cause, NoVerdict
from review.calls.keys import read_key

MAX_REPLY_BYTES = 4 * 2**20
CONNECT_SECONDS = 10
SHORTEST_SECRET = 12

# What a vendor's error may call a setting, and what the judge's form calls it.
SETTING_NAMES = {
    "temperature": "temperature",
    "top_p": "top_p",
    "seed": "seed",
    "max_completion_tokens": "max_tokens",
    "max_tokens": "max_tokens",
    "reasoning_effort": "reasoning_effort",
    "effort": "reasoning_effort",
    "response_format": "output",
    "json_schema": "output",
    "format": "output",
}

_making_client = threading.Lock()

Envelope = TypeVar("Envelope", bound=BaseModel)
TokenCount = Annotated[int, Field(ge=0, le=10**8)]
Label = Annotated[str, Field(max_length=300, pattern=r"^[^\x00]*$")]
Ending = Literal["finished", "truncated", "refused", "other"]


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    model: str
    key_variable: str = ""
    timeout: float = 60


@dataclass(frozen=True)
class Completion:
    text: str = ""
    ending: Ending = "finished"
    served_model: str = ""
    fingerprint: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass
class Exchange:
    """A request and its answer, kept exactly whether or not the call succeeds."""

    endpoint: Endpoint
    request: dict[str, Any] = field(default_factory=dict)
    raw_reply: str = ""
    seconds: float = 0

    def post(self, path: str, body: dict[str, Any], headers: dict[str, str], envelope: type[Envelope]) -> Envelope:
        """Send `body` to `path` under the base URL. "{key}" in a header stands for the API key."""
        self.request = {name: value for name, value in body.items() if value is not None}
        key = read_key(self.endpoint.key_variable, self.endpoint.base_url)
        headers = {name: value.format(key=key) for name, value in headers.items() if key or "{key}" not in value}
        started = time.monotonic()
        try:
            response, content = self._send(path, headers, started + self.endpoint.timeout)
        finally:
            self.seconds = time.monotonic() - started
        # A vendor's answer to a wrong key quotes part of it.
        text = "" if response.status_code == 401 else content.decode(errors="replace")
        # Local servers are given stand-ins such as "none", which are no secret and may well occur in a reply.
        self.raw_reply = text.replace(key, "[key]") if len(key) >= SHORTEST_SECRET else text
        if not response.is_success:
            raise self._failure(response)
        try:
            return envelope.model_validate_json(self.raw_reply)
        except ValidationError:
            raise NoVerdict(Cause.SERVER_ERROR, "The endpoint's answer does not follow its protocol.") from None

    def _send(self, path: str, headers: dict[str, str], deadline: float) -> tuple[httpx.Response, bytes]:
        base = urlsplit(self.endpoint.base_url)
        url = base._replace(path=base.path.rstrip("/").removesuffix(path) + path).geturl()
        timeout = httpx.Timeout(self.endpoint.timeout, connect=min(CONNECT_SECONDS, self.endpoint.timeout))
        content = bytearray()
        try:
            require_allowed(url)
            with _client(self.endpoint.base_url).stream(
                "POST", url, content=orjson.dumps(self.request), headers=headers, timeout=timeout
            ) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("The answer trickled in past the deadline.")
                    if len(content) > MAX_REPLY_BYTES:
                        raise NoVerdict(Cause.UNREADABLE, f"The answer was over {MAX_REPLY_BYTES // 2**20} MB.")
        except Refused as refusal:
            raise NoVerdict(Cause.MISCONFIGURED, str(refusal)) from None
        except httpx.TimeoutException:
            raise NoVerdict(Cause.TIMEOUT, f"No answer came within {self.endpoint.timeout:g} s.") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise NoVerdict(
                Cause.UNREACHABLE, f"{base.netloc} could not be reached ({type(error).__name__})."
            ) from None
        return response, bytes(content)

    def _failure(self, response: httpx.Response) -> NoVerdict:
        status = response.status_code
        answered = f"The endpoint answered {status}"
        if status == 429:
            return NoVerdict(Cause.RATE_LIMITED, f"{answered}.", retry_after=retry_after(response.headers))
        if status >= 500 or status in (408, 409):
            return NoVerdict(Cause.SERVER_ERROR, f"{answered}.", retry_after=retry_after(response.headers))
        if status < 400:
            return NoVerdict(Cause.MISCONFIGURED, f"{answered}. Redirects are not followed: give the final URL.")
        if status in (401, 403):
            key = self.endpoint.key_variable
            advice = f"it refused the key in {key}" if key else "it wants a key, and the judge names no key variable"
            return NoVerdict(Cause.MISCONFIGURED, f"{answered}: {advice}.")
        if status == 404:
            return NoVerdict(Cause.MISCONFIGURED, f"{answered}: check the model, and the base URL (most end in /v1).")
        if re.search(r"context[ _](length|size|window)|prompt is too long", self.raw_reply, re.IGNORECASE):
            return NoVerdict(Cause.REJECTED, f"{answered}: the case is too long for the model.")
        if "content_filter" in self.raw_reply:
            return NoVerdict(Cause.REFUSED, f"{answered}: its content filter refused the case.")
        sent = orjson.dumps({name: value for name, value in self.request.items() if name != "messages"}).decode()
        for name, setting in SETTING_NAMES.items():
            if f'"{name}":' in sent and re.search(rf"\b{name}\b", self.raw_reply):
                return NoVerdict(
                    Cause.SETTING_REJECTED, f"The model rejects the setting {setting}: clear or change it."
                )
        return NoVerdict(Cause.REJECTED, f"{answered}.")


def retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that Retry-After asks for, given as a number or as a date."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None


def _client(base_url: str) -> httpx.Client:
    with _making_client:  # Or each of a burst's threads would make its own, and load the certificates again.
        return _shared_client(base_url)


@lru_cache(maxsize=64)
def _shared_client(base_url: str) -> httpx.Client:
    return httpx.Client(
        headers={"content-type": "application/json", "user-agent": "judgegov"},
        follow_redirects=False,
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=64),
        # The operator's proxy and certificates apply, but text meant for this machine stays on it.
        trust_env=not is_loopback(base_url),
    )
