from typing import Self

from pydantic import Field, model_validator

from calibration.stats.regression import RegressionLimits
from judgegov.base.policies.schema import Policy
from review.authority.policy import Share


class GovernancePolicy(Policy):
    """A regression audit tests whether a judge has got worse, by the limits that were in force when it started."""

    area = "governance"
    title = "Regression audits and drift"
    edited_by = "govern"

    max_position_effect: Share = Field(
        0.10,
        title="Largest position effect",
        description="For pairs: how often the winner changes with the order of the answers, beyond the judge's noise.",
    )
    max_reversal_disagreement: Share = Field(
        0.15,
        title="Most reversal disagreement",
        description="For pairs: how often the winner changes with the order, where each order has only one call.",
    )
    max_scoring_delta: Share = Field(
        0.10,
        title="Largest scoring delta",
        description="How far its scores move from what it said before, as a share of each criterion's scale.",
    )
    min_blind_agreement: Share = Field(
        0.80,
        title="Least agreement with the blind review",
        description="In it, people rate a sample without seeing the judge's verdicts.",
    )
    min_cases: int = Field(50, ge=10, le=2000, title="Fewest cases behind each check")
    blind_review_cases: int = Field(100, ge=10, le=2000, title="Cases in a blind review")
    fixed_set_cases: int = Field(
        100,
        ge=10,
        le=2000,
        title="Cases in a new fixed set",
        description="They are judged again and again, to show drift.",
    )
    audit_every_days: int = Field(
        30,
        ge=1,
        le=365,
        title="Days between regression audits",
        description="Each clean one renews a right to decide that came from a gold set or a switch.",
    )
    daily_canary: bool = Field(True, title="Call the judge on the fixed set every day")

    @model_validator(mode="after")
    def _samples_are_large_enough_to_pass(self) -> Self:
        if min(self.blind_review_cases, self.fixed_set_cases) < self.min_cases:
            raise ValueError("the blind review and the fixed set each need at least the fewest cases behind a check")
        return self

    @property
    def limits(self) -> RegressionLimits:
        return RegressionLimits(
            position_effect=self.max_position_effect,
            reversal_disagreement=self.max_reversal_disagreement,
            scoring_delta=self.max_scoring_delta,
            blind_agreement=self.min_blind_agreement,
            min_cases=self.min_cases,
        )
