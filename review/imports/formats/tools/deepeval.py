"""A DeepEval test run. Each metric states its own success; one that names no model is a check in code."""

from typing import Any

from pydantic import BaseModel, Field

from review.cases.parsing import Problem
from review.cases.records import content_id
from review.imports.formats.conversion import as_text
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import StatedRow, Statement
from review.imports.formats.tools.common import Repeats, as_sources, checked, spelt, tagged, tool_call


class Metric(BaseModel):
    name: str = "Expectations"  # They alone have no name.
    success: bool | None = None
    score: float | None = None
    reason: str | None = None
    error: str | None = None
    model: str | None = spelt("evaluationModel", "evaluation_model")


class Call(BaseModel):
    name: str
    arguments: Any = spelt("inputParameters", "input_parameters")
    output: Any = None


class Turn(BaseModel):
    role: str = "assistant"
    content: str | None = spelt("content", "actualOutput", "actual_output")
    retrieved: list[Any] | None = spelt("retrievalContext", "retrieval_context")
    calls: list[Call] | None = spelt("toolsCalled", "tools_called")


class TestCase(Turn):
    name: str = ""
    input: str | None = None
    expected: str | None = spelt("expectedOutput", "expected_output", "expectedOutcome")
    context: list[Any] | None = None
    turns: list[Turn] = Field(default_factory=list)
    metrics: list[Metric] | None = spelt("metricsData", "metrics_data")
    expectations: Metric | None = spelt("expectationsData", "expectations_data")
    success: bool | None = None
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = spelt("additionalMetadata", "metadata")


def _messages(turns: list[Turn]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for turn in turns:
        for call in turn.calls or ():
            call_id = f"call-{len(messages) + 1}"
            messages.append({"role": "assistant", "tool_calls": [tool_call(call_id, call.name, call.arguments)]})
            if call.output is not None:
                messages.append({"role": "tool", "tool_call_id": call_id, "content": as_text(call.output)})
        messages.append({"role": turn.role, "content": turn.content or ""})
    return messages


def _statement(metric: Metric) -> Statement:
    return Statement(
        "judge" if metric.model else "code",
        metric.name,
        None if metric.error else metric.success,
        "outcome",
        author=metric.model or f"deepeval/{metric.name}",
        model=metric.model,
        reason=metric.reason and f"{metric.name}: {metric.reason}",
        error=metric.error,
        evaluator=metric.name,
        score=metric.score,
    )


def _read(file: File, options: Options) -> Rows:
    repeats = Repeats()
    for item in checked(file.items(), TestCase):
        if isinstance(item, Problem):
            yield item
            continue
        location, case = item
        text: dict[str, Any] = {"input": case.input, "answer": _messages([case]) if case.calls else case.content or ""}
        if case.turns:
            text = {"messages": _messages(case.turns)}
        text["context"] = as_sources(case.retrieved, *(turn.retrieved for turn in case.turns), case.context)
        text["reference"] = case.expected
        # A test's name is the same in every run, so it is no id.
        case_id = content_id(ascii(text), repeats.next(text))
        record = text | {"id": case_id, "metadata": {"name": case.name} | tagged(case.tags) | (case.metadata or {})}
        said = [_statement(metric) for metric in (*(case.metrics or ()), case.expectations) if metric]
        yield StatedRow(location, record, said, "its success is false" if case.success is False else "")


def _is_test_case(item: dict[str, Any], file: File) -> bool:
    return not file.is_table and bool({"metricsData", "metrics_data", "expectationsData"} & item.keys())


RUN = Format("deepeval", "DeepEval test run", _is_test_case, _read)
