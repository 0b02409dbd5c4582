from typing import Any, Literal

import django_filters as filters
from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.agreement import checks
from calibration.agreement.actions import MAX_FINDING, close_task
from calibration.agreement.models import ConsensusTask, Dimension, KnownAnswer
from calibration.agreement.queries import disagreements
from calibration.agreement.report import AgreementReport, agreement_report
from calibration.stats.rates import Rate
from judgegov.base.api.parsing import parse
from judgegov.base.api.views import WorkspaceView
from review.labels.models import Rating, Review

NARROWING = [dimension for dimension in Dimension.values if dimension != Dimension.OVERALL]


class ConsensusTaskSerializer(serializers.ModelSerializer[ConsensusTask]):
    value = serializers.CharField(allow_blank=True)
    finding = serializers.CharField(allow_blank=True)
    closed_by = serializers.CharField(source="closed_by.username", allow_null=True)

    class Meta:
        model = ConsensusTask
        fields = ["id", "dimension", "value", "alpha", "cases", "opened_at", "closed_at", "closed_by", "finding"]


class OriginalRatingSerializer(serializers.Serializer[Rating]):
    rater = serializers.CharField(source="rater_name")
    verdict = serializers.CharField()
    scores_a = serializers.DictField(
        child=serializers.FloatField(), allow_null=True, help_text="Of the answer, or of A."
    )
    scores_b = serializers.DictField(child=serializers.FloatField(), allow_null=True)


class SplitRatingsSerializer(serializers.Serializer[Review]):
    id = serializers.IntegerField()
    case = serializers.CharField(source="case.external_id")
    state = serializers.CharField()
    resolution = serializers.CharField(source="resolution.kind", allow_null=True)
    verdict = serializers.CharField(source="resolution.verdict", allow_null=True)
    ratings = OriginalRatingSerializer(source="originals", many=True)


class KnownAnswerSerializer(serializers.Serializer[KnownAnswer]):
    id = serializers.IntegerField()
    case = serializers.CharField(source="case.external_id")
    added_at = serializers.DateTimeField()


class ConsensusTaskFilter(filters.FilterSet):
    open = filters.BooleanFilter("closed_at", "isnull")


class ConsensusFinding(BaseModel):
    finding: str = Field(min_length=1, max_length=MAX_FINDING)


class NewKnownAnswers(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cases: list[str] = Field([], max_length=1000, description="Ids of cases that people have resolved.")
    sample: int = Field(0, ge=0, le=1000, description="How many unanimous cases to draw at random as well.")


class KnownAnswersAdded(BaseModel):
    added: int


class RaterStanding(BaseModel):
    rater: str
    status: Literal["qualifying", "qualified", "failing"]
    answered: int
    recent: Rate


class RaterStandings(BaseModel):
    raters: list[RaterStanding]


class AgreementView(WorkspaceView):
    @extend_schema(summary="Measure agreement between people", responses=AgreementReport)
    def get(self, request: Request) -> Response:
        return Response(agreement_report(self.workspace).model_dump(mode="json"))


class Splits(ListModelMixin, WorkspaceView):
    serializer_class = SplitRatingsSerializer

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            return Review.objects.none()
        asked = self.request.query_params
        dimension = next((each for each in NARROWING if asked.get(each)), "")
        return disagreements(self.actor, self.workspace, dimension, asked.get(dimension, ""))

    @extend_schema(
        summary="List the reviews that people split on, in all or in one slice",
        parameters=[OpenApiParameter(dimension, str) for dimension in NARROWING],
    )
    def get(self, request: Request) -> Response:
        return self.list(request)


class Tasks(ListModelMixin, WorkspaceView):
    serializer_class = ConsensusTaskSerializer
    filterset_class = ConsensusTaskFilter

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            return ConsensusTask.objects.none()
        return ConsensusTask.objects.filter(workspace=self.workspace).select_related("closed_by")

    @extend_schema(summary="List low-consensus tasks")
    def get(self, request: Request) -> Response:
        return self.list(request)


class CloseTask(WorkspaceView):
    @extend_schema(summary="Close a low-consensus task", request=ConsensusFinding, responses=ConsensusTaskSerializer)
    def post(self, request: Request, task_id: int) -> Response:
        finding = parse(request, ConsensusFinding).finding
        task = close_task(actor=self.actor, workspace=self.workspace, task_id=task_id, finding=finding)
        return Response(ConsensusTaskSerializer(task).data)


class KnownAnswers(ListModelMixin, WorkspaceView):
    serializer_class = KnownAnswerSerializer

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):
            return KnownAnswer.objects.none()
        return KnownAnswer.objects.filter(workspace=self.workspace).select_related("case")

    @extend_schema(summary="List the cases that raters are checked with")
    def get(self, request: Request) -> Response:
        return self.list(request)

    @extend_schema(summary="Add known-answer cases", request=NewKnownAnswers, responses=KnownAnswersAdded)
    def post(self, request: Request) -> Response:
        body = parse(request, NewKnownAnswers)
        added = checks.add_known_answers(
            actor=self.actor, workspace=self.workspace, cases=body.cases, sample=body.sample
        )
        return Response({"added": added})


class OneKnownAnswer(WorkspaceView):
    @extend_schema(summary="Take a case out of the pool", responses={204: None})
    def delete(self, request: Request, known_id: int) -> Response:
        checks.remove_known_answer(actor=self.actor, workspace=self.workspace, known_id=known_id)
        return Response(status=204)


class Standings(WorkspaceView):
    @extend_schema(summary="Show how each rater does on known answers", responses=RaterStandings)
    def get(self, request: Request) -> Response:
        rows = [each._asdict() | {"rater": each.rater.username} for each in checks.standings(self.workspace)]
        return Response(RaterStandings.model_validate({"raters": rows}).model_dump(mode="json"))
