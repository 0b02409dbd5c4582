"""The export page, its downloads, and the same downloads in the API."""

from typing import Annotated, Any, Literal

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from pydantic import BaseModel, Field, ValidationError
from rest_framework import request as api

from calibration.gold.queries import find_version, latest_versions
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.api.views import WorkspaceView
from judgegov.base.errors import Refused, without_flags
from judgegov.base.ui.pages import Request
from review.exports.actions import SUBJECTS, Export, explanation, recent_exports
from review.exports.writing import MEDIA_TYPES

PLAIN_TYPES = [media_type.partition(";")[0] for media_type in MEDIA_TYPES.values()]
DESCRIPTIONS = {
    "cases": "Each case with its judgments, its labels and its decision.",
    "ratings": "The cases that people have rated, with every rater's answer and time taken.",
    "decisions": "Each case's outcome, who decided it and why it went to people.",
}


class ExportQuery(BaseModel):
    what: Literal[*SUBJECTS] = "cases"  # type: ignore[valid-type]
    file_format: Literal[*MEDIA_TYPES] = "jsonl"  # type: ignore[valid-type]
    gold: str = Field("", description="Export this gold set, with its gold labels.")
    gold_version: int | None = Field(None, ge=1, le=10**9, description="Default: latest.")


def _download(actor: Actor, workspace: Workspace, query: ExportQuery) -> StreamingHttpResponse:
    version = find_version(workspace, query.gold, query.gold_version) if query.gold else None
    return download_of(Export(actor=actor, workspace=workspace, what=query.what, version=version), query.file_format)


def download_of(export: Export, file_format: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=export.file_name(file_format))
    headers = {"Content-Disposition": disposition, "Cache-Control": "no-store"}
    content = export.stream(file_format, refuse_empty=True)
    return StreamingHttpResponse(content, content_type=MEDIA_TYPES[file_format], headers=headers)


def exports(request: Request, workspace: Workspace) -> HttpResponse:
    def offer(title: str, description: str, query: dict[str, Any], **export: Any) -> dict[str, Any]:
        ready, left_out = Export(actor=request.actor, workspace=workspace, **export).forecast()
        causes = [(cause, count, without_flags(explanation(cause))) for cause, count in left_out.items()]
        return {"title": title, "description": description, "query": query, "ready": ready, "left_out": causes}

    traffic = [offer(what.capitalize(), DESCRIPTIONS[what], {"what": what}, what=what) for what in SUBJECTS]
    gold = [
        offer(
            str(version),
            f"A {version.gold_set.purpose} set: its gold labels, and each judge's verdicts on them.",
            {"gold": version.gold_set.name, "gold_version": version.number},
            what="cases",
            version=version,
        )
        for version in latest_versions(workspace)
        if not version.gold_set.is_sealed
    ]
    context = {"cases": traffic[0], "traffic": traffic, "gold": gold, "recent": recent_exports(workspace)}
    return render(request, "exports/exports.html", context)


def download(request: Request, workspace: Workspace) -> StreamingHttpResponse:
    try:
        query = ExportQuery.model_validate(request.GET.dict())
    except ValidationError as error:
        raise Refused("; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())) from error
    return _download(request.actor, workspace, query)


class AnyAccept(WorkspaceView):
    def perform_content_negotiation(self, request: api.Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # The query chooses the format, not Accept.


class ExportView(AnyAccept):
    def get(self, query: ExportQuery) -> Annotated[StreamingHttpResponse, *PLAIN_TYPES]:
        """Stream cases, ratings, decisions or a gold set.

        Cases without the export right, past retention, with uncleared personal data or masked are left out.

        If that is every case, the answer is 409, with the causes.
        """
        return _download(self.actor, self.workspace, query)
