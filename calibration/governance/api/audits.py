from datetime import date, datetime
from typing import Annotated, Any

import django_filters
from pydantic import BaseModel, Field
from rest_framework.generics import get_object_or_404

from calibration.gold.queries import find_version
from calibration.governance import audits
from calibration.governance.fixed_sets import cases_of, choose_fixed_set, require_fixed_set, start_fixed_runs
from calibration.governance.models import FixedRun
from calibration.governance.monitors import (
    Monitors,
    Watch,
    monitors_of,
    record_terms,
    terms_of,
)
from calibration.governance.recorded_runs import receive_run
from calibration.stats.drift import ALARM_LEVEL
from calibration.stats.gates import Check
from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import JudgeName, NamedJudge
from judgegov.base.api.signature import Created
from judgegov.base.api.views import WorkspaceView
from review.authority.state import Authority
from review.cases.parsing import RawRow
from review.judges.queries import find_judge


class Tested(BaseModel):
    judge: str
    orders: list[str]
    repeats: int
    fixed_set: int
    fixed_set_cases: int
    blind_cases: int


class RegressionAuditRecord(BaseModel):
    id: int
    trigger: str
    state: str = Field(description="running, clean, fail, insufficient_evidence or cancelled.")
    conclusion: str
    created_at: datetime
    finished_at: datetime | None
    tested: Tested
    accepted: dict[str, float]
    checks: list[Check]


AuditJson = Annotated[Any, RegressionAuditRecord]


class FixedSetSource(BaseModel):
    gold: str | None = Field(description="The gold set to draw it from, or null for recent traffic.")


class FixedSetRecord(BaseModel):
    id: int
    created_at: datetime
    cases: list[str] = Field(description="The ids of the cases that a run must cover.")


class NewFixedRun(BaseModel):
    judge: JudgeName
    records: list[dict[str, Any]] | None = Field(
        None,
        max_length=10_000,
        description="For a recorded judge: records with `id` and `judgments`. Left out, the judge is called.",
    )


class FixedRunRecord(BaseModel):
    id: int
    judge: str
    part: str = Field(description="reference, repeat, canary or void; empty until it has finished.")
    cases: int
    changed: int
    created_at: datetime
    finished_at: datetime | None


class JudgeMonitors(BaseModel):
    judge: str | None
    canary: Watch
    overturns: Watch
    unchecked_fingerprint: bool = Field(description="The vendor's build has changed, and no canary has run on it yet.")


class DriftReport(JudgeMonitors):
    alarm_level: float
    fallback: JudgeMonitors | None = Field(description="Those of the fallback judge, during a suspension.")


class VendorTermsRecord(BaseModel):
    notice_days: int | None = Field(None, ge=0, le=3650, title="Days of notice before an update")
    terms: str = Field(
        "", max_length=4000, title="Update-notice terms", description="What the contract promises, and where."
    )
    update_on: date | None = Field(None, title="Announced update")
    retires_on: date | None = Field(None, title="Announced retirement")


class ByJudge(django_filters.FilterSet):
    judge = django_filters.CharFilter("judge__name")


def _run(run: FixedRun) -> FixedRunRecord:
    counts = {"judge": run.judge.name, "cases": run.n, "changed": len(run.flipped)}
    return FixedRunRecord.model_validate(vars(run) | counts)


class RegressionAudits(WorkspaceView):
    filterset_class = ByJudge

    def get(self) -> Annotated[Page[Any], RegressionAuditRecord]:
        """List regression audits."""
        return self.page(audits.regression_audits_of(self.workspace), audits.as_json)

    def post(self, body: NamedJudge) -> Created[AuditJson]:
        """Start a regression audit."""
        audit = audits.start_regression_audit(actor=self.actor, judge=find_judge(self.workspace, body.judge))
        return audits.as_json(audit)


class RegressionAuditView(WorkspaceView):
    def get(self, id: int) -> AuditJson:
        """A regression audit's progress and checks."""
        return audits.as_json(get_object_or_404(audits.regression_audits_of(self.workspace), pk=id))

    def delete(self, id: int) -> AuditJson:
        """Cancel an audit that is under way. Its record stays."""
        audits.cancel_regression_audit(
            actor=self.actor, audit=get_object_or_404(audits.regression_audits_of(self.workspace), pk=id)
        )
        return self.get(id)


class TheFixedSet(WorkspaceView):
    def get(self) -> FixedSetRecord:
        """The cases of canary runs and regression audits. Answers 409 while there are none."""
        found = require_fixed_set(self.workspace)
        ids = list(cases_of(found).values_list("external_id", flat=True))
        return FixedSetRecord(id=found.pk, created_at=found.created_at, cases=ids)

    def put(self, body: FixedSetSource) -> FixedSetRecord:
        """Draw a new fixed set. Every judge's reference starts anew."""
        gold = body.gold
        source = None if gold is None else find_version(self.workspace, gold)
        choose_fixed_set(actor=self.actor, workspace=self.workspace, source=source)
        return self.get()


class FixedRuns(WorkspaceView):
    filterset_class = ByJudge

    def get(self) -> Page[FixedRunRecord]:
        """List the judges' runs on the fixed set."""
        return self.page(FixedRun.objects.filter(workspace=self.workspace).select_related("judge"), _run)

    def post(self, body: NewFixedRun) -> Created[FixedRunRecord]:
        """Send a recorded judge's fresh judgments of the whole fixed set, or (owners and admins) call a judge on it."""
        judge = find_judge(self.workspace, body.judge)
        if body.records is None:
            return _run(start_fixed_runs(actor=self.actor, judge=judge)[-1])
        rows = (RawRow(f"record {number}", record) for number, record in enumerate(body.records, 1))
        return _run(receive_run(actor=self.actor, judge=judge, rows=rows))


class Drift(WorkspaceView):
    def get(self, *, judge: str = "") -> DriftReport:
        """Both monitors by day, since the judge was last given authority. Of a team, name whose canary to show."""
        own, fallback = monitors_of(Authority(self.workspace), find_judge(self.workspace, judge) if judge else None)
        return DriftReport(**_monitors(own), alarm_level=ALARM_LEVEL, fallback=fallback and _monitors(fallback))


def _monitors(monitors: Monitors) -> Any:
    return {**vars(monitors), "judge": monitors.judge and monitors.judge.name}


class Vendor(WorkspaceView):
    def get(self, *, judge: JudgeName) -> VendorTermsRecord:
        """The vendor's update-notice terms and announced dates, for one judge."""
        terms = terms_of(find_judge(self.workspace, judge))
        return VendorTermsRecord.model_validate(terms or {}, from_attributes=True)

    def put(self, body: VendorTermsRecord, *, judge: JudgeName) -> VendorTermsRecord:
        """Record the vendor's update-notice terms and announced dates."""
        record_terms(actor=self.actor, judge=find_judge(self.workspace, judge), **dict(body))
        return self.get(judge=judge)
