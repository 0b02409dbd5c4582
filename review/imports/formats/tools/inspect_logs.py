"""Inspect's logs, as .json or as .eval (a zip archive with a JSON file for each sample)."""

from typing import Any

from pydantic import BaseModel, ValidationError

from review.cases.records import Problem, RawRow, problems_in
from review.cases.spellings import is_verdict, normalise_verdict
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
from review.imports.formats.tools.common import as_turns, checked, content_text, one_judgment_each

HEADERS = ("header.json", "_journal/start.json")  # a run that did not finish has only the second
_GRADES = {"C": "pass", "I": "fail", "N": "fail"}  # correct, incorrect, no answer


class EvalSpec(BaseModel):
    task: str
    task_id: str = ""
    run_id: str = ""
    model: str = ""
    model_roles: dict[str, Any] | None = None
    scorers: list[dict[str, Any]] | None = None


class SampleScore(BaseModel):
    value: Any = None
    explanation: str | None = None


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
    output: Output = Output()
    scores: dict[str, SampleScore] | None = None
    metadata: dict[str, Any] | None = None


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


def _verdict(value: Any, explanation: str | None) -> dict[str, Any]:
    verdict = _GRADES.get(value) if isinstance(value, str) else None
    if verdict or (is_verdict(value) and (verdict := normalise_verdict(value)) in ("pass", "fail")):
        return {"verdict": verdict, "reason": explanation}
    # The grader answered, so this is no `error`, which would count as an outage.
    return {"verdict": None, "reason": f"The grade {str(value)[:40]} is neither a pass nor a fail. {explanation or ''}"}


def _judgments(run: EvalSpec, sample: EvalSample, options: Options) -> list[dict[str, Any]]:
    judgments = []
    for scorer, score in (sample.scores or {}).items():
        parts = score.value if isinstance(score.value, dict) else {"": score.value}
        for part, value in parts.items():
            judge = options.judge or "/".join(filter(None, [scorer, part]))
            judgments.append({"judge": judge, "model": _grader(run, scorer)} | _verdict(value, score.explanation))
    return one_judgment_each(judgments)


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
        context += [f"Reference answer:\n{target}" for target in targets if target]
        record = {
            "id": f"{run.task_id or run.run_id or run.task}:{sample.id}:{sample.epoch}",
            "input": as_turns(sample.input),
            "context": context or None,
            "answer": content_text(sample.output.choices[0].message.get("content", ""))
            if sample.output.choices
            else "",
            "model": run.model,
            "domain": run.task,
            "metadata": {key: value for key, value in (sample.metadata or {}).items() if value == value},
            "judgments": _judgments(run, sample, options),
        }
        yield RawRow(location, record)


LOG = Format("inspect", "Inspect log", lambda item, file: "eval" in file.header, _read)
