from typing import Annotated, Any

import django_filters
from pydantic import BaseModel, Field
from rest_framework.generics import get_object_or_404
from rest_framework.response import Response

from calibration.gold.queries import find_version, require_unsealed
from calibration.runs.actions import request_calibration
from calibration.runs.claims import compare_claims
from calibration.runs.misses import STRESS_SET, Misses, add_to_stress_set
from calibration.runs.models import CalibrationRequest
from calibration.runs.queries import calibrations_of
from calibration.runs.wording import CalibrationSummary, as_json
from calibration.stats.rates import Rate
from judgegov.base.api.pagination import Page
from judgegov.base.api.views import WorkspaceView
from judgegov.base.jobs.status import progress_of_job
from review.cases.models import Case
from review.cases.queries import find_case
from review.judges.queries import find_judge
from review.labels.blindness import masked_among

GroupId = Annotated[str, Field(description="List only the misses of the group with this id.")]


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


class MissGroup(BaseModel):
    id: str
    dimension: str
    value: str
    missed: Rate
    expected: float = Field(description="Misses at the judge's usual error on cases with the same human verdicts.")
    p_value: float = Field(description="One-sided, after Holm's correction for the number of groups.")
    worse: bool


class MissTheme(BaseModel):
    id: str = Field(description="It serves as `group` too.")
    dimension: str = Field(description="`kind of failure` or `people's reason`.")
    value: str
    missed: Rate


class ExplainedMiss(BaseModel):
    id: str
    human: str
    judge: str
    major: bool
    criteria: list[str]
    human_reason: str
    judge_reason: str
    withheld: str | None = Field(description="Why the reasons are left out. They need the export right.")


class CalibrationMisses(BaseModel):
    cases: int = Field(description="Those of the working half, less any that are masked for the caller.")
    finding: str
    groups: list[MissGroup]
    themes: list[MissTheme] = Field(description="The misses by what went wrong.")
    misses: list[ExplainedMiss]


class MissToKeep(BaseModel):
    case: str = Field(description="The id of one of the misses.")
    stress_set: str = Field(STRESS_SET, description="It is made if there is none of this name.")


class CalibrationFilter(django_filters.FilterSet):
    judge = django_filters.CharFilter("judge__name")
    gold = django_filters.CharFilter("gold_version__gold_set__name")


def progress_of(request: CalibrationRequest) -> dict[str, Any]:
    job = progress_of_job(request.job)
    return {
        "request": request.pk,
        "calls": job.total,
        "calls_done": job.done,
        "stopped": job.can_resume,
        "calibration": as_json(request.calibration) if request.calibration else None,
    }


class Calibrations(WorkspaceView):
    filterset_class = CalibrationFilter

    def get(self) -> Annotated[Page[Any], CalibrationSummary]:
        """List calibrations."""
        return self.page(calibrations_of(self.workspace), as_json)

    def post(self, body: NewCalibration) -> Annotated[Response, CalibrationProgress, 201, 202]:
        """Calibrate a judge. Answers 202 while missing judgments are called for; poll the request."""
        judge, version = find_judge(self.workspace, body.judge), find_version(self.workspace, body.gold, body.version)
        baseline = find_judge(self.workspace, body.baseline) if body.baseline else None
        made = request_calibration(actor=self.actor, judge=judge, version=version, baseline=baseline)
        return Response(progress_of(made), status=201 if made.calibration else 202)


class OneRequest(WorkspaceView):
    def get(self, id: int) -> Annotated[Any, CalibrationProgress]:
        """The progress of a calibration that waits for calls, and then its result."""
        return progress_of(get_object_or_404(CalibrationRequest, workspace=self.workspace, pk=id))


class OneCalibration(WorkspaceView):
    def get(self, id: int) -> Annotated[Any, CalibrationSummary]:
        """A calibration's figures and checks."""
        return as_json(get_object_or_404(calibrations_of(self.workspace), pk=id))


class ClaimsOfCalibration(WorkspaceView):
    def get(self, id: int) -> ComparedClaims:
        """How often the judge failed the right answer for the wrong claim."""
        calibration = get_object_or_404(calibrations_of(self.workspace), pk=id)
        compared = compare_claims(calibration)
        wrong = {each.case_id for each in compared.cases if each.is_for_wrong_claim}
        hidden = (
            wrong if calibration.gold_version.gold_set.is_sealed else masked_among(self.actor, self.workspace, wrong)
        )
        named = Case.objects.filter(pk__in=wrong.difference(hidden), sealed=False).order_by("id")
        by_both, by_people = compared.claims_found
        return ComparedClaims(
            cases=len(compared.cases),
            wrong_claim=compared.wrong_claim,
            faulted_by_people=by_people,
            faulted_by_both=by_both,
            wrong_claim_cases=list(named.values_list("external_id", flat=True)),
        )


class CasesOfCalibration(WorkspaceView):
    def get(self, id: int) -> CalibratedCases:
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
        return CalibratedCases(cases=rows)


class MissesOfCalibration(WorkspaceView):
    def get(self, id: int, *, group: GroupId = "") -> CalibrationMisses:
        """Where the judge goes wrong, on the working half. A sealed set's misses are refused."""
        misses = Misses(self.actor, get_object_or_404(calibrations_of(self.workspace), pk=id))
        groups = [
            MissGroup(
                id=each.id,
                dimension=each.key[0],
                value=each.key[1],
                missed=each.missed,
                expected=each.expected,
                p_value=each.p_value,
                worse=each.is_worse,
            )
            for each in misses.groups
        ]
        rows = [
            ExplainedMiss(
                id=miss.name,
                human=miss.seen.truth,
                judge=miss.seen.outcome,
                major=miss.seen.missed_major,
                criteria=miss.criteria,
                human_reason=miss.human_reason,
                judge_reason=miss.judge_reason,
                withheld=miss.withheld or None,
            )
            for miss in misses.explained(misses.in_order(misses.group(group) if group else None))
        ]
        themes = [
            MissTheme(id=each.id, dimension=each.key[0], value=each.key[1], missed=each.missed)
            for each in misses.themes
        ]
        return CalibrationMisses(
            cases=len(misses.seen), finding=misses.finding, groups=groups, themes=themes, misses=rows
        )

    def post(self, id: int, body: MissToKeep) -> None:
        """Add a miss to a stress set."""
        calibration = get_object_or_404(calibrations_of(self.workspace), pk=id)
        case = find_case(self.workspace, body.case)
        add_to_stress_set(actor=self.actor, calibration=calibration, case=case, name=body.stress_set)
