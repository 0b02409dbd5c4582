from collections.abc import Sequence

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Conflict, NotFound, Refused
from judgegov.base.jobs.actions import start_job
from review.cases.parsing import printable
from review.imports.formats.reading import Reading
from review.imports.models import NO_OUTCOME, RememberedMapping, Upload
from review.imports.options import BadRecords, ImportOptions
from review.imports.queries import columns_digest, find_upload, for_pages, open_upload, remembered_mapping
from review.imports.storage import store_file

MAX_UPLOAD_BYTES = 2 * 2**30
MAX_FILES = 50
_OF_THE_FILE = ("format", "encoding", "mapping")  # Mending a file may change these.
TOO_LARGE = f"An upload holds at most {MAX_UPLOAD_BYTES // 2**30} GB. Gzip the file, or use judgegov import."


@transaction.atomic
def receive(*, actor: Actor, workspace: Workspace, files: Sequence[UploadedFile]) -> Upload:
    require(actor, Ability.MANAGE, workspace)
    size = sum(file.size or 0 for file in files)
    if not 1 <= len(files) <= MAX_FILES:
        raise Refused(f"Choose between 1 and {MAX_FILES} files.", field="files")
    if size > MAX_UPLOAD_BYTES:
        raise Refused(TOO_LARGE, field="files")
    name = printable(", ".join(str(file.name) for file in files))
    upload = Upload.objects.create(workspace=workspace, created_by=actor.person, name=name, size=size)
    for file in files:
        store_file(upload, str(file.name), file.size or 0, file)
    _recall_mappings(upload)
    record(actor, "upload.received", workspace, upload, files=len(files), bytes=size)
    return upload


@transaction.atomic
def choose(*, actor: Actor, workspace: Workspace, upload_id: int, choices: ImportOptions) -> Upload:
    upload = _lock_draft(actor, workspace, upload_id)
    if choices != ImportOptions.model_validate(upload.choices):
        upload.change(choices=choices.model_dump(mode="json", exclude_defaults=True), **NO_OUTCOME)
        _recall_mappings(upload)  # The columns may show only now that the encoding is known.
        record(actor, "upload.configured", workspace, upload)
    return upload


def carry_over_choices(*, actor: Actor, upload: Upload) -> bool:
    """A file that comes back mended, with the name or the columns of its author's last draft, keeps their choices."""
    drafts = Upload.objects.filter(workspace=upload.workspace, created_by=actor.person, state=Upload.State.DRAFT)
    last = drafts.filter(pk__lt=upload.pk).order_by("pk").last()
    kept = {name: value for name, value in last.choices.items() if name not in _OF_THE_FILE} if last else {}
    if last is None or not kept or (last.name != upload.name and _columns_of(last) != _columns_of(upload)):
        return False
    choices = ImportOptions.model_validate(kept | upload.choices)
    choose(actor=actor, workspace=upload.workspace, upload_id=upload.pk, choices=choices)
    return True


def _columns_of(upload: Upload) -> list[tuple[str, list[str]]]:
    return [(file.format.key, file.sampled_columns) for file in open_upload(upload).files]


@transaction.atomic
def start(*, actor: Actor, workspace: Workspace, upload_id: int, dry_run: bool) -> Upload:
    """Queue the import, or a run that only checks every row."""
    upload = _lock_draft(actor, workspace, upload_id)
    reading = open_upload(upload)
    if questions := reading.problems:
        raise BadRecords([for_pages(question) for question in questions], len(questions))
    _remember_mappings(upload, reading)
    job = start_job(actor, workspace, "import", "Checking every row" if dry_run else "Importing", total=upload.size)
    upload.change(state=Upload.State.RUNNING, job=job, dry_run=dry_run, **NO_OUTCOME)
    record(actor, "upload.queued", workspace, upload, dry_run=dry_run)
    return upload


@transaction.atomic
def discard(*, actor: Actor, workspace: Workspace, upload_id: int) -> None:
    """Delete an upload's files. An import under way stops and stores nothing."""
    require(actor, Ability.MANAGE, workspace)
    uploads = Upload.objects.filter(workspace=workspace, pk=upload_id)
    if not uploads.exists():
        raise NotFound("There is no such upload.")
    if not uploads.discard(actor, "by_hand"):
        raise Conflict("This upload has already been stored or discarded.")


def _remember_mappings(upload: Upload, reading: Reading) -> None:
    """Before the run, not after: a file that is refused comes back mended, with the same columns."""
    for file in reading.files:
        if file.sampled_columns:
            RememberedMapping.objects.update_or_create(
                workspace=upload.workspace,
                columns_digest=columns_digest(file),
                defaults={"targets": [file.all_columns[name].worth_keeping for name in file.sampled_columns]},
            )


def _recall_mappings(upload: Upload) -> None:
    if not upload.choices.get("mapping") and (mapping := remembered_mapping(upload.workspace, open_upload(upload))):
        upload.change(choices=upload.choices | {"mapping": mapping})


def _lock_draft(actor: Actor, workspace: Workspace, upload_id: int) -> Upload:
    require(actor, Ability.MANAGE, workspace)
    upload = Upload.objects.select_for_update(no_key=True).get(pk=find_upload(actor, workspace, upload_id).pk)
    if upload.state != Upload.State.DRAFT:
        raise Conflict(f"This upload is {upload.state}, so it can't be changed.")
    return upload
