"""Langfuse traces, or their observations one a row, with scores inside or in a file of their own.

A score becomes the column `<source>.<name>`: `eval` is a judge, `annotation` a person, and `api` may be either.
Tables export scores as columns that don't tell their source; those become `score.<name>`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel, model_validator

from review.cases.parsing import Problem
from review.imports.formats.cells import as_json, is_number
from review.imports.formats.escapes import Exact
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import Speaker, StatedRow, Statement, ValueType
from review.imports.formats.tools.common import (
    as_object,
    as_turns,
    checked,
    number_in,
    spelt,
    tagged,
    time_of,
    without_blanks,
)

_SPEAKERS: dict[str, Speaker] = {"eval": "judge", "annotation": "person"}
_TYPES: dict[str | None, ValueType] = {"BOOLEAN": "boolean", "TEXT": "text", "CORRECTION": "text"}
_NOT_SCORES = ("tags", "scores", "observations", "comments", "input", "output", "metadata", "toolCall", "tool_call")


class Score(BaseModel):
    name: str
    source: str = "API"
    value: Any = None
    comment: str | None = None
    timestamp: str | None = None
    type: str | None = spelt("dataType", "data_type")
    trace_id: str | None = spelt("traceId", "trace_id")
    step: str | None = spelt("observationId", "observation_id")
    string_value: Any = spelt("stringValue", "string_value")
    author: str | None = spelt("authorUserId", "author_user_id", "authorUserName")

    @model_validator(mode="before")
    @classmethod
    def _filled(cls, item: dict[str, Any]) -> dict[str, Any]:
        """The present API names a `subject` where the earlier ones have a trace and an observation."""
        subject = as_object(item.get("subject"))
        about = {
            "trace": {"traceId": subject.get("id")},
            "observation": {
                "traceId": subject.get("traceId", subject.get("trace_id")),
                "observationId": subject.get("id"),
            },
        }
        return without_blanks(item | about.get(str(subject.get("kind")), {}))

    @property
    def statement(self) -> Statement:
        source = self.source.lower()
        column, value = f"{source}.{self.name}", self.value if self.string_value is None else self.string_value
        numbered = self.type == "CATEGORICAL" and self.string_value is None and is_number(value)
        # Beside a category's name the number is no score: without a config, Langfuse gives every category 0.
        named = self.type == "CATEGORICAL" and self.string_value is not None
        return Statement(
            _SPEAKERS.get(source, "unknown"),
            column,
            value,
            "index" if numbered else _TYPES.get(self.type, ""),
            author=f"langfuse-{self.author}" if self.author and source == "annotation" else None,
            topic=f"{column} {self.step}",
            at=time_of(self.timestamp),
            reason=self.comment,
            evaluator=self.name,
            score=None if named else number_in(self.value),
        )


class Step(BaseModel):
    """A trace, or one observation in a trace."""

    id: str = ""
    trace_id: str | None = spelt("traceId", "trace_id")
    parent: str | None = spelt("parentObservationId", "parent_observation_id")
    type: str | None = None
    level: Any = None
    name: str | None = spelt("traceName", "trace_name", "name")
    timestamp: str | None = spelt("timestamp", "startTime", "start_time")
    input: Any = None
    output: Any = None
    model: str | None = spelt("model", "providedModelName", "provided_model_name")
    release: str | None = None
    metadata: Any = None
    tags: Any = None
    user_id: str | None = spelt("userId", "user_id")  # the end user, never the rater
    session_id: str | None = spelt("sessionId", "session_id")
    scores: list[Score] = []
    observations: list["Step"] = []
    score_columns: dict[str, list[Any]]

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, item: dict[str, Any]) -> dict[str, Any]:
        """A download wraps the trace, or has only its observations; a list from the API has only its scores' ids."""
        if isinstance(item.get("trace"), dict):
            item = item | item["trace"] | {"observations": item.get("observations")}
        nested = {key: _objects(item.get(key)) for key in ("scores", "observations")}
        if "id" not in item and nested["observations"]:
            ids = [step.get("id") for step in nested["observations"]]
            tops = [step for step in nested["observations"] if step.get("parentObservationId") not in ids]
            if len(spoken := [step for step in tops if step.get("input") or step.get("output")] or tops) != 1:
                raise ValueError("this trace has no single root observation; export its observations as a table")
            item = spoken[0] | {"id": spoken[0].get("traceId"), "traceId": None}
        lists = {key: as_json(value) for key, value in item.items() if not key.startswith(_NOT_SCORES)}
        columns = {key: value for key, value in lists.items() if isinstance(value, list) and not _objects(value)}
        return without_blanks(item) | nested | {"score_columns": columns}

    @property
    def statements(self) -> list[Statement]:
        columns = self.score_columns.items()
        unsigned = [
            Statement("unknown", f"score.{name}", value, evaluator=name) for name, values in columns for value in values
        ]
        return [*(score.statement for score in self.scores), *unsigned]


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


@dataclass
class _Trace:
    """What the rows of one trace have, apart from their text."""

    roots: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    models: set[str] = field(default_factory=set)
    outcomes: list["_Outcome"] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)


def _traces_of_observations(file: File) -> dict[str, _Trace]:
    traces: dict[str, _Trace] = defaultdict(_Trace)
    for _, step in (item for item in checked(file.items(), Step) if not isinstance(item, Problem)):
        if not step.trace_id:
            break
        trace = traces[step.trace_id]
        trace.roots += [] if step.parent else [step.id]
        trace.steps.append(step.id)
        trace.models |= _models([step])
        trace.outcomes += _outcomes([step])
        trace.statements += step.statements
    return traces


def _models(steps: Iterable[Step]) -> set[str]:
    return {step.model for step in steps if step.type == "GENERATION" and step.model}


class _Outcome(NamedTuple):
    started: str
    is_error: bool
    is_root: bool


def _outcomes(steps: Iterable[Step]) -> list[_Outcome]:
    """Of the root observations and the model calls."""
    counted = (step for step in steps if step.type and (not step.parent or step.type == "GENERATION"))
    return [_Outcome(step.timestamp or "", step.level == "ERROR", not step.parent) for step in counted]


def _ended_in_error(outcomes: Sequence[_Outcome]) -> bool:
    """An error that a later call made good does not count."""
    roots, calls = ([each for each in outcomes if each.is_root == is_root] for is_root in (True, False))
    return any(max(some).is_error for some in (roots, calls) if some)


def _text(value: Any, file: File) -> Exact:
    """Exports hold a trace's input and output as JSON inside a string."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(orjson.JSONDecodeError):
            value = orjson.loads(value)
    return Exact(as_turns(value, file))


def _scores_apart(file: File) -> Iterator[tuple[str, Score] | Problem]:
    return (found for companion in file.companions for found in checked(companion.items(), Score))


def _read(file: File, options: Options) -> Rows:
    apart: dict[str | None, list[Score]] = defaultdict(list)
    traces = _traces_of_observations(file)
    trace_of: dict[str | None, str] = {step: trace_id for trace_id, trace in traces.items() for step in trace.steps}
    for found in _scores_apart(file):
        if isinstance(found, Problem):
            yield found
        else:
            apart[found[1].trace_id or trace_of.get(found[1].step)].append(found[1])
    unused = {id(score) for scores in apart.values() for score in scores}
    for item in checked(file.items(), Step):
        if isinstance(item, Problem):
            yield item
            continue
        location, step = item
        trace_id = step.trace_id or step.id
        case_id, scores, said, models = trace_id, apart[trace_id], step.statements, _models([step, *step.observations])
        outcomes = _outcomes([step, *step.observations])
        if trace := traces.get(trace_id):
            if len(trace.roots) != 1:  # The export was filtered, so each observation in it stands for itself.
                case_id, scores = step.id, [score for score in scores if score.step in (None, step.id)]
            elif step.parent:
                file.count("inner steps of traces, left out but for their scores")
                continue
            else:
                said, models, outcomes = trace.statements, trace.models, trace.outcomes
        file.count("inner steps of traces, left out but for their scores", max(0, len(step.observations) - 1))
        unused -= {id(score) for score in scores}
        case = {
            "id": case_id,
            "input": _text(step.input, file),
            "output": _text(step.output, file),
            "model": next(iter(models)) if len(models) == 1 else None,
        } | step.model_dump(include={"timestamp", "name", "release", "metadata", "user_id", "session_id"})
        case |= tagged(step.tags)
        if step.level == "ERROR" or _ended_in_error(outcomes):
            case["failed_at_source"] = True
        # A file of scores says whose each one is, which the columns that repeat them don't.
        named = {f"score.{score.name}" for score in scores}
        said = [*(each for each in said if each.column not in named), *(score.statement for score in scores)]
        yield StatedRow(location, case, said)
    file.count("scores that belong to no trace in this file", len(unused))


def _suggest(examples: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    return {"output": "answer", "timestamp": "created_at"}


def _is_trace(item: dict[str, Any], file: File) -> bool:
    trace = item["trace"] if isinstance(item.get("trace"), dict) else item
    names = trace.keys()
    if names == {"observations", "scores"}:
        return True
    marks = {"projectId", "project_id", "bookmarked", "htmlPath", "observations"}
    whole = "timestamp" in names and names & marks
    observed = names & {"traceId", "trace_id"} and names & {"startTime", "start_time"} and "type" in names
    ours = {"answer", "verdict", "label", "context"} & names
    return {"id", "input", "output"} <= names and bool(whole or observed) and not ours


TRACES = Format("langfuse", "Langfuse traces", _is_trace, _read, suggest=_suggest, needs_verdicts=True)
SCORES = Format(
    "langfuse-scores",
    "Langfuse scores",
    lambda item, file: (
        item.get("source") in ("API", "EVAL", "ANNOTATION") and bool({"traceId", "trace_id", "subject"} & item.keys())
    ),
    lambda file, options: iter(()),
    completes=(TRACES.key,),
)
