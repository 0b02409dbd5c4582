"""Inspect's logs, as .json or as .eval (a zip archive with a JSON file for each sample)."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from review.cases.parsing import Problem, RawRow, problems_in
from review.imports.formats.json_files import parse_item
from review.imports.formats.sources import (
    MAX_ITEM_CHARACTERS,
    File,
    Format,
    Options,
    Rows,
    UnreadableFile,
    item_too_large,
)
from review.imports.formats.statements import Speaker, StatedRow, Statement, ValueType
from review.imports.formats.tools.common import as_turns, checked, tagged

HEADERS = ("header.json", "_journal/start.json")  # a run that did not finish has only the second
_UNCHANGED = "UNCHANGED"
_GRADES = {"C": "pass", "I": "fail", "N": "fail"}  # correct, incorrect, no answer


class EvalSpec(BaseModel):
    task: str
    task_id: str = ""
    run_id: str = ""
    model: str = ""
    model_roles: dict[str, Any] | None = None
    scorers: list[dict[str, Any]] | None = None
    tags: list[str] | None = None


class Provenance(BaseModel):
    author: str | None = None
    reason: str | None = None


class ScoreEdit(BaseModel):
    value: Any = _UNCHANGED
    explanation: str | None = None
    provenance: Provenance | None = None


class SampleScore(ScoreEdit):
    value: Any = None
    history: list[ScoreEdit] = []


class Choice(BaseModel):
    message: dict[str, Any]


class Output(BaseModel):
    choices: list[Choice] = []


class EvalSample(BaseModel):
    id: int | str
    epoch: int = 1
    input: str | list[dict[str, Any]]
    choices: list[str] | None = None
    target: str | list[str] = ""
    messages: list[dict[str, Any]] = []
    output: Output = Output()
    scores: dict[str, SampleScore] | None = None
    metadata: dict[str, Any] | None = None
    error: dict[str, Any] | None = None

    @property
    def failure(self) -> str:
        return str(self.error.get("message") or "it ended in an error")[:500] if self.error else ""


def archive_items(file: File) -> Rows:
    with file.source.archive() as archive:

        def member(name: str) -> RawRow | Problem:
            if archive.getinfo(name).file_size > MAX_ITEM_CHARACTERS:
                raise item_too_large(name)
            try:
                with archive.open(name) as content:
                    return parse_item(file.source.at(name), content.read(MAX_ITEM_CHARACTERS))
            except (RuntimeError, OSError, ValueError) as error:  # encrypted, or packed in an unknown way
                raise UnreadableFile(f"can't be unpacked ({error})", name) from error

        names = dict.fromkeys(archive.namelist())  # a retried sample is appended under the same name
        header = member(next(name for name in HEADERS if name in names))
        if isinstance(header, Problem):
            yield header
            return
        file.header.update(header.data)
        yield from (member(name) for name in names if name.startswith("samples/") and name.endswith(".json"))


def _grader(run: EvalSpec, scorer: str) -> str:
    """The model behind a model-graded scorer: its own option, the grader role, or else the model under test."""
    if not scorer.startswith("model_graded"):
        return ""
    options = next((one.get("options") for one in run.scorers or [] if one.get("name") == scorer), None)
    model = (options.get("model") if isinstance(options, dict) else None) or (run.model_roles or {}).get("grader")
    model = model.get("model") if isinstance(model, dict) else model
    if model is None and run.scorers:
        return run.model
    return model if isinstance(model, str) else ""


def _grades(column: str, value: Any, explanation: str | None) -> Iterator[tuple[str, Any, ValueType, str | None]]:
    for part, grade in value.items() if isinstance(value, dict) else [("", value)]:
        for each in grade if isinstance(grade, list) else [grade]:
            name = f"{column}/{part}" if part else column
            if each == "P" or each != each:
                # The grader answered, so this is no `error`, which would count as an outage.
                yield name, None, "", f"The grade {each} is neither a pass nor a fail. {explanation or ''}"
            elif isinstance(each, str) and each in _GRADES:
                yield name, _GRADES[each], "outcome", explanation
            else:
                yield name, each, "", explanation


def _statements(run: EvalSpec, sample: EvalSample) -> Iterator[Statement]:
    """An edited score keeps the scorer's own in its history, as the entry that has no author."""
    for scorer in (str(each.get("name")) for each in run.scorers or () if sample.failure):
        if scorer not in (sample.scores or {}):  # An error keeps the scores that were given before it.
            yield Statement("judge", scorer, None, "outcome", author=scorer, error=sample.failure, evaluator=scorer)
    for scorer, score in (sample.scores or {}).items():
        for number, edit in enumerate(score.history or [score]):
            if edit.value == _UNCHANGED:
                continue
            explanation = None if edit.explanation == _UNCHANGED else edit.explanation
            if number == 0 and not edit.provenance:
                for name, value, kind, reason in _grades(scorer, edit.value, explanation):
                    model = _grader(run, scorer)
                    yield Statement("judge", name, value, kind, author=name, model=model, reason=reason, evaluator=name)
                continue
            by, at = edit.provenance or Provenance(), datetime.fromtimestamp(number, UTC)  # The history is in order.
            for name, value, kind, reason in _grades(f"edited.{scorer}", edit.value, by.reason or explanation):
                speaker: Speaker = "person" if by.author else "unknown"
                yield Statement(speaker, name, value, kind, author=by.author, topic=scorer, at=at, reason=reason)


def _text(sample: EvalSample, file: File) -> dict[str, Any]:
    if any(message.get("role") == "tool" for message in sample.messages) or _replies(sample) > 1:
        return {"messages": as_turns(sample.messages, file)}
    reply = as_turns([choice.message | {"role": "assistant"} for choice in sample.output.choices[:1]] or None, file)
    asked = sample.input if isinstance(sample.input, str) else as_turns(sample.input, file)
    return {"input": asked, "answer": _plain_if_text(reply[0]) if isinstance(reply, list) else ""}


def _replies(sample: EvalSample) -> int:
    given = [] if isinstance(sample.input, str) else sample.input
    ours, all_ = (sum(each.get("role") == "assistant" for each in turns) for turns in (given, sample.messages))
    return all_ - ours


def _plain_if_text(reply: dict[str, Any]) -> Any:
    content = reply.get("content")
    if isinstance(content, list) and all(part.get("type") == "text" for part in content):
        content = "\n".join(str(part["text"]) for part in content)
    return content if isinstance(content, str) and "tool_calls" not in reply else [reply]


def _read(file: File, options: Options) -> Rows:
    run = None
    for item in checked(file.items(), EvalSample):
        if isinstance(item, Problem):
            yield item
            continue
        location, sample = item
        try:
            run = run or EvalSpec.model_validate(file.header.get("eval"))
        except ValidationError as error:
            yield from problems_in(file.source.at("eval"), error)
            return
        targets = [sample.target] if isinstance(sample.target, str) else sample.target
        context = [f"Choice {chr(65 + index % 26)}: {choice}" for index, choice in enumerate(sample.choices or [])]
        record = {
            "id": f"{run.task_id or run.run_id or run.task}:{sample.id}:{sample.epoch}",
            **_text(sample, file),
            "context": context or None,
            "reference": "\n\n".join(filter(None, targets)) or None,
            "model": run.model,
            "domain": run.task,
            "metadata": tagged(run.tags)
            | {key: value for key, value in (sample.metadata or {}).items() if value == value},
        }
        yield StatedRow(location, record, list(_statements(run, sample)), sample.failure)


LOG = Format("inspect", "Inspect log", lambda item, file: "eval" in file.header, _read)
