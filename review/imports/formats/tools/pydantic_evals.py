"""A Pydantic Evals report, saved as JSON. An assertion is a pass or a fail; scores and labels need a meaning."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from review.cases.parsing import Problem
from review.cases.records import content_id
from review.imports.formats.conversion import as_text
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import StatedRow, Statement, ValueType
from review.imports.formats.tools.common import Repeats, as_said, checked, number_in

_IN_CODE = {"Equals", "EqualsExpected", "Contains", "IsInstance", "MaxDuration", "HasMatchingSpan"}


class Evaluator(BaseModel):
    name: str = ""
    arguments: Any = None


class Result(BaseModel):
    name: str
    value: Any = None
    reason: str | None = None
    error_message: str | None = None
    source: Evaluator = Evaluator()


class ReportCase(BaseModel):
    name: str = ""
    inputs: Any
    output: Any = None
    expected_output: Any = None
    metadata: Any = None
    error_message: str | None = None
    assertions: dict[str, Result] = {}
    scores: dict[str, Result] = {}
    labels: dict[str, Result] = {}
    evaluator_failures: list[Result] = []


def _statement(result: Result, kind: ValueType) -> Statement:
    in_code, arguments = result.source.name in _IN_CODE, result.source.arguments
    model = arguments.get("model") if isinstance(arguments, dict) else None
    return Statement(
        "code" if in_code else "judge",
        result.name,
        result.value,
        kind,
        author=f"pydantic-evals/{result.name}" if in_code else result.name,
        model=model if isinstance(model, str) else None,
        reason=result.reason,
        error=result.error_message,
        evaluator=result.name,
        score=number_in(result.value),
    )


def _statements(case: ReportCase) -> Iterator[Statement]:
    yield from (_statement(result, "outcome") for result in (*case.assertions.values(), *case.evaluator_failures))
    yield from (_statement(result, "") for result in (*case.scores.values(), *case.labels.values()))


def _read(file: File, options: Options) -> Rows:
    repeats = Repeats()
    for item in checked(file.items(), ReportCase):
        if isinstance(item, Problem):
            yield item
            continue
        location, case = item
        if case.error_message is not None:
            file.count("cases whose task ended in an error and gave no answer, left out")
            continue
        text = {"input": as_said(case.inputs, file), "answer": as_said(case.output, file)}
        text["reference"] = None if case.expected_output is None else as_text(case.expected_output)
        own = case.metadata if isinstance(case.metadata, dict) else {"metadata": case.metadata} if case.metadata else {}
        # A case's name is the same in every run, so it is no id.
        record = text | {"id": content_id(ascii(text), repeats.next(text)), "metadata": {"name": case.name} | own}
        yield StatedRow(location, record, list(_statements(case)))


REPORT = Format(
    "pydantic-evals",
    "Pydantic Evals report",
    lambda item, file: not file.is_table and {"inputs", "output", "assertions", "scores"} <= item.keys(),
    _read,
)
