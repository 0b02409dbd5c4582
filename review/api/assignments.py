"""A reviewer's routes: claim a case, rate it, or step aside."""

from datetime import datetime
from typing import Any

from drf_spectacular.utils import OpenApiResponse, extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.parsing import parse
from judgegov.base.api.views import WorkspaceView
from review.cases.records import Message
from review.criteria.table import Criterion
from review.decisions.reviewing import submit_rating
from review.labeling import notes
from review.labeling.answers import Answer, Reason
from review.labeling.assignments import RaterQueue, given_answer, material_for, own_seat, rater_queue
from review.labeling.drafts import save_draft
from review.labeling.models import Seat
from review.labeling.rules import other_side
from review.labeling.seats import claim_seat, put_back, renew_lease

TAGS = ["Rating"]


class ShownCase(BaseModel):
    """A case with `answer`, or with `answer_a` and `answer_b`."""

    input: str | list[Message]
    context: str | list[str] | None
    answer: str | list[Message] | None = None
    answer_a: str | list[Message] | None = None
    answer_b: str | list[Message] | None = None


class Assignment(BaseModel):
    id: int
    case: ShownCase = Field(description="A pair comes in this assignment's own order.")
    criteria: list[Criterion]
    lease_expires_at: datetime | None
    draft: Answer | None
    rating: Answer | None


class AcceptedRating(BaseModel):
    id: int
    assignment: int
    verdict: str | None = Field(description="As shown. A failed critical criterion turns a stated pass into a fail.")


class Lease(BaseModel):
    lease_expires_at: datetime


class Skip(BaseModel):
    model_config = ConfigDict(extra="forbid")
    reason: Reason
    conflict: bool = Field(False, description="A conflict of interest: you are never given this case again.")


class UnclearCriteria(BaseModel):
    model_config = ConfigDict(extra="forbid")
    reason: Reason
    criterion: str = Field("", description="Its key, or empty for the table as a whole.")


class RaterView(WorkspaceView):
    def show(self, seat: Seat) -> Response:
        material = material_for(self.actor, seat.review_id, swapped=seat.swapped)
        rating = given_answer(self.workspace, seat)
        body: dict[str, Any] = {
            "id": seat.pk,
            "case": material.case,
            "criteria": material.table.model_dump(mode="json")["criteria"],
            "lease_expires_at": seat.lease_expires_at,
            "draft": material.draft.model_dump(mode="json") if material.draft else None,
            "rating": rating.model_dump(mode="json") if rating else None,
        }
        return Response(body)

    def submit(self, request: Request, seat_id: int, *, amend: bool) -> Response:
        answer = parse(request, Answer)
        rating = submit_rating(
            actor=self.actor,
            workspace=self.workspace,
            seat_id=seat_id,
            answer=answer.as_label(),
            unratable=answer.unratable,
            amend=amend,
        )
        verdict = other_side(rating.verdict) if rating.seat and rating.seat.swapped else rating.verdict
        return Response(AcceptedRating(id=rating.pk, assignment=seat_id, verdict=verdict).model_dump())


class Assignments(RaterView):
    @extend_schema(
        tags=TAGS, request=None, responses={200: Assignment, 204: OpenApiResponse(description="No case is free.")}
    )
    def post(self, request: Request) -> Response:
        """Claim your next case for ten minutes. Asking again returns the one that you hold."""
        seat = claim_seat(actor=self.actor, workspace=self.workspace)
        return self.show(seat) if seat else Response(status=204)


class Status(WorkspaceView):
    @extend_schema(tags=TAGS, responses=RaterQueue)
    def get(self, request: Request) -> Response:
        """What is left for you, or why nothing is."""
        return Response(rater_queue(self.actor, self.workspace).model_dump(mode="json"))


class OneAssignment(RaterView):
    @extend_schema(tags=TAGS, responses=Assignment)
    def get(self, request: Request, id: int) -> Response:
        """An assignment that you hold or have rated."""
        return self.show(own_seat(self.actor, self.workspace, id))

    @extend_schema(tags=TAGS, responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Put the case back in the queue. You may be given it again."""
        put_back(actor=self.actor, workspace=self.workspace, seat_id=id)
        return Response(status=204)


class AssignmentRating(RaterView):
    @extend_schema(tags=TAGS, request=Answer, responses=AcceptedRating)
    def post(self, request: Request, id: int) -> Response:
        """Rate the case. Sending again returns the first rating and changes nothing."""
        return self.submit(request, id, amend=False)

    @extend_schema(tags=TAGS, request=Answer, responses=AcceptedRating)
    def put(self, request: Request, id: int) -> Response:
        """Amend your rating, until the review's last rating is in. The earlier rating stays on record."""
        return self.submit(request, id, amend=True)


class AssignmentDraft(WorkspaceView):
    @extend_schema(tags=TAGS, request=Answer, responses={204: None})
    def put(self, request: Request, id: int) -> Response:
        """Save an unfinished rating, and renew the lease."""
        save_draft(actor=self.actor, workspace=self.workspace, seat_id=id, answer=parse(request, Answer))
        return Response(status=204)


class Heartbeat(WorkspaceView):
    @extend_schema(tags=TAGS, request=None, responses=Lease)
    def post(self, request: Request, id: int) -> Response:
        """Keep the case for another ten minutes."""
        return Response({"lease_expires_at": renew_lease(actor=self.actor, workspace=self.workspace, seat_id=id)})


class SkipAssignment(WorkspaceView):
    @extend_schema(tags=TAGS, request=Skip, responses={204: None})
    def post(self, request: Request, id: int) -> Response:
        """Leave the case to others."""
        notes.skip(actor=self.actor, workspace=self.workspace, seat_id=id, **parse(request, Skip).model_dump())
        return Response(status=204)


class FlagCriteria(WorkspaceView):
    @extend_schema(tags=TAGS, request=UnclearCriteria, responses={204: None})
    def post(self, request: Request, id: int) -> Response:
        """Tell the owners that the criteria don't settle this case. You keep it."""
        flag = parse(request, UnclearCriteria)
        notes.flag_criteria(actor=self.actor, workspace=self.workspace, seat_id=id, **flag.model_dump())
        return Response(status=204)
