"""One run of a task, in a worker's thread."""

import gc
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from queue import Empty, Full, LifoQueue
from typing import Any

from django.db import DEFAULT_DB_ALIAS, Error, connection, connections
from django.utils import timezone

from judgegov.base import tasks
from judgegov.runtime import memory
from judgegov.runtime.models import JobStatus

logger = logging.getLogger(__name__)

HEAVY_SECONDS = 0.5  # Of processor time. Such a task may leave much garbage, and an idle worker seldom collects.
# Connecting costs more than an idle sweep does, and a connection kept for every thread costs PostgreSQL's memory.
_spare_connections: LifoQueue[Any] = LifoQueue(maxsize=2)


def run(declared: tasks.Task[..., Any], *ids: int | str) -> None:
    began = time.thread_time()
    try:
        with _borrowed_connection():
            if declared.every:
                run_periodic(declared, *ids)
            else:
                with _turn(f"{declared.name}{ids}") if declared.merges else nullcontext(True) as admitted:
                    if admitted:
                        declared(*ids)
    except Exception:
        logger.exception("Task %s failed", declared.name)
    if time.thread_time() - began > HEAVY_SECONDS:
        gc.collect()
        memory.give_back()


@contextmanager
def _borrowed_connection() -> Iterator[None]:
    """A failed task's connection is closed, and with it whatever locks the task left behind."""
    try:
        own = _spare_connections.get_nowait()
    except Empty:
        own = connections.create_connection(DEFAULT_DB_ALIAS)
        own.inc_thread_sharing()
    connections[DEFAULT_DB_ALIAS] = own
    try:
        own.close_if_unusable_or_obsolete()
        yield
        _spare_connections.put_nowait(own)
    except Full:
        own.close()
    except BaseException:
        own.close()
        raise
    finally:
        del connections[DEFAULT_DB_ALIAS]


def run_periodic(declared: tasks.Task[..., Any], *ids: int | str) -> None:
    with _turn(f"{declared.name}{ids}") as admitted:
        if not admitted:
            return
        status = JobStatus(name=declared.name, queue=declared.queue)
        try:
            declared(*ids)
        except Exception as error:
            status.error = type(error).__name__
            raise
        finally:
            status.finished_at = timezone.now()
            status.save()


@contextmanager
def _turn(name: str) -> Iterator[bool]:
    """Let one caller run and one more wait, across all hosts. Any other gets False: the waiting one covers it."""
    running, waiting = f"job {name}", f"job {name} next"
    if not _advisory("pg_try_advisory_lock", running):
        if not _advisory("pg_try_advisory_lock", waiting):
            yield False
            return
        _advisory("pg_advisory_lock", running)
        _advisory("pg_advisory_unlock", waiting)
    try:
        yield True
    finally:
        with suppress(Error):  # A connection that broke has let go already.
            _advisory("pg_advisory_unlock", running)


def _advisory(function: str, name: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(hashtextextended(%s, 0))", [name])
        return cursor.fetchone()[0]
