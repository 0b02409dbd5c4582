"""Argilla's records, nested or flattened. A dataset names its own fields, so they are mapped like a table's columns.

Suggestions are a judge's verdicts (`suggestion.<question>`), and responses are labels (`response.<question>`).
"""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from pydantic import BaseModel

from review.cases.parsing import Problem, RawRow
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import StatedRow, Statement
from review.imports.formats.tools.common import as_list, checked, number_in, without_blanks

_FLAT = re.compile(r"(.+)\.(suggestion|responses)(\.(score|agent|users|status))?")
_OWN = ("id", "status", "_server_id", "inserted_at", "updated_at")


class Suggestion(BaseModel):
    value: Any = None
    score: Any = None
    agent: str | None = None


class Response(BaseModel):
    value: Any = None
    user_id: str | None = None
    status: str | None = None


class Record(BaseModel):
    id: str | int | None = None
    fields: dict[str, Any]
    metadata: dict[str, Any] | None = None
    suggestions: dict[str, Suggestion] | None = None
    responses: dict[str, list[Response]] | None = None


def _nested(item: dict[str, Any]) -> dict[str, Any]:
    if isinstance(item.get("fields"), dict):
        return item
    filled, suggestions, responses = without_blanks(item), {}, {}
    for name, cell in filled.items():
        question, _, part = name.rpartition(".")
        if part == "suggestion":
            suggestions[question] = {"value": cell} | {key: filled.get(f"{name}.{key}") for key in ("score", "agent")}
        elif part == "responses":
            about = (as_list(filled.get(f"{name}.{key}")) for key in ("users", "status"))
            answers = zip_longest(as_list(cell) or ([] if cell in ("[]", []) else [cell]), *about)
            responses[question] = [dict(zip(Response.model_fields, each, strict=True)) for each in answers]
    fields = {name: cell for name, cell in item.items() if name not in _OWN and not _FLAT.fullmatch(name)}
    return {"id": filled.get("id"), "fields": fields, "suggestions": suggestions, "responses": responses}


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _statements(record: Record, file: File) -> Iterator[Statement]:
    for question, said in (record.suggestions or {}).items():
        column, confidence = f"suggestion.{question}", number_in(said.score)
        for value in _each(said.value):
            yield Statement("judge", column, value, author=said.agent, confidence=confidence, evaluator=question)
    for question, responses in (record.responses or {}).items():
        for response in responses:
            if response.status in ("draft", "discarded"):
                file.count("responses that were drafts or discarded, left out")
                continue
            rater = None if response.user_id in (None, "None") else f"argilla-{response.user_id}"
            for value in _each(response.value):
                yield Statement("person", f"response.{question}", value, author=rater, evaluator=question)


def _read(file: File, options: Options) -> Rows:
    rows = (row if isinstance(row, Problem) else RawRow(row.location, _nested(row.data)) for row in file.items())
    for item in checked(rows, Record):
        if isinstance(item, Problem):
            yield item
            continue
        location, record = item
        case = record.fields | {"id": record.id, "metadata": record.metadata}
        yield StatedRow(location, case, list(_statements(record, file)))


def _is_record(item: dict[str, Any], file: File) -> bool:
    nested = isinstance(item.get("fields"), dict) and bool({"suggestions", "responses"} & item.keys())
    return nested or any(name.endswith((".suggestion.agent", ".responses.users")) for name in item)


RECORDS = Format(
    "argilla",
    "Argilla records",
    _is_record,
    _read,
    suggest=lambda examples: {},
    needs_verdicts=True,
    is_data_frame=True,
)
