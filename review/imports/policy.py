import hashlib
from typing import Self

from django.conf import settings
from pydantic import Field, model_validator

from judgegov.base.policies.schema import Part, Policy


class PassingRange(Part):
    name: str = Field(min_length=1, max_length=200, title="Evaluation")
    lowest: float | None = Field(None, title="Passes from")
    highest: float | None = Field(None, title="Passes up to")

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.lowest is None and self.highest is None:
            raise ValueError("give the lowest number that passes, or the highest")
        return self

    def passes(self, score: float) -> bool:
        return (self.lowest is None or score >= self.lowest) and (self.highest is None or score <= self.highest)


class IntakePolicy(Policy):
    """How cases, traces and scores from a running app are taken in."""

    area = "intake"
    title = "Live traffic"

    wait_minutes: float = Field(
        10,
        ge=0,
        le=1440,
        title="Minutes that a case waits for its verdict",
        description="Then it goes to people. With 0 it goes at once.",
    )
    trace_share: float = Field(
        1, ge=0.0001, le=1, title="Share of traces to keep", description="Drawn at random. A rise takes an hour."
    )
    quiet_seconds: int = Field(
        10,
        ge=0,
        le=600,
        title="Seconds of quiet that end a trace",
        description="Counted once its root span is in. Raise it if work goes on after the root ends.",
    )
    pass_marks: tuple[PassingRange, ...] = Field(
        (),
        max_length=50,
        title="Evaluations that give a number",
        description="A row gives the verdict on arrival. Without one, the number is kept as a score.",
    )


def trace_draw(trace_id: str, seed: str = "") -> float:
    """Uniform on [0, 1), the same for each of a trace's spans, and no sender can choose it."""
    digest = hashlib.sha256(f"{seed or settings.SECRET_KEY}:{trace_id}".encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48
