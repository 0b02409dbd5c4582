"""Runs the declared jobs on Celery: a worker for each queue, and the scheduler."""

import logging
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from celery import beat
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from django.conf import settings
from django.utils import timezone

from judgegov.base import jobs
from judgegov.celery import app
from judgegov.runtime import database
from judgegov.runtime.models import JobStatus

logger = logging.getLogger(__name__)

BROKER_RETRY_SECONDS = 2
SHORTEST_EXPIRY = timedelta(seconds=30)


def run_worker(queue: str) -> None:
    # The warning about root is for workers that unpickle messages. Ours accept only JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    for declared in jobs.declared():
        register(declared)
    worker = app.Worker(
        hostname=f"{queue}@%h",
        queues=[queue],
        pool_cls="threads",
        concurrency=settings.WORKER_THREADS,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    warnings.simplefilter("ignore", CPendingDeprecationWarning)
    worker.start()


class Scheduler(beat.Scheduler):
    def apply_entry(self, entry: beat.ScheduleEntry, producer: Any = None) -> None:
        """Wait for the broker, so that a daily job is not put off for a day."""
        while True:
            try:
                return self.apply_async(entry, producer=producer, advance=False)
            except beat.SchedulingError:
                logger.warning("The broker took no message; trying again in %s s", BROKER_RETRY_SECONDS)
                time.sleep(BROKER_RETRY_SECONDS)


def run_scheduler() -> None:
    app.conf.beat_schedule = schedule()
    beat.Service(app, max_interval=1, scheduler_cls=Scheduler).start()


def schedule() -> dict[str, dict[str, Any]]:
    """Every periodic job is due at once, so no state is kept. Ticks that no worker takes in time expire."""
    return {
        declared.name: {
            "task": declared.name,
            "schedule": declared.every,
            "last_run_at": timezone.now() - declared.every,
            "options": {"queue": declared.queue, "expires": max(declared.every, SHORTEST_EXPIRY).total_seconds()},
        }
        for declared in jobs.declared()
        if declared.every
    }


def register(declared: jobs.Job[..., Any]) -> None:
    @app.task(name=declared.name)
    def task(*ids: int | str) -> None:
        if declared.every:
            run_periodic(declared, *ids)
        else:
            declared(*ids)


def run_periodic(declared: jobs.Job[..., Any], *ids: int | str) -> None:
    with turn(f"{declared.name}{ids}") as admitted:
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
def turn(name: str) -> Iterator[bool]:
    """Let one caller run and one more wait, across all hosts. Any other gets False: the waiting one covers it."""
    running, waiting = [f"job {name}"], [f"job {name} next"]
    with database.connect() as own:
        admitted = own.execute("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", waiting).fetchone() == (True,)
        if admitted:
            own.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", running)
            own.execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", waiting)
        yield admitted
