"""What passes on a judge's own scale."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from review.cases.records import MAX_CATEGORY_LENGTH

Category = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=MAX_CATEGORY_LENGTH)]


class PassMark(BaseModel):
    """True and false count as 1 and 0. A category that is in neither list gives no verdict."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    passes_from: float | None = Field(None, description="A score of this or more passes.")
    passes_up_to: float | None = Field(None, description="A score of this or less passes.")
    passing: list[Category] = Field([], max_length=100, description="The categories that pass.")
    failing: list[Category] = Field([], max_length=100, description="The categories that fail.")

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.passes_from is not None and self.passes_up_to is not None:
            raise ValueError("give either the score from which it passes or the score up to which it does")
        if both := set(self.passing) & set(self.failing):
            raise ValueError(f"“{min(both)}” can't both pass and fail")
        return self

    def __bool__(self) -> bool:
        return bool(self.passes_from is not None or self.passes_up_to is not None or self.passing or self.failing)

    def __str__(self) -> str:
        parts = {
            f"passes from {self.passes_from or 0:g}": self.passes_from is not None,
            f"passes up to {self.passes_up_to or 0:g}": self.passes_up_to is not None,
            f"passes {', '.join(self.passing)}": self.passing,
            f"fails {', '.join(self.failing)}": self.failing,
        }
        return "; ".join(text for text, given in parts.items() if given)

    def margin(self, score: float) -> float | None:
        """How far the score is on the passing side."""
        if self.passes_from is not None:
            return score - self.passes_from
        return None if self.passes_up_to is None else self.passes_up_to - score

    def verdict(self, score: float | None, category: str) -> str | None:
        if category:
            return "pass" if category in self.passing else "fail" if category in self.failing else None
        margin = None if score is None else self.margin(score)
        return None if margin is None else "pass" if margin >= 0 else "fail"
