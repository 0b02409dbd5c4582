"""One HTTP request to a judge's endpoint, bounded in time and size. Retries are the queue's business."""

import threading
import time
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

import httpx
import orjson
from pydantic import BaseModel, Field, ValidationError

from judgegov.base.errors import Refused
from judgegov.base.outbound import client_for
from review.calls.failures import Cause, NoVerdict
from review.calls.keys import read_key
from review.calls.providers.errors import error_within, failure_for, retry_after

# Log-probabilities take a few hundred bytes a token.
MAX_REPLY_BYTES = 16 * 2**20
CONNECT_SECONDS = 10
SHORTEST_SECRET = 12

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
    pinned_model: str = ""

    def url(self, path: str) -> str:
        """`path` under the base URL, which may end in it already."""
        base = urlsplit(self.base_url)
        return base._replace(path=base.path.rstrip("/").removesuffix(path) + path).geturl()


@dataclass(frozen=True)
class Completion:
    text: str = ""
    ending: Ending = "finished"
    served_model: str = ""
    fingerprint: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    # The reply's tokens with their log-probabilities, as the endpoint gave them.
    logprobs: Any = None


@dataclass
class Exchange:
    """A request and its answer, kept exactly whether or not the call succeeds."""

    endpoint: Endpoint
    request: dict[str, Any] = field(default_factory=dict)
    raw_reply: str = ""
    seconds: float = 0
    # The words of the endpoint's error, where it gave one.
    error: str = ""

    def post(self, url: str, body: dict[str, Any], headers: dict[str, str], envelope: type[Envelope]) -> Envelope:
        """Send `body` without its empty values. "{key}" in a header stands for the API key."""
        self.request = {name: value for name, value in body.items() if value is not None}
        return self._exchange("POST", url, headers, envelope)

    def get(self, url: str, headers: dict[str, str], envelope: type[Envelope]) -> Envelope:
        self.request = {}
        return self._exchange("GET", url, headers, envelope)

    def _exchange(self, method: str, url: str, headers: dict[str, str], envelope: type[Envelope]) -> Envelope:
        self.raw_reply = self.error = ""
        key = read_key(self.endpoint.key_variable, url)
        headers = {name: value.format(key=key) for name, value in headers.items() if key or "{key}" not in value}
        started = time.monotonic()
        try:
            response, content = self._send(method, url, headers, started + self.endpoint.timeout)
        finally:
            self.seconds += time.monotonic() - started
        # A vendor's answer to a wrong key quotes part of it.
        text = "" if response.status_code == 401 else content.decode(errors="replace")
        # Local servers are given stand-ins such as "none", which are no secret and may well occur in a reply.
        self.raw_reply = text.replace(key, "[key]") if len(key) >= SHORTEST_SECRET else text
        try:
            document = orjson.loads(self.raw_reply)
        except orjson.JSONDecodeError:
            document = None
        if error := error_within(document) if response.is_success else (response.status_code, self.raw_reply):
            status, self.error = error
            wait = retry_after(response.headers)
            raise failure_for(status, self.error, wait, self.request, self.endpoint.key_variable)
        try:
            return envelope.model_validate(document)
        except ValidationError:
            # An answer that was billed would be billed again, and be no easier to read.
            billed = isinstance(document, dict) and document.get("usage") and document.get("choices") != []
            cause = Cause.MISCONFIGURED if billed else Cause.SERVER_ERROR
            raise NoVerdict(cause, "The endpoint's answer does not follow its protocol.") from None

    def _send(self, method: str, url: str, headers: dict[str, str], deadline: float) -> tuple[httpx.Response, bytes]:
        timeout = httpx.Timeout(self.endpoint.timeout, connect=min(CONNECT_SECONDS, self.endpoint.timeout))
        content = bytearray()
        try:
            with _client(self.endpoint.base_url).stream(
                method,
                url,
                content=orjson.dumps(self.request) if self.request else None,
                headers=headers,
                timeout=timeout,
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
                Cause.UNREACHABLE, f"{urlsplit(url).netloc} could not be reached ({type(error).__name__})."
            ) from None
        return response, bytes(content)


def _client(base_url: str) -> httpx.Client:
    with _making_client:  # Or each of a burst's threads would make its own, and load the certificates again.
        return _shared_client(base_url)


@lru_cache(maxsize=64)
def _shared_client(base_url: str) -> httpx.Client:
    return client_for(base_url)
