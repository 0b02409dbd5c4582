from datetime import date, datetime
from typing import Annotated, Any

from django.http import FileResponse
from pydantic import BaseModel, Field

from calibration.evidence.timeline import KINDS, LONGEST, EventFilter, TimelineEntry, events_of, timeline
from calibration.evidence.views import pack_response
from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Shown
from judgegov.base.api.views import WorkspaceView
from judgegov.base.audit.verification import Checkpoint, take_checkpoint
from review.judges.queries import find_judge

Kind = Annotated[str, Field(json_schema_extra={"enum": list(KINDS)})]


class Timeline(BaseModel):
    entries: list[TimelineEntry] = Field(description=f"The newest {LONGEST:,}; ask with `until` for older ones.")


class AuditEvent(Shown):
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
    def get(
        self, *, judge: str = "", kind: Kind = "", since: date | None = None, until: date | None = None
    ) -> Timeline:
        """The workspace's change log, newest first."""
        found = find_judge(self.workspace, judge) if judge else None
        return Timeline(
            entries=timeline(self.workspace, kind=kind, judge=found, limit=LONGEST, since=since, until=until)
        )


class AuditEvents(WorkspaceView):
    filterset_class = EventFilter

    def get(self) -> Page[AuditEvent]:
        """Search the audit log."""
        return self.page(events_of(self.workspace), vars)


class AuditCheckpoint(WorkspaceView):
    def get(self) -> Checkpoint:
        """The chain's present end, to keep elsewhere and check later with `judgegov audit verify --checkpoint`."""
        return take_checkpoint()


class EvidencePack(WorkspaceView):
    def get(
        self, *, judge: str, since: date | None = None, until: date | None = None
    ) -> Annotated[FileResponse, "application/zip"]:
        """A judge's evidence pack for a period. The download is recorded."""
        return pack_response(self.actor, find_judge(self.workspace, judge), since=since, until=until)
