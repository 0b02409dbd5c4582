from dataclasses import asdict
from datetime import date, datetime
from typing import Any

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.evidence.timeline import KINDS, LONGEST, EventFilter, TimelineEntry, events_of, timeline
from calibration.evidence.views import pack_response
from judgegov.base.api.views import ListView, WorkspaceView
from judgegov.base.audit.models import Event
from judgegov.base.audit.verification import Checkpoint, take_checkpoint
from review.judges.queries import find_judge

PERIOD = [OpenApiParameter("since", OpenApiTypes.DATE), OpenApiParameter("until", OpenApiTypes.DATE)]


class Period(BaseModel):
    since: date | None = None
    until: date | None = None


class Timeline(BaseModel):
    entries: list[TimelineEntry] = Field(description=f"The newest {LONGEST:,}; ask with `until` for older ones.")


class AuditEvent(BaseModel):
    id: int
    seq: int | None = Field(description="Its place in the chain; null until it is sealed.")
    at: datetime
    actor: str | None
    channel: str
    action: str
    subject_type: str
    subject_id: int | None
    data: dict[str, Any]


class TimelineView(WorkspaceView):
    @extend_schema(
        responses=Timeline, parameters=[OpenApiParameter("judge"), OpenApiParameter("kind", enum=KINDS), *PERIOD]
    )
    def get(self, request: Request) -> Response:
        """The workspace's change log, newest first."""
        asked = request.query_params.dict()
        judge = find_judge(self.workspace, str(asked["judge"])) if asked.get("judge") else None
        period = dict(Period.model_validate(asked))
        entries = timeline(self.workspace, kind=str(asked.get("kind", "")), judge=judge, limit=LONGEST, **period)
        return Response({"entries": [asdict(entry) for entry in entries]})


class AuditEvents(ListView):
    queryset = Event.objects.none()
    filterset_class = EventFilter

    @extend_schema(responses=AuditEvent)
    def get(self, request: Request) -> Response:
        return self.page(events_of(self.workspace), lambda event: AuditEvent.model_validate(vars(event)).model_dump())


class AuditCheckpoint(WorkspaceView):
    @extend_schema(responses=Checkpoint)
    def get(self, request: Request) -> Response:
        """The chain's present end, to keep elsewhere and check later with `judgegov audit verify --checkpoint`."""
        return Response(take_checkpoint().model_dump())


class EvidencePack(WorkspaceView):
    @extend_schema(
        responses={(200, "application/zip"): OpenApiTypes.BINARY},
        parameters=[OpenApiParameter("judge", required=True), *PERIOD],
    )
    def get(self, request: Request) -> FileResponse:
        """A judge's evidence pack for a period. The download is recorded."""
        judge = find_judge(self.workspace, request.query_params.get("judge", ""))
        return pack_response(self.actor, judge, **dict(Period.model_validate(request.query_params.dict())))
