from pydantic import Field

from judgegov.base.policies.schema import Policy


class CheckPolicy(Policy):
    """Known-answer cases are mixed into raters' work unannounced. Nothing happens while their pool is empty."""

    area = "known_answers"
    title = "Known-answer checks"

    qualifying_checks: int = Field(
        5, ge=1, le=100, title="Checks to qualify", description="A rater gets these ahead of other work."
    )
    check_rate: float = Field(
        0.05, ge=0, le=0.5, title="Later checks for each real rating", description="0.05 is one in twenty, at random."
    )
    min_accuracy: float = Field(0.8, ge=0, le=1, title="Share of recent checks that must be right")
    recent_checks: int = Field(20, ge=1, le=1000, title="Checks that count as recent")
    hold_failing: bool = Field(
        False,
        title="Hold back failing raters",
        description="They get checks and no real cases until enough of their recent checks are right.",
    )
