"""A judge's calls, and the batches that they are made in."""

from datetime import datetime
from typing import Any, Literal

from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.pagination import PAGING, Linked
from judgegov.base.api.parsing import parse
from judgegov.base.api.views import WorkspaceView
from judgegov.base.db import any_of
from review.api.judges import TAGS
from review.calls.batches import resume_batch, stop_batch
from review.calls.models import Batch, CallText
from review.calls.queries import batches_with_progress, get_batch, visible_calls
from review.calls.traffic import call_again, stop_waiting
from review.cases.models import Purpose
from review.judges.queries import get_judge
from review.privacy.release import release


class JudgeCall(BaseModel):
    id: int
    case: str
    batch_id: int | None
    kind: str
    order: str
    repeat: int
    state: str
    attempts: int
    verdict: str = Field(description="Empty when there is none.")
    cause: str
    detail: str
    served_model: str
    fingerprint: str
    input_tokens: int
    output_tokens: int
    seconds: float | None
    cost: float
    finished_at: datetime | None
    request: str | None = Field(description="The exact body. Null unless the case may be exported unredacted.")
    raw_reply: str | None


class JudgeCalls(Linked):
    results: list[JudgeCall]


class CallBatch(BaseModel):
    model_config = ConfigDict(from_attributes=True)
    id: int
    judge_id: int
    purpose: str
    state: Literal["running", "finished", "cancelled", "spend_limit"]
    total: int
    done: int
    failed: int
    cost: float
    created_at: datetime
    finished_at: datetime | None


class CallBatches(Linked):
    results: list[CallBatch]


class CallBatchUpdate(BaseModel):
    model_config = ConfigDict(extra="forbid")
    state: Literal["cancelled", "running"]


class OutageStep(BaseModel):
    model_config = ConfigDict(extra="forbid")
    step: Literal["stop_waiting", "call_again"]


class CallsAffected(BaseModel):
    calls: int


def _describe(batch: Batch) -> dict[str, Any]:
    return CallBatch.model_validate(batch).model_dump(mode="json")


class Calls(WorkspaceView):
    @extend_schema(
        tags=TAGS, parameters=[*PAGING, OpenApiParameter("case"), OpenApiParameter("cause")], responses=JudgeCalls
    )
    def get(self, request: Request, id: int) -> Response:
        """A judge's calls, newest first, each with its exact request and reply."""
        filters = {"case": "case__external_id", "cause": "cause"}
        wanted = {column: request.GET[name] for name, column in filters.items() if name in request.GET}
        found = visible_calls(self.actor, self.workspace).filter(judge=get_judge(self.workspace, id), **wanted)
        calls = self.paginate_queryset(found) or []
        # An exact copy can't be redacted, so it leaves only where the whole case may.
        releases = release(self.workspace, {call.case_id for call in calls}, Purpose.EXPORT)
        exportable = [
            call.pk for call in calls if releases[call.case_id].allowed and not releases[call.case_id].redactions
        ]
        texts = CallText.objects.filter(any_of("call_id", exportable)).in_bulk()
        return self.get_paginated_response(
            [
                JudgeCall(
                    **vars(call),
                    case=call.case.external_id,
                    **{name: getattr(texts.get(call.pk), name, None) for name in ("request", "raw_reply")},
                ).model_dump(mode="json")
                for call in calls
            ]
        )


class Outage(WorkspaceView):
    @extend_schema(tags=TAGS, request=OutageStep, responses=CallsAffected)
    def post(self, request: Request, id: int) -> Response:
        """During an outage, send the waiting traffic to people. After it, call again for the cases nobody has rated."""
        judge = get_judge(self.workspace, id)
        if parse(request, OutageStep).step == "stop_waiting":
            return Response({"calls": stop_waiting(actor=self.actor, judge=judge)})
        batch = call_again(actor=self.actor, judge=judge)
        return Response({"calls": batch.total if batch else 0})


class Batches(WorkspaceView):
    @extend_schema(tags=TAGS, operation_id="call_batches_list", parameters=PAGING, responses=CallBatches)
    def get(self, request: Request) -> Response:
        """The batches of calls that calibrations and audits have started, with their progress."""
        batches = self.paginate_queryset(batches_with_progress().filter(judge__workspace=self.workspace)) or []
        return self.get_paginated_response([_describe(batch) for batch in batches])


class OneBatch(WorkspaceView):
    @extend_schema(tags=TAGS, request=CallBatchUpdate, responses=CallBatch)
    def patch(self, request: Request, id: int) -> Response:
        """Cancel a batch, or resume it."""
        batch = get_batch(self.workspace, id)
        change = stop_batch if parse(request, CallBatchUpdate).state == "cancelled" else resume_batch
        change(actor=self.actor, batch=batch)
        return Response(_describe(batch))
