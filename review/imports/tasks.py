"""A worker's run of an upload. The import is one transaction, so a run that dies leaves nothing and starts again."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, Channel, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Refused, without_flags
from judgegov.base.tasks import task, wake
from review.cases.parsing import Problem
from review.imports.actions import attach_early, import_records
from review.imports.early import drop_unclaimed
from review.imports.formats.reading import Reading
from review.imports.models import EarlyScore, Upload
from review.imports.options import BadRecords, ImportOptions
from review.imports.planner import analyse_for_new_workspaces
from review.imports.queries import for_pages, open_upload
from review.routing.actions import route_due

REPORT_SECONDS = 1.0
PRESUMED_DEAD_AFTER = timedelta(seconds=60)
ABANDONED_AFTER = timedelta(hours=24)
MAX_ATTEMPTS = 3


def waiting() -> QuerySet[Upload]:
    silent = Q(state=Upload.State.RUNNING, touched_at__lt=timezone.now() - PRESUMED_DEAD_AFTER)
    return Upload.objects.filter(Q(state=Upload.State.QUEUED) | silent)


@task(queue="long")
def run_upload(upload_id: int) -> None:
    claim = {"state": Upload.State.RUNNING, "attempts": F("attempts") + 1, "position": 0, "touched_at": timezone.now()}
    if not waiting().filter(pk=upload_id).update(**claim):
        return
    upload = Upload.objects.select_related("workspace", "created_by").get(pk=upload_id)
    actor = Actor(upload.created_by, Channel(upload.channel))
    if upload.is_routing:  # The worker died after the cases were stored.
        route_due(upload.workspace)
        _mark_imported(upload)
        return
    try:
        require(actor, Ability.MANAGE, upload.workspace)
        if upload.attempts > MAX_ATTEMPTS:
            raise Refused(f"The import broke off {MAX_ATTEMPTS} times; the server's log says why.")
        reading = open_upload(upload)
        options = ImportOptions.model_validate(upload.choices)
        with _reporting_progress(upload, reading):
            imported = import_records(
                reading, actor=actor, workspace=upload.workspace, options=options, dry_run=upload.dry_run, upload=upload
            )
    except BadRecords as refusal:
        _hand_back(actor, upload, refusal.problems, problem_count=refusal.count)
    except Refused as refusal:
        problems = [Problem("", "", message) for message in (refusal.message, *refusal.details)]
        _hand_back(actor, upload, problems, problem_count=len(problems))
    else:
        if upload.dry_run:
            _hand_back(actor, upload, result=imported.counts, notes=[without_flags(note) for note in imported.notes])
        else:
            _mark_imported(upload)


def _mark_imported(upload: Upload) -> None:
    upload.still_ours().update(state=Upload.State.IMPORTED, position=upload.size, touched_at=timezone.now())


@transaction.atomic
def _hand_back(actor: Actor, upload: Upload, problems: Sequence[Problem] = (), **outcome: Any) -> None:
    listed = [asdict(for_pages(problem)) for problem in problems]
    if upload.still_ours().update(state=Upload.State.DRAFT, problems=listed, touched_at=timezone.now(), **outcome):
        record(actor, "upload.checked", upload.workspace, upload, problems=outcome.get("problem_count", 0))


@contextmanager
def _reporting_progress(upload: Upload, reading: Reading) -> Iterator[None]:
    """Nobody sees what the import's transaction writes until it ends, so a thread reports on its own connection."""
    ended = threading.Event()

    def report() -> None:
        while not ended.wait(REPORT_SECONDS):
            with suppress(DatabaseError):  # The import meets the same fault, and deals with it.
                upload.still_ours().update(position=reading.position, touched_at=timezone.now())
            connection.close()

    reporter = threading.Thread(target=report, name=f"upload-{upload.pk}", daemon=True)
    reporter.start()
    try:
        yield
    finally:
        ended.set()
        reporter.join()


@task(every=timedelta(seconds=30))
def sweep_uploads() -> None:
    with transaction.atomic():
        Upload.objects.filter(touched_at__lt=timezone.now() - ABANDONED_AFTER).discard(SYSTEM, "abandoned")
    for upload_id in waiting().values_list("pk", flat=True):
        wake(run_upload, upload_id)


@task(every=timedelta(seconds=30))
def sweep_early_scores() -> None:
    for workspace in Workspace.objects.filter(pk__in=EarlyScore.objects.values("workspace")):
        attach_early(workspace, workspace.early_scores.all())
        drop_unclaimed(workspace)


@task(every=timedelta(minutes=1), queue="long")
def notice_new_workspaces() -> bool:
    return analyse_for_new_workspaces()
