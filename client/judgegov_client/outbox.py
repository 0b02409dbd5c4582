"""Records on their way to the server, sent by one background thread."""

import logging
import os
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any
from uuid import UUID

import httpx

from judgegov_client.files import data_url

logger = logging.getLogger("judgegov_client")

BATCH_RECORDS, BATCH_BYTES = 500, 4 * 2**20
LINGER_SECONDS, FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.2, 0.25, 30.0
# The server stores all of a request or none, so one of its records may be the cause of these.
ABOUT_A_RECORD = (400, 403, 409, 413)


def may_pass(response: httpx.Response) -> bool:
    return response.status_code in (408, 429) or response.is_server_error


def message_of(response: httpx.Response) -> str:
    try:
        return str(response.json()["error"]["message"])
    except (ValueError, KeyError, TypeError):  # A proxy's own page.
        return f"The server answered {response.status_code}."


def as_json(value: Any) -> Any:
    """What apps have at hand: an SDK's message, a file, a time, a UUID or a numpy number."""
    if isinstance(value, bytes | bytearray | os.PathLike):
        return data_url(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, date | UUID):
        return str(value)
    raise TypeError(f"a {type(value).__name__} is not JSON")


class Outbox:
    def __init__(self, post: Callable[[bytes], httpx.Response], *, most_bytes: int, retry_seconds: float) -> None:
        self._post, self._most_bytes, self._retry_seconds = post, most_bytes, retry_seconds
        self._waiting: deque[bytes] = deque()
        self._changed = threading.Condition()
        self._hurry, self._closed = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self._unsent_bytes = self._queued = self._settled = self._dropped_at_flush = 0
        self._own = threading.local()  # Each thread learns of a drop: one's flush must not hide it from another.
        self.dropped = 0

    def put(self, record: bytes) -> None:
        with self._changed:
            self._note_sender()
            if self._closed.is_set() or self._unsent_bytes + len(record) > self._most_bytes:
                self.drop(1, "the client is closed" if self._closed.is_set() else "too many wait to be sent")
                return
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="judgegov-client", daemon=True)
                self._thread.start()
            self._waiting.append(record)
            self._unsent_bytes += len(record)
            self._queued += 1
            self._changed.notify_all()

    def drop(self, count: int, why: str) -> None:
        with self._changed:
            self._note_sender()
            self.dropped += count
        logger.warning("Dropped %d of the records for judgegov: %s", count, why)

    def _note_sender(self) -> None:
        """What was dropped and reported before a thread first sent is no news to it."""
        vars(self._own).setdefault("dropped", self._dropped_at_flush)

    def flush(self, timeout: float) -> bool:
        self._hurry.set()
        with self._changed:
            queued, known = self._queued, getattr(self._own, "dropped", 0)
            settled = self._changed.wait_for(lambda: self._settled >= queued, timeout)
            self._own.dropped = self._dropped_at_flush = self.dropped
            return settled and known == self.dropped

    def close(self, timeout: float) -> None:
        self.flush(timeout)
        with self._changed:
            self._closed.set()
            self._changed.notify_all()
            if self._unsent_bytes:
                logger.warning("Closed before judgegov had taken every record.")

    def _run(self) -> None:
        while batch := self._next_batch():
            try:
                self._deliver(batch)
            except Exception as error:  # The thread must outlive any one batch.
                self.drop(len(batch), type(error).__name__)
            with self._changed:
                self._unsent_bytes -= sum(map(len, batch))
                self._settled += len(batch)
                self._changed.notify_all()

    def _next_batch(self) -> list[bytes]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
        if len(self._waiting) < BATCH_RECORDS:
            self._hurry.wait(LINGER_SECONDS)
            self._hurry.clear()
        batch: list[bytes] = []
        size = 0
        while self._waiting and len(batch) < BATCH_RECORDS and size < BATCH_BYTES:
            batch.append(self._waiting.popleft())
            size += len(batch[-1])
        return batch

    def _deliver(self, batch: Sequence[bytes]) -> None:
        response = self._persist(b"[" + b",".join(batch) + b"]")
        if response is None:
            self.drop(len(batch), "the server could not be reached")
        elif response.status_code in ABOUT_A_RECORD and len(batch) > 1:
            self._deliver(batch[: len(batch) // 2])
            self._deliver(batch[len(batch) // 2 :])
        elif not response.is_success:
            self.drop(len(batch), message_of(response))

    def _persist(self, body: bytes) -> httpx.Response | None:
        """Sending a record again changes nothing, so any failure that may pass is tried again."""
        deadline, pause, response = time.monotonic() + self._retry_seconds, FIRST_PAUSE_SECONDS, None
        while not self._closed.is_set():
            asked = ""
            try:
                if not may_pass(response := self._post(body)):
                    break
                asked = response.headers.get("Retry-After", "")
            except httpx.TransportError:
                response = None
            if (left := deadline - time.monotonic()) <= 0:
                break
            self._closed.wait(min(int(asked) if asked.isdecimal() else pause * random.uniform(0.5, 1), left))
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
        return response
