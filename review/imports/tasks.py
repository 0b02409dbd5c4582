"""A worker's run of an upload. The import is one transaction, so a run that dies leaves nothing and starts again."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Refused, without_flags
from judgegov.base.jobs.models import ACTIVE, Job, State
from judgegov.base.jobs.tasks import Work
from judgegov.base.tasks import task
from review.cases.parsing import Problem
from review.imports.actions import attach_early, import_records
from review.imports.early import drop_unclaimed
from review.imports.formats.reading import Reading
from review.imports.models import EarlyScore, Upload
from review.imports.options import BadRecords, ImportOptions, ImportOutcome
from review.imports.planner import analyse_for_new_workspaces
from review.imports.queries import for_pages, open_upload
from review.imports.uploads import discard
from review.routing.actions import route_due

REPORT_SECONDS = 1.0
ABANDONED_AFTER = timedelta(hours=24)


class Importing(Work):
    resumes_from = ()  # Its upload is a draft again, or discarded.
    counts_bytes = True

    def run(self) -> None:
        upload = self.job.upload
        try:
            if upload.is_routing:  # The worker died after the cases were stored.
                route_due(upload.workspace)
            elif upload.is_busy:
                imported = self._import(upload, self.job.actor)
                if upload.dry_run:
                    _hand_back(self.job, result=imported.counts, notes=list(map(without_flags, imported.notes)))
        except Refused as refusal:
            _refuse(self.job, refusal)
        upload.still_ours().update(state=Upload.State.IMPORTED, touched_at=timezone.now())
        if Upload.objects.filter(pk=upload.pk, state=Upload.State.DISCARDED).exists():
            self.job.move(ACTIVE, State.CANCELLED)
        Job.objects.filter(pk=self.job.pk).update(done=upload.size)

    def _import(self, upload: Upload, actor: Actor) -> ImportOutcome:
        require(actor, Ability.MANAGE, upload.workspace)
        reading, options = open_upload(upload), ImportOptions.model_validate(upload.choices)
        with _reporting_progress(self.job, reading):
            return import_records(
                reading, actor=actor, workspace=upload.workspace, options=options, dry_run=upload.dry_run, upload=upload
            )

    def on_change(self, state: State, actor: Actor) -> None:
        upload = self.job.upload
        if state == State.CANCELLED:
            discard(actor=actor, workspace=upload.workspace, upload_id=upload.pk)
        elif upload.is_routing:  # The sweep of routing does the rest.
            upload.change(state=Upload.State.IMPORTED)
        else:
            _refuse(self.job, Refused(self.job.error))


def _refuse(job: Job, refusal: Refused) -> None:
    if isinstance(refusal, BadRecords):
        _hand_back(job, refusal.problems, problem_count=refusal.count)
    else:
        problems = [Problem("", "", message) for message in (refusal.message, *refusal.details)]
        _hand_back(job, problems, problem_count=len(problems))


@transaction.atomic
def _hand_back(job: Job, problems: Sequence[Problem] = (), **outcome: Any) -> None:
    upload = job.upload
    listed = [asdict(for_pages(problem)) for problem in problems]
    if upload.still_ours().update(state=Upload.State.DRAFT, problems=listed, touched_at=timezone.now(), **outcome):
        record(job.actor, "upload.checked", upload.workspace, upload, problems=outcome.get("problem_count", 0))
        if problems:
            job.move(ACTIVE, State.STOPPED, "Nothing was stored. Its upload lists the problems.")
        else:
            job.move(ACTIVE, State.FINISHED)


@contextmanager
def _reporting_progress(job: Job, reading: Reading) -> Iterator[None]:
    """Nobody sees what the import's transaction writes until it ends, so a thread reports on its own connection."""
    ended = threading.Event()

    def report() -> None:
        while not ended.wait(REPORT_SECONDS):
            with suppress(DatabaseError):  # The import meets the same fault, and deals with it.
                Job.objects.filter(pk=job.pk).update(done=reading.position)
            connection.close()

    reporter = threading.Thread(target=report, name=f"job-{job.pk}", daemon=True)
    reporter.start()
    try:
        yield
    finally:
        ended.set()
        reporter.join()


@task(every=timedelta(seconds=30))
@transaction.atomic
def sweep_uploads() -> None:
    Upload.objects.filter(touched_at__lt=timezone.now() - ABANDONED_AFTER).discard(SYSTEM, "abandoned")


@task(every=timedelta(seconds=30))
def sweep_early_scores() -> None:
    for workspace in Workspace.objects.filter(pk__in=EarlyScore.objects.values("workspace")):
        attach_early(workspace, workspace.early_scores.all())
        drop_unclaimed(workspace)


@task(every=timedelta(minutes=1), queue="long")
def notice_new_workspaces() -> bool:
    return analyse_for_new_workspaces()
