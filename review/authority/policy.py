from typing import Annotated, Literal

from pydantic import Field

from calibration.stats.gates import sealed_alpha
from calibration.stats.promotion import NotWorse, Thresholds
from judgegov.base.policies.schema import Policy

Share = Annotated[float, Field(gt=0, lt=1)]


class PromotionPolicy(Policy):
    """What a judge must show on gold sets. A calibration keeps the limits that were in force when it started."""

    area = "promotion"
    title = "Thresholds and promotion"
    edited_by = "govern"

    min_agreement: Share = Field(
        0.80, title="Least agreement on a representative set", description="That is a random sample of your cases."
    )
    min_stress_agreement: Share = Field(
        0.70, title="Least agreement on a stress set", description="Its cases are chosen to be hard."
    )
    max_fpr: Share = Field(0.10, title="Most false passes (FPR)", description="Of the cases that people failed.")
    max_fnr: Share = Field(0.30, title="Most false fails (FNR)", description="Of the cases that people passed.")
    max_reversal_disagreement: Share = Field(
        0.15, title="Most reversal disagreement", description="For pairs: how often the winner changes with the order."
    )
    missed_failure_margin: Share = Field(
        0.03,
        title="Margin for missed failures",
        description="The upper bound on a candidate's increase in missed failures must be under this share of cases.",
    )
    gold_sets: tuple[str, ...] = Field(
        (), max_length=50, title="Gold sets that a judge must pass", description="With none named, all of them."
    )
    not_worse_figure: Literal["agreement", "fnr"] = Field(
        "agreement", title="Figure for the “not worse” route", description="Pairwise workspaces always use agreement."
    )
    not_worse_margin: Share = Field(0.03, title="Margin for the “not worse” route")
    require_clean_audit: bool = Field(
        False,
        title="A candidate needs a clean regression audit before it takes over",
        description="A failed audit always blocks it.",
    )

    def limits(self, purpose: str, sealed_attempts: int | None) -> Thresholds:
        return Thresholds(
            agreement=self.min_stress_agreement if purpose == "stress" else self.min_agreement,
            fpr=self.max_fpr,
            fnr=self.max_fnr,
            reversal_disagreement=self.max_reversal_disagreement,
            missed_failure_margin=self.missed_failure_margin,
            alpha=sealed_alpha(sealed_attempts),
        )

    def not_worse(self, *, pairwise: bool) -> NotWorse:
        return NotWorse("agreement" if pairwise else self.not_worse_figure, self.not_worse_margin)
