"""Label Studio's JSON export. A project names its own fields, so they are mapped like a table's columns.

Predictions are a judge's verdicts (`prediction.<control>`), annotations are labels (`annotation.<control>`).
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from review.cases.records import Problem
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.tools.common import checked, rows_for_case, verdict_column

_OURS = ("id", "judge", "rater", "created_at")


class Region(BaseModel):
    from_name: str = ""
    type: str = ""
    value: dict[str, Any] = {}


class Prediction(BaseModel):
    result: list[Region] = []
    model_version: str | None = None
    score: float | None = None


class Annotation(BaseModel):
    result: list[Region] = []
    was_cancelled: bool = False  # the rater skipped the task
    completed_by: int | str | dict[str, Any] | None = None

    @property
    def rater(self) -> str:
        # The account's number, not its email address, which would be personal data in every case.
        who = self.completed_by.get("id") if isinstance(self.completed_by, dict) else self.completed_by
        return f"label-studio-{'unknown' if who is None else who}"


class Task(BaseModel):
    id: int | str | None = None
    project: int | str | None = None
    created_at: str | None = None
    data: dict[str, Any]
    annotations: list[Annotation] = []
    predictions: list[Prediction] = []


def _answers(prefix: str, regions: list[Region]) -> dict[str, Any]:
    answers = {}
    for region in regions:
        if region.type == "pairwise":
            value = {"left": "a", "right": "b"}.get(str(region.value.get("selected")))
        else:
            value = region.value.get(region.type, region.value.get("text"))
        if isinstance(value, list) and all(isinstance(part, str) for part in value):
            value = "\n".join(value)
        answers[f"{prefix}.{region.from_name}"] = value
    return answers


def _read(file: File, options: Options) -> Rows:
    for item in checked(file.items(), Task):
        if isinstance(item, Problem):
            yield item
            continue
        location, task = item
        case = {f"data.{name}" if name in _OURS else name: value for name, value in task.data.items()}
        if task.id is not None:
            case["id"] = ":".join(str(part) for part in ("label-studio", task.project, task.id) if part is not None)
        predictions = [
            {"judge": options.judge or one.model_version, "confidence": one.score} | _answers("prediction", one.result)
            for one in task.predictions
        ]
        labels = [
            {"rater": one.rater} | _answers("annotation", one.result)
            for one in task.annotations
            if not one.was_cancelled
        ]
        yield from rows_for_case(location, case | {"created_at": task.created_at}, [*predictions, *labels])


def _suggest(examples: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    # Kept as metadata, a verdict or a label would differ between the rows of one case.
    suggested = {name: "ignore" for name in examples if name.startswith(("prediction.", "annotation."))}
    for prefix, target in (("prediction.", "verdict"), ("annotation.", "label")):
        if column := verdict_column(examples, prefix):
            suggested[column] = target
    return suggested


TASKS = Format(
    "label-studio",
    "Label Studio export",
    lambda item, file: isinstance(item.get("data"), dict) and bool({"annotations", "predictions"} & item.keys()),
    _read,
    suggest=_suggest,
    needs_verdicts=True,
)
