"""The routes of reviewers and adjudicators, and those about them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from judgegov.base.api.pagination import Page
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
    def show(self, seat: Seat) -> dict[str, Any]:
        material = material_for(self.actor, seat.review_id, swapped=seat.swapped)
        rating = given_answer(self.workspace, seat)
        return {
            "id": seat.pk,
            "case": shown_case(material.whole),
            "criteria": material.table.model_dump(mode="json")["criteria"],
            "lease_expires_at": seat.lease_expires_at,
            "draft": material.draft.model_dump(mode="json") if material.draft else None,
            "rating": rating.model_dump(mode="json") if rating else None,
        }

    def submit(self, seat_id: int, answer: Answer, *, amend: bool) -> AcceptedRating:
        rating = submit_rating(
            actor=self.actor,
            workspace=self.workspace,
            seat_id=seat_id,
            answer=answer.as_label(),
            unratable=answer.unratable,
            amend=amend,
        )
        verdict = other_side(rating.verdict) if rating.seat and rating.seat.swapped else rating.verdict
        return AcceptedRating(id=rating.pk, assignment=seat_id, verdict=verdict)


class Assignments(RaterView):
    def post(self) -> Annotated[dict[str, Any] | None, Assignment]:
        """Claim your next case for ten minutes. Asking again returns the one that you hold. 204: none is free."""
        seat = claim_seat(actor=self.actor, workspace=self.workspace)
        return self.show(seat) if seat else None


class AssignmentStatusView(WorkspaceView):
    def get(self) -> RaterQueue:
        """What is left for you, or why nothing is."""
        return rater_queue(self.actor, self.workspace)


class OneAssignment(RaterView):
    def get(self, id: int) -> Annotated[Any, Assignment]:
        """An assignment that you hold or have rated."""
        return self.show(own_seat(self.actor, self.workspace, id))

    def delete(self, id: int) -> None:
        """Put the case back in the queue. You may be given it again."""
        put_back(actor=self.actor, workspace=self.workspace, seat_id=id)


class AssignmentRating(RaterView):
    def post(self, id: int, body: Answer) -> AcceptedRating:
        """Rate the case. Sending again returns the first rating and changes nothing."""
        return self.submit(id, body, amend=False)

    def put(self, id: int, body: Answer) -> AcceptedRating:
        """Amend your rating, until the review's last rating is in. The earlier rating stays on record."""
        return self.submit(id, body, amend=True)


class AssignmentDraft(WorkspaceView):
    def put(self, id: int, body: Answer) -> None:
        """Save an unfinished rating, and renew the lease."""
        save_draft(actor=self.actor, workspace=self.workspace, seat_id=id, answer=body)


class Heartbeat(WorkspaceView):
    def post(self, id: int) -> Lease:
        """Keep the case for another ten minutes."""
        return Lease(lease_expires_at=renew_lease(actor=self.actor, workspace=self.workspace, seat_id=id))


class SkipAssignment(WorkspaceView):
    def post(self, id: int, body: Skip) -> None:
        """Leave the case to others."""
        notes.skip(actor=self.actor, workspace=self.workspace, seat_id=id, **body.model_dump())


class FlagCriteria(WorkspaceView):
    def post(self, id: int, body: UnclearCriteria) -> None:
        """Tell the owners that the criteria don't settle this case. You keep it."""
        notes.flag_criteria(actor=self.actor, workspace=self.workspace, seat_id=id, **body.model_dump())


# An adjudicator's routes.


class SplitReview(BaseModel):
    id: int
    impact: str
    domain: str
    deadline: datetime | None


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

    def get(self) -> Page[SplitReview]:
        """The reviews that you may adjudicate, oldest first."""
        reviews = self.paginate(reviews_to_adjudicate(self.actor, self.workspace))
        rows = (SplitReview(id=r.pk, impact=r.case.impact, domain=r.case.domain, deadline=r.deadline) for r in reviews)
        return self.linked(rows)


class Adjudication(WorkspaceView):
    def get(self, id: int) -> Annotated[Any, Disagreement]:
        """The case, in its own order, and the ratings that differ."""
        review = review_to_adjudicate(self.actor, self.workspace, id)
        material = material_for(self.actor, review.pk)
        criteria = material.table.model_dump(mode="json")["criteria"]
        ratings = [rating.model_dump(mode="json") for rating in ratings_given(self.workspace, review)]
        case = shown_case(material.whole)
        return {"id": id, "case": case, "criteria": criteria, "ratings": ratings}

    def post(self, id: int, body: Ruling) -> Adjudicated:
        """End the disagreement. A reason is required."""
        resolution = adjudicate(
            actor=self.actor, workspace=self.workspace, review_id=id, answer=body.as_label(), ending=body.ending
        )
        return Adjudicated(id=id, ending=resolution.kind, verdict=resolution.verdict)


class AdjudicationConflict(WorkspaceView):
    def post(self, id: int, body: DeclaredConflict) -> None:
        """Declare a conflict of interest, and leave the case to another adjudicator."""
        decline_adjudication(actor=self.actor, workspace=self.workspace, review_id=id, reason=body.reason)


# About raters: their own history, their notes and their domains.


class RaterNote(BaseModel):
    case: str
    author: str
    kind: Literal["skip", "conflict", "unclear"]
    criterion: str
    text: str
    created_at: datetime


class ReviewerDomains(BaseModel):
    model_config = ConfigDict(extra="forbid")
    username: Name
    domains: list[Name] = Field(max_length=MAX_DOMAINS, description="Empty for all domains.")


class AllReviewerDomains(BaseModel):
    results: list[ReviewerDomains]


class MyRatings(WorkspaceView):
    def get(self) -> Page[OwnRating]:
        """Your ratings, newest first, with how each review ended."""
        ratings = self.paginate(own_ratings(self.actor, self.workspace))
        rows = with_endings(self.actor, self.workspace, ratings)
        return self.linked(rows)


class Notes(WorkspaceView):
    def get(self) -> Page[RaterNote]:
        """Skips, conflicts of interest and flags of unclear criteria, newest first. Text needs the export right."""
        notes = self.paginate(notes_in(self.actor, self.workspace))
        texts = as_exported(self.workspace, [(note.case_id, note.text) for note in notes])
        rows = [
            {"case": note.case.external_id, "author": note.author.username, "text": text}
            | {name: getattr(note, name) for name in ("kind", "criterion", "created_at")}
            for note, text in zip(notes, texts, strict=True)
        ]
        return self.linked(rows)


class DomainLimits(WorkspaceView):
    def get(self) -> AllReviewerDomains:
        """The domains that each reviewer is given."""
        limits = domain_limits(self.actor, self.workspace)
        return AllReviewerDomains(
            results=[ReviewerDomains(username=name, domains=domains) for name, domains in limits.items()]
        )

    def post(self, body: ReviewerDomains) -> ReviewerDomains:
        """Set one reviewer's domains."""
        domains = limit_domains(actor=self.actor, workspace=self.workspace, **body.model_dump())
        return ReviewerDomains(username=body.username, domains=domains)
