from pydantic import BaseModel

from judgegov.base.api.views import WorkspaceView
from review.routing.watching import send_watched_to_people


class SentToPeople(BaseModel):
    count: int


class WatchedCases(WorkspaceView):
    def post(self) -> SentToPeople:
        """Ask people about the cases that stayed undecided while the workspace only watched."""
        return SentToPeople(count=send_watched_to_people(actor=self.actor, workspace=self.workspace))
