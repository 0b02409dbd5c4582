"""Background work. PostgreSQL holds what is to be done; a message only wakes a worker.

    @task(every=timedelta(seconds=30))      # in an installed app's tasks.py
    def send_due() -> None: ...

    wake(send_due)                         # or wake("judgegov.webhooks.tasks.send_due")

A message may be lost or come twice, so a task must be safe to repeat, and a periodic sweep must find
whatever a lost message would have started.
"""

import logging
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any, Generic, Literal, ParamSpec, TypeVar

from django.conf import settings
from django.db import transaction
from django.utils.module_loading import autodiscover_modules, import_string

logger = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")
# Each queue has its own worker, so that calls to models and other servers never hold up the sweeps.
Queue = Literal["short", "long"]
QUEUES: tuple[Queue, ...] = ("short", "long")
BROKER_REST_SECONDS = 5

_declared: dict[str, "Task[..., Any]"] = {}
_broker_failed_at = float("-inf")


@dataclass(frozen=True)
class Task(Generic[P, R]):
    """Calling a task runs its function here and now."""

    name: str
    function: Callable[P, R]
    every: timedelta | None
    queue: Queue
    merges: bool = False

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)


def task(
    *, every: timedelta | None = None, queue: Queue = "short", merges: bool = False
) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Declare a task. A periodic one also runs when the scheduler starts.

    One that is periodic or `merges` never overlaps itself: all that wakes it during a run leads to one more.
    """
    if queue not in QUEUES:
        raise ValueError(f"A task's queue is one of {QUEUES}, not {queue!r}")

    def declare(function: Callable[P, R]) -> Task[P, R]:
        declared = Task(f"{function.__module__}.{function.__name__}", function, every, queue, merges)
        _declared[declared.name] = declared
        return declared

    return declare


def declared() -> list[Task[..., Any]]:
    autodiscover_modules("tasks")
    return list(_declared.values())


def wake(target: Task[..., Any] | str, *ids: int | str, queue: Queue | None = None) -> None:
    """Have a worker call the task, given by itself or by its dotted path, once this transaction commits."""
    if settings.JOBS_WAKE == "ignore":
        return
    woken = import_string(target) if isinstance(target, str) else target
    send = partial(_send, woken, ids, queue or woken.queue)
    transaction.on_commit(partial(woken, *ids) if settings.JOBS_WAKE == "inline" else send)


def _send(woken: Task[..., Any], ids: tuple[int | str, ...], queue: Queue) -> None:
    global _broker_failed_at
    if time.monotonic() - _broker_failed_at < BROKER_REST_SECONDS:
        return
    try:
        import_string(settings.JOBS_APP).send_task(woken.name, args=ids, queue=queue, ignore_result=True)
    except Exception as error:  # Whatever the broker's client raises, the caller's work is committed.
        _broker_failed_at = time.monotonic()
        logger.warning("The broker took no message (%s); %s waits for its sweep", error, woken.name)


def disconnect() -> None:
    """Close this process's connections to the broker, if it made any."""
    if pools := sys.modules.get("kombu.pools"):
        pools.reset()
