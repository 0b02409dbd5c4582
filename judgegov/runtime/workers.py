"""Runs the declared tasks on Celery: a worker for each queue, and the scheduler."""

import logging
import threading
import time
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from celery import beat, signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.worker import consumer
from celery.worker.state import maybe_shutdown
from django.conf import settings
from django.utils import timezone

from judgegov.base import tasks
from judgegov.celery import app
from judgegov.runtime import running

logger = logging.getLogger(__name__)

BROKER_RETRY_SECONDS = 2
SHORTEST_EXPIRY = timedelta(seconds=30)
# Sweeps that are due together leave one by one, so that they can share a database connection.
TICK_GAP_SECONDS = 0.1


class Consumer(consumer.Consumer):
    def ensure_connected(self, conn: Any) -> Any:
        """Celery would wait longer after each attempt, and so miss the end of an outage by up to half a minute."""
        pause = {"interval_start": BROKER_RETRY_SECONDS, "interval_step": 0}
        return conn.ensure_connection(self._note_failure, callback=maybe_shutdown, **pause)

    def _note_failure(self, error: Exception, seconds: float) -> None:
        logger.warning("The broker can't be reached (%s); trying again in %s s", error, seconds)


class Worker:
    """Takes a message only when it has a thread for it, so that the rest are left to other workers.

    Celery's own thread pool would take more and hold them unacknowledged, until RabbitMQ cut it off.
    """

    def __init__(self, queue: str) -> None:
        self.threads = ThreadPoolExecutor(settings.WORKER_THREADS)
        self.unfinished: set[Future[None]] = set()
        for declared in tasks.declared():
            self._register(declared)
        self.celery = app.Worker(
            hostname=f"{queue}@%h",
            queues=[queue],
            pool_cls="solo",
            concurrency=1,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        signals.worker_shutting_down.connect(self._hasten_stop)

    def _hasten_stop(self, **_: Any) -> None:
        """A signal does not end Celery's wait for Redis or RabbitMQ. A call from another thread does."""
        threading.Timer(0.1, self.celery.consumer.call_soon, [lambda: None]).start()

    def _register(self, declared: tasks.Task[..., Any]) -> None:
        @app.task(name=declared.name)
        def task(*ids: int | str) -> None:
            started = self.threads.submit(running.run, declared, *ids)
            self.unfinished.add(started)
            if self._is_full():
                self.celery.consumer.task_consumer.cancel()
            started.add_done_callback(self._finished)

    def _is_full(self) -> bool:
        return len(self.unfinished) >= settings.WORKER_THREADS

    def _finished(self, future: Future[None]) -> None:
        self.unfinished.discard(future)
        self.celery.consumer.call_soon(self._resume)  # Only the main thread may talk to the broker.

    def _resume(self) -> None:
        if (taker := self.celery.consumer.task_consumer) and not self._is_full():
            taker.consume()  # This does nothing if it consumes already.


def run_worker(queue: str) -> None:
    # The warning about root is for workers that unpickle messages. Ours accept only JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    worker = Worker(queue)
    warnings.simplefilter("ignore", CPendingDeprecationWarning)
    with worker.threads:
        worker.celery.start()


class Scheduler(beat.Scheduler):
    producer = None  # Each message takes one from the app's pool, as `tasks.wake` does.

    def adjust(self, seconds: float, drift: float = 0) -> float:
        """Celery would wake 10 ms early for each task, and spin until it is due."""
        return seconds

    def apply_entry(self, entry: beat.ScheduleEntry, producer: Any = None) -> None:
        """Wait for the broker, so that a daily task is not put off for a day."""
        while True:
            try:
                self.apply_async(entry, advance=False)
                return time.sleep(TICK_GAP_SECONDS)
            except beat.SchedulingError:
                logger.warning("The broker took no message; trying again in %s s", BROKER_RETRY_SECONDS)
                time.sleep(BROKER_RETRY_SECONDS)


def run_scheduler() -> None:
    app.conf.beat_schedule = schedule()
    beat.Service(app, scheduler_cls=Scheduler).start()


def schedule() -> dict[str, dict[str, Any]]:
    """Every periodic task is due at once, so no state is kept. Ticks that no worker takes in time expire."""
    return {
        declared.name: {
            "task": declared.name,
            "schedule": declared.every,
            "last_run_at": timezone.now() - declared.every,
            "options": {"queue": declared.queue, "expires": max(declared.every, SHORTEST_EXPIRY).total_seconds()},
        }
        for declared in tasks.declared()
        if declared.every
    }
