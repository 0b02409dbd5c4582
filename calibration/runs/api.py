from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.gold.queries import find_version, require_unsealed
from calibration.runs.actions import request_calibration
from calibration.runs.claims import compare_claims
from calibration.runs.models import Calibration, CalibrationRequest
from calibration.runs.queries import calibrations_of
from calibration.runs.wording import CalibrationSummary, as_json
from calibration.stats.rates import Rate
from judgegov.base.api.parsing import parse
from judgegov.base.api.views import ListView, WorkspaceView
from review.calls.queries import calls_done
from review.cases.models import Case
from review.judges.queries import find_judge
from review.labels.blindness import masked_among


class NewCalibration(BaseModel):
    judge: str
    gold: str = Field(description="The gold set's name.")
    baseline: str | None = Field(None, description="The judge to compare it with. By default the live one.")
    version: int | None = Field(None, ge=1, le=10**9, description="By default the latest.")


class CalibrationProgress(BaseModel):
    request: int
    calls: int
    calls_done: int
    stopped: bool
    calibration: CalibrationSummary | None = Field(description="Null until the calls are made.")


class CalibratedCase(BaseModel):
    id: str
    human: str
    judge: str = Field(description="Its verdict, `split` if it varied by order or repeat, or `none`.")
    baseline: str
    missed: bool
    major: bool


class CalibratedCases(BaseModel):
    cases: list[CalibratedCase]


class ComparedClaims(BaseModel):
    cases: int = Field(description="Those for which both people and the judge gave claims.")
    wrong_claim: Rate = Field(description="Of the cases that both failed: it faulted no claim that people did.")
    faulted_by_people: int
    faulted_by_both: int
    wrong_claim_cases: list[str] = Field(description="Less those that are sealed, or masked for the caller.")


class CalibrationFilter(django_filters.FilterSet):
    judge = django_filters.CharFilter("judge__name")
    gold = django_filters.CharFilter("gold_version__gold_set__name")


def progress_of(request: CalibrationRequest) -> dict[str, Any]:
    batches = list(request.batches.all())
    return {
        "request": request.pk,
        "calls": sum(batch.total for batch in batches),
        "calls_done": sum(map(calls_done, batches)),
        "stopped": any(batch.stopped_for for batch in batches),
        "calibration": as_json(request.calibration) if request.calibration else None,
    }


class Calibrations(ListView):
    queryset = Calibration.objects.none()
    filterset_class = CalibrationFilter

    @extend_schema(responses=CalibrationSummary)
    def get(self, request: Request) -> Response:
        return self.page(calibrations_of(self.workspace), as_json)

    @extend_schema(request=NewCalibration, responses={201: CalibrationProgress, 202: CalibrationProgress})
    def post(self, request: Request) -> Response:
        """Calibrate a judge. Answers 202 while missing judgments are called for; poll the request."""
        body = parse(request, NewCalibration)
        judge, version = find_judge(self.workspace, body.judge), find_version(self.workspace, body.gold, body.version)
        baseline = find_judge(self.workspace, body.baseline) if body.baseline else None
        made = request_calibration(actor=self.actor, judge=judge, version=version, baseline=baseline)
        return Response(progress_of(made), status=201 if made.calibration else 202)


class OneRequest(WorkspaceView):
    @extend_schema(responses=CalibrationProgress)
    def get(self, request: Request, id: int) -> Response:
        return Response(progress_of(get_object_or_404(CalibrationRequest, workspace=self.workspace, pk=id)))


class OneCalibration(WorkspaceView):
    @extend_schema(responses=CalibrationSummary)
    def get(self, request: Request, id: int) -> Response:
        return Response(as_json(get_object_or_404(calibrations_of(self.workspace), pk=id)))


class ClaimsOfCalibration(WorkspaceView):
    @extend_schema(responses=ComparedClaims)
    def get(self, request: Request, id: int) -> Response:
        """How often the judge failed the right answer for the wrong claim."""
        calibration = get_object_or_404(calibrations_of(self.workspace), pk=id)
        compared = compare_claims(calibration)
        wrong = {each.case_id for each in compared.cases if each.is_for_wrong_claim}
        hidden = (
            wrong if calibration.gold_version.gold_set.is_sealed else masked_among(self.actor, self.workspace, wrong)
        )
        named = Case.objects.filter(pk__in=wrong.difference(hidden), sealed=False).order_by("id")
        by_both, by_people = compared.claims_found
        body = ComparedClaims(
            cases=len(compared.cases),
            wrong_claim=compared.wrong_claim,
            faulted_by_people=by_people,
            faulted_by_both=by_both,
            wrong_claim_cases=list(named.values_list("external_id", flat=True)),
        )
        return Response(body.model_dump())


class CasesOfCalibration(WorkspaceView):
    @extend_schema(responses=CalibratedCases)
    def get(self, request: Request, id: int) -> Response:
        """The scored cases, less those masked for the caller. A sealed set's are refused."""
        calibration = get_object_or_404(calibrations_of(self.workspace), pk=id)
        require_unsealed(calibration.gold_version.gold_set)
        ours, theirs = calibration.observations(), calibration.observations("baseline")
        cases = Case.objects.only("external_id").in_bulk([seen.case for seen in ours])
        hidden = masked_among(self.actor, self.workspace, cases)
        rows = [
            CalibratedCase(
                id=cases[seen.case].external_id,
                human=seen.truth,
                judge=seen.outcome,
                baseline=other.outcome,
                missed=seen.missed,
                major=seen.major,
            )
            for seen, other in zip(ours, theirs, strict=True)
            if seen.case not in hidden
        ]
        return Response(CalibratedCases(cases=rows).model_dump())
