"""The routes of reviewers and adjudicators, and those about them."""

from datetime import datetime
from typing import Any, Literal

from drf_spectacular.utils import OpenApiResponse, extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.pagination import PAGING, Linked
from judgegov.base.api.parsing import parse
from judgegov.base.api.views import WorkspaceView
from review.cases.content import Content, pieces
from review.cases.messages import ToolCall
from review.cases.records import Name, SourceRecord
from review.cases.tools import Tool
from review.criteria.table import Criterion
from review.labels.models import Seat
from review.labels.rules import other_side
from review.labels.seats import claim_seat, put_back, renew_lease
from review.privacy.release import as_exported
from review.rating import notes
from review.rating.actions import adjudicate, save_draft, submit_rating
from review.rating.adjudication import GivenRating, ratings_given, review_to_adjudicate, reviews_to_adjudicate
from review.rating.assignments import (
    Answer,
    RaterQueue,
    Reason,
    Ruling,
    given_answer,
    material_for,
    own_seat,
    rater_queue,
)
from review.rating.notes import decline_adjudication, notes_in
from review.rating.raters import MAX_DOMAINS, OwnRating, domain_limits, limit_domains, own_ratings, with_endings

TAGS = ["Rating"]
ADJUDICATION_TAGS = ["Adjudication"]


# A reviewer's routes: claim a case, rate it, or step aside.


class ShownMessage(BaseModel):
    role: str
    content: str = Field(description="Its text, with a mark such as [image] for each medium.")
    parts: list[dict[str, Any]] | None = Field(None, description="The content as it came, if that was in parts.")
    reasoning_content: str | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None
    name: str | None = None
    is_error: bool | None = None

    @classmethod
    def of(cls, message: dict[str, Any]) -> dict[str, Any]:
        """Other fields stay out, since they can name the generator."""
        said = [each for each in pieces(message) if each.kind in ("text", "medium", "gap")]
        text = "\n\n".join(each.text if each.kind == "text" else f"[{each.name or each.text}]" for each in said)
        parts = message["content"] if isinstance(message.get("content"), list) else None
        return cls(**{**message, "content": text, "parts": parts}).model_dump(exclude_none=True)


def shown_case(content: Content) -> dict[str, Any]:
    return {"context": None} | {
        name: list(map(ShownMessage.of, part)) if isinstance(part, list) and name not in ("context", "tools") else part
        for name, part in content.parts().items()
    }


class ShownCase(BaseModel):
    """A case with `answer`, or with `answer_a` and `answer_b`. A conversation is split at its first reply."""

    input: str | list[ShownMessage]
    context: str | list[str | SourceRecord] | None
    answer: str | list[ShownMessage] | None = None
    answer_a: str | list[ShownMessage] | None = None
    answer_b: str | list[ShownMessage] | None = None
    reference: str | list[ShownMessage] | None = None
    tools: list[Tool] | None = None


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
            "case": shown_case(material.content),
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


class AssignmentStatusView(WorkspaceView):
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


# An adjudicator's routes.


class SplitReview(BaseModel):
    id: int
    impact: str
    domain: str
    deadline: datetime | None


class SplitReviews(Linked):
    results: list[SplitReview]


class Disagreement(BaseModel):
    id: int
    case: ShownCase
    criteria: list[Criterion]
    ratings: list[GivenRating]


class Adjudicated(BaseModel):
    id: int
    ending: Literal["adjudicated", "no_consensus", "unratable"]
    verdict: str | None


class DeclaredConflict(BaseModel):
    model_config = ConfigDict(extra="forbid")
    reason: Reason = Field(description="Only owners, admins and auditors see it.")


class Adjudications(WorkspaceView):
    ordering = "id"

    @extend_schema(tags=ADJUDICATION_TAGS, operation_id="adjudications_list", parameters=PAGING, responses=SplitReviews)
    def get(self, request: Request) -> Response:
        """The reviews that you may adjudicate, oldest first."""
        reviews = self.paginate_queryset(reviews_to_adjudicate(self.actor, self.workspace)) or []
        rows = (SplitReview(id=r.pk, impact=r.case.impact, domain=r.case.domain, deadline=r.deadline) for r in reviews)
        return self.get_paginated_response([row.model_dump() for row in rows])


class Adjudication(WorkspaceView):
    @extend_schema(tags=ADJUDICATION_TAGS, responses=Disagreement)
    def get(self, request: Request, id: int) -> Response:
        """The case, in its own order, and the ratings that differ."""
        review = review_to_adjudicate(self.actor, self.workspace, id)
        material = material_for(self.actor, review.pk)
        criteria = material.table.model_dump(mode="json")["criteria"]
        ratings = [rating.model_dump(mode="json") for rating in ratings_given(self.workspace, review)]
        case = shown_case(material.content)
        return Response({"id": id, "case": case, "criteria": criteria, "ratings": ratings})

    @extend_schema(tags=ADJUDICATION_TAGS, request=Ruling, responses=Adjudicated)
    def post(self, request: Request, id: int) -> Response:
        """End the disagreement. A reason is required."""
        ruling = parse(request, Ruling)
        resolution = adjudicate(
            actor=self.actor, workspace=self.workspace, review_id=id, answer=ruling.as_label(), ending=ruling.ending
        )
        return Response({"id": id, "ending": resolution.kind, "verdict": resolution.verdict})


class AdjudicationConflict(WorkspaceView):
    @extend_schema(tags=ADJUDICATION_TAGS, request=DeclaredConflict, responses={204: None})
    def post(self, request: Request, id: int) -> Response:
        """Declare a conflict of interest, and leave the case to another adjudicator."""
        reason = parse(request, DeclaredConflict).reason
        decline_adjudication(actor=self.actor, workspace=self.workspace, review_id=id, reason=reason)
        return Response(status=204)


# About raters: their own history, their notes and their domains.


class OwnRatings(Linked):
    results: list[OwnRating]


class RaterNote(BaseModel):
    case: str
    author: str
    kind: Literal["skip", "conflict", "unclear"]
    criterion: str
    text: str
    created_at: datetime


class RaterNotes(Linked):
    results: list[RaterNote]


class ReviewerDomains(BaseModel):
    model_config = ConfigDict(extra="forbid")
    username: Name
    domains: list[Name] = Field(max_length=MAX_DOMAINS, description="Empty for all domains.")


class AllReviewerDomains(BaseModel):
    results: list[ReviewerDomains]


class MyRatings(WorkspaceView):
    @extend_schema(tags=TAGS, parameters=PAGING, responses=OwnRatings)
    def get(self, request: Request) -> Response:
        """Your ratings, newest first, with how each review ended."""
        ratings = self.paginate_queryset(own_ratings(self.actor, self.workspace)) or []
        rows = with_endings(self.actor, self.workspace, ratings)
        return self.get_paginated_response([row.model_dump() for row in rows])


class Notes(WorkspaceView):
    @extend_schema(tags=TAGS, parameters=PAGING, responses=RaterNotes)
    def get(self, request: Request) -> Response:
        """Skips, conflicts of interest and flags of unclear criteria, newest first. Text needs the export right."""
        notes = self.paginate_queryset(notes_in(self.actor, self.workspace)) or []
        texts = as_exported(self.workspace, [(note.case_id, note.text) for note in notes])
        rows = [
            {"case": note.case.external_id, "author": note.author.username, "text": text}
            | {name: getattr(note, name) for name in ("kind", "criterion", "created_at")}
            for note, text in zip(notes, texts, strict=True)
        ]
        return self.get_paginated_response(rows)


class DomainLimits(WorkspaceView):
    @extend_schema(tags=TAGS, responses=AllReviewerDomains)
    def get(self, request: Request) -> Response:
        """The domains that each reviewer is given."""
        limits = domain_limits(self.actor, self.workspace)
        return Response({"results": [{"username": name, "domains": domains} for name, domains in limits.items()]})

    @extend_schema(tags=TAGS, request=ReviewerDomains, responses=ReviewerDomains)
    def post(self, request: Request) -> Response:
        """Set one reviewer's domains."""
        limit = parse(request, ReviewerDomains)
        domains = limit_domains(actor=self.actor, workspace=self.workspace, **limit.model_dump())
        return Response({"username": limit.username, "domains": domains})
