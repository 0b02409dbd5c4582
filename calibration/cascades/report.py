"""What is asked of a cascade's fit, and what it finds."""

from pydantic import BaseModel, ConfigDict, Field

from judgegov.base.ui.templatetags.ui import percent
from review.calls.definitions import Line

MOST_STAGES = 5
MOST_PRICE = 1e6


class StageRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    judge: Line
    price: float | None = Field(
        None, ge=0, le=MOST_PRICE, description="Of one call. Left out: what its calls have cost, or else nothing."
    )


class CascadeRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    gold: Line = Field(description="An unsealed gold set.")
    stages: list[StageRequest] = Field(min_length=1, max_length=MOST_STAGES, description="In the order of asking.")
    review_cost: float | None = Field(
        None,
        ge=0,
        le=MOST_PRICE,
        title="Cost of a review",
        description="Of one case, with all its raters. With it, judges that cost more than they save are left out.",
    )
    name: Line = Field("", description="Saves the proposed set-up as a new judge of this name.")


class CascadePoint(BaseModel):
    """Out of fold: each case is judged by a fit that never saw it."""

    sure_from: dict[str, float] = Field(description="By verdict, the confidence from which a stage is sure.")
    share: float = Field(description="Of all cases, those that some stage is sure of.")
    error: float = Field(description="Among those.")
    cost: float = Field(description="The mean price of the calls for a case, over all cases.")
    cost_with_reviews: float | None
    within_limit: bool
    decided: int
    wrong: int
    error_interval: tuple[float, float]
    asked: dict[str, float] = Field(description="The share of cases that each judge is asked about.")


class CascadeSetup(BaseModel):
    stages: list[str]
    best: CascadePoint | None = Field(description="Null if no threshold keeps the limit.")
    curve: list[CascadePoint]

    @property
    def title(self) -> str:
        return ", then ".join(self.stages)


class CascadeReport(BaseModel):
    judge: str | None = Field(None, description="The new judge. Null without a name, or if nothing keeps the limit.")
    cases: int = Field(description="Those that it was fitted on.")
    limits: dict[str, float]
    review_cost: float | None
    unpriced: list[str] = Field(description="Judges whose price is not known, and counts as nothing.")
    stages: list[str] = Field(description="Those of the proposed set-up.")
    proposed: CascadePoint | None
    curve: list[CascadePoint] = Field(description="Of those stages, from the strictest threshold to the loosest.")
    setups: list[CascadeSetup] = Field(description="Every selection of the judges, the best first.")

    @property
    def limit_in_words(self) -> str:
        return " and ".join(f"{limit * 100:g}%" for limit in self.limits.values())

    @property
    def conclusion(self) -> str:
        if (point := self.proposed) is None:
            return (
                f"No set-up is shown to keep errors under {self.limit_in_words}."
                " Label more cases, add a better judge, or raise the limit."
            )
        found = (
            f"Ask {', then '.join(self.stages)}: that settles {percent(point.decided / self.cases)} of cases,"
            f" {percent(point.wrong / point.decided)} of them wrongly, for {point.cost:.3g} a case"
        )
        if point.cost_with_reviews is None or self.review_cost is None:
            return f"{found}."
        if point.cost_with_reviews >= self.review_cost:
            return f"{found}, but people alone are cheaper at {self.review_cost:g}."
        return f"{found}, or {point.cost_with_reviews:.3g} with the reviews of the rest."
