from django.shortcuts import get_object_or_404
from pydantic import Field

from calibration.quality.causes import FallShift, shifts_with
from calibration.quality.ranking import ModelRanking, rank_models
from calibration.quality.rates import QualityQuery
from calibration.quality.report import QualityFall, QualityReport, described, quality_report
from calibration.quality.scope import TrafficFilter
from calibration.quality.watching import dismiss
from judgegov.base.api.views import WorkspaceView

TAGS = ["quality"]


class ExplainedFall(QualityFall):
    came_with: list[FallShift] = Field(description="The release or model that took over as the rate fell.")


class QualityView(WorkspaceView):
    def get(self, query: QualityQuery) -> QualityReport:
        """The pass rate as people would give it, and the open falls, which it first brings up to date."""
        return quality_report(actor=self.actor, workspace=self.workspace, query=query)


class FallView(WorkspaceView):
    def get(self, id: int) -> ExplainedFall:
        """One fall, open or ended, with the release or model that came with it."""
        fall = get_object_or_404(self.workspace.falls, pk=id)
        return ExplainedFall(**dict(described(self.actor, fall)), came_with=list(shifts_with(fall)))


class DismissFallView(WorkspaceView):
    def post(self, id: int) -> QualityFall:
        """Dismiss a fall. A further one is measured against the present level."""
        dismiss(actor=self.actor, fall=(fall := get_object_or_404(self.workspace.falls, pk=id)))
        return described(self.actor, fall)


class RankView(WorkspaceView):
    def get(self, query: TrafficFilter) -> ModelRanking:
        """Rank the models of a pairwise workspace."""
        return rank_models(actor=self.actor, workspace=self.workspace, query=query)
