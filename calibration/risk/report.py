"""What a fit is asked, and what it reports. Pages, the API and the command share these shapes."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from judgegov.base.ui.templatetags.ui import number, percent
from review.cases.records import Name
from review.routing.policy import MOST_ADVISERS


class RiskRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    gold: Name | None = Field(None, description="An unsealed gold set to fit on, in place of labelled traffic.")
    advisers: list[Name] | None = Field(
        None, max_length=MOST_ADVISERS, description="Other judges to consult. Left out: all that judged these cases."
    )
    prices: dict[Name, Annotated[float, Field(ge=0, le=1000)]] = Field(
        {}, max_length=100, description="What one call costs, for judges whose calls judgegov does not make."
    )


class ErrorAmongKept(BaseModel):
    count: int
    n: int
    value: float | None
    low: float | None
    high: float | None


class CurvePoint(BaseModel):
    share: float = Field(description="The part of all cases that is decided alone.")
    error: float = Field(description="The error rate among those.")


class RiskOutcome(BaseModel):
    """Costs are for 1,000 cases, with their blind audits."""

    share: float = Field(description="The part of all cases that is decided alone.")
    errors: ErrorAmongKept
    reviewer_hours: float
    model_calls: float
    model_spend: float | None = Field(description="Null unless every judge's calls have a price.")


class AdviserValue(BaseModel):
    name: str
    adds: float = Field(description="The part of all cases that would go to people without it. It can be negative.")
    calls: float = Field(description="For 1,000 cases.")
    spend: float | None = Field(description="For 1,000 cases.")


class CheaperAdvisers(BaseModel):
    advisers: list[str]
    share: float
    model_calls: float
    model_spend: float | None


class RiskReport(BaseModel):
    """Every figure is out of fold: measured on cases that the regression was not fitted on."""

    id: int = 0
    request: RiskRequest
    judge: str
    source: str
    labelled: int
    fitted_on: int = Field(description="Labelled cases with a stable verdict.")
    wrong: int
    unrepresented: int = Field(description="Cases that no labelled one stands for.")
    limits: dict[str, float] = Field(description="The error limit of `pass` and of `fail`, or under `''` of pairs.")
    auroc: float | None = None
    intervals: dict[str, tuple[float, float]] = {}
    signal: bool = False
    curve: list[CurvePoint] = []
    today: RiskOutcome
    rule: RiskOutcome | None = Field(None, description="In place of the optional rules. Null without a useful cut.")
    rule_and_today: RiskOutcome | None = Field(None, description="Beside today's rules.")
    causes: list[str] = Field([], description="What makes a verdict risky, the strongest first.")
    advisers: list[AdviserValue] = []
    cheaper: CheaperAdvisers | None = Field(None, description="The cheapest set that is nearly as good.")
    obstacle: str = Field("", description="Why there is no rule to adopt.")
    advice: list[str] = []

    @property
    def conclusion(self) -> str:
        if self.rule is None:
            return self.obstacle
        rule, today, errors = self.rule, self.today, self.rule.errors
        spend = f"{number(rule.model_calls)} model calls instead of {number(today.model_calls)}"
        if rule.model_spend is not None and today.model_spend is not None:
            spend = f"{number(rule.model_spend, 2)} in model spend instead of {number(today.model_spend, 2)}"
        return (
            f"With this rule {self.judge} would decide {percent(rule.share, 0)} of cases alone, and be wrong in"
            f" {percent(errors.value)} of those ({percent(errors.low)} to {percent(errors.high)})."
            f" 1,000 cases would take {number(rule.reviewer_hours, 1)} reviewer-hours instead of"
            f" {number(today.reviewer_hours, 1)}, and {spend}."
        )
