"""Bias audits."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from calibration.bias import actions
from calibration.bias.models import BiasAudit
from calibration.bias.queries import (
    audits_in,
    awaiting_check,
    get_audit,
    get_rewrite,
    visible_report,
    what_to_check,
    with_texts,
)
from calibration.bias.report import BiasBreakdown, BiasFigure, BiasSide
from calibration.gold.queries import find_version
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Id
from judgegov.base.api.signature import Created
from judgegov.base.api.views import WorkspaceView
from review.cases.models import Purpose
from review.cases.records import CaseId, Name
from review.judges.queries import get_judge
from review.privacy.release import release

TAGS = ["Bias audits"]
AuditKind = Literal["position", "length", "style", "lineage", "reasons"]
AnswerText = Annotated[str, Field(max_length=actions.MAX_ANSWER_CHARACTERS)]


class NewBiasAudit(BaseModel):
    kind: AuditKind
    gold_set: Name | None = Field(None, description="Left out: the newest traffic.")
    size: int = Field(actions.DEFAULT_SIZE, ge=1, le=actions.MAX_SIZE)
    second_judge: Id | None = Field(None, description="Length: it shortens answers. Lineage: it judges the hold-out.")


class BiasAuditSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)
    id: int
    judge_id: int
    kind: AuditKind
    source: str
    finding: Literal["", "biased", "clear", "insufficient_evidence"] = Field(description="Empty until it has a report.")
    conclusion: str
    created_at: datetime
    finished_at: datetime | None = Field(description="Null while it waits for calls.")


class BiasSideText(BiasSide):
    """Its texts are empty unless the case may be exported."""

    reason: str
    answer: str = Field(description="The rewritten answer, in a probe.")


class BiasCase(BaseModel):
    case: str
    case_id: int
    group: str
    note: str
    sides: list[BiasSideText]


class BiasAuditDetail(BiasAuditSummary):
    figures: list[BiasFigure] = []
    breakdowns: list[BiasBreakdown] = []
    cases: list[BiasCase] = []


class ShortenedAnswer(BaseModel, extra="forbid"):
    case: CaseId
    answer: AnswerText
    reference: AnswerText = ""


class ShortenedAnswers(BaseModel):
    answers: list[ShortenedAnswer] = Field(min_length=1, max_length=200)


class UncheckedRewrite(BaseModel):
    id: int
    case: str
    original: str
    shortened: str
    reference: str


class UncheckedRewrites(BaseModel):
    results: list[UncheckedRewrite]


class RewriteCheck(BaseModel):
    ground_kept: bool
    reference: AnswerText = Field("", description="Needed to confirm, unless one was supplied with the answer.")


class ReasonMarking(BaseModel):
    judgment_id: Id
    is_right: bool


def _exportable(workspace: Workspace, exhibits: list[dict[str, Any]]) -> list[dict[str, Any]]:
    releases = release(workspace, {each["case_id"] for each in exhibits}, Purpose.EXPORT)
    for exhibit in exhibits:
        released = releases[exhibit["case_id"]]
        for side in exhibit["sides"]:
            side.update(
                {name: released.redact(side[name]) if released.allowed else "" for name in ("reason", "answer")}
            )
    return exhibits


def _unchecked(actor: Actor, audit: BiasAudit) -> UncheckedRewrites:
    rewrites = [UncheckedRewrite(**what_to_check(rewrite)) for rewrite in awaiting_check(actor, audit)]
    return UncheckedRewrites(results=rewrites)


class JudgeBiasAudits(WorkspaceView):
    def get(self, id: int) -> Page[BiasAuditSummary]:
        """A judge's bias audits, newest first."""
        return self.page(audits_in(self.workspace).filter(judge=get_judge(self.workspace, id)))

    def post(self, id: int, body: NewBiasAudit) -> Created[BiasAuditSummary]:
        """Start one. If it needs calls, poll it until `finished_at` is set."""
        judge = get_judge(self.workspace, id)
        audit = actions.start_bias_audit(
            actor=self.actor,
            judge=judge,
            kind=body.kind,
            size=body.size,
            gold_version=find_version(self.workspace, body.gold_set) if body.gold_set else None,
            second_judge=get_judge(self.workspace, body.second_judge) if body.second_judge else None,
        )
        return BiasAuditSummary.model_validate(audit)


class BiasAuditView(WorkspaceView):
    def get(self, id: int) -> BiasAuditDetail:
        """Its figures, and the cases behind them with both sides' verdicts and reasons."""
        audit = get_audit(self.workspace, id)
        report = visible_report(self.actor, audit)
        found = {**dict(report), "cases": _exportable(self.workspace, with_texts(report.exhibits))} if report else {}
        return BiasAuditDetail(**found | dict(BiasAuditSummary.model_validate(audit)))


class RepeatBiasAuditView(WorkspaceView):
    def post(self, id: int) -> Created[BiasAuditSummary]:
        """Run it again on the same cases, as a new audit."""
        return BiasAuditSummary.model_validate(
            actions.repeat_bias_audit(actor=self.actor, audit=get_audit(self.workspace, id))
        )


class Shortenings(WorkspaceView):
    def get(self, id: int) -> UncheckedRewrites:
        """The shortened answers that wait for a person's check."""
        return _unchecked(self.actor, get_audit(self.workspace, id))

    def post(self, id: int, body: ShortenedAnswers) -> UncheckedRewrites:
        """Supply shortened answers to a length audit. Of a pair, shorten the longer answer."""
        audit = get_audit(self.workspace, id)
        answers = [actions.Shortened(**dict(each)) for each in body.answers]
        actions.supply_shortened(actor=self.actor, audit=audit, answers=answers)
        return _unchecked(self.actor, audit)


class ShorteningCheckView(WorkspaceView):
    def post(self, id: int, body: RewriteCheck) -> None:
        """Say whether a shortened answer kept the ground that a reference answer needs."""
        rewrite = get_rewrite(self.workspace, id)
        actions.check_shortened(actor=self.actor, rewrite=rewrite, **dict(body))


class Marks(WorkspaceView):
    def post(self, id: int, body: ReasonMarking) -> BiasAuditSummary:
        """Mark a judgment's reason right or wrong, in an audit of reasons."""
        audit = get_audit(self.workspace, id)
        return BiasAuditSummary.model_validate(actions.mark_reason(actor=self.actor, audit=audit, **dict(body)))
