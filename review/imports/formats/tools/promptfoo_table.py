"""promptfoo's table of results: the variables, then a column of answers for each provider and prompt.

Newer versions put the outcome in columns after the answer, and older ones in the answer's own cell.
"""

import re
from collections.abc import Iterator
from typing import Any

from review.cases.parsing import Problem
from review.cases.records import content_id
from review.imports.formats.columns import plain_name
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import StatedRow, Statement
from review.imports.formats.tables import PROVIDER_COLUMN, is_blank
from review.imports.formats.tools.common import Repeats, as_said, as_sources, as_turns, number_in
from review.imports.formats.tools.promptfoo import FAILED_CALL, UNREADABLE

_OUTCOMES = {"pass": True, "fail": False, "error": None}
_MARK = re.compile(r"\s*\[(PASS|FAIL|ERROR)\] ?(?:\((-?\d+\.\d+)(?:, [^)]*)?\) ?)?", re.IGNORECASE)
_REASON = re.compile(r"\r?\n\r?\n(?:Pass Reason|Fail Reason|Reason|Comment): ")
_DETAIL = re.compile(r"(status|score|named_scores|grader_reason|comment)(?:\.(\d{1,3}))?")
_VARIABLE = re.compile(r"\{\{\s*([^{}\s]+)\s*\}\}")


def _split(item: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The test's variables, and its results."""
    results = [
        {"provider": column[1], "prompt": column[2], **_in_cell("" if cell is None else str(cell))}
        for name, cell in item.items()
        if (column := PROVIDER_COLUMN.match(name))
    ]
    variables, marked = {}, any("status" in result for result in results)
    for name, cell in item.items():
        detail = None if marked else _DETAIL.fullmatch(plain_name(name))
        if detail and (place := int(detail[2] or 0)) < len(results):
            results[place][detail[1]] = "" if cell is None else cell
        elif not PROVIDER_COLUMN.match(name):
            variables[name] = cell
    return variables, results


def _in_cell(cell: str) -> dict[str, Any]:
    if not (mark := _MARK.match(cell)):
        return {"answer": cell}
    answer, *reasons = _REASON.split(cell[mark.end() :])
    return {"answer": answer, "status": mark[1], "score": mark[2], "grader_reason": "\n\n".join(reasons)}


def _input(prompt: str, variables: dict[str, Any], file: File) -> Any:
    """The header has the prompt's template, or only a label or a file's name for it."""
    given = {plain_name(name): value for name, value in variables.items()}
    used = {plain_name(name) for name in _VARIABLE.findall(prompt)}
    if used and used <= given.keys():
        return as_turns(_VARIABLE.sub(lambda found: str(given[plain_name(found[1])]), prompt), file)
    asked = {name: value for name, value in variables.items() if plain_name(name) != "description"}
    return as_said(asked or prompt, file)


def _statement(result: dict[str, Any], status: str) -> Statement:
    passed, reason = _OUTCOMES[status], str(result.get("grader_reason", ""))
    if passed is None or FAILED_CALL.match(reason):
        return Statement("judge", "result", None, "outcome", error=reason or "the test ended in an error")
    value = None if UNREADABLE.match(reason) else passed
    return Statement("judge", "result", value, "outcome", reason=reason, score=number_in(result.get("score")))


def _results(location: str, item: dict[str, Any], repeats: Repeats, file: File) -> Iterator[StatedRow | Problem]:
    variables, results = _split(item)
    for result in results:
        status = str(result.get("status", "")).strip().lower()
        if not status and is_blank(result["answer"]):
            file.count("results that were never run, left out")
        elif status not in _OUTCOMES:
            yield Problem(location, f"[{result['provider']}]", "has an answer, but no PASS, FAIL or ERROR")
        else:
            text = {"input": _input(result["prompt"], variables, file), "answer": result["answer"]}
            text |= {"context": as_sources(variables.get("context")), "model": result["provider"]}
            record = text | {"id": content_id(ascii(text), repeats.next(text)), "metadata": {"vars": variables}}
            yield StatedRow(location, record, [_statement(result, status)], "" if status == "pass" else status)


def _read(file: File, options: Options) -> Rows:
    repeats = Repeats()
    for row in file.items():
        yield from [row] if isinstance(row, Problem) else _results(row.location, row.data, repeats, file)


def _is_table(item: dict[str, Any], file: File) -> bool:
    return file.is_table and any(str(each.get("status")).strip().lower() in _OUTCOMES for each in _split(item)[1])


TABLE = Format("promptfoo-table", "promptfoo table", _is_table, _read)
