"""What other tools' files state about a case, and the one place that turns it into verdicts and labels."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from review.cases.parsing import Problem, RawRow
from review.cases.spellings import is_verdict
from review.imports.formats import cells
from review.imports.formats.columns import IGNORE, KEEP, ColumnTarget, plain_name, target_named
from review.imports.formats.mapping import UNNAMED_RATER, Column, convert
from review.imports.formats.sources import Options, Rows

UNCLEAR = "say what it means"
# Names under which yes is the good answer. Yes under `hallucination` is not, so other names need a person's word.
_YES_IS_GOOD = re.compile(
    r"((eval|annotation|prediction|human|feedback|edited)\.)?"
    r"(is[ _-]?|answer[ _-]?)?(verdict|pass(ed)?|ok|correct(ness)?|accura(te|cy)|grounded(ness)?|faithful(ness)?"
    r"|relevan(t|ce)|helpful(ness)?|safe|quality|acceptable|approved)",
    re.IGNORECASE,
)
_EARLIEST = datetime.min.replace(tzinfo=UTC)
Speaker = Literal["judge", "person", "code", "unknown"]
# `outcome` is the tool's own pass or fail, `index` a category's number, and `text` free words. Empty: it doesn't say.
ValueType = Literal["outcome", "boolean", "index", "text", ""]


@dataclass(frozen=True, slots=True)
class Statement:
    """One value as the file has it. None is a grader that gave no usable answer."""

    by: Speaker
    column: str  # What an importer maps: the tool's name for the value, perhaps after a prefix and a dot.
    value: Any
    type: ValueType = ""
    author: str | None = None
    model: str | None = None
    topic: str = ""  # A person's newer statement replaces their older ones on the same topic.
    at: datetime | None = None
    reason: str | None = None
    error: str | None = None
    confidence: float | None = None


@dataclass(frozen=True, slots=True)
class StatedRow(RawRow):
    statements: Sequence[Statement] = ()


def certain_target(said: Statement) -> str:
    """The field that a statement can only mean, or nothing."""
    person = said.by == "person"
    if said.type == "text":
        return IGNORE if said.by == "unknown" else "label_reason" if person else "reason"
    if said.by == "unknown" or said.type == "index":
        return ""
    if said.type == "outcome" or said.value is None:
        certain = True
    elif said.type == "boolean" or (cells.is_yes_or_no(said.value) and not _is_number(said)):
        certain = bool(_YES_IS_GOOD.fullmatch(said.column))
    else:
        certain = is_verdict(said.value) and not _is_number(said)
    return ("label" if person else "verdict") if certain else ""


def _is_number(said: Statement) -> bool:
    return said.type != "boolean" and cells.is_number(said.value)


def _question(location: str, said: Statement) -> Problem:
    def flag(target: str) -> str:
        return f"--map {shlex.quote(f'{said.column}={target}')}"

    verdict, score = ("label", "label") if said.by == "person" else ("verdict", "score")
    shown = repr(said.value)[:40]
    if said.type == "index":
        doubt = f"{shown} is the number of a category, and the file doesn't say which"
        ways = [f"{flag(verdict)} if 1 passes and 0 fails", f"{flag(f'{verdict}_inverted')} if 1 fails"]
    elif _is_number(said):
        doubt = f"{shown} is a number, and the file doesn't say what passes"
        ways = [
            f"{flag(f'{score}:KEY')} if it is on the scale of your criterion KEY",
            f"{flag(f'{verdict}_from:0.5')} if 0.5 or more passes",
            f"{flag(f'{verdict}_up_to:0.5')} if 0.5 or less does",
        ]
    elif cells.is_yes_or_no(said.value):
        doubt = f"{shown} could be good or bad"
        ways = [f"{flag(f'{verdict}_inverted')} if yes means fail", f"{flag(verdict)} if it means pass"]
    elif is_verdict(said.value):
        doubt, ways = f"{shown} is a verdict", [flag(verdict)]
    else:
        doubt = f"{shown} is not a verdict"
        ways = [f"{flag(f'{verdict}_if:{plain_name(str(said.value))[:60]}')} if only that passes"]
    if said.by == "unknown":
        doubt += ", and it could be a judge's word or a person's"
        ways.append("with label in place of verdict if people gave it")
    ways.append(f"{flag(IGNORE)} to leave it out")
    return Problem(location, said.column, f"{doubt}; {UNCLEAR} ({'; '.join(ways)})")


class Meanings:
    """What each stated column means: as the importer says, or else only what is certain."""

    def __init__(self, options: Options, *, keeps_numbers: bool) -> None:
        self.options, self.keeps_numbers = options, keeps_numbers
        self.chosen = {plain_name(name): target for name, target in options.mapping.items()}
        self.columns: dict[str, Column] = {}
        self.failed_checks = 0

    def learn(self, rows: Iterable[RawRow]) -> list[Problem]:
        """Returns what a person must settle before any row can be read, once for each column."""
        problems: dict[str, Problem] = {}
        for row in rows:
            for said in row.statements if isinstance(row, StatedRow) else ():
                if isinstance(found := self._target(row.location, said), Problem):
                    problems.setdefault(said.column, found)
                if said.value is not None:
                    self.columns[said.column].examples.append(said.value)
        for column in (self.columns[name] for name in problems if self.columns[name].guessed):
            column.target = ""
        return list(problems.values())

    def records(self, rows: Rows) -> Rows:
        self.failed_checks = 0
        for row in rows:
            if not isinstance(row, StatedRow):
                yield row
                continue
            record, problems = dict(row.data), []
            opinions: dict[tuple[str, str | None], _Opinion] = defaultdict(_Opinion)
            kept = defaultdict(list)
            self.failed_checks += sum(said.by == "code" and said.value is False for said in row.statements)
            for said in _standing(row.statements):
                target = self._target(row.location, said)
                try:
                    if isinstance(target, Problem):
                        problems.append(target)
                    elif target == KEEP and said.value is not None:
                        kept[said.column].append(said.value)
                    elif isinstance(target, ColumnTarget) and target.part == "case":
                        record[target.field] = self._value(target, said)
                    elif isinstance(target, ColumnTarget):
                        opinions[target.part, self._author(target, said)].add(target, said, self._value(target, said))
                except ValueError as error:
                    problems.append(Problem(row.location, said.column, str(error)))
            if kept:
                values = {name: each[0] if len(each) == 1 else each for name, each in kept.items()}
                record["metadata"] = record.get("metadata", {}) | values
            for (part, author), opinion in opinions.items():
                if merged := opinion.as_judgment(author) if part == "judgment" else opinion.as_label(author):
                    record[f"{part}s"] = [*record.get(f"{part}s", ()), merged]
            yield from problems
            if not problems:
                yield RawRow(row.location, record)

    def _value(self, target: ColumnTarget, said: Statement) -> Any:
        return None if said.value is None else convert(target, said.value, self.options.dates)

    def _author(self, target: ColumnTarget, said: Statement) -> str | None:
        if target.part == "label":
            # Nobody can tell whether unsigned answers that differ are one person's, so neither replaces the other.
            verdict = self._value(target, said) if target.field == "verdict" else None
            return said.author or "-".join(filter(None, (UNNAMED_RATER, verdict)))
        return said.author if said.by == "code" else self.options.judge or said.author

    def _target(self, location: str, said: Statement) -> ColumnTarget | str | Problem:
        column = self.columns.setdefault(said.column, Column(said.column, location, stated=True))
        name = self.options.mapping.get(said.column) or self.chosen.get(plain_name(said.column))
        column.guessed = not name
        if not name:
            name = KEEP if self.keeps_numbers else certain_target(said)
            name = name or (IGNORE if "*" in self.chosen or said.value is None else "")
        if not name:
            return _question(location, said)
        column.target = name if said.value is not None else column.target or name
        if name in (KEEP, IGNORE):
            return name
        if (target := target_named(name)) is None:
            return Problem(location, said.column, f"can't be mapped to {name!r}, which is not a field")
        if (target.part, said.by) in (("label", "judge"), ("label", "code"), ("judgment", "person")):
            whose, other = ("a person", "a judge") if said.by == "person" else ("a grader", "a person")
            return Problem(location, said.column, f"is the word of {whose}, so it can't be stored as that of {other}")
        return target


def _standing(statements: Sequence[Statement]) -> list[Statement]:
    """All but what a person has since replaced."""
    newest: dict[tuple[str | None, str], datetime] = {}
    signed = [said for said in statements if said.by == "person" and said.author]
    for said in signed:
        newest[said.author, said.topic] = max(said.at or _EARLIEST, newest.get((said.author, said.topic), _EARLIEST))
    return [
        said
        for said in statements
        if said.by != "person" or not said.author or (said.at or _EARLIEST) == newest[said.author, said.topic]
    ]


@dataclass
class _Opinion:
    """One author's checks of a case. Any failure fails it, and it passes only if every check passed."""

    verdicts: set[str | None] = field(default_factory=set)
    fields: dict[str, Any] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)
    reasons: list[str | None] = field(default_factory=list)

    def add(self, target: ColumnTarget, said: Statement, value: Any) -> None:
        self.statements.append(said)
        self.reasons.append(said.reason)
        if target.field == "verdict":
            self.verdicts.add(value)
        elif target.field == "reason":
            self.reasons.append(value)
        elif target.key and value is not None:
            scores = self.fields.setdefault(target.field, {})
            scores[target.key] = min(value, scores.get(target.key, value))
        elif value is not None:
            self.fields[target.field] = value

    def _merged(self) -> dict[str, Any]:
        verdict = "fail" if "fail" in self.verdicts else next(iter(self.verdicts)) if len(self.verdicts) == 1 else None
        return {"verdict": verdict, "reason": _joined(self.reasons)} | self.fields

    def as_judgment(self, judge: str | None) -> dict[str, Any]:
        merged = self._merged()
        confidences = [said.confidence for said in self.statements if said.confidence is not None]
        return {
            "judge": judge,
            "model": next((said.model for said in self.statements if said.model), None),
            "confidence": min(confidences, default=None),
            "error": "" if merged["verdict"] else _joined(said.error for said in self.statements),
        } | merged

    def as_label(self, rater: str | None) -> dict[str, Any] | None:
        merged = self._merged()
        return {"rater": rater} | merged if merged["verdict"] or self.fields else None


def _joined(texts: Iterable[str | None]) -> str:
    return "\n\n".join(dict.fromkeys(text for text in texts if text))
