"""Keeps the processes of `serve` alive, and ends them all when it ends."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from django.conf import settings

from judgegov.base.errors import Refused
from judgegov.runtime import STOP_SECONDS, child, database, memory

logger = logging.getLogger(__name__)

RESTART_SECONDS = 3  # At least this long between two starts of one child.
START_SECONDS = 180
WATCH_SECONDS = 0.5
# Forked children share the loaded application. The system libraries of macOS are not safe to use after a fork.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


class Child:
    def __init__(self, part: str, listener: socket.socket | None, lifeline: tuple[Connection, Connection]) -> None:
        self.part, self.started_at = part, time.monotonic()
        context: Any = multiprocessing.get_context(START_METHOD)
        self.process = context.Process(target=child.main, args=(part, listener, *lifeline))
        # Until it has its own handlers, the child would take a signal as the supervisor does.
        signal.pthread_sigmask(signal.SIG_BLOCK, child.STOP_SIGNALS)
        try:
            self.process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, child.STOP_SIGNALS)

    def has_died(self) -> bool:
        return not self.process.is_alive()

    def kill(self, *, by: float = 0) -> None:
        """End it and whatever it forked, after waiting until the monotonic time `by` for it to end itself."""
        while not self.has_died() and time.monotonic() < by:
            time.sleep(0.02)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()


class Supervisor:
    def __init__(self, parts: Sequence[str], listener: socket.socket | None) -> None:
        self.parts, self.listener = parts, listener
        self.lifeline = multiprocessing.Pipe(duplex=False)
        self.children: list[Child] = []
        self.stopping = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """The caller holds no connection to the database or the broker, which its children would share."""
        for number in child.STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respect nohup.
                signal.signal(number, self._request_stop)
        child.load(self.parts)
        memory.give_back()
        try:
            for part in self.parts:
                self.children.append(Child(part, self.listener, self.lifeline))
            yield
        finally:
            deadline = time.monotonic() + STOP_SECONDS
            for each in self.children:
                each.process.terminate()
            for each in self.children:
                each.kill(by=deadline)

    def wait_until(self, ready: Callable[[], bool]) -> bool:
        """Wait for the start to finish. False if asked to stop first."""
        deadline = time.monotonic() + START_SECONDS
        while not self.stopping:
            if ready():
                return True
            for each in self.children:
                if each.has_died():
                    raise Refused(f"The {each.part} process ended while starting; its error is above.")
            if time.monotonic() > deadline:
                raise Refused(f"The web process did not answer within {START_SECONDS} seconds.")
            time.sleep(0.1)
        return False

    def watch(self) -> None:
        while not self.stopping:
            self._revive_database()
            for place, each in enumerate(self.children):
                if each.has_died() and time.monotonic() - each.started_at > RESTART_SECONDS:
                    logger.warning("The %s process died; starting it again", each.part)
                    each.kill()
                    self.children[place] = Child(each.part, self.listener, self.lifeline)
            time.sleep(WATCH_SECONDS)

    def _revive_database(self) -> None:
        try:
            if settings.PRIVATE_DATABASE and database.private_cluster().revive():
                logger.warning("PostgreSQL died and was started again")
        except Refused as refusal:
            logger.error("%s", str(refusal))

    def _request_stop(self, *_: object) -> None:
        self.stopping = True
