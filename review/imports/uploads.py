from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Conflict, NotFound, Refused
from judgegov.base.jobs import wake
from review.cases.records import printable
from review.imports.formats.reading import Reading
from review.imports.models import UNFINISHED, RememberedMapping, StoredFile, Upload
from review.imports.options import BadRecords, ImportChoices
from review.imports.queries import columns_digest, find_upload, open_upload, remembered_mapping, without_flags
from review.imports.storage import store_file

MAX_UPLOAD_BYTES = 2 * 2**30
MAX_FILES = 50
ABANDONED_AFTER = timedelta(hours=24)
TOO_LARGE = f"An upload holds at most {MAX_UPLOAD_BYTES // 2**30} GB. Gzip the file, or use judgegov import."

_NO_OUTCOME: dict[str, Any] = {"problems": [], "problem_count": 0, "notes": [], "result": None, "position": 0}


@transaction.atomic
def receive(*, actor: Actor, workspace: Workspace, files: Sequence[UploadedFile]) -> Upload:
    require(actor, Ability.MANAGE, workspace)
    size = sum(file.size or 0 for file in files)
    if not 1 <= len(files) <= MAX_FILES:
        raise Refused(f"Choose between 1 and {MAX_FILES} files.", field="files")
    if size > MAX_UPLOAD_BYTES:
        raise Refused(TOO_LARGE, field="files")
    name = printable(", ".join(str(file.name) for file in files))
    upload = Upload.objects.create(
        workspace=workspace, created_by=actor.person, channel=actor.channel, name=name, size=size
    )
    for file in files:
        store_file(upload, str(file.name), file.size or 0, file)
    _recall_mappings(upload)
    record(actor, "upload.received", workspace, upload, files=len(files), bytes=size)
    return upload


@transaction.atomic
def choose(*, actor: Actor, workspace: Workspace, upload_id: int, choices: ImportChoices) -> Upload:
    upload = _lock_draft(actor, workspace, upload_id)
    if choices != ImportChoices.model_validate(upload.choices):
        _change(upload, choices=choices.model_dump(mode="json", exclude_defaults=True), **_NO_OUTCOME)
        _recall_mappings(upload)  # The columns may show only now that the encoding is known.
        record(actor, "upload.configured", workspace, upload)
    return upload


@transaction.atomic
def start(*, actor: Actor, workspace: Workspace, upload_id: int, dry_run: bool) -> Upload:
    """Queue the import, or a run that only checks every row."""
    upload = _lock_draft(actor, workspace, upload_id)
    reading = open_upload(upload)
    if questions := reading.problems:
        raise BadRecords([without_flags(question) for question in questions], len(questions))
    _remember_mappings(upload, reading)
    _change(upload, state=Upload.State.QUEUED, dry_run=dry_run, attempts=0, **_NO_OUTCOME)
    record(actor, "upload.queued", workspace, upload, dry_run=dry_run)
    wake("review.imports.tasks.run_upload", upload.pk)
    return upload


def finish(actor: Actor, upload: Upload, reading: Reading, result: dict[str, Any]) -> None:
    """Call in the import's own transaction, so that the files go exactly when their cases are stored."""
    running = Upload.objects.filter(pk=upload.pk, state=Upload.State.RUNNING, attempts=upload.attempts)
    done = {"state": Upload.State.IMPORTED, "choices": {}, "position": upload.size, "touched_at": timezone.now()}
    if not running.update(result=result, notes=[printable(note) for note in reading.notes], **done):
        raise Conflict("This upload was discarded, or another worker took it over.")
    upload.files.all().delete()
    record(actor, "upload.imported", upload.workspace, upload, cases=result["new_cases"])


@transaction.atomic
def discard(*, actor: Actor, workspace: Workspace, upload_id: int) -> None:
    """Delete an upload's files. An import under way stops and stores nothing."""
    require(actor, Ability.MANAGE, workspace)
    uploads = Upload.objects.filter(workspace=workspace, pk=upload_id)
    if not uploads.exists():
        raise NotFound("There is no such upload.")
    if not _discard(actor, uploads, "by_hand"):
        raise Conflict("This upload has already ended.")


@transaction.atomic
def discard_unfinished(actor: Actor, workspace: Workspace) -> int:
    """For erasure. A file that nobody has mapped yet can't be searched for a case, so every waiting file goes."""
    discarded = _discard(actor, Upload.objects.filter(workspace=workspace), "erasure")
    forget_file_names(workspace, until=timezone.now())
    return discarded


def forget_file_names(workspace: Workspace, *, until: datetime) -> None:
    """For erasure. A file may be named for a person, and the notes on an import quote its name and its header."""
    ended = Upload.objects.filter(workspace=workspace, created_at__lte=until).exclude(state__in=UNFINISHED)
    ended.exclude(name="").update(name="", notes=[])


@transaction.atomic
def discard_abandoned() -> int:
    return _discard(SYSTEM, Upload.objects.filter(touched_at__lt=timezone.now() - ABANDONED_AFTER), "abandoned")


def _discard(actor: Actor, uploads: QuerySet[Upload], cause: str) -> int:
    unfinished = list(uploads.filter(state__in=UNFINISHED).order_by("pk").select_for_update(no_key=True))
    for upload in unfinished:
        StoredFile.objects.filter(upload=upload).delete()
        _change(upload, state=Upload.State.DISCARDED, choices={}, **_NO_OUTCOME)
        record(actor, "upload.discarded", upload.workspace_id, upload, cause=cause)
    return len(unfinished)


def _remember_mappings(upload: Upload, reading: Reading) -> None:
    """Before the run, not after: a file that is refused comes back mended, with the same columns."""
    for file in reading.files:
        if file.columns:
            RememberedMapping.objects.update_or_create(
                workspace=upload.workspace,
                columns_digest=columns_digest(file),
                defaults={"targets": [file.columns.columns[name].target for name in file.sampled_columns]},
            )


def _recall_mappings(upload: Upload) -> None:
    if not upload.choices.get("mapping") and (mapping := remembered_mapping(upload.workspace, open_upload(upload))):
        _change(upload, choices=upload.choices | {"mapping": mapping})


def _lock_draft(actor: Actor, workspace: Workspace, upload_id: int) -> Upload:
    require(actor, Ability.MANAGE, workspace)
    upload = Upload.objects.select_for_update(no_key=True).get(pk=find_upload(actor, workspace, upload_id).pk)
    if upload.state != Upload.State.DRAFT:
        raise Conflict(f"This upload is {upload.state}, so it can't be changed.")
    return upload


def _change(upload: Upload, **fields: Any) -> None:
    vars(upload).update(fields, touched_at=timezone.now())
    upload.save(update_fields=[*fields, "touched_at"])
