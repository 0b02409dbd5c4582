"""What a person sends from the rating page or the API."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from review.cases.records import LabelRecord, Names, Opinion
from review.labeling.models import Rating, RatingText
from review.labeling.rules import unswap

MAX_REASON = 10_000
MAX_QUOTES = 50
MAX_QUOTE = 5_000

Reason = Annotated[str, Field(max_length=MAX_REASON, pattern=r"^[^\x00]*$")]


class Answer(Opinion):
    """A rating. In a pair, `a` and `b` mean the answers as they were shown."""

    reason: Reason = ""
    failed_a: Names = Field(default_factory=list, description="In a pair, the critical criteria that answer A fails.")
    failed_b: Names = Field(default_factory=list)
    unratable: bool = Field(False, description="The case can't be rated; `reason` says why.")

    @model_validator(mode="after")
    def _evidence_fits(self) -> Self:
        if len(self.evidence) > MAX_QUOTES:
            raise ValueError(f"attach at most {MAX_QUOTES} passages as evidence")
        if any(len(each["quote"]) > MAX_QUOTE or "\0" in each["quote"] for each in self.evidence):
            raise ValueError(f"a passage may hold at most {MAX_QUOTE:,} characters, none of them NUL")
        return self

    @classmethod
    def of(cls, rating: Rating, text: RatingText | None, *, pairwise: bool) -> "Answer":
        """A stored rating, in terms of A and B."""
        sides = {name: getattr(rating, name) for name in ("scores_a", "scores_b", "failed_a", "failed_b")}
        return cls.model_construct(
            verdict=rating.verdict,  # type: ignore[arg-type]
            criteria=rating.criteria,
            unratable=rating.verdict is None,
            reason=text.reason if text else "",
            evidence=text.evidence if text else [],
            **(sides if pairwise else {"scores": rating.scores_a, "failed_a": rating.failed_a}),
        )

    def turned(self, swapped: bool) -> Self:
        """Between a seat's order and the case's own, either way."""
        return unswap(self) if swapped else self  # type: ignore[arg-type, return-value]

    def as_label(self) -> LabelRecord:
        return LabelRecord.model_construct(rater="", **self.model_dump(exclude={"unratable", "no_consensus"}))


class Ruling(Answer):
    """An adjudicator's answer, in terms of A and B."""

    no_consensus: bool = Field(False, description="Careful people can differ on this case; it stays pending.")

    @property
    def ending(self) -> str:
        return "unratable" if self.unratable else "no_consensus" if self.no_consensus else "adjudicated"
