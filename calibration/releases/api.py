from pydantic import BaseModel

from calibration.releases.actions import ReleaseComparison, ReleasePair, compare_releases, queue_labels
from judgegov.base.api.views import WorkspaceView

TAGS = ["releases"]


class LabelsQueued(BaseModel):
    queued: int


class CompareView(WorkspaceView):
    def get(self, query: ReleasePair) -> ReleaseComparison:
        """Is release B better than A?"""
        return compare_releases(actor=self.actor, workspace=self.workspace, pair=query)


class CompareLabelsView(WorkspaceView):
    def post(self, body: ReleasePair) -> LabelsQueued:
        """Queue the labels that would settle it."""
        return LabelsQueued(queued=queue_labels(actor=self.actor, workspace=self.workspace, pair=body))
