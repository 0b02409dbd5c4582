"""The export page, its downloads, and the same downloads in the API."""

from typing import Any

from django.http import HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import request as api
from rest_framework import serializers

from calibration.gold.queries import find_version, latest_versions
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.api.views import WorkspaceView
from judgegov.base.errors import Refused, without_flags
from judgegov.base.ui.pages import Request
from review.exports.actions import SUBJECTS, Export, explanation, recent_exports
from review.exports.writing import MEDIA_TYPES

DESCRIPTIONS = {
    "cases": "Each case with its judgments, its labels and its decision.",
    "ratings": "The cases that people have rated, with every rater's answer and time taken.",
    "decisions": "Each case's outcome, who decided it and why it went to people.",
}


class ExportQuery(serializers.Serializer[Any]):
    what = serializers.ChoiceField(SUBJECTS, default="cases")
    file_format = serializers.ChoiceField(list(MEDIA_TYPES), default="jsonl")
    gold = serializers.CharField(required=False, help_text="Export this gold set, with its gold labels.")
    gold_version = serializers.IntegerField(required=False, min_value=1, max_value=10**9, help_text="Default: latest.")


def _download(actor: Actor, workspace: Workspace, parameters: QueryDict) -> StreamingHttpResponse:
    query = ExportQuery(data=parameters)
    if not query.is_valid():
        raise Refused("; ".join(f"{name}: {errors[0]}" for name, errors in query.errors.items()))
    asked, file_format = query.validated_data, query.validated_data["file_format"]
    version = find_version(workspace, asked["gold"], asked.get("gold_version")) if "gold" in asked else None
    export = Export(actor=actor, workspace=workspace, what=asked["what"], version=version)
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
    return _download(request.actor, workspace, request.GET)


class ExportView(WorkspaceView):
    def perform_content_negotiation(self, request: api.Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # The query chooses the format, not Accept.

    @extend_schema(
        summary="Stream cases, ratings, decisions or a gold set",
        parameters=[ExportQuery],
        responses={(200, media_type.partition(";")[0]): OpenApiTypes.BINARY for media_type in MEDIA_TYPES.values()},
    )
    def get(self, request: api.Request) -> StreamingHttpResponse:
        """Cases without the export right, past retention, with uncleared personal data or masked are left out.

        If that is every case, the answer is 409, with the causes.
        """
        return _download(self.actor, self.workspace, request.query_params)
