from typing import Any

from django.shortcuts import get_object_or_404
from django_filters.utils import translate_validation
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field, RootModel
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.access.roles import Ability
from judgegov.api.parsing import parse
from judgegov.api.views import WorkspaceView, endpoint
from judgegov.db import any_of
from judgegov.errors import Refused
from review.api.case_shapes import CasePage, CasesAccepted, CaseStatus, CaseTrail, WorkspaceStatus
from review.cases.models import Case, CaseText
from review.cases.records import CaseRecord, Row
from review.decisions.actions import lower_open_reviews, reopen, route_again, widen_sample
from review.decisions.filters import CaseFilter, with_decisions
from review.decisions.queries import status
from review.decisions.trail import may_see_trail, trail_of
from review.intake.actions import import_records
from review.labeling.models import Recusal
from review.labeling.seats import recuse

MAX_RECORDS = 10_000


class Records(RootModel[list[CaseRecord]]):
    pass


class Count(BaseModel):
    count: int


class WiderSample(BaseModel):
    probability: float = Field(gt=0, le=1)


class CaseView(WorkspaceView):
    def cases(self) -> Any:
        return with_decisions(Case.objects.filter(workspace=self.workspace), self.actor, self.workspace)

    def case(self, id: str) -> Any:
        return get_object_or_404(self.cases(), external_id=id)

    def status_of(self, id: str) -> Response:
        return Response(_json(self.case(id)))


def _json(case: Case) -> dict[str, Any]:
    return CaseStatus.of(case).model_dump(mode="json")


@endpoint("cases/", name="cases", get=Ability.READ_DECISIONS, post=Ability.SEND_CASES)
class Cases(CaseView):
    queryset = Case.objects.none()
    filterset_class = CaseFilter

    @extend_schema(
        operation_id="cases_list",
        responses=CasePage,
        filters=True,
        parameters=[OpenApiParameter("cursor"), OpenApiParameter("limit", int)],
    )
    def get(self, request: Request) -> Response:
        """Cases and their decisions, newest first."""
        asked = CaseFilter(request.query_params)
        if not asked.is_valid():
            raise translate_validation(asked.errors)
        page = self.paginate_queryset(asked.cases(self.actor, self.workspace)) or []
        return self.get_paginated_response([_json(case) for case in page])

    @extend_schema(request=Records, responses=CasesAccepted)
    def post(self, request: Request) -> Response:
        """Store and route up to 10,000 records, all or none. Sending a record again changes nothing."""
        records: Any = request.data
        if not isinstance(records, list) or len(records) > MAX_RECORDS:
            raise Refused(f"The body must be a JSON array of at most {MAX_RECORDS:,} records.")
        rows = (Row(f"record {number}", record) for number, record in enumerate(records, 1))
        case_ids = import_records(rows, actor=self.actor, workspace=self.workspace).case_ids
        found = {case.pk: _json(case) for case in self.cases().filter(any_of("id", case_ids))}
        return Response({"cases": [found[case_id] for case_id in dict.fromkeys(case_ids) if case_id in found]})


@endpoint("cases/<path:id>/", name="case", get=Ability.READ_DECISIONS)
class OneCase(CaseView):
    @extend_schema(responses=CaseStatus)
    def get(self, request: Request, id: str) -> Response:
        """A case's decision. Treat anything but `decided` as not approved."""
        return self.status_of(id)


# A case's id may hold slashes, so the routes that act on one case put it last.
@endpoint("trails/<path:id>/", name="trail", get=Ability.READ)
class Trails(CaseView):
    @extend_schema(responses=CaseTrail)
    def get(self, request: Request, id: str) -> Response:
        """A case's text, judgments, ratings and decisions."""
        case = self.case(id)
        trail = vars(trail_of(case)) if may_see_trail(self.actor, case) else {}
        shown = {**trail, **vars(CaseStatus.of(case)), "text": CaseText.objects.filter(case=case).first()}
        return Response(CaseTrail.model_validate(shown).model_dump(mode="json"))


@endpoint("reveals/<path:id>/", name="reveal", post=Ability.RATE)
class Reveal(CaseView):
    @extend_schema(request=None, responses=CaseStatus)
    def post(self, request: Request, id: str) -> Response:
        """Unmask a case for yourself. This is recorded, and you give up your seat on it."""
        recuse(actor=self.actor, case=self.case(id), kind=Recusal.Kind.REVEAL)
        return self.status_of(id)


@endpoint("reopenings/<path:id>/", name="reopen", post=Ability.GOVERN)
class Reopen(CaseView):
    @extend_schema(request=None, responses=CaseStatus)
    def post(self, request: Request, id: str) -> Response:
        """Review again a case that ended in no consensus or as unratable."""
        reopen(actor=self.actor, case=self.case(id))
        return self.status_of(id)


@endpoint("status/", name="status", get=Ability.READ_DECISIONS)
class Status(WorkspaceView):
    @extend_schema(responses=WorkspaceStatus)
    def get(self, request: Request) -> Response:
        """How much traffic is decided, by whom, and whether the judge may decide alone."""
        return Response(status(self.workspace))


@endpoint("routing/again/", name="route-again", post=Ability.GOVERN)
class RouteAgain(WorkspaceView):
    @extend_schema(request=None, responses=Count)
    def post(self, request: Request) -> Response:
        """Route again the unrated reviews that only an outage caused. Counts those that the judge decided."""
        return Response({"count": route_again(actor=self.actor, workspace=self.workspace)})


@endpoint("routing/fewer-raters/", name="fewer-raters", post=Ability.MANAGE)
class FewerRaters(WorkspaceView):
    @extend_schema(request=None, responses=Count)
    def post(self, request: Request) -> Response:
        """Bring open reviews down to the routing policy's number of raters."""
        return Response({"count": lower_open_reviews(actor=self.actor, workspace=self.workspace)})


@endpoint("routing/wider-sample/", name="wider-sample", post=Ability.MANAGE)
class WidenSample(WorkspaceView):
    @extend_schema(request=WiderSample, responses=Count)
    def post(self, request: Request) -> Response:
        """Raise the audit probability of the cases routed so far. Counts the newly drawn ones."""
        probability = parse(request, WiderSample).probability
        return Response({"count": widen_sample(actor=self.actor, workspace=self.workspace, probability=probability)})
