"""An adjudicator's routes."""

from datetime import datetime
from typing import Literal

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.pagination import PAGING, Linked
from judgegov.base.api.parsing import parse
from judgegov.base.api.views import WorkspaceView
from review.api.assignments import ShownCase
from review.criteria.table import Criterion
from review.decisions.reviewing import adjudicate
from review.labeling.adjudication import GivenRating, ratings_given, review_to_adjudicate, reviews_to_adjudicate
from review.labeling.answers import Reason, Ruling
from review.labeling.assignments import material_for
from review.labeling.notes import decline_adjudication

TAGS = ["Adjudication"]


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

    @extend_schema(tags=TAGS, operation_id="adjudications_list", parameters=PAGING, responses=SplitReviews)
    def get(self, request: Request) -> Response:
        """The reviews that you may adjudicate, oldest first."""
        reviews = self.paginate_queryset(reviews_to_adjudicate(self.actor, self.workspace)) or []
        rows = (SplitReview(id=r.pk, impact=r.case.impact, domain=r.case.domain, deadline=r.deadline) for r in reviews)
        return self.get_paginated_response([row.model_dump() for row in rows])


class Adjudication(WorkspaceView):
    @extend_schema(tags=TAGS, responses=Disagreement)
    def get(self, request: Request, id: int) -> Response:
        """The case, in its own order, and the ratings that differ."""
        review = review_to_adjudicate(self.actor, self.workspace, id)
        material = material_for(self.actor, review.pk)
        criteria = material.table.model_dump(mode="json")["criteria"]
        ratings = [rating.model_dump(mode="json") for rating in ratings_given(self.workspace, review)]
        return Response({"id": id, "case": material.case, "criteria": criteria, "ratings": ratings})

    @extend_schema(tags=TAGS, request=Ruling, responses=Adjudicated)
    def post(self, request: Request, id: int) -> Response:
        """End the disagreement. A reason is required."""
        ruling = parse(request, Ruling)
        resolution = adjudicate(
            actor=self.actor, workspace=self.workspace, review_id=id, answer=ruling.as_label(), ending=ruling.ending
        )
        return Response({"id": id, "ending": resolution.kind, "verdict": resolution.verdict})


class AdjudicationConflict(WorkspaceView):
    @extend_schema(tags=TAGS, request=DeclaredConflict, responses={204: None})
    def post(self, request: Request, id: int) -> Response:
        """Declare a conflict of interest, and leave the case to another adjudicator."""
        reason = parse(request, DeclaredConflict).reason
        decline_adjudication(actor=self.actor, workspace=self.workspace, review_id=id, reason=reason)
        return Response(status=204)
