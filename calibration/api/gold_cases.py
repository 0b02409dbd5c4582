"""A gold set's cases and versions, and disputes over their labels."""

from datetime import datetime
from typing import Annotated, Any, Literal

from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.api.gold import TAGS, VERSION, GoldSetView, GoldVersionSummary, dump
from calibration.gold import curation, disputes, labels
from calibration.gold.models import Dispute
from calibration.gold.queries import version_of
from judgegov.base.api.pagination import PAGING, Linked
from judgegov.base.api.parsing import Body, parse
from judgegov.base.api.views import WorkspaceView
from review.cases.queries import find_case
from review.privacy.selection import Text

FILTERS = ("verdict", "difficulty", "domain", "hard_type", "criterion")
Reason = Annotated[str, Field(max_length=10_000)]


class GoldLabels(Linked):
    results: list[labels.GoldLabel]


class Cases(GoldSetView):
    @extend_schema(
        tags=TAGS,
        parameters=[VERSION, *(OpenApiParameter(name, str) for name in FILTERS), *PAGING],
        responses=GoldLabels,
    )
    def get(self, request: Request, set_id: int) -> Response:
        """A version's labels. A reason comes only for a case that may be exported."""
        version = self.asked_version(set_id)
        rows = self.paginate_queryset(labels.narrowed(self.actor, version, request.query_params)) or []
        return self.get_paginated_response(
            [each.model_dump() for each in labels.labels_for(self.actor, version.gold_set, rows)]
        )


class GoldDescription(Body):
    difficulty: Literal["clear", "subtle"] | None = None
    hard_types: list[Text] | None = Field(None, max_length=100)
    criteria: list[Text] | None = Field(None, max_length=100)
    reason: Reason | None = None


class OneCase(GoldSetView):
    @extend_schema(tags=TAGS, request=GoldDescription, responses=GoldVersionSummary)
    def patch(self, request: Request, set_id: int, name: str) -> Response:
        """Describe a case anew, in a new version."""
        gold_set, case = self.gold_set(set_id), find_case(self.workspace, name)
        made = curation.describe(
            actor=self.actor, gold_set=gold_set, case=case, **parse(request, GoldDescription).model_dump()
        )
        return Response(dump(GoldVersionSummary, made))

    @extend_schema(tags=TAGS, responses={200: GoldVersionSummary})
    def delete(self, request: Request, set_id: int, name: str) -> Response:
        """Leave a case out of a stress set's next version."""
        made = curation.remove(actor=self.actor, gold_set=self.gold_set(set_id), case=find_case(self.workspace, name))
        return Response(dump(GoldVersionSummary, made))


class GoldVersions(Linked):
    results: list[GoldVersionSummary]


class Versions(GoldSetView):
    @extend_schema(tags=TAGS, parameters=PAGING, responses=GoldVersions)
    def get(self, request: Request, set_id: int) -> Response:
        """The set's frozen versions, newest first."""
        rows = self.paginate_queryset(self.gold_set(set_id).versions.all()) or []
        return self.get_paginated_response([dump(GoldVersionSummary, each) for each in rows])


class GoldChanges(Linked):
    results: list[labels.GoldChange]


class Changes(GoldSetView):
    @extend_schema(
        tags=TAGS,
        parameters=[VERSION, OpenApiParameter("since", int, description="Left out: the version before."), *PAGING],
        responses=GoldChanges,
    )
    def get(self, request: Request, set_id: int) -> Response:
        """How a version differs from an earlier one."""
        newer = self.asked_version(set_id)
        older = version_of(newer.gold_set, self.query.since or max(newer.number - 1, 1))
        rows = self.paginate_queryset(labels.changed_between(older, newer)) or []
        return self.get_paginated_response([each.model_dump() for each in labels.changes_for(self.actor, older, rows)])


class NewGoldDispute(Body):
    case: Text
    reason: Reason


class GoldDispute(BaseModel):
    id: int
    case: str
    reason: str = Field(description="Empty while you may still rate the case, or if it may not be exported.")
    raised_at: datetime
    outcome: Literal["upheld", "corrected", "removed", "lapsed"] | None


class GoldDisputes(Linked):
    results: list[GoldDispute]


def _dispute(row: Dispute, reason: str) -> dict[str, Any]:
    return {
        "id": row.pk,
        "case": row.case.external_id,
        "reason": reason,
        "raised_at": row.raised_at,
        "outcome": row.outcome or None,
    }


class Disputes(WorkspaceView):
    @extend_schema(tags=TAGS, parameters=PAGING, responses=GoldDisputes)
    def get(self, request: Request) -> Response:
        """Disputed gold labels, newest first."""
        rows = self.paginate_queryset(disputes.visible_disputes(self.workspace)) or []
        return self.get_paginated_response(
            [_dispute(*each) for each in disputes.with_reasons(self.actor, self.workspace, rows)]
        )

    @extend_schema(tags=TAGS, request=NewGoldDispute, responses={201: GoldDispute})
    def post(self, request: Request) -> Response:
        """Send a gold case to people again. Open to every member of the workspace."""
        body = parse(request, NewGoldDispute)
        raised = disputes.dispute(actor=self.actor, case=find_case(self.workspace, body.case), reason=body.reason)
        return Response(_dispute(raised, body.reason), status=201)
