from datetime import datetime
from typing import Any, Literal

import django_filters as filters
from pydantic import AliasPath, BaseModel, ConfigDict, Field, create_model

from calibration.agreement import checks
from calibration.agreement.actions import MAX_FINDING, close_task
from calibration.agreement.models import ConsensusTask, Dimension, KnownAnswer
from calibration.agreement.queries import disagreements
from calibration.agreement.report import AgreementReport, agreement_report
from calibration.stats.rates import Rate
from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Shown, Username
from judgegov.base.api.views import WorkspaceView

NARROWING = [dimension for dimension in Dimension.values if dimension != Dimension.OVERALL]
OneSlice: Any = create_model("OneSlice", **dict.fromkeys(NARROWING, (str, "")))  # type: ignore[call-overload]


class ConsensusTaskRecord(Shown):
    id: int
    dimension: Dimension
    value: str
    alpha: float
    cases: int
    opened_at: datetime
    closed_at: datetime | None
    closed_by: Username | None
    finding: str


class OriginalRating(Shown):
    rater: str = Field(validation_alias="rater_name")
    verdict: str
    scores_a: dict[str, float] | None = Field(description="Of the answer, or of A.")
    scores_b: dict[str, float] | None


class SplitRatings(Shown):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    id: int
    case: str = Field(validation_alias=AliasPath("case", "external_id"))
    state: str
    resolution: str | None = Field(None, validation_alias=AliasPath("resolution", "kind"))
    verdict: str | None = Field(None, validation_alias=AliasPath("resolution", "verdict"))
    ratings: list[OriginalRating] = Field(validation_alias="originals")


class KnownAnswerRecord(Shown):
    id: int
    case: str = Field(validation_alias=AliasPath("case", "external_id"))
    added_at: datetime


class ConsensusTaskFilter(filters.FilterSet):
    open = filters.BooleanFilter("closed_at", "isnull")


class ConsensusFinding(BaseModel):
    finding: str = Field(
        min_length=1,
        max_length=MAX_FINDING,
        title="What the review found and changed",
        description="This is kept for good, so refer to cases by id and quote none.",
    )


class NewKnownAnswers(BaseModel):
    cases: list[str] = Field([], max_length=1000, description="Ids of cases that people have resolved.")
    sample: int = Field(0, ge=0, le=1000, title="Unanimous cases to draw at random")


class KnownAnswersAdded(BaseModel):
    added: int


class RaterStanding(BaseModel):
    rater: str
    status: Literal["qualifying", "qualified", "failing"]
    answered: int
    recent: Rate


class RaterStandings(BaseModel):
    raters: list[RaterStanding]


class AgreementView(WorkspaceView):
    def get(self) -> AgreementReport:
        """Measure agreement between people."""
        return agreement_report(self.workspace)


class Splits(WorkspaceView):
    def get(self, query: OneSlice) -> Page[SplitRatings]:
        """List the reviews that people split on, in all or in one slice."""
        dimension, value = next(((name, value) for name, value in query if value), ("", ""))
        return self.page(disagreements(self.actor, self.workspace, dimension, value))


class Tasks(WorkspaceView):
    filterset_class = ConsensusTaskFilter

    def get(self) -> Page[ConsensusTaskRecord]:
        """List low-consensus tasks."""
        return self.page(ConsensusTask.objects.filter(workspace=self.workspace).select_related("closed_by"))


class CloseTask(WorkspaceView):
    def post(self, task_id: int, body: ConsensusFinding) -> ConsensusTaskRecord:
        """Close a low-consensus task."""
        task = close_task(actor=self.actor, workspace=self.workspace, task_id=task_id, finding=body.finding)
        return ConsensusTaskRecord.model_validate(task)


class KnownAnswers(WorkspaceView):
    def get(self) -> Page[KnownAnswerRecord]:
        """List the cases that raters are checked with."""
        return self.page(KnownAnswer.objects.filter(workspace=self.workspace).select_related("case"))

    def post(self, body: NewKnownAnswers) -> KnownAnswersAdded:
        """Add known-answer cases."""
        added = checks.add_known_answers(
            actor=self.actor, workspace=self.workspace, cases=body.cases, sample=body.sample
        )
        return KnownAnswersAdded(added=added)


class OneKnownAnswer(WorkspaceView):
    def delete(self, known_id: int) -> None:
        """Take a case out of the pool."""
        checks.remove_known_answer(actor=self.actor, workspace=self.workspace, known_id=known_id)


class Standings(WorkspaceView):
    def get(self) -> RaterStandings:
        """Show how each rater does on known answers."""
        rows = [each._asdict() | {"rater": each.rater.username} for each in checks.standings(self.workspace)]
        return RaterStandings.model_validate({"raters": rows})
