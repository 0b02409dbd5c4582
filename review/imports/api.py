from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.parsing import parse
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
    model_config = ConfigDict(extra="forbid")

    dry_run: bool = False


def _answer(upload: Upload, status: int = 200) -> Response:
    fields = {name: getattr(upload, name, None) for name in UploadStatus.model_fields}
    if upload.state == Upload.State.DRAFT:
        shown = preview(upload)
        fields["preview"] = {
            "formats": [file.title for file in shown.files],
            "mapping": {column.name: column.target for column in shown.columns},
            "cases": [case.model_dump(mode="json", exclude_defaults=True) for case in shown.cases],
            "questions": [asdict(problem) for problem in shown.questions],
            "problems": [asdict(problem) for problem in shown.problems],
        }
    return Response(UploadStatus.model_validate(fields).model_dump(mode="json"), status=status)


class Uploads(WorkspaceView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        summary="Upload files of cases",
        request={"multipart/form-data": {"type": "object", "properties": {"files": _FILES}, "required": ["files"]}},
        responses={201: UploadStatus},
    )
    def post(self, request: Request) -> Response:
        """Nothing is imported until the upload is started. One that is left alone for 24 hours is discarded."""
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > uploads.MAX_UPLOAD_BYTES + 2**20:
            raise Refused(uploads.TOO_LARGE)
        upload = uploads.receive(actor=self.actor, workspace=self.workspace, files=request.FILES.getlist("files"))
        return _answer(upload, 201)


class OneUpload(WorkspaceView):
    @extend_schema(summary="An upload's preview, progress, problems or result", responses=UploadStatus)
    def get(self, request: Request, upload_id: int) -> Response:
        return _answer(find_upload(self.actor, self.workspace, upload_id))

    @extend_schema(summary="Say how to read and store an upload", request=ImportOptions, responses=UploadStatus)
    def patch(self, request: Request, upload_id: int) -> Response:
        if not isinstance(request.data, dict):
            raise Refused("The body must be a JSON object.")
        choices = ImportOptions.model_validate(
            find_upload(self.actor, self.workspace, upload_id).choices | request.data
        )
        return _answer(uploads.choose(actor=self.actor, workspace=self.workspace, upload_id=upload_id, choices=choices))

    @extend_schema(summary="Discard an upload", responses={204: None})
    def delete(self, request: Request, upload_id: int) -> Response:
        uploads.discard(actor=self.actor, workspace=self.workspace, upload_id=upload_id)
        return Response(status=204)


class UploadStart(WorkspaceView):
    @extend_schema(summary="Have a worker import or check an upload", request=UploadRun, responses={202: UploadStatus})
    def post(self, request: Request, upload_id: int) -> Response:
        """It ends as `imported`, or as a `draft` again with its problems or a dry run's result."""
        dry_run = parse(request, UploadRun).dry_run
        upload = uploads.start(actor=self.actor, workspace=self.workspace, upload_id=upload_id, dry_run=dry_run)
        return _answer(upload, 202)
