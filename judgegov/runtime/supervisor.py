"""Keeps the processes of `serve` alive, and ends them all when it ends."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

import judgegov
from judgegov.base.errors import Refused
from judgegov.runtime import database

logger = logging.getLogger(__name__)

STOP_SECONDS = 5
RESTART_SECONDS = 3  # At least this long between two starts of one child.
START_SECONDS = 180
# glibc would give each thread an arena, and each arena keeps what its largest request needed.
ALLOCATOR = {"MALLOC_ARENA_MAX": "1"}


@dataclass
class Child:
    arguments: tuple[str, ...]
    inherits: tuple[int, ...] = ()
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0

    def start(self) -> None:
        self.started_at = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "judgegov.runtime.child", *self.arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=self.inherits,
            cwd=Path(judgegov.__file__).parent.parent,
            env=ALLOCATOR | os.environ | {"JUDGEGOV_HOME": str(settings.HOME), "CELERY_SKIP_CHECKS": "1"},
            start_new_session=True,
        )

    def has_died(self) -> bool:
        return self.process is not None and self.process.poll() is not None

    def ask_to_stop(self) -> None:
        if self.process:
            self.process.terminate()

    def kill(self, *, by: float = 0) -> None:
        """End it and whatever it forked, after waiting until the monotonic time `by` for it to end itself."""
        if not self.process:
            return
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(max(by - time.monotonic(), 0))
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        self.process = None


class Supervisor:
    def __init__(self, children: Sequence[Child]) -> None:
        self.children = children
        self.stopping = False

    @contextmanager
    def running(self) -> Iterator[None]:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._request_stop)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Respect nohup.
            signal.signal(signal.SIGHUP, self._request_stop)
        try:
            for child in self.children:
                child.start()
            yield
        finally:
            deadline = time.monotonic() + STOP_SECONDS
            for child in self.children:
                child.ask_to_stop()
            for child in self.children:
                child.kill(by=deadline)

    def wait_until(self, ready: Callable[[], bool]) -> bool:
        """Wait for the start to finish. False if asked to stop first."""
        deadline = time.monotonic() + START_SECONDS
        while not self.stopping:
            if ready():
                return True
            for child in self.children:
                if child.has_died():
                    raise Refused(f"The {child.arguments[0]} process ended while starting; its error is above.")
            if time.monotonic() > deadline:
                raise Refused(f"The web process did not answer within {START_SECONDS} seconds.")
            time.sleep(0.1)
        return False

    def watch(self) -> None:
        while not self.stopping:
            self._revive_database()
            for child in self.children:
                if child.has_died() and time.monotonic() - child.started_at > RESTART_SECONDS:
                    logger.warning("The %s process died; starting it again", child.arguments[0])
                    child.kill()
                    child.start()
            time.sleep(0.25)

    def _revive_database(self) -> None:
        try:
            if settings.PRIVATE_DATABASE and database.private_cluster().revive():
                logger.warning("PostgreSQL died and was started again")
        except Refused as refusal:
            logger.error("%s", str(refusal))

    def _request_stop(self, *_: object) -> None:
        self.stopping = True
