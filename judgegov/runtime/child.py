"""One process under `serve`: the web server, the worker of a queue, or the scheduler."""

import gc
import os
import signal
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

import django
from django.conf import settings
from django.db import connections
from django.urls import get_resolver

from judgegov.base import tasks
from judgegov.runtime import COLLECT_AFTER_OBJECTS, STOP_SECONDS, database, memory

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# Against a busy web process, a worker gets a quarter of a core. With less, people would wait for the locks it holds.
WORKER_NICENESS = 5


def load(parts: Sequence[str]) -> None:
    """Import what the parts need. What is loaded before a fork is shared, as long as no collection writes to it."""
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    memory.use_one_arena()
    django.setup()
    tasks.declared()
    import_module("judgegov.runtime.workers")
    import_module("celery.apps.worker")
    if settings.BROKER_IN_DATABASE:
        import_module("judgegov.runtime.broker")
    if "web" in parts:
        import_module("judgegov.runtime.web")
        get_resolver().reverse_dict  # noqa: B018  This imports every view.
    connections.close_all()
    gc.freeze()


def main(part: str, listener: socket.socket | None, lifeline: Connection, supervisors_end: Connection) -> None:
    """`part` is "web", "beat" or a queue."""
    supervisors_end.close()
    database.private_cluster().leave_to_parent()
    if listener and part != "web":
        listener.close()
    if part in tasks.QUEUES:
        os.nice(WORKER_NICENESS)
    _set_apart(part)
    threading.Thread(target=_end_with_supervisor, args=(lifeline,), daemon=True).start()
    load([part])
    from judgegov.runtime import workers

    if listener and part == "web":
        import_module("judgegov.runtime.web").run(listener)
    elif part == "beat":
        workers.run_scheduler()
    else:
        workers.run_worker(part)


def _set_apart(part: str) -> None:
    # A group that can be killed whole. Not a session: Linux weighs niceness only within one.
    os.setpgid(0, 0)
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    with suppress(OSError):  # The name in ps and top. A forked process has the supervisor's command line.
        Path("/proc/self/comm").write_text(f"judgegov {part}")


def _end_with_supervisor(lifeline: Connection) -> None:
    """The pipe closes however the supervisor ends."""
    lifeline.poll(None)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os.killpg(0, signal.SIGKILL)
