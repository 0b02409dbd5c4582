"""LLMBar's result.json. Its judge is named only by the folder it sits in, so the importer must say."""

from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from review.cases.parsing import Problem, RawRow
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.tools.common import checked


class Completion(BaseModel):
    winner: Literal["1", "2"] | None  # already mapped back when the outputs were swapped
    completion: list[str | None] = []  # the reply and why it ended


class Round(BaseModel):
    in_order: Completion = Field(alias="swap = False")
    swapped: Completion = Field(alias="swap = True")


class Instance(BaseModel):
    input: str
    output_1: str
    output_2: str
    label: Literal[1, 2] | None = None
    results: Round

    @field_validator("results", mode="before")
    @classmethod
    def _last_round(cls, rounds: Any) -> Any:
        """Earlier entries are the judge's own notes, or a first round that a second one settled."""
        return rounds[-1] if isinstance(rounds, list) and rounds else rounds


def _read(file: File, options: Options) -> Rows:
    for item in checked(file.items(), Instance):
        if isinstance(item, Problem):
            yield item
            continue
        location, instance = item
        judgments = [
            {
                "judge": options.judge or None,
                "order": order,
                "verdict": {"1": "a", "2": "b", None: None}[call.winner],
                "reason": next(iter(call.completion), None),
            }
            for order, call in (("ab", instance.results.in_order), ("ba", instance.results.swapped))
        ]
        record = {
            "input": instance.input,
            "answer_a": instance.output_1,
            "answer_b": instance.output_2,
            "judgments": judgments,
            "labels": [{"rater": "llmbar", "verdict": "ab"[instance.label - 1]}] if instance.label else [],
        }
        yield RawRow(location, record)


RESULTS = Format(
    "llmbar", "LLMBar results", lambda item, file: {"input", "output_1", "output_2", "results"} <= item.keys(), _read
)
