"""MLflow's traces with their assessments, as JSON or as a data frame, and its tables of evaluation results."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import orjson
from pydantic import BaseModel

from judgegov.base import exact_json
from review.cases.parsing import Problem, RawRow
from review.imports.formats.cells import as_literal
from review.imports.formats.columns import has_opinion_columns
from review.imports.formats.conversion import as_text
from review.imports.formats.escapes import Exact
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import Speaker, StatedRow, Statement
from review.imports.formats.tools.common import (
    as_list,
    as_object,
    as_said,
    as_sources,
    checked,
    number_in,
    spelt,
    tagged,
    time_of,
    without_blanks,
)

_SPEAKERS: dict[str, Speaker] = {"LLM_JUDGE": "judge", "AI_JUDGE": "judge", "HUMAN": "person", "CODE": "code"}
# MLflow's own judges say yes to a good answer. One of the user's may ask whether it is toxic.
_BUILT_IN = re.compile(r"safety|correctness|(expectations_)?guidelines|relevance_to_query|retrieval_\w+|equivalence")
_METRIC = re.compile(r"(.+?)(?:/v\d+)?/(score|rating|value)")
_FIELDS = {"inputs": "input", "request": "input", "outputs": "answer", "predictions": "answer", "targets": "reference"}


class Author(BaseModel):
    source_type: str = ""
    source_id: str | None = None


class Value(BaseModel):
    value: Any = None
    error: dict[str, Any] | None = None


class Assessment(BaseModel):
    name: str | None = spelt("assessment_name", "name")
    source: Author = Author()
    feedback: Value | None = None
    expectation: Value | None = None
    rationale: str | None = None
    metadata: dict[str, Any] | None = None
    span_id: str | None = None
    last_update_time: Any = None
    valid: bool | None = None


class Trace(BaseModel):
    trace_id: str
    request: Any
    response: Any = None
    request_time: Any = None
    state: Any = spelt("state", "status")
    tags: dict[str, Any] | None = None
    assessments: list[Assessment] = []
    spans: list[dict[str, Any]] = []


def _flat(item: dict[str, Any]) -> dict[str, Any]:
    """A trace as `to_dict` gives it, or a row of `search_traces`, which may hold the whole trace as well."""
    whole = item if "info" in item else as_object(item.get("trace"))
    if "info" not in whole:
        return {name: as_literal(cell) for name, cell in without_blanks(item).items()}
    spans = [span for span in as_list(as_object(whole.get("data")).get("spans")) if isinstance(span, dict)]
    root = next((span for span in spans if not span.get("parent_span_id")), None)
    texts = {"request": _attribute(root, "spanInputs"), "response": _attribute(root, "spanOutputs")} if root else {}
    return as_object(whole["info"]) | texts | {"spans": spans}


def _attribute(span: dict[str, Any], name: str) -> Any:
    value = as_object(span.get("attributes")).get(f"mlflow.{name}")
    with suppress(orjson.JSONDecodeError):
        return exact_json.loads(value) if isinstance(value, str) else value
    return value


def _sources(trace: Trace) -> list[Any] | None:
    found = (_attribute(span, "spanOutputs") for span in trace.spans if _attribute(span, "spanType") == "RETRIEVER")
    documents = [each for listed in found for each in as_list(listed)]
    return as_sources([each.get("page_content", each) if isinstance(each, dict) else each for each in documents])


def _statements(trace: Trace) -> Iterator[Statement]:
    """A judge's verdict stays when a person overrides it, since that is what the judge said."""
    guided = {each.name for each in trace.assessments if "guideline" in (each.metadata or {})}
    for each in trace.assessments:
        name, by = each.name or "", _SPEAKERS.get(each.source.source_type, "unknown")
        if each.feedback is None or (by == "person" and each.valid is False):
            continue
        error, author = each.feedback.error, each.source.source_id
        by = "judge" if error and by == "code" else by  # A judge that fails is recorded as code.
        column = f"human.{name}" if by == "person" else name
        rater = None if author in (None, "default") else f"mlflow-{author}"
        given = each.feedback.value
        for value in given if isinstance(given, list) else [given]:
            is_outcome = value in ("yes", "no") and (name in guided or _BUILT_IN.fullmatch(name))
            yield Statement(
                by,
                column,
                value == "yes" if is_outcome else value,
                "outcome" if is_outcome else "",
                author={"person": rater, "code": f"mlflow/{name}", "judge": name}.get(by),
                model=author if by == "judge" and not error else None,
                topic=f"{column} {each.span_id}",
                at=time_of(each.last_update_time),
                reason=each.rationale,
                error=str(error.get("error_message") or error.get("error_code")) if error else None,
                evaluator=name,
                score=number_in(value),
            )


def _read_traces(file: File, options: Options) -> Rows:
    rows = (row if isinstance(row, Problem) else RawRow(row.location, _flat(row.data)) for row in file.items())
    for item in checked(rows, Trace):
        if isinstance(item, Problem):
            yield item
            continue
        location, trace = item
        expected = {each.name: each.expectation.value for each in trace.assessments if each.expectation}
        reference = expected.pop("expected_response", None)
        tags = {name: value for name, value in (trace.tags or {}).items() if not name.startswith("mlflow.")}
        record = {
            "id": trace.trace_id,
            "input": as_said(trace.request, file),
            "answer": as_said(trace.response, file),
            "context": _sources(trace),
            "reference": reference and as_text(reference),
            "created_at": (time := time_of(trace.request_time)) and time.isoformat(),
            "metadata": tagged(tags) | ({"expectations": expected} if expected else {}),
        }
        if str(trace.state).endswith("ERROR"):  # A data frame spells it `TraceState.ERROR`.
            record["failed_at_source"] = True
        yield StatedRow(location, record, list(_statements(trace)))


def _is_trace(item: dict[str, Any], file: File) -> bool:
    whole = item if "info" in item else as_object(item.get("trace"))
    return "trace_location" in as_object(whole.get("info")) or {"trace_id", "request", "assessments"} <= item.keys()


def _read_table(file: File, options: Options) -> Rows:
    for row in file.items():
        if isinstance(row, Problem):
            yield row
            continue
        filled, case, said = without_blanks(row.data), {}, []
        for name, cell in row.data.items():
            if metric := _METRIC.fullmatch(name):
                stem = name.rpartition("/")[0]
                reason = str(filled.get(f"{stem}/justification") or filled.get(f"{stem}/rationale", ""))
                by: Speaker = "unknown" if metric[2] == "value" else "judge"
                said.append(Statement(by, name, filled.get(name), author=metric[1], reason=reason, evaluator=metric[1]))
            elif name in filled or cell == "":
                is_text = _FIELDS.get(name, name) in ("input", "answer", "response")
                case[name] = Exact(as_said(cell, file)) if is_text and isinstance(cell, dict) else cell
        yield StatedRow(row.location, case, said)


def _suggest(examples: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    return {name: target for target, name in {_FIELDS[name]: name for name in examples if name in _FIELDS}.items()}


def _is_table(item: dict[str, Any], file: File) -> bool:
    return (
        bool(item.keys() & {"inputs", "request"})
        and any(map(_METRIC.fullmatch, item))
        and not has_opinion_columns(item)
    )


TRACES = Format("mlflow", "MLflow traces", _is_trace, _read_traces, is_data_frame=True)
TABLE = Format(
    "mlflow-table", "MLflow table", _is_table, _read_table, suggest=_suggest, is_data_frame=True, keeps_numbers=True
)
