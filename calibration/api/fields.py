"""Request fields that the governance routes share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

JudgeName = Annotated[str, Field(max_length=200, description="A judge's name.")]
Statement = Annotated[str, Field(min_length=1, max_length=4000, description="Kept for good: quote no case text.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NamedJudge(Body):
    judge: JudgeName


class StatedReason(Body):
    reason: Statement
