"""The settings that are part of a judge's identity. One left out is not sent, since some models reject it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

HiddenName = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=2, max_length=100, pattern=r"^[^\x00]*$")
]


class JudgeSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    temperature: Annotated[float, Field(ge=0, le=2)] | None = Field(None, description="Reasoning models reject it.")
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = Field(None, description="Each repeat adds one to it.")
    max_tokens: Annotated[int, Field(ge=1, le=1_000_000)] | None = Field(None, title="Most tokens in a reply")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    # How the reply's shape is enforced. The prompt describes it in every mode.
    output: Literal["json_schema", "json_object", "text"] = "json_schema"
    sees_images: bool = Field(False, title="It sees images", description="Otherwise it judges no case that has one.")
    hide_names: bool = Field(True, title="Hide model names, product names and candidate marks")
    extra_hidden_names: Annotated[tuple[HiddenName, ...], Field(max_length=100)] = ()
