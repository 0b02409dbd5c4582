"""How the API shows cases."""

from datetime import datetime
from typing import Any, Literal

from django.db.models import F, QuerySet
from pydantic import BaseModel, ConfigDict, Field

from review.labels.reasons import Reason

Outcome = Literal["pass", "fail", "a", "b", "tie"]


class CaseStatus(BaseModel):
    id: str
    status: Literal["pending", "decided"]
    outcome: Outcome | None
    decided_by: Literal["judge", "people"] | None
    reasons: list[Reason]
    decided_at: datetime | None
    masked: bool = Field(description="You may rate this case, so it shows as pending until you reveal it.")


def status_rows(cases: QuerySet[Any]) -> Any:
    """Plain rows, since a reply may hold thousands. `cases` comes from `with_decisions`."""
    decision = {name: F(f"routing__decision__{name}") for name in ("outcome", "grant")}
    decided_at, reasons = F("routing__decision__created_at"), F("routing__reasons")
    return cases.values("id", "external_id", "is_masked", decided_at=decided_at, reasons=reasons, **decision)


def status_json(row: dict[str, Any]) -> dict[str, Any]:
    """A `CaseStatus`."""
    decided = bool(row["outcome"]) and not row["is_masked"]
    return {
        "id": row["external_id"],
        "status": "decided" if decided else "pending",
        "outcome": row["outcome"] if decided else None,
        "decided_by": ("judge" if row["grant"] else "people") if decided else None,
        "reasons": [] if row["is_masked"] else row["reasons"] or [],
        "decided_at": row["decided_at"] if decided else None,
        "masked": row["is_masked"],
    }


class CasesAccepted(BaseModel):
    cases: list[CaseStatus]


class CasePage(BaseModel):
    next: str | None
    previous: str | None
    results: list[CaseStatus]


class WorkspaceStatus(BaseModel):
    cases: int
    decided_by_judge: int
    decided_by_people: int
    pending: int
    reasons: dict[str, int] = Field(description="Cases ever escalated for each reason.")
    auto_pass: Literal["provisional", "active", "suspended", "none"]


class _Row(BaseModel):
    model_config = ConfigDict(from_attributes=True, coerce_numbers_to_str=True)


class TrailText(_Row):
    input: Any
    context: Any
    answer_a: Any = Field(description="The answer, or answer A.")
    answer_b: Any
    metadata: dict[str, Any]


class TrailWords(_Row):
    reason: str
    evidence: list[dict[str, str]]


class _TrailOpinion(_Row):
    verdict: Outcome | None
    scores_a: dict[str, float] | None
    scores_b: dict[str, float] | None
    criteria: list[str]
    text: TrailWords | None
    created_at: datetime


class TrailJudge(_Row):
    name: str


class TrailJudgment(_TrailOpinion):
    id: int
    judge: TrailJudge
    order: str
    repeat: int
    failure: str
    confidence: float | None
    served_model: str


class TrailRating(_TrailOpinion):
    id: int
    rater_name: str
    is_adjudication: bool
    amends_id: int | None


class TrailResolution(_Row):
    id: int
    kind: str
    verdict: Outcome | None


class TrailReview(_Row):
    kind: str
    state: str
    deadline: datetime | None
    ratings: list[TrailRating] = Field(validation_alias="answers")
    resolution: TrailResolution | None


class TrailDecision(_Row):
    id: int
    outcome: Outcome
    decided_by: str
    resolution_id: int | None
    judgment_id: int | None
    grant_id: int | None
    created_at: datetime


class CaseTrail(CaseStatus):
    text: TrailText | None = Field(description="Null when it is withheld.")
    withheld: str | None = Field(description="Why no text is given: it lacks the export right, is uncleared or gone.")
    judgments: list[TrailJudgment] = []
    reviews: list[TrailReview] = []
    decisions: list[TrailDecision] = Field([], description="Every decision ever made, oldest first.")
