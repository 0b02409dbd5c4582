"""Judges, their calls, and the batches that calls are made in."""

from datetime import datetime
from typing import Any, Literal

from django.db import transaction
from pydantic import BaseModel, ConfigDict, Field

from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Id
from judgegov.base.api.signature import Created
from judgegov.base.api.views import WorkspaceView
from judgegov.base.db import any_of
from judgegov.base.jobs.actions import cancel_job, cancellable, resume_job
from review.authority.gate import trust_provisionally
from review.calls.actions import TRIAL_CASES, create_judge, set_limits, try_draft
from review.calls.definitions import CallLimits, JudgeDefinition
from review.calls.models import CallText
from review.calls.queries import batches_with_progress, get_batch, limits_of, visible_calls
from review.calls.traffic import call_again, stop_waiting
from review.cases.models import Purpose
from review.cases.queries import find_case
from review.cases.records import CaseId
from review.judges.actions import set_mode
from review.judges.models import Judge
from review.judges.queries import get_judge, judges_of
from review.privacy.release import release
from review.teams.actions import seat_first_judge
from review.teams.earlier import carry_out

TAGS = ["Judges"]
Mode = Literal["live", "panel", "shadow", "retired"]


# Judges: list, make, try, and change their role and limits.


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


def describe(judge: Judge) -> StoredJudge:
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
    )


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
    def get(self) -> Page[StoredJudge]:
        """The workspace's judges, newest first."""
        return self.page(judges_of(self.workspace).select_related("parent__criteria"), describe)

    def post(self, body: NewJudge) -> Created[StoredJudge]:
        """Make a judge, in shadow. An endpoint that no judge here has yet needs an admin."""
        parent, arguments = self.resolve(body)
        return describe(create_judge(parent=parent, **arguments))


class Trials(_JudgeMaker):
    def post(self, body: JudgeDraft) -> TrialCalls:
        """Call a draft judge on a few cases. Nothing is saved."""
        case_ids = [find_case(self.workspace, name).pk for name in body.cases]
        parent, arguments = self.resolve(body)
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
            for case, order, answer, cost, evidence_found in try_draft(parent=parent, case_ids=case_ids, **arguments)
        ]
        return TrialCalls(results=results)


class OneJudge(WorkspaceView):
    def get(self, id: int) -> StoredJudge:
        """A judge, with what differs from its parent."""
        return describe(get_judge(self.workspace, id))

    def patch(self, id: int, body: JudgeUpdate) -> StoredJudge:
        """Change what does not make it another judge: its role and its limits."""
        judge, for_earlier_cases = get_judge(self.workspace, id), None
        with transaction.atomic():
            if body.mode == "live" and not judge.is_live:
                for_earlier_cases = seat_first_judge(actor=self.actor, judge=judge)
            elif body.mode and body.mode != judge.state.mode:
                set_mode(actor=self.actor, judge=judge, mode=body.mode)
            if body.provisional:
                trust_provisionally(actor=self.actor, judge=judge)
            if body.limits:
                set_limits(actor=self.actor, judge=judge, limits=_limits(judge, body.limits))
        carry_out(for_earlier_cases)
        return describe(get_judge(self.workspace, id))


# A judge's calls, and the batches that they are made in.


class JudgeCall(BaseModel):
    id: int
    case: str
    batch_id: int | None
    kind: str
    order: str
    repeat: int
    state: str
    attempts: int
    verdict: str = Field(description="Empty when there is none.")
    cause: str
    detail: str
    served_model: str
    fingerprint: str
    input_tokens: int
    output_tokens: int
    seconds: float | None
    cost: float
    finished_at: datetime | None
    request: str | None = Field(description="The exact body. Null unless the case may be exported unredacted.")
    raw_reply: str | None


class CallBatch(BaseModel):
    model_config = ConfigDict(from_attributes=True)
    id: int
    judge_id: int
    purpose: str
    state: Literal["running", "finished", "cancelled", "spend_limit"]
    total: int
    done: int
    failed: int
    cost: float
    created_at: datetime
    finished_at: datetime | None


class CallBatchUpdate(BaseModel):
    model_config = ConfigDict(extra="forbid")
    state: Literal["cancelled", "running"]


class OutageStep(BaseModel):
    model_config = ConfigDict(extra="forbid")
    step: Literal["stop_waiting", "call_again"]


class CallsAffected(BaseModel):
    calls: int


class Calls(WorkspaceView):
    def get(self, id: int, *, case: str | None = None, cause: str | None = None) -> Page[JudgeCall]:
        """A judge's calls, newest first, each with its exact request and reply."""
        filters = {"case__external_id": case, "cause": cause}
        wanted = {column: value for column, value in filters.items() if value is not None}
        found = visible_calls(self.actor, self.workspace).filter(judge=get_judge(self.workspace, id), **wanted)
        calls = self.paginate(found)
        # An exact copy can't be redacted, so it leaves only where the whole case may.
        releases = release(self.workspace, {call.case_id for call in calls}, Purpose.EXPORT)
        exportable = [
            call.pk for call in calls if releases[call.case_id].allowed and not releases[call.case_id].redactions
        ]
        texts = CallText.objects.filter(any_of("call_id", exportable)).in_bulk()
        return self.linked(
            JudgeCall(
                **vars(call),
                case=call.case.external_id,
                **{name: getattr(texts.get(call.pk), name, None) for name in ("request", "raw_reply")},
            )
            for call in calls
        )


class Outage(WorkspaceView):
    def post(self, id: int, body: OutageStep) -> CallsAffected:
        """During an outage, send the waiting traffic to people. After it, call again for the cases nobody has rated."""
        judge = get_judge(self.workspace, id)
        if body.step == "stop_waiting":
            return CallsAffected(calls=stop_waiting(actor=self.actor, judge=judge))
        batch = call_again(actor=self.actor, judge=judge)
        return CallsAffected(calls=batch.job.total if batch else 0)


class Batches(WorkspaceView):
    def get(self) -> Page[CallBatch]:
        """The batches of calls that calibrations and audits have started, with their progress."""
        return self.page(batches_with_progress().filter(judge__workspace=self.workspace))


class OneBatch(WorkspaceView):
    def patch(self, id: int, body: CallBatchUpdate) -> CallBatch:
        """Cancel a batch, or resume it."""
        job = get_batch(self.workspace, id).job
        if body.state == "running":
            resume_job(actor=self.actor, job=job)
        elif cancellable(job):
            cancel_job(actor=self.actor, job=job)
        return CallBatch.model_validate(get_batch(self.workspace, id))
