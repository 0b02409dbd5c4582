"""Requests to a tool, with its key."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from time import sleep
from typing import Any
from urllib.parse import quote

import httpx
import orjson

from judgegov.base import exact_json
from judgegov.base.errors import Refused
from judgegov.base.outbound import address_of, client_for
from review.calls.failures import NoVerdict
from review.calls.keys import read_key

TIMEOUT_SECONDS, LONGEST_WAIT_SECONDS, MOST_BYTES = 60, 65, 64 * 2**20
PAUSES_SECONDS = (0.5, 1.0, 2.0, 4.0)


class Unavailable(Refused):
    """The tool is down or busy, which may pass by itself."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Rejected(Refused):
    """The tool won't take this one request."""


class Missing(Rejected):
    pass


class TooLarge(Rejected):
    pass


def segment(name: str) -> str:
    """An id as one part of a path."""
    return quote(name, safe="").replace(".", "%2E")


class Connection:
    def __init__(self, client: httpx.Client, url: str, *, is_patient: bool) -> None:
        self.client, self.url, self.host = client, url, str(address_of(url))
        self.pauses = PAUSES_SECONDS if is_patient else ()

    def get(self, path: str, **query: Any) -> Any:
        return self.send("GET", path, query={name: value for name, value in query.items() if value not in ("", None)})

    def send(self, method: str, path: str, body: Any = None, *, query: Any = None) -> Any:
        for pause in self.pauses:
            try:
                return self._once(method, path, body, query)
            except Unavailable as failure:
                if failure.retry_after > LONGEST_WAIT_SECONDS:
                    raise
                sleep(failure.retry_after or pause)
        return self._once(method, path, body, query)

    def _once(self, method: str, path: str, body: Any, query: Any) -> Any:
        content, sent = bytearray(), None if body is None else orjson.dumps(body)
        try:
            with self.client.stream(method, self.url + path, content=sent, params=query) as answer:
                for piece in answer.iter_bytes():
                    content += piece
                    if len(content) > MOST_BYTES:
                        raise TooLarge(f"{self.host} answered with more than {MOST_BYTES // 2**20} MB.")
        except httpx.HTTPError as error:
            raise Unavailable(f"{self.host} can't be reached ({type(error).__name__}).", 0) from error
        self._check(answer)
        try:
            return exact_json.loads(bytes(content) or b"{}")
        except (ValueError, RecursionError):
            raise Refused(f"{self.host} did not answer with JSON. Check the address.", field="url") from None

    def _check(self, answer: httpx.Response) -> None:
        """What the tool says may quote a trace or the key, so only its status is told."""
        status = answer.status_code
        said = f"{self.host} answered {status}"
        if status in (401, 403):
            form = "A key of two parts is written PUBLIC:SECRET or USER:PASSWORD."
            raise Refused(f"{said}: the key is missing, wrong or lacks rights. {form}", field="key_variable")
        if status in (404, 501):
            raise Missing(f"{said}. Check the address.", field="url")
        if status in (408, 429) or status >= 500:
            wait = answer.headers.get("retry-after", "")
            raise Unavailable(f"{said}.", min(int(wait[:9]), 86_400) if wait.isdecimal() else 0)
        if status >= 400:
            raise Rejected(f"{said}: it does not accept the request.")
        if status >= 300:
            raise Refused(f"{said}, a redirect. Give the address that it leads to.", field="url")


@contextmanager
def connected(url: str, key_variable: str, *, is_patient: bool) -> Iterator[Connection]:
    """A key is `NAME:SECRET`, or else a token."""
    try:
        key = read_key(key_variable, url)
    except NoVerdict as problem:
        raise Refused(problem.detail, field="key_variable") from None
    with client_for(url, TIMEOUT_SECONDS) as client:
        if key:
            basic = f"Basic {b64encode(key.encode()).decode()}"
            client.headers["authorization"] = basic if ":" in key else f"Bearer {key}"
        yield Connection(client, url, is_patient=is_patient)
