"""LangSmith's experiment tables and exported runs, with feedback inside them or in a file of its own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from review.cases.parsing import Problem
from review.imports.formats.columns import alias_of, own_name
from review.imports.formats.escapes import Exact
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import Speaker, StatedRow, Statement
from review.imports.formats.tools.common import as_object, as_turns, checked, number_in, time_of, without_blanks

_PARTS = {
    "inputs": "inputs",
    "input": "inputs",
    "outputs": "outputs",
    "reference": "reference",
    "reference_outputs": "reference",
}
_RUN_FIELDS = ("id", "name", "start_time", "error", "tags")
_SPEAKERS: dict[str, Speaker] = {"model": "judge", "auto_eval": "judge", "app": "person"}


class Feedback(BaseModel):
    key: str
    run_id: str | None = None
    trace_id: str | None = None
    score: Any = None
    value: Any = None
    comment: str | None = None
    modified_at: str | None = None
    feedback_source: Any = None

    @property
    def statement(self) -> Statement:
        source = as_object(self.feedback_source)
        by = _SPEAKERS.get(str(source.get("type")), "unknown")
        column = f"{'human' if by == 'person' else 'feedback'}.{self.key}"
        value = next((each for each in (self.value, self.score) if each not in (None, "")), None)
        author = f"langsmith-{source['user_id']}" if by == "person" and source.get("user_id") else None
        topic, at = f"{column} {self.run_id}", time_of(self.modified_at)
        return Statement(
            by,
            column,
            value,
            author=author,
            topic=topic,
            at=at,
            reason=self.comment,
            evaluator=self.key,
            score=number_in(self.score),
        )


def _feedback_in(item: dict[str, Any]) -> Iterator[Statement]:
    # Only the table that `evaluate` returns, with its `inputs.` columns, is certain to hold no person's feedback.
    by: Speaker = "judge" if any(name.startswith("inputs.") for name in item) else "unknown"
    filled = without_blanks(item)
    yield from (
        Statement(by, name, filled.get(name), evaluator=name.partition(".")[2])
        for name in item
        if name.startswith("feedback.")
    )
    for key, stats in as_object(item.get("feedback_stats")).items():
        stats = as_object(stats)
        for value in as_object(stats.get("values")) or [stats.get("avg")]:
            yield Statement("unknown", f"feedback.{key}", value, evaluator=key)


def _case(item: dict[str, Any], file: File) -> dict[str, Any]:
    case: dict[str, Any] = {}
    for name, value in item.items():
        head, _, key = name.partition(".")
        if head in _PARTS:
            inner = {key: value} if key else as_object(value) or {head: value}
            case |= {f"{_PARTS[head]}.{key}": each for key, each in inner.items()}
        elif head != "feedback" and ("run_type" not in item or name in _RUN_FIELDS):
            case[name] = value
    for name, value in case.items():
        if name.startswith(("inputs.", "outputs.")) and isinstance(turns := as_turns(value, file), list):
            case[name] = Exact(turns)
    asked, answered = case.get("inputs.messages"), case.get("outputs.messages")
    if isinstance(asked, Exact) and isinstance(answered, Exact) and answered.value[: len(asked.value)] == asked.value:
        answered.value = answered.value[len(asked.value) :] or ""  # A graph returns the conversation so far too.
    return case


def _read(file: File, options: Options) -> Rows:
    by_trace: dict[Any, list[Statement]] = defaultdict(list)
    for found in (each for companion in file.companions for each in checked(companion.items(), Feedback)):
        if isinstance(found, Problem):
            yield found
        else:
            by_trace[found[1].trace_id or found[1].run_id].append(found[1].statement)
    for row in file.items():
        if isinstance(row, Problem) or "run_type" not in row.data:
            break
        if row.data.get("parent_run_id"):
            said = by_trace.pop(str(row.data.get("id")), [])
            by_trace[str(row.data.get("trace_id"))] += said if file.companions else _feedback_in(row.data)
    for row in file.items():
        if isinstance(row, Problem):
            yield row
        elif row.data.get("parent_run_id"):
            file.count("inner steps of runs, left out but for their feedback")
        else:
            said = [*(() if file.companions else _feedback_in(row.data)), *by_trace.pop(str(row.data.get("id")), ())]
            yield StatedRow(row.location, _case(row.data, file), said)
    file.count("pieces of feedback that belong to no trace in this file", sum(map(len, by_trace.values())))


def _suggest(examples: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    suggested = {"start_time": "created_at"}
    for part, target in (("inputs.", "input"), ("outputs.", "answer"), ("reference.", "reference")):
        keys = {name: name.removeprefix(part) for name in examples if name.startswith(part)}
        meant = {name: own_name(key) or alias_of(key) for name, key in keys.items()}
        sources = [name for name in keys if meant[name] == "context" and target != "reference"]
        suggested |= {} if "context" in suggested.values() else dict.fromkeys(sources[:1], "context")
        others = [name for name in keys if name not in sources]
        named = [name for name in others if meant[name] in ("messages", "input" if target == "input" else "answer")]
        if len(found := named or others) == 1:
            suggested[found[0]] = target
    return suggested


def _is_run(item: dict[str, Any], file: File) -> bool:
    heads = {name.partition(".")[0] for name in item if "." in name}
    tabled = {"outputs", "feedback"} <= heads or {"inputs", "outputs", "reference_outputs"} <= item.keys()
    return tabled or {"run_type", "inputs", "trace_id"} <= item.keys()


RUNS = Format("langsmith", "LangSmith runs", _is_run, _read, suggest=_suggest, is_data_frame=True, needs_verdicts=True)
FEEDBACK = Format(
    "langsmith-feedback",
    "LangSmith feedback",
    lambda item, file: {"key", "run_id", "feedback_source"} <= item.keys(),
    lambda file, options: iter(()),
    completes=(RUNS.key,),
)
