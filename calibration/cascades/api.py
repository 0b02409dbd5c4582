from pydantic import BaseModel, Field

from calibration.cascades.fitting import fit_cascade
from calibration.cascades.report import CascadeReport, CascadeRequest
from judgegov.base.api.views import WorkspaceView
from judgegov.base.errors import Forbidden, Refused
from review.authority.state import Authority
from review.calls.definitions import Line
from review.cases.queries import find_case
from review.cases.records import CaseId
from review.judges.kinds.cascade import Cascade
from review.judges.queries import find_judge
from review.labels.blindness import masked_among

TAGS = ["cascades"]


class NextJudge(BaseModel):
    cascade: str
    judge: str | None = Field(description="The judge whose word the case needs now. Null when it needs no more.")
    is_called: bool = Field(description="judgegov calls that judge itself, so ask again when it has answered.")


class CascadesView(WorkspaceView):
    def post(self, body: CascadeRequest) -> CascadeReport:
        """Fit a cascade, and save it if named."""
        return fit_cascade(actor=self.actor, workspace=self.workspace, request=body)


class NextJudgeView(WorkspaceView):
    def get(self, *, case: CaseId, cascade: Line = "") -> NextJudge:
        """Which judge a case still needs, in the cascade of that name or else in the live one."""
        judge = find_judge(self.workspace, cascade) if cascade else Authority(self.workspace).judge
        if judge is None or not judge.stages:
            raise Refused(f"{judge or 'The live judge'} is not a cascade. Name one.", field="cascade")
        found = find_case(self.workspace, case)
        if found.sealed or masked_among(self.actor, self.workspace, [found.pk]):
            raise Forbidden("This case is sealed, or you may still have to rate it, so its verdicts are hidden.")
        reached = Cascade(judge).reached([found.pk])[found.pk]
        needed = next((stage for stage, hearing in reached if not hearing.has_ended), None)
        return NextJudge(
            cascade=judge.name,
            judge=needed.name if needed else None,
            is_called=needed is not None and not needed.is_recorded,
        )
