from drf_spectacular.utils import extend_schema
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.tuning import improving
from calibration.tuning.cutting import CutRequest, CutResult, choose_cut
from calibration.tuning.improving import ImprovementStatus, ImprovePlan, ImproveRequest
from calibration.tuning.models import Improvement
from calibration.tuning.tasks import advance_improvement
from judgegov.base.api.parsing import parse
from judgegov.base.api.views import WorkspaceView
from judgegov.base.jobs import wake
from review.judges.queries import get_judge

TAGS = ["improving judges"]


class CutView(WorkspaceView):
    @extend_schema(summary="Choose a cut, and save it if named", request=CutRequest, responses=CutResult, tags=TAGS)
    def post(self, request: Request, id: int) -> Response:
        result = choose_cut(actor=self.actor, judge=get_judge(self.workspace, id), request=parse(request, CutRequest))
        return Response(result.model_dump(mode="json"))


class ImproveView(WorkspaceView):
    def plan(self, id: int) -> tuple[Improvement, ImprovePlan]:
        judge, asked = get_judge(self.workspace, id), parse(self.request, ImproveRequest)
        return improving.plan_improvement(actor=self.actor, judge=judge, request=asked)

    def find(self, id: int) -> Improvement:
        return get_object_or_404(Improvement, workspace=self.workspace, pk=id)

    def answer(self, improvement: Improvement, status: int = 200) -> Response:
        return Response(improving.status_of(improvement).model_dump(mode="json"), status=status)


class EstimateView(ImproveView):
    @extend_schema(summary="Estimate a search's cost", request=ImproveRequest, responses=ImprovePlan, tags=TAGS)
    def post(self, request: Request, id: int) -> Response:
        return Response(self.plan(id)[1].model_dump(mode="json"))


class StartView(ImproveView):
    @extend_schema(
        summary="Search for better instructions", request=ImproveRequest, responses={202: ImprovementStatus}, tags=TAGS
    )
    def post(self, request: Request, id: int) -> Response:
        started = improving.start_improvement(actor=self.actor, improvement=self.plan(id)[0])
        wake(advance_improvement, started.pk)
        return self.answer(started, 202)


class ImprovementView(ImproveView):
    @extend_schema(summary="A search's progress and result", responses=ImprovementStatus, tags=TAGS)
    def get(self, request: Request, id: int) -> Response:
        return self.answer(self.find(id))


class CancelView(ImproveView):
    @extend_schema(summary="Cancel a search", request=None, responses=ImprovementStatus, tags=TAGS)
    def post(self, request: Request, id: int) -> Response:
        improving.cancel_improvement(actor=self.actor, improvement=self.find(id))
        return self.answer(self.find(id))


class ResumeView(ImproveView):
    @extend_schema(summary="Resume a search that stopped", request=None, responses=ImprovementStatus, tags=TAGS)
    def post(self, request: Request, id: int) -> Response:
        improving.resume_improvement(actor=self.actor, improvement=self.find(id))
        wake(advance_improvement, id)
        return self.answer(self.find(id))
