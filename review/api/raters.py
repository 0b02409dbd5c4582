"""About raters: their own history, their notes and their domains."""

from datetime import datetime
from typing import Literal

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.pagination import PAGING, Linked
from judgegov.base.api.parsing import parse
from judgegov.base.api.views import WorkspaceView
from review.api.assignments import TAGS
from review.cases.records import Name
from review.labeling.domains import MAX_DOMAINS, domain_limits, limit_domains
from review.labeling.history import OwnRating, own_ratings, with_endings
from review.labeling.notes import notes_in
from review.privacy.release import as_exported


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
