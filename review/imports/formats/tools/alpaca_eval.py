"""AlpacaEval's annotations.json. It has no ids, and one verdict a pair."""

from typing import Any

from pydantic import BaseModel

from review.cases.parsing import Problem, RawRow
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.tools.common import Repeats, checked


class Preference(BaseModel):
    instruction: str
    input: str | None = None
    output_1: str
    output_2: str
    generator_1: str | None = None
    generator_2: str | None = None
    dataset: str | None = None
    annotator: str | None = None
    preference: float | None


def _judgment(preference: float | None) -> dict[str, Any] | None:
    """1 prefers the first output and 2 the second; a value between is 1 plus the chance that the second is better."""
    if preference is None or preference != preference:
        return {"verdict": None, "error": "AlpacaEval recorded no preference"}
    if preference in (0, 1.5):
        return {"verdict": "tie"}
    if not 1 <= preference <= 2:
        return None
    confidence = None if preference in (1, 2) else round(0.5 + abs(preference - 1.5), 10)
    return {"verdict": "a" if preference < 1.5 else "b", "confidence": confidence}


def _read(file: File, options: Options) -> Rows:
    repeats = Repeats()
    for item in checked(file.items(), Preference):
        if isinstance(item, Problem):
            yield item
            continue
        location, annotation = item
        if (judgment := _judgment(annotation.preference)) is None:
            yield Problem(location, "preference", f"{annotation.preference} is neither 0 nor between 1 and 2")
            continue
        judge = options.judge or annotation.annotator
        case = {
            "input": "\n\n".join(filter(None, [annotation.instruction, annotation.input])),
            "answer_a": annotation.output_1,
            "answer_b": annotation.output_2,
            "model_a": annotation.generator_1,
            "model_b": annotation.generator_2,
        }
        judgment |= {"judge": judge, "repeat": repeats.next(case, judge)}
        yield RawRow(location, case | {"domain": annotation.dataset, "judgments": [judgment]})


ANNOTATIONS = Format(
    "alpaca-eval",
    "AlpacaEval annotations",
    lambda item, file: not file.is_table and {"instruction", "output_1", "output_2", "preference"} <= item.keys(),
    _read,
)
