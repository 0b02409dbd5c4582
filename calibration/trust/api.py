"""The trust report, declared slices, certificates, audit plans, policy replay and the alternative annotator test."""

from datetime import datetime
from typing import Literal

from django.shortcuts import get_object_or_404
from pydantic import BaseModel, ConfigDict, Field

from calibration.stats.alternative_annotator import EXPERT_EPSILON
from calibration.trust import actions
from calibration.trust.annotator import AnnotatorResult, Sample, could_judge_replace_a_rater
from calibration.trust.models import Certificate, Declaration
from calibration.trust.planning import AuditBudget, AuditPlanResult, adopt_plan, plan
from calibration.trust.progress import declarations_of
from calibration.trust.replay import ReplayRequest, ReplayResult, replay
from calibration.trust.report import TrustReport, report
from calibration.trust.summary import figures_of
from judgegov.base.api.pagination import Page
from judgegov.base.api.signature import Created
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


class AnnotatorQuery(BaseModel):
    sample: Sample | None = None
    epsilon: float = Field(EXPERT_EPSILON, ge=0, le=1)


def _shown(certificate: Certificate) -> SliceCertificate:
    values = {name: getattr(certificate, name) for name in SliceCertificate.model_fields}
    names = {name: values[name] and str(values[name]) for name in ("judge", "added_by", "signed_by")}
    return SliceCertificate(**values | names | {"slice": cases_of(certificate.slice)})


class Report(WorkspaceView):
    def get(self) -> TrustReport:
        """The overview, the trust map and the true pass rate."""
        return report(self.workspace, figures_of(self.workspace))


class Slices(WorkspaceView):
    def get(self) -> DeclaredSlices:
        """The slices that are declared for certification."""
        declared = declarations_of(self.workspace)
        return DeclaredSlices(results=[DeclaredSlice.model_validate(each) for each in declared])

    def post(self, body: SliceRequest) -> Created[DeclaredSlice]:
        """Declare a slice. Only audits that nobody has rated yet count for it."""
        slice_ = body.slice.model_dump(exclude_none=True)
        declaration = actions.declare_slice(
            actor=self.actor, workspace=self.workspace, slice_=slice_, by_confidence=body.by_confidence
        )
        return DeclaredSlice.model_validate(declaration)


class OneSlice(WorkspaceView):
    def delete(self, id: int) -> None:
        """Retire a declared slice, which withdraws its certificate."""
        declaration = get_object_or_404(Declaration, workspace=self.workspace, pk=id)
        actions.retire_slice(actor=self.actor, declaration=declaration)


class Certificates(WorkspaceView):
    def get(self) -> Page[SliceCertificate]:
        """Every certificate, newest first."""
        return self.page(actions.certificates_of(self.workspace), _shown)


class CertificateScope(WorkspaceView):
    def post(self, id: int) -> SliceCertificate:
        """Add the slice to the judge's scope. High impact then awaits a model-risk owner's signature in the browser."""
        certificate = get_object_or_404(actions.certificates_of(self.workspace), pk=id)
        actions.add_to_scope(actor=self.actor, certificate=certificate)
        return _shown(certificate)

    def delete(self, id: int) -> None:
        """Take the slice out of the judge's scope."""
        certificate = get_object_or_404(actions.certificates_of(self.workspace), pk=id)
        actions.remove_from_scope(actor=self.actor, certificate=certificate)


class PlanPreview(WorkspaceView):
    def post(self, body: AuditBudget) -> AuditPlanResult:
        """The audit rates that certify the most traffic soonest. It changes nothing."""
        return plan(self.workspace, body)


class AuditPlanView(WorkspaceView):
    def post(self, body: AuditBudget) -> AuditPlanResult:
        """Put the plan for this budget in force, in place of the routing policy's audit rates."""
        return adopt_plan(actor=self.actor, workspace=self.workspace, budget=body)


class Replay(WorkspaceView):
    def post(self, body: ReplayRequest) -> ReplayResult:
        """Estimate what a policy would have done to labelled history. It changes nothing."""
        return replay(self.workspace, body)


class Annotator(WorkspaceView):
    def get(self, id: int, query: AnnotatorQuery) -> AnnotatorResult:
        """The alternative annotator test: could this judge replace a rater?"""
        judge = get_object_or_404(judges_of(self.workspace), pk=id)
        return could_judge_replace_a_rater(judge, query.sample, query.epsilon)
