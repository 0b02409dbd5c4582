from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.releases.actions import ReleaseComparison, ReleasePair, compare_releases, queue_labels
from judgegov.base.api.parsing import parse
from judgegov.base.api.views import WorkspaceView

TAGS = ["releases"]
PAIR = [
    OpenApiParameter("a", str, required=True),
    OpenApiParameter("b", str, required=True),
    OpenApiParameter("by", str, enum=["release", "model"]),
    OpenApiParameter("margin", float),
]


class LabelsQueued(BaseModel):
    queued: int


class CompareView(WorkspaceView):
    @extend_schema(summary="Is release B better than A?", parameters=PAIR, responses=ReleaseComparison, tags=TAGS)
    def get(self, request: Request) -> Response:
        pair = ReleasePair.model_validate(request.query_params.dict())
        return Response(compare_releases(actor=self.actor, workspace=self.workspace, pair=pair).model_dump(mode="json"))


class CompareLabelsView(WorkspaceView):
    @extend_schema(
        summary="Queue the labels that would settle it", request=ReleasePair, responses=LabelsQueued, tags=TAGS
    )
    def post(self, request: Request) -> Response:
        pair = parse(request, ReleasePair)
        return Response({"queued": queue_labels(actor=self.actor, workspace=self.workspace, pair=pair)})
