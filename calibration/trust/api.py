"""The trust report, declared slices, certificates, audit plans, policy replay and the alternative annotator test."""

from datetime import datetime
from typing import Literal

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.stats.alternative_annotator import EXPERT_EPSILON
from calibration.trust import actions
from calibration.trust.annotator import SAMPLES, AnnotatorResult, Sample, could_judge_replace_a_rater
from calibration.trust.models import Certificate, Declaration
from calibration.trust.planning import AuditBudget, AuditPlanResult, adopt_plan, plan
from calibration.trust.progress import declarations_of
from calibration.trust.replay import ReplayRequest, ReplayResult, replay
from calibration.trust.report import TrustReport, report
from calibration.trust.summary import figures_of
from judgegov.base.api.pagination import PAGING, Linked
from judgegov.base.api.parsing import parse
from judgegov.base.api.views import WorkspaceView
from review.cases.slices import cases_of
from review.judges.queries import judges_of

TAGS = ["trust"]


class SliceConditions(BaseModel):
    """A case is in the slice when all that are given hold. An empty text means that it has none."""

    model_config = ConfigDict(extra="forbid")
    domain: str | None = Field(None, max_length=200)
    hard_type: str | None = Field(None, max_length=200)
    release: str | None = Field(None, max_length=200)
    lineage: str | None = Field(None, max_length=200)
    length: Literal["short", "medium", "long"] | None = None
    impact: Literal["low", "medium", "high"] | None = Field(None, description="Left out: low and medium.")


class SliceRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")
    slice: SliceConditions
    by_confidence: bool = Field(False, description="Certify the loosest confidence threshold that holds.")


class DeclaredSlice(BaseModel):
    model_config = ConfigDict(from_attributes=True)
    id: int
    slice: dict[str, str]
    by_confidence: bool
    declared_at: datetime


class DeclaredSlices(BaseModel):
    results: list[DeclaredSlice]


class SliceCertificate(BaseModel):
    id: int
    declaration_id: int
    judge: str
    slice: dict[str, str]
    verdict: Literal["pass", "fail"] | None = Field(description="What it is for; null for all verdicts.")
    state: Literal["certified", "awaiting_signature", "in_scope", "renewed", "expired", "withdrawn"]
    ending: str
    error_limit: float
    confidence: float
    slices_tested: int
    errors: int
    audits: int
    issued_at: datetime
    expires_at: datetime
    added_by: str | None
    signed_by: str | None


class SliceCertificates(Linked):
    results: list[SliceCertificate]


class AnnotatorQuery(BaseModel):
    sample: Sample | None = None
    epsilon: float = Field(EXPERT_EPSILON, ge=0, le=1)


def _answer(model: BaseModel, status: int = 200) -> Response:
    return Response(model.model_dump(mode="json"), status=status)


def _shown(certificate: Certificate) -> SliceCertificate:
    values = {name: getattr(certificate, name) for name in SliceCertificate.model_fields}
    names = {name: values[name] and str(values[name]) for name in ("judge", "added_by", "signed_by")}
    return SliceCertificate(**values | names | {"slice": cases_of(certificate.slice)})


class Report(WorkspaceView):
    @extend_schema(tags=TAGS, responses=TrustReport)
    def get(self, request: Request) -> Response:
        """The overview, the trust map and the true pass rate."""
        return _answer(report(self.workspace, figures_of(self.workspace)))


class Slices(WorkspaceView):
    @extend_schema(tags=TAGS, responses=DeclaredSlices)
    def get(self, request: Request) -> Response:
        """The slices that are declared for certification."""
        declared = declarations_of(self.workspace)
        return _answer(DeclaredSlices(results=[DeclaredSlice.model_validate(each) for each in declared]))

    @extend_schema(tags=TAGS, request=SliceRequest, responses={201: DeclaredSlice})
    def post(self, request: Request) -> Response:
        """Declare a slice. Only audits that nobody has rated yet count for it."""
        wanted = parse(request, SliceRequest)
        slice_ = wanted.slice.model_dump(exclude_none=True)
        declaration = actions.declare_slice(
            actor=self.actor, workspace=self.workspace, slice_=slice_, by_confidence=wanted.by_confidence
        )
        return _answer(DeclaredSlice.model_validate(declaration), 201)


class OneSlice(WorkspaceView):
    @extend_schema(tags=TAGS, responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Retire a declared slice, which withdraws its certificate."""
        declaration = get_object_or_404(Declaration, workspace=self.workspace, pk=id)
        actions.retire_slice(actor=self.actor, declaration=declaration)
        return Response(status=204)


class Certificates(WorkspaceView):
    @extend_schema(tags=TAGS, parameters=PAGING, responses=SliceCertificates)
    def get(self, request: Request) -> Response:
        """Every certificate, newest first."""
        found = self.paginate_queryset(actions.certificates_of(self.workspace)) or []
        return self.get_paginated_response([_shown(each).model_dump(mode="json") for each in found])


class CertificateScope(WorkspaceView):
    @extend_schema(tags=TAGS, request=None, responses=SliceCertificate)
    def post(self, request: Request, id: int) -> Response:
        """Add the slice to the judge's scope. High impact then awaits a model-risk owner's signature in the browser."""
        certificate = get_object_or_404(actions.certificates_of(self.workspace), pk=id)
        actions.add_to_scope(actor=self.actor, certificate=certificate)
        return _answer(_shown(certificate))

    @extend_schema(tags=TAGS, responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Take the slice out of the judge's scope."""
        certificate = get_object_or_404(actions.certificates_of(self.workspace), pk=id)
        actions.remove_from_scope(actor=self.actor, certificate=certificate)
        return Response(status=204)


class PlanPreview(WorkspaceView):
    @extend_schema(tags=TAGS, request=AuditBudget, responses=AuditPlanResult)
    def post(self, request: Request) -> Response:
        """The audit rates that certify the most traffic soonest. It changes nothing."""
        return _answer(plan(self.workspace, parse(request, AuditBudget)))


class AuditPlanView(WorkspaceView):
    @extend_schema(tags=TAGS, request=AuditBudget, responses=AuditPlanResult)
    def post(self, request: Request) -> Response:
        """Put the plan for this budget in force, in place of the routing policy's audit rates."""
        return _answer(adopt_plan(actor=self.actor, workspace=self.workspace, budget=parse(request, AuditBudget)))


class Replay(WorkspaceView):
    @extend_schema(tags=TAGS, request=ReplayRequest, responses=ReplayResult)
    def post(self, request: Request) -> Response:
        """Estimate what a policy would have done to labelled history. It changes nothing."""
        return _answer(replay(self.workspace, parse(request, ReplayRequest)))


class Annotator(WorkspaceView):
    @extend_schema(
        tags=TAGS,
        parameters=[
            OpenApiParameter("sample", str, enum=list(SAMPLES)),
            OpenApiParameter("epsilon", {"type": "number", "minimum": 0, "maximum": 1}, default=EXPERT_EPSILON),
        ],
        responses=AnnotatorResult,
    )
    def get(self, request: Request, id: int) -> Response:
        """The alternative annotator test: could this judge replace a rater?"""
        judge = get_object_or_404(judges_of(self.workspace), pk=id)
        query = AnnotatorQuery.model_validate(request.query_params.dict())
        return _answer(could_judge_replace_a_rater(judge, query.sample, query.epsilon))
