"""What a program can do with a filter: count, act, export, save, and try it as a rule."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from pydantic import BaseModel, Field

from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Shown
from judgegov.base.api.signature import Accepted, Created
from judgegov.base.api.views import WorkspaceView
from judgegov.base.jobs.status import JobProgress, progress_of_job
from review.browse.bulk import BulkRequest, Selection, selected, start_action
from review.browse.filters import CaseFilter
from review.browse.models import BulkAction
from review.browse.saving import RuleForecast, ViewRequest, delete_view, forecast_rule, save_view
from review.exports.actions import Export
from review.exports.views import PLAIN_TYPES, AnyAccept, download_of
from review.exports.writing import MEDIA_TYPES


class CaseCount(BaseModel):
    count: int
    unsearched: int = Field(description="Cases that the search for `q` has yet to reach, and that may match too.")


class CaseCounts(WorkspaceView):
    def post(self, body: Selection) -> CaseCount:
        """How many cases match a filter."""
        asked = CaseFilter.checked(body.filter, self.workspace)
        count = asked.matching(self.actor, self.workspace).count()
        return CaseCount(count=count, unsearched=asked.unsearched(self.workspace))


class ActionOnCases(BaseModel):
    id: int
    action: str
    name: str
    changed: int = Field(description="Of the job's `total`. It had nothing to do for the others.")
    job: JobProgress


def _shown(asked: BulkAction) -> ActionOnCases:
    job = progress_of_job(asked.job)
    return ActionOnCases(id=asked.pk, action=asked.action, name=asked.name, changed=asked.changed, job=job)


class CaseActions(WorkspaceView):
    def post(self, body: BulkRequest) -> Accepted[ActionOnCases]:
        """Send the matching cases to people, tag them, or add them to a stress set or a suite."""
        return _shown(start_action(actor=self.actor, workspace=self.workspace, request=body))


class OneCaseAction(WorkspaceView):
    def get(self, id: int) -> ActionOnCases:
        """How far an action has come."""
        return _shown(get_object_or_404(BulkAction, job__workspace=self.workspace, pk=id))


class SelectionExport(Selection):
    file_format: Literal[*MEDIA_TYPES] = "jsonl"  # type: ignore[valid-type]


class CaseExports(AnyAccept):
    def post(self, body: SelectionExport) -> Annotated[StreamingHttpResponse, *PLAIN_TYPES]:
        """Stream the matching cases, on the terms of `export/`."""
        among = selected(self.actor, self.workspace, body.filter)
        export = Export(actor=self.actor, workspace=self.workspace, what="cases", among=among)
        return download_of(export, body.file_format)


class StoredView(Shown):
    id: int
    name: str
    filter: dict[str, Any]
    created_at: datetime


class SavedViews(WorkspaceView):
    def get(self) -> Page[StoredView]:
        """The saved views of the case list."""
        return self.page(self.workspace.saved_views.all())

    def post(self, body: ViewRequest) -> Created[StoredView]:
        """Save a filter under a name, in the place of any view of that name."""
        return StoredView.model_validate(save_view(actor=self.actor, workspace=self.workspace, request=body))


class OneSavedView(WorkspaceView):
    def delete(self, id: int) -> None:
        """Delete a view. A rule that was made of it stays."""
        delete_view(actor=self.actor, workspace=self.workspace, view_id=id)


class RuleForecasts(WorkspaceView):
    def post(self, body: Selection) -> RuleForecast:
        """How many cases a rule with this filter would send to people, and the hours that they would take."""
        return forecast_rule(self.actor, self.workspace, body.filter)
