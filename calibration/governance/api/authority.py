from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from calibration.governance.attention import attention, standing_of
from calibration.governance.build_gate import BuildGate, check_gate
from calibration.governance.checklist import RestartStep
from calibration.governance.restart import (
    approve_fallback,
    remove_fallback,
    request_restart,
    restart_status,
    start_restart_audit,
    suspend_by_owner,
)
from judgegov.base.access.models import Workspace
from judgegov.base.api.parsing import JudgeName, NamedJudge, Shown, StatedReason, Statement
from judgegov.base.api.views import WorkspaceView
from review.authority import state
from review.authority.gate import grounds_of
from review.authority.grounds import Grounds
from review.judges.queries import find_judge


class MissCount(BaseModel):
    where: str
    missed: int
    failures: int


class GrantInForce(Shown):
    kind: Literal["provisional", "certified", "active", "fallback"] = Field(
        description="`certified` covers only what certificates allow."
    )
    road: str = Field(description="How the judge came by it. Empty for a grant from before the gate recorded that.")
    misses: list[MissCount] = Field(description="The failures that it passed, in the evidence that it rests on.")
    impacts: list[str]
    domains: list[str] = Field(description="Empty means all.")
    error_limit: float
    issued_at: datetime
    expires_at: datetime


class OpenSuspension(Shown):
    cause: str
    explanation: str
    served_model: str
    created_at: datetime


class Authority(BaseModel):
    auto_pass: Literal["provisional", "active", "suspended", "none"]
    standing: str = Field(description="Who decides now, in a sentence.")
    live_judge: str | None
    deciding_judge: str | None = Field(description="The holder of the grant: the live judge, or the fallback.")
    grant: GrantInForce | None
    suspension: OpenSuspension | None
    team: dict[str, str] = Field(description="Where the live judge is a team: each criterion's judge.")
    suspended_criteria: dict[str, OpenSuspension] = Field(description="The team's judges that are suspended.")
    fallback: str | None
    attention: list[str]


class SuspensionAsked(StatedReason):
    judge: JudgeName | None = Field(None, description="One judge of the team. Left out: the whole workspace.")


class RestartAsked(BaseModel):
    cause: Statement
    judge: JudgeName
    impacts: list[Literal["low", "medium"]] = Field([], description="At least one, unless the judge is one of a team.")
    domains: list[str] = Field([], max_length=200, description="Empty means all.")
    vendor_update: bool = False


class RestartChecklist(BaseModel):
    judge: str | None
    audit: int | None
    evidence: str = Field(description="The digest that owners sign, in the browser.")
    ready_to_sign: bool
    steps: list[RestartStep]
    misses: list[MissCount] = Field(description="The failures that the judge passed in the restart's audit.")


def _counts(grounds: Grounds | None) -> list[MissCount]:
    samples = grounds.all_samples() if grounds else []
    return [MissCount.model_validate(each, from_attributes=True) for each in samples]


def _authority(workspace: Workspace) -> Authority:
    authority = state.Authority(workspace)
    grant = authority.grant
    facts: dict[str, Any] = {
        "auto_pass": authority.state,
        "standing": standing_of(authority),
        "live_judge": authority.live and authority.live.name,
        "deciding_judge": authority.grant and authority.grant.judge.name,
        "grant": grant and {**vars(grant), "misses": _counts(grounds_of(grant.grounds))},
        "suspension": authority.suspension,
        "team": {key: each.name for key, each in authority.members.items()},
        "suspended_criteria": authority.suspended_criteria,
        "fallback": authority.fallback and authority.fallback.judge.name,
        "attention": [item.text for item in attention(authority)],
    }
    return Authority.model_validate(facts)


def _checklist(workspace: Workspace) -> RestartChecklist:
    status = restart_status(workspace)
    return RestartChecklist(
        judge=status.request.judge.name if status.request else None,
        audit=status.audit.pk if status.audit else None,
        evidence=status.evidence,
        ready_to_sign=status.ready,
        steps=status.steps,
        misses=_counts(status.grounds),
    )


class Governance(WorkspaceView):
    def get(self) -> Authority:
        """Which judge may decide alone, and what waits for an owner."""
        return _authority(self.workspace)


class BuildGateView(WorkspaceView):
    def get(self, *, judge: str = "", gold: str = "") -> BuildGate:
        """Whether a build may rely on a judge, by default the live one."""
        return check_gate(self.workspace, judge, gold)


class Suspend(WorkspaceView):
    def post(self, body: SuspensionAsked) -> Authority:
        """Suspend the judge at once. During a suspension, stop the fallback judge too."""
        judge = find_judge(self.workspace, body.judge) if body.judge else None
        suspend_by_owner(actor=self.actor, workspace=self.workspace, reason=body.reason, judge=judge)
        return _authority(self.workspace)


class FallbackJudge(WorkspaceView):
    def put(self, body: NamedJudge) -> Authority:
        """Approve the judge that takes over during a suspension."""
        approve_fallback(actor=self.actor, judge=find_judge(self.workspace, body.judge))
        return _authority(self.workspace)

    def delete(self) -> Authority:
        """Withdraw the fallback judge's approval."""
        remove_fallback(actor=self.actor, workspace=self.workspace)
        return _authority(self.workspace)


class Restart(WorkspaceView):
    def get(self) -> RestartChecklist:
        """The restart checklist. Answers 409 when auto-pass is not suspended."""
        return _checklist(self.workspace)

    def put(self, body: RestartAsked) -> RestartChecklist:
        """Record the cause, the judge and its new scope. Signatures can't be given by token."""
        asked = dict(body)
        request_restart(actor=self.actor, judge=find_judge(self.workspace, asked.pop("judge")), **asked)
        return _checklist(self.workspace)


class RestartRegressionAudit(WorkspaceView):
    def post(self) -> RestartChecklist:
        """Start the regression audit and the blind review that the restart needs."""
        start_restart_audit(actor=self.actor, workspace=self.workspace)
        return _checklist(self.workspace)
