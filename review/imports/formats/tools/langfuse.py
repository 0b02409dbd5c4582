"""Langfuse traces, with their scores inside or in a file of their own that joins on the trace's id.

A score becomes the column `<source>.<name>`: `eval` is a judge, `annotation` a person, and `api` may be either.
The traces table exports scores as columns that don't tell their source; those become `score.<name>`.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import orjson
from pydantic import AliasChoices, BaseModel, Field, model_validator

from review.cases.records import Problem
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.tools.common import as_turns, checked, rows_for_case, verdict_column

_SOURCES = ("eval.", "annotation.", "api.", "score.")
_NOT_SCORES = {"tags", "scores", "observations", "comments", "input", "output", "metadata"}


def _spelt(camel: str, snake: str) -> Any:
    """The API and the pages export camelCase; exports to blob storage use snake_case."""
    return Field(default=None, validation_alias=AliasChoices(camel, snake))


class Score(BaseModel):
    name: str
    source: str = "API"
    value: Any = None
    comment: str | None = None
    timestamp: str | None = None
    trace_id: str | None = _spelt("traceId", "trace_id")
    string_value: str | None = _spelt("stringValue", "string_value")
    author: str | None = _spelt("authorUserId", "author_user_id")


class Trace(BaseModel):
    id: str
    name: str | None = None
    timestamp: str | None = None
    input: Any = None
    output: Any = None
    user_id: str | None = _spelt("userId", "user_id")  # the end user, never the rater
    session_id: str | None = _spelt("sessionId", "session_id")
    scores: list[Score] = []
    observations: list[Any] = []
    score_columns: dict[str, Any]

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, item: dict[str, Any]) -> dict[str, Any]:
        """A download from a trace's page wraps it; a list from the API gives only the ids of its scores."""
        if isinstance(item.get("trace"), dict):
            item = item | item["trace"] | {"observations": item.get("observations") or []}
        nested = {key: item.get(key) for key in ("scores", "observations")}
        lists = {key: _decoded(value) for key, value in item.items() if key not in _NOT_SCORES}
        columns = {f"score.{key}": _one_value(value) for key, value in lists.items() if isinstance(value, list)}
        return (
            item
            | {"score_columns": columns}
            | {
                key: [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
                for key, value in nested.items()
            }
        )


def _decoded(value: Any) -> Any:
    """Exports hold a trace's input and output as JSON inside a string."""
    if isinstance(value, str) and value.startswith(('"', "[", "{")):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return value


def _one_value(values: list[Any]) -> Any:
    """Scores of one name that differ stay a list, which no verdict is read from."""
    return None if not values else values[0] if all(value == values[0] for value in values) else values


def _opinions(scores: list[Score]) -> list[dict[str, Any]]:
    """A row for what no person gave, and one for each annotator. A later score replaces an earlier one."""
    rows: dict[str | None, dict[str, Any]] = {}
    for score in sorted(scores, key=lambda score: score.timestamp or ""):
        source = score.source.lower()
        rater = f"langfuse-{score.author or 'unknown'}" if source == "annotation" else None
        row = rows.setdefault(rater, {"rater": rater} if rater else {})
        row[f"{source}.{score.name}"] = score.string_value or score.value
        row[f"{source}.{score.name}.comment"] = score.comment
    return list(rows.values())


def _read(file: File, options: Options) -> Rows:
    apart = defaultdict(list)
    for companion in file.companions:
        for found in checked(companion.items(), Score):
            if isinstance(found, Problem):
                yield found
            else:
                apart[found[1].trace_id].append(found[1])
    for item in checked(file.items(), Trace):
        if isinstance(item, Problem):
            yield item
            continue
        location, trace = item
        models = {
            str(one["model"]) for one in trace.observations if one.get("type") == "GENERATION" and one.get("model")
        }
        case = {
            "id": trace.id,
            "input": as_turns(_decoded(trace.input)),
            "output": as_turns(_decoded(trace.output)),
            "model": models.pop() if len(models) == 1 else None,
            "timestamp": trace.timestamp,
            "name": trace.name,
            "user_id": trace.user_id,
            "session_id": trace.session_id,
        }
        opinions = _opinions([*trace.scores, *apart.pop(trace.id, [])])
        yield from rows_for_case(location, case, [*opinions, *filter(None, [trace.score_columns])])
    if unmatched := sum(map(len, apart.values())):
        file.notes.append(f"{file.source.name}: {unmatched} scores belong to no trace in this file.")


def _suggest(examples: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    suggested = {name: "ignore" for name in examples if name.startswith(_SOURCES)}
    scores = {name: values for name, values in examples.items() if not name.endswith(".comment")}
    for prefix, verdict, reason in (("eval.", "verdict", "reason"), ("annotation.", "label", "label_reason")):
        if column := verdict_column(scores, prefix):
            suggested |= {column: verdict, f"{column}.comment": reason}
    return suggested | {"output": "answer", "timestamp": "created_at"}


def _is_trace(item: dict[str, Any], file: File) -> bool:
    trace = item["trace"] if isinstance(item.get("trace"), dict) else item
    marks = {"projectId", "project_id", "bookmarked", "htmlPath", "observations"}
    ours = {"answer", "verdict", "label", "context"} & trace.keys()
    return {"id", "timestamp", "input", "output"} <= trace.keys() and bool(marks & trace.keys()) and not ours


TRACES = Format("langfuse", "Langfuse traces", _is_trace, _read, suggest=_suggest, needs_verdicts=True)
SCORES = Format(
    "langfuse-scores",
    "Langfuse scores",
    lambda item, file: (
        item.get("source") in ("API", "EVAL", "ANNOTATION") and bool({"traceId", "trace_id"} & item.keys())
    ),
    lambda file, options: iter(()),
    completes=(TRACES.key,),
)
