"""Bias audits."""

from datetime import datetime
from typing import Annotated, Any, Literal

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response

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
from judgegov.base.api.pagination import PAGING, Linked
from judgegov.base.api.parsing import Id, parse
from judgegov.base.api.views import WorkspaceView
from review.cases.models import Purpose
from review.cases.records import CaseId, Name
from review.judges.queries import get_judge
from review.privacy.release import release

TAGS = ["Bias audits"]
AuditKind = Literal["position", "length", "style", "lineage", "reasons"]
AnswerText = Annotated[str, Field(max_length=actions.MAX_ANSWER_CHARACTERS)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewBiasAudit(_Body):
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


class BiasAudits(Linked):
    results: list[BiasAuditSummary]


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


class ShortenedAnswer(_Body):
    case: CaseId
    answer: AnswerText
    reference: AnswerText = ""


class ShortenedAnswers(_Body):
    answers: list[ShortenedAnswer] = Field(min_length=1, max_length=200)


class UncheckedRewrite(BaseModel):
    id: int
    case: str
    original: str
    shortened: str
    reference: str


class UncheckedRewrites(BaseModel):
    results: list[UncheckedRewrite]


class RewriteCheck(_Body):
    ground_kept: bool
    reference: AnswerText = Field("", description="Needed to confirm, unless one was supplied with the answer.")


class ReasonMarking(_Body):
    judgment_id: Id
    is_right: bool


def _summary(audit: BiasAudit) -> dict[str, Any]:
    return BiasAuditSummary.model_validate(audit).model_dump(mode="json")


def _exportable(workspace: Workspace, exhibits: list[dict[str, Any]]) -> list[dict[str, Any]]:
    releases = release(workspace, {each["case_id"] for each in exhibits}, Purpose.EXPORT)
    for exhibit in exhibits:
        released = releases[exhibit["case_id"]]
        for side in exhibit["sides"]:
            side.update(
                {name: released.redact(side[name]) if released.allowed else "" for name in ("reason", "answer")}
            )
    return exhibits


def _unchecked(actor: Actor, audit: BiasAudit) -> dict[str, Any]:
    rewrites = [UncheckedRewrite(**what_to_check(rewrite)) for rewrite in awaiting_check(actor, audit)]
    return UncheckedRewrites(results=rewrites).model_dump()


class JudgeAudits(WorkspaceView):
    @extend_schema(tags=TAGS, parameters=PAGING, responses=BiasAudits)
    def get(self, request: Request, id: int) -> Response:
        """A judge's bias audits, newest first."""
        audits = self.paginate_queryset(audits_in(self.workspace).filter(judge=get_judge(self.workspace, id))) or []
        return self.get_paginated_response([_summary(audit) for audit in audits])

    @extend_schema(tags=TAGS, request=NewBiasAudit, responses={201: BiasAuditSummary})
    def post(self, request: Request, id: int) -> Response:
        """Start one. If it needs calls, poll it until `finished_at` is set."""
        judge, body = get_judge(self.workspace, id), parse(request, NewBiasAudit)
        audit = actions.start_audit(
            actor=self.actor,
            judge=judge,
            kind=body.kind,
            size=body.size,
            gold_version=find_version(self.workspace, body.gold_set) if body.gold_set else None,
            second_judge=get_judge(self.workspace, body.second_judge) if body.second_judge else None,
        )
        return Response(_summary(audit), status=201)


class BiasAuditView(WorkspaceView):
    @extend_schema(tags=TAGS, responses=BiasAuditDetail)
    def get(self, request: Request, id: int) -> Response:
        """Its figures, and the cases behind them with both sides' verdicts and reasons."""
        audit = get_audit(self.workspace, id)
        report = visible_report(self.actor, audit)
        found = {**dict(report), "cases": _exportable(self.workspace, with_texts(report.exhibits))} if report else {}
        return Response(BiasAuditDetail(**found | _summary(audit)).model_dump(mode="json"))


class RepeatAuditView(WorkspaceView):
    @extend_schema(tags=TAGS, request=None, responses={201: BiasAuditSummary})
    def post(self, request: Request, id: int) -> Response:
        """Run it again on the same cases, as a new audit."""
        return Response(_summary(actions.repeat_audit(actor=self.actor, audit=get_audit(self.workspace, id))), 201)


class Shortenings(WorkspaceView):
    @extend_schema(tags=TAGS, responses=UncheckedRewrites)
    def get(self, request: Request, id: int) -> Response:
        """The shortened answers that wait for a person's check."""
        return Response(_unchecked(self.actor, get_audit(self.workspace, id)))

    @extend_schema(tags=TAGS, request=ShortenedAnswers, responses=UncheckedRewrites)
    def post(self, request: Request, id: int) -> Response:
        """Supply shortened answers to a length audit. Of a pair, shorten the longer answer."""
        audit = get_audit(self.workspace, id)
        answers = [actions.Shortened(**dict(each)) for each in parse(request, ShortenedAnswers).answers]
        actions.supply_shortened(actor=self.actor, audit=audit, answers=answers)
        return Response(_unchecked(self.actor, audit))


class ShorteningCheckView(WorkspaceView):
    @extend_schema(tags=TAGS, request=RewriteCheck, responses={204: None})
    def post(self, request: Request, id: int) -> Response:
        """Say whether a shortened answer kept the ground that a reference answer needs."""
        rewrite = get_rewrite(self.workspace, id)
        actions.check_shortened(actor=self.actor, rewrite=rewrite, **dict(parse(request, RewriteCheck)))
        return Response(status=204)


class Marks(WorkspaceView):
    @extend_schema(tags=TAGS, request=ReasonMarking, responses=BiasAuditSummary)
    def post(self, request: Request, id: int) -> Response:
        """Mark a judgment's reason right or wrong, in an audit of reasons."""
        audit = get_audit(self.workspace, id)
        return Response(
            _summary(actions.mark_reason(actor=self.actor, audit=audit, **dict(parse(request, ReasonMarking))))
        )
