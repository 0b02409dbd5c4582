from rest_framework.generics import get_object_or_404

from calibration.tuning import improving
from calibration.tuning.cutting import CutRequest, CutResult, choose_cut
from calibration.tuning.improving import ImprovementStatus, ImprovePlan, ImproveRequest
from calibration.tuning.models import Improvement
from judgegov.base.api.signature import Accepted
from judgegov.base.api.views import WorkspaceView
from judgegov.base.jobs.actions import cancel_job, resume_job
from review.judges.queries import get_judge

TAGS = ["improving judges"]


class CutView(WorkspaceView):
    def post(self, id: int, body: CutRequest) -> CutResult:
        """Choose a cut, and save it if named."""
        return choose_cut(actor=self.actor, judge=get_judge(self.workspace, id), request=body)


class ImproveView(WorkspaceView):
    def plan(self, id: int, body: ImproveRequest) -> tuple[Improvement, ImprovePlan]:
        return improving.plan_improvement(actor=self.actor, judge=get_judge(self.workspace, id), request=body)

    def find(self, id: int) -> Improvement:
        return get_object_or_404(Improvement, workspace=self.workspace, pk=id)


class EstimateView(ImproveView):
    def post(self, id: int, body: ImproveRequest) -> ImprovePlan:
        """Estimate a search's cost."""
        return self.plan(id, body)[1]


class StartView(ImproveView):
    def post(self, id: int, body: ImproveRequest) -> Accepted[ImprovementStatus]:
        """Search for better instructions."""
        started = improving.start_improvement(actor=self.actor, improvement=self.plan(id, body)[0])
        return improving.status_of(started)


class ImprovementView(ImproveView):
    def get(self, id: int) -> ImprovementStatus:
        """A search's progress and result."""
        return improving.status_of(self.find(id))


class CancelView(ImproveView):
    def post(self, id: int) -> ImprovementStatus:
        """Cancel a search."""
        cancel_job(actor=self.actor, job=self.find(id).job)
        return improving.status_of(self.find(id))


class ResumeView(ImproveView):
    def post(self, id: int) -> ImprovementStatus:
        """Resume a search that stopped."""
        resume_job(actor=self.actor, job=self.find(id).job)
        return improving.status_of(self.find(id))
