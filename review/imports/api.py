from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Literal

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.parsers import MultiPartParser

from judgegov.base.api.parsing import over
from judgegov.base.api.signature import Accepted, Created
from judgegov.base.api.views import WorkspaceView
from judgegov.base.errors import Refused
from review.imports import uploads
from review.imports.models import Upload
from review.imports.options import ImportOptions, ImportOutcome
from review.imports.queries import find_upload, preview

_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}, "minItems": 1}


class UploadProblem(BaseModel):
    location: str
    field: str
    message: str


class UploadPreview(BaseModel):
    formats: list[str] = Field(description="Of each file.")
    mapping: dict[str, str] = Field(description="Each column's field; empty where it needs one.")
    cases: list[dict[str, Any]]
    questions: list[UploadProblem] = Field(description="What must be settled before it can start.")
    problems: list[UploadProblem] = Field(description="In the first rows.")


class UploadStatus(BaseModel):
    id: int
    name: str
    state: Literal["draft", "queued", "running", "imported", "discarded"]
    created_at: datetime
    size: int
    position: int = Field(description="Bytes read so far.")
    preview: UploadPreview | None = Field(description="Of a draft.")
    problems: list[UploadProblem] = Field(description="The first 1,000 that the last run found.")
    problem_count: int
    notes: list[str]
    result: ImportOutcome | None = Field(description="In a draft: what a dry run found that it would add.")


class UploadRun(BaseModel):
    dry_run: bool = False


def _answer(upload: Upload) -> UploadStatus:
    fields = {name: getattr(upload, name, None) for name in UploadStatus.model_fields}
    fields["position"] = upload.job.done if upload.job and upload.state in ("running", "imported") else 0
    if upload.is_busy and upload.job and upload.job.state == "queued":
        fields["state"] = "queued"
    if upload.state == Upload.State.DRAFT:
        shown = preview(upload)
        fields["preview"] = {
            "formats": [file.title for file in shown.files],
            "mapping": {column.name: column.target for column in shown.columns},
            "cases": [case.model_dump(mode="json", exclude_defaults=True) for case in shown.cases],
            "questions": [asdict(problem) for problem in shown.questions],
            "problems": [asdict(problem) for problem in shown.problems],
        }
    return UploadStatus.model_validate(fields)


class Uploads(WorkspaceView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        request={"multipart/form-data": {"type": "object", "properties": {"files": _FILES}, "required": ["files"]}}
    )
    def post(self) -> Created[UploadStatus]:
        """Upload files of cases.

        Nothing is imported until the upload is started. One that is left alone for 24 hours is discarded."""
        length = self.request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > uploads.MAX_UPLOAD_BYTES + 2**20:
            raise Refused(uploads.TOO_LARGE)
        upload = uploads.receive(actor=self.actor, workspace=self.workspace, files=self.request.FILES.getlist("files"))
        return _answer(upload)


class OneUpload(WorkspaceView):
    def get(self, upload_id: int) -> UploadStatus:
        """An upload's preview, progress, problems or result."""
        return _answer(find_upload(self.actor, self.workspace, upload_id))

    def patch(self, upload_id: int, body: Annotated[Any, ImportOptions]) -> UploadStatus:
        """Say how to read and store an upload."""
        choices = ImportOptions.model_validate(over(find_upload(self.actor, self.workspace, upload_id).choices, body))
        return _answer(uploads.choose(actor=self.actor, workspace=self.workspace, upload_id=upload_id, choices=choices))

    def delete(self, upload_id: int) -> None:
        """Discard an upload."""
        uploads.discard(actor=self.actor, workspace=self.workspace, upload_id=upload_id)


class UploadStart(WorkspaceView):
    def post(self, upload_id: int, body: UploadRun) -> Accepted[UploadStatus]:
        """Have a worker import or check an upload.

        It ends as `imported`, or as a `draft` again with its problems or a dry run's result."""
        upload = uploads.start(actor=self.actor, workspace=self.workspace, upload_id=upload_id, dry_run=body.dry_run)
        return _answer(upload)
