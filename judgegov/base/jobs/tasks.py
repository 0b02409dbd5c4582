"""Runs jobs of every kind, a turn at a time."""

import time
from collections.abc import Callable
from datetime import timedelta
from math import inf
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils.module_loading import import_string

from judgegov.base.access.roles import SYSTEM, Actor
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, sole_turn, waited_turn
from judgegov.base.errors import Refused
from judgegov.base.jobs.models import ACTIVE, Job, State
from judgegov.base.tasks import Queue, task, wake

# Then a job gives its thread back, and goes to the back of the line.
TURN_SECONDS = 120
MOST_CRASHES = 3
REPORT_SECONDS = 2
Report = Callable[[str], None]


class Pause(BaseException):
    """Ends a turn; with an `error`, it stops the job. It is no `Exception`, so that no library swallows it."""

    def __init__(self, error: str = "") -> None:
        self.error = error


class Work:
    """A kind of job. A subclass writes `run`, and has a line in the setting JOB_KINDS."""

    queue: Queue = "long"
    resumes_from: tuple[State, ...] = (State.STOPPED, State.CANCELLED)
    counts_bytes = False  # In `done` and `total`.

    def __init__(self, job: Job, seconds: float = inf, report: Report | None = None) -> None:
        self.job, self.report = job, report
        self.reported_at, self.turn_ends = time.monotonic(), time.monotonic() + seconds

    def run(self) -> None:
        """Do what is left. It runs again after a pause or a crash, and when jobs that it started have finished.

        A `Refused` stops the job, with that message.
        """
        raise NotImplementedError

    def on_change(self, state: State, actor: Actor) -> None:
        """Follow a cancel, a stop or a resume in the feature's own rows. A `Refused` prevents it."""

    def checkpoint(self, **progress: int) -> None:
        """Save `done` and `total`, and leave `run` if the job was cancelled or its turn is over."""
        if not Job.objects.filter(pk=self.job.pk, state=State.RUNNING).update(state=State.RUNNING, **progress):
            raise Pause
        if time.monotonic() > self.turn_ends:
            raise Pause
        if self.report and time.monotonic() > self.reported_at + REPORT_SECONDS:
            self.job.refresh_from_db()
            self.report(f"{self.job.title}: {self.job.done:,} of {self.job.total:,}")
            self.reported_at = time.monotonic()

    @transaction.atomic
    def stop(self, error: str) -> None:
        if self.job.move(ACTIVE, State.STOPPED, error):
            self.on_change(State.STOPPED, SYSTEM)
            record(SYSTEM, "job.stopped", self.job.workspace, self.job, kind=self.job.kind)


def work_of(job: Job, **options: Any) -> Work:
    return import_string(settings.JOB_KINDS[job.kind])(job, **options)


def wake_job(job: Job) -> None:
    wake(take_turn, job.pk, queue=work_of(job).queue)


def finish_job(job: Job, allowed: tuple[State, ...] = (*ACTIVE, State.STOPPED, State.CANCELLED)) -> bool:
    if (finished := job.move(allowed, State.FINISHED)) and job.parent:
        wake_job(job.parent)
    return finished


@task(queue="long")
def take_turn(job_id: int, seconds: float = TURN_SECONDS, report: Report | None = None) -> None:
    """The lock ends with its connection, so whoever gets it knows that no other process is at the job."""
    ready = Job.objects.ready().filter(pk=job_id)
    with sole_turn(Lock.JOB, job_id) as admitted:
        if not (admitted and ready.update(state=State.RUNNING, crashes=F("crashes") + 1)):
            return
        work = work_of(job := Job.objects.get(pk=job_id), seconds=seconds, report=report)
        try:
            if job.crashes > MOST_CRASHES:
                raise Refused(f"It broke off {MOST_CRASHES} times; the server's log says why.")
            work.run()
        except Refused as refusal:
            work.stop(refusal.message)
        except Pause as pause:
            if pause.error:
                work.stop(pause.error)
        else:
            if ready.exists():
                finish_job(job, (State.RUNNING,))
        Job.objects.filter(pk=job_id).update(crashes=0)
    if time.monotonic() > work.turn_ends:
        wake_job(job)


def finish_here(job: Job) -> None:
    """Return when a job without children has ended, whether this process or a worker got to it first."""
    while Job.objects.ready().filter(pk=job.pk).exists():
        with waited_turn(Lock.JOB, job.pk):
            take_turn(job.pk, seconds=inf)


@task(every=timedelta(seconds=20))
def wake_ready_jobs() -> None:
    for job in Job.objects.ready():
        wake_job(job)
