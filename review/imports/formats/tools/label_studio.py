"""Label Studio's JSON export. A project names its own fields, so they are mapped like a table's columns.

Predictions are a judge's verdicts (`prediction.<control>`), annotations are labels (`annotation.<control>`).
"""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from review.cases.parsing import Problem
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import StatedRow, Statement, ValueType
from review.imports.formats.tools.common import checked, time_of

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
    created_at: str | None = None
    updated_at: str | None = None
    completed_by: int | str | dict[str, Any] | None = None

    @property
    def rater(self) -> str | None:
        # The account's number, not its email address, which would be personal data in every case.
        who = self.completed_by.get("id") if isinstance(self.completed_by, dict) else self.completed_by
        return None if who is None else f"label-studio-{who}"


class Task(BaseModel):
    id: int | str | None = None
    project: int | str | None = None
    created_at: str | None = None
    data: dict[str, Any]
    annotations: list[Annotation] = []
    predictions: list[Prediction | int] = []


def _values(regions: list[Region]) -> Iterator[tuple[str, Any, ValueType]]:
    for region in regions:
        if region.type == "pairwise":
            yield region.from_name, {"left": "a", "right": "b"}.get(str(region.value.get("selected"))), "outcome"
        elif region.from_name:
            value = region.value.get(region.type, region.value.get("text"))
            for each in value if isinstance(value, list) else [value]:
                yield region.from_name, each, "text" if region.type == "textarea" else ""


def _statements(task: Task, file: File) -> Iterator[Statement]:
    for prediction in task.predictions:
        if isinstance(prediction, int):
            file.count("predictions that the export lists only by id, left out")
            continue
        for control, value, kind in _values(prediction.result):
            judge, confidence = prediction.model_version, prediction.score
            column = f"prediction.{control}"
            yield Statement("judge", column, value, kind, author=judge, confidence=confidence, evaluator=control)
    for annotation in task.annotations:
        if annotation.was_cancelled:
            file.count("skipped annotations, left out")
            continue
        at = time_of(annotation.updated_at or annotation.created_at)
        for control, value, kind in _values(annotation.result):
            column = f"annotation.{control}"
            yield Statement("person", column, value, kind, author=annotation.rater, at=at, evaluator=control)


def _read(file: File, options: Options) -> Rows:
    for item in checked(file.items(), Task):
        if isinstance(item, Problem):
            yield item
            continue
        location, task = item
        case = {f"data.{name}" if name in _OURS else name: value for name, value in task.data.items()}
        if task.id is not None:
            case["id"] = ":".join(str(part) for part in ("label-studio", task.project, task.id) if part is not None)
        yield StatedRow(location, case | {"created_at": task.created_at}, list(_statements(task, file)))


TASKS = Format(
    "label-studio",
    "Label Studio export",
    lambda item, file: isinstance(item.get("data"), dict) and bool({"annotations", "predictions"} & item.keys()),
    _read,
    suggest=lambda examples: {},
    needs_verdicts=True,
)
