"""Judges: list, make, try, and change their role and limits."""

from datetime import datetime
from typing import Any, Literal

from django.db import transaction
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.pagination import PAGING, Linked
from judgegov.base.api.parsing import Id, parse
from judgegov.base.api.views import WorkspaceView
from review.calls.actions import TRIAL_CASES, create_judge, set_limits, try_draft
from review.calls.definitions import CallLimits, JudgeDefinition
from review.calls.queries import limits_of
from review.cases.queries import find_case
from review.cases.records import CaseId
from review.judges.actions import set_mode
from review.judges.authority import appoint_first_judge, trust_provisionally
from review.judges.models import Judge
from review.judges.queries import get_judge, judges_of

TAGS = ["Judges"]
Mode = Literal["live", "panel", "shadow", "retired"]


class NewJudge(JudgeDefinition):
    parent: Id | None = Field(None, description="The judge that this one is an edit of. Fields left out are its.")
    limits: CallLimits | None = None


class JudgeChange(BaseModel):
    field: str
    before: Any
    after: Any


class StoredJudge(BaseModel):
    id: int
    name: str
    mode: Mode
    definition: JudgeDefinition
    parent: int | None
    changes: list[JudgeChange] = Field(description="From its parent.")
    pinned_model: str
    fingerprint: str
    required_repeats: int
    limits: CallLimits | None
    created_at: datetime


class StoredJudges(Linked):
    results: list[StoredJudge]


class JudgeUpdate(BaseModel):
    model_config = ConfigDict(extra="forbid")
    mode: Mode | None = Field(None, description="`live` is only for a workspace's first judge.")
    provisional: bool = Field(False, description="An owner trusts the first live judge for 30 days with no evidence.")
    limits: CallLimits | None = Field(None, description="Limits that are left out stay as they are.")


class JudgeDraft(NewJudge):
    cases: list[CaseId] = Field([], max_length=TRIAL_CASES, description="Left out: the three newest.")


class TrialCall(BaseModel):
    case: str
    order: str
    verdict: str | None
    reason: str
    error: str
    evidence_found: bool | None
    request: str
    raw_reply: str
    input_tokens: int
    output_tokens: int
    cost: float


class TrialCalls(BaseModel):
    results: list[TrialCall]


def describe(judge: Judge) -> dict[str, Any]:
    definition = JudgeDefinition.of(judge)
    changes = definition.changes_from(JudgeDefinition.of(judge.parent)) if judge.parent else []
    return StoredJudge(
        id=judge.pk,
        name=judge.name,
        definition=definition,
        parent=judge.parent_id,
        changes=[JudgeChange(field=field, before=before, after=after) for field, before, after in changes],
        required_repeats=judge.required_repeats,
        limits=None if judge.is_recorded else CallLimits.model_validate(limits_of(judge)),
        created_at=judge.created_at,
        **{name: getattr(judge.state, name) for name in ("mode", "pinned_model", "fingerprint")},
    ).model_dump(mode="json")


def _limits(judge: Judge | None, changes: CallLimits | None) -> CallLimits:
    limits = CallLimits.model_validate(limits_of(judge)) if judge else CallLimits()
    return limits.model_copy(update=changes.model_dump(exclude_unset=True) if changes else {})


class _JudgeMaker(WorkspaceView):
    def resolve(self, body: NewJudge) -> tuple[Judge | None, dict[str, Any]]:
        """The parent, and the arguments that making and trying a judge share."""
        parent = get_judge(self.workspace, body.parent) if body.parent else None
        given = {name: getattr(body, name) for name in body.model_fields_set & JudgeDefinition.model_fields.keys()}
        if "base_url" in given:  # Another address is not internal because the parent's was.
            given.setdefault("external", None)
        definition = JudgeDefinition.of(parent).model_copy(update=given) if parent else JudgeDefinition(**given)
        limits = _limits(parent, body.limits)
        return parent, {"actor": self.actor, "workspace": self.workspace, "definition": definition, "limits": limits}


class Judges(_JudgeMaker):
    @extend_schema(tags=TAGS, operation_id="judges_list", parameters=PAGING, responses=StoredJudges)
    def get(self, request: Request) -> Response:
        """The workspace's judges, newest first."""
        judges = self.paginate_queryset(judges_of(self.workspace).select_related("parent__criteria")) or []
        return self.get_paginated_response([describe(judge) for judge in judges])

    @extend_schema(tags=TAGS, request=NewJudge, responses={201: StoredJudge})
    def post(self, request: Request) -> Response:
        """Make a judge, in shadow. An endpoint that no judge here has yet needs an admin."""
        parent, arguments = self.resolve(parse(request, NewJudge))
        return Response(describe(create_judge(parent=parent, **arguments)), status=201)


class Trials(_JudgeMaker):
    @extend_schema(tags=TAGS, request=JudgeDraft, responses=TrialCalls)
    def post(self, request: Request) -> Response:
        """Call a draft judge on a few cases. Nothing is saved."""
        draft = parse(request, JudgeDraft)
        case_ids = [find_case(self.workspace, name).pk for name in draft.cases]
        results = [
            TrialCall(
                case=case.external_id,
                order=order,
                verdict=answer.opinion.verdict if answer.opinion else None,
                reason=answer.opinion.reason if answer.opinion else "",
                error=answer.failure.detail if answer.failure else "",
                evidence_found=evidence_found,
                request=answer.request,
                raw_reply=answer.raw_reply,
                input_tokens=answer.completion.input_tokens,
                output_tokens=answer.completion.output_tokens,
                cost=cost,
            )
            for case, order, answer, cost, evidence_found in try_draft(case_ids=case_ids, **self.resolve(draft)[1])
        ]
        return Response(TrialCalls(results=results).model_dump())


class OneJudge(WorkspaceView):
    @extend_schema(tags=TAGS, responses=StoredJudge)
    def get(self, request: Request, id: int) -> Response:
        """A judge, with what differs from its parent."""
        return Response(describe(get_judge(self.workspace, id)))

    @extend_schema(tags=TAGS, request=JudgeUpdate, responses=StoredJudge)
    @transaction.atomic
    def patch(self, request: Request, id: int) -> Response:
        """Change what does not make it another judge: its role and its limits."""
        judge, update = get_judge(self.workspace, id), parse(request, JudgeUpdate)
        if update.mode == "live" and judge.state.mode != "live":
            appoint_first_judge(actor=self.actor, judge=judge)
        elif update.mode and update.mode != judge.state.mode:
            set_mode(actor=self.actor, judge=judge, mode=update.mode)
        if update.provisional:
            trust_provisionally(actor=self.actor, judge=judge)
        if update.limits:
            set_limits(actor=self.actor, judge=judge, limits=_limits(judge, update.limits))
        return Response(describe(get_judge(self.workspace, id)))
