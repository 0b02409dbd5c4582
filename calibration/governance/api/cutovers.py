from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from calibration.governance.comparison import NOT_WORSE, Comparison
from calibration.governance.cutover import promote, review_difference, roll_back
from calibration.governance.models import Cutover
from calibration.runs.wording import CalibrationSummary, GoldFigures, as_json, plain
from calibration.stats.promotion import GateDecision
from calibration.stats.scoring import score
from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import JudgeName, StatedReason, Statement
from judgegov.base.api.signature import Created
from judgegov.base.api.views import WorkspaceView
from review.cases.models import Case
from review.cases.queries import find_case
from review.judges.queries import find_judge
from review.labels.blindness import masked_among

Candidate = Annotated[str, Field(description="The candidate's name.")]


class ComparedSet(BaseModel):
    gold_set: str
    decision: GateDecision
    reason: str
    calibration: CalibrationSummary | None = Field(description="Null unless one rests on the present evidence.")


class ComparedTraffic(BaseModel):
    cases: int
    candidate: GoldFigures = Field(description="On those of the cases that were drawn at random and audited blind.")
    baseline: GoldFigures


class JudgeDifference(BaseModel):
    case: str
    source: str
    human: str | None
    candidate: str
    baseline: str
    new_major_miss: bool
    finding: str | None


class JudgeComparison(BaseModel):
    judge: str
    baseline: str
    decision: GateDecision
    not_worse: GateDecision = Field(description="By the route that both owners sign in the browser.")
    conclusion: str
    obstacles: list[str]
    evidence: str = Field(description="Send this digest to promote; it changes with the baseline and the evidence.")
    gold_sets: list[ComparedSet]
    traffic: ComparedTraffic
    differences: list[JudgeDifference]


class DifferenceFinding(BaseModel):
    judge: JudgeName
    case: str
    finding: Literal["candidate", "baseline", "neither"] = Field(description="Which judge is right.")
    note: str = Field("", max_length=4000)


class Promotion(BaseModel):
    judge: JudgeName
    evidence: str
    basis: Statement
    remaining_biases: Statement


class CutoverRecord(BaseModel):
    id: int
    kind: str
    judge: str
    previous: str
    basis: str
    remaining_biases: str
    calibrations: list[int]
    created_at: datetime


def _cutover(cutover: Cutover) -> CutoverRecord:
    names = {"judge": cutover.judge.name, "previous": cutover.previous.name}
    return CutoverRecord.model_validate(vars(cutover) | names)


class Compare(WorkspaceView):
    def get(self, *, judge: Candidate) -> Annotated[Any, JudgeComparison]:
        """A candidate against the live judge, on every gold set that it must pass and on traffic."""
        found = Comparison(find_judge(self.workspace, judge))
        traffic, pairwise = found.traffic, self.workspace.is_pairwise
        ours, theirs = (
            score(traffic.audited(side), pairwise=pairwise) for side in (traffic.candidate, traffic.baseline)
        )
        return {
            "judge": found.judge.name,
            "baseline": found.baseline.name,
            "decision": found.decision(),
            "not_worse": found.decision(NOT_WORSE),
            "conclusion": ". ".join(found.conclusion()),
            "obstacles": found.obstacles(),
            "evidence": found.evidence,
            "gold_sets": [
                {
                    "gold_set": each.name,
                    "decision": each.decision,
                    "reason": each.reason(),
                    "calibration": as_json(each.calibration) if each.calibration else None,
                }
                for each in found.sets
            ],
            "traffic": {"cases": len(traffic.candidate), "candidate": plain(ours), "baseline": plain(theirs)},
            "differences": [each.model_dump() for each in self.differences(found)],
        }

    def differences(self, found: Comparison) -> list[JudgeDifference]:
        cases = Case.objects.only("external_id").in_bulk([each.candidate.case for each in found.differences])
        hidden = masked_among(self.actor, self.workspace, cases)
        return [
            JudgeDifference(
                case=cases[case_id].external_id,
                source=each.source,
                human=each.candidate.truth or None,
                candidate=each.candidate.outcome,
                baseline=each.baseline.outcome,
                new_major_miss=each.is_new_major_miss,
                finding=found.findings[case_id].finding if case_id in found.findings else None,
            )
            for each in found.differences
            if (case_id := each.candidate.case) not in hidden
        ]


class DifferenceFindingsView(WorkspaceView):
    def post(self, body: DifferenceFinding) -> None:
        """Review a case on which the candidate and the live judge differ."""
        judge, case = find_judge(self.workspace, body.judge), find_case(self.workspace, body.case)
        review_difference(actor=self.actor, judge=judge, case_id=case.pk, finding=body.finding, note=body.note)


class Cutovers(WorkspaceView):
    def get(self) -> Page[CutoverRecord]:
        """List the switches from one live judge to another."""
        return self.page(Cutover.objects.filter(workspace=self.workspace).select_related("judge", "previous"), _cutover)

    def post(self, body: Promotion) -> Created[CutoverRecord]:
        """Promote a candidate. Answers 409 if it has not passed, or the evidence has changed."""
        asked = dict(body)
        made = promote(actor=self.actor, judge=find_judge(self.workspace, asked.pop("judge")), **asked)
        return _cutover(made)


class Rollback(WorkspaceView):
    def post(self, body: StatedReason) -> Created[CutoverRecord]:
        """Make the previous judge live again."""
        made = roll_back(actor=self.actor, workspace=self.workspace, reason=body.reason)
        return _cutover(made)
