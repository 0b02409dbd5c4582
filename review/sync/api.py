from pydantic import BaseModel, Field

from judgegov.base.api.pagination import Page
from judgegov.base.api.signature import Accepted, Created
from judgegov.base.api.views import WorkspaceView
from review.sync import actions
from review.sync.actions import find_sync
from review.sync.inputs import NewSync, SyncChoices
from review.sync.queries import Sample, SyncStatus, status_of
from review.teams.sent import Sent


class SyncSample(BaseModel):
    traces: list[str] = Field(description="The ids of the latest.")
    judges: dict[str, Sent] = Field(description="Assign them with `POST team/`.")
    people: list[str] = Field(description="People's scores, under their names in `mapping`.")


class Syncs(WorkspaceView):
    def get(self) -> Page[SyncStatus]:
        """The syncs with Langfuse and MLflow."""
        return self.page(self.workspace.syncs.all(), status_of)

    def post(self, body: NewSync) -> Created[SyncStatus]:
        """Test a tool's address and key, and start to pull from it."""
        return status_of(actions.add_sync(actor=self.actor, workspace=self.workspace, new=body))


class OneSync(WorkspaceView):
    def get(self, name: str) -> SyncStatus:
        """How a sync stands."""
        return status_of(find_sync(self.workspace, name))

    def patch(self, name: str, body: SyncChoices) -> SyncStatus:
        """Change, pause or resume a sync, or turn pushing on or off."""
        return status_of(actions.change_sync(actor=self.actor, sync=find_sync(self.workspace, name), choices=body))

    def delete(self, name: str) -> None:
        """Delete a sync. Its cases stay."""
        actions.delete_sync(actor=self.actor, sync=find_sync(self.workspace, name))


class LookAtTool(WorkspaceView):
    def get(self, name: str) -> SyncSample:
        """The scores on the tool's latest traces."""
        sample = Sample(find_sync(self.workspace, name))
        people = [each.name for each in sample.people]
        return SyncSample(traces=[each.id for each in sample.traces], judges=sample.judges, people=people)


class RunSync(WorkspaceView):
    def post(self, name: str) -> Accepted[SyncStatus]:
        """Have a worker read all of the tool again, and push."""
        return status_of(actions.ask_for_run(actor=self.actor, sync=find_sync(self.workspace, name)))
