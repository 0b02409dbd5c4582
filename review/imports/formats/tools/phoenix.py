"""Phoenix's data frames: an evaluation's results beside its cases, or spans joined with their annotations."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from review.cases.parsing import Problem, RawRow
from review.imports.formats import cells
from review.imports.formats.escapes import Exact
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import Speaker, StatedRow, Statement
from review.imports.formats.tools.common import as_turns, number_in, time_of, without_blanks

_IDS = ("context.span_id", "context_span_id", "span_id")
_SPEAKERS: dict[str, Speaker] = {"llm": "judge", "human": "person", "code": "code", "heuristic": "code"}
_RESULT = {
    *("label", "score", "explanation", "result.label", "result.score", "result.explanation"),
    *("annotation_name", "annotator_kind", "user_id", "updated_at", "identifier", "id", "source"),
    *("exceptions", "execution_status", "execution_seconds"),
}
_FIELDS = {
    "attributes.input.value": "input",
    "attributes.output.value": "answer",
    "attributes.llm.model_name": "model",
    "start_time": "created_at",
    "expected": "reference",
}


def _statement(name: str, result: dict[str, Any], by: Speaker, error: Any = None) -> Statement:
    """A label says more than the score beside it, whose direction differs between evaluators."""
    value = result.get("label", result.get("score"))
    author = {"person": "user_id" in result and f"phoenix-{result['user_id']}", "code": f"phoenix/{name}"}.get(by)
    column = f"human.{name}" if by == "person" else name
    return Statement(
        by,
        column,
        None if value == "NOT_PARSABLE" else value,
        author=author or None,
        topic=column,
        evaluator=name,
        score=number_in(result.get("score")),
        at=time_of(result.get("updated_at")),
        reason=str(result.get("explanation", "")),
        error=str(error) if value is None and cells.as_literal(error) else None,
    )


def _statements(item: dict[str, Any]) -> Iterator[Statement]:
    filled = {name.removeprefix("result."): value for name, value in without_blanks(item).items()}
    if "annotator_kind" in item:
        if "annotator_kind" in filled:
            by = _SPEAKERS.get(str(filled["annotator_kind"]).lower(), "unknown")
            yield _statement(str(filled.get("annotation_name", "label")), filled, by)
    elif "label" in item:
        by = "judge" if item.keys() & {"explanation", "execution_status"} else "unknown"
        yield _statement("label", filled, by, filled.get("exceptions"))
    for name in _evaluators(item):
        result, details = (_object(item.get(f"{name}_{part}")) for part in ("score", "execution_details"))
        by = _SPEAKERS.get(str(result.get("kind", result.get("source", "llm"))).lower(), "unknown")
        yield _statement(name, result, by, details.get("exceptions"))


def _object(cell: Any) -> dict[str, Any]:
    return without_blanks(value) if isinstance(value := cells.as_literal(cell), dict) else {}


def _evaluators(item: dict[str, Any]) -> list[str]:
    names = (name.removesuffix("_score") for name in item if name.endswith("_score"))
    return [name for name in names if f"{name}_execution_details" in item or "name" in _object(item[f"{name}_score"])]


def _span_id(row: RawRow | Problem) -> Any:
    ids = (row.data.get(name) for name in _IDS) if isinstance(row, RawRow) else ()
    return next((str(each) for each in ids if each), None) or object()


def _read(file: File, options: Options) -> Rows:
    seen = set()
    for span_id, group in groupby(file.items(), _span_id):
        first, *rest = group
        if isinstance(first, Problem):
            yield first
            continue
        if span_id in seen:
            yield Problem(first.location, "span_id", "has rows elsewhere in the file too; sort the file by span id")
        seen.add(span_id if isinstance(span_id, str) else None)
        evaluators = tuple(f"{name}_{part}" for name in _evaluators(first.data) for part in ("score", "execution"))
        ours = _RESULT if first.data.keys() & set(_IDS) else _RESULT - {"id"}
        case = {
            name: Exact(as_turns(value, file)) if _FIELDS.get(name) in ("input", "answer") else value
            for name, value in first.data.items()
            if name not in ours and not name.startswith(evaluators)
        }
        rows = [row for row in (first, *rest) if isinstance(row, RawRow)]
        yield StatedRow(first.location, case, [said for row in rows for said in _statements(row.data)])


def _suggest(examples: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    ids = {name: "id" for name in _IDS if name in examples}
    # In Phoenix's evaluation templates, the "reference" is the retrieved text.
    sources = {} if "context" in examples else {"reference": "context"}
    return _FIELDS | dict(list(ids.items())[:1]) | sources


def _is_frame(item: dict[str, Any], file: File) -> bool:
    names = item.keys()
    classified = "label" in names and (
        "execution_status" in names or (names & set(_IDS) and names & {"explanation", "score"})
    )
    found = classified or "annotator_kind" in names or _evaluators(item)
    return bool(found) and not names & {"verdict", "rater", "judge"}


FRAME = Format("phoenix", "Phoenix evaluations", _is_frame, _read, suggest=_suggest, is_data_frame=True)
