"""The one place that turns what other tools state into verdicts and labels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from review.cases.parsing import Problem, RawRow
from review.imports.formats.columns import IGNORE, KEEP, ColumnTarget, plain_name, target_named
from review.imports.formats.conversion import convert
from review.imports.formats.mapping import Column
from review.imports.formats.opinions import UNNAMED_RATER
from review.imports.formats.sources import Options, Rows
from review.imports.formats.statements import StatedRow, Statement, certain_target, question

_EARLIEST = datetime.min.replace(tzinfo=UTC)
_UNSIGNED = "unsigned."


class Meanings:
    """What each stated column means: as the importer says, or else only what is certain."""

    def __init__(self, options: Options, *, keeps_numbers: bool) -> None:
        self.options, self.keeps_numbers = options, keeps_numbers
        self.chosen = {plain_name(name): target for name, target in options.mapping.items()}
        self.columns: dict[str, Column] = {}

    def learn(self, rows: Iterable[RawRow]) -> list[Problem]:
        """Returns what a person must settle before any row can be read, once for each column."""
        problems: dict[str, Problem] = {}
        for row in rows:
            for said in _standing(row.statements) if isinstance(row, StatedRow) else ():
                if isinstance(found := self._target(row.location, said), Problem):
                    problems.setdefault(said.column, found)
                if said.value is not None:
                    self.columns[said.column].examples.append(said.value)
        for column in (self.columns[name] for name in problems if self.columns[name].guessed):
            column.target = ""
        return list(problems.values())

    def records(self, rows: Rows) -> Rows:
        for row in rows:
            yield from self._record(row) if isinstance(row, StatedRow) else [row]

    def _record(self, row: StatedRow) -> Rows:
        record, problems = dict(row.data), []
        opinions: dict[tuple[str, str | None], _Opinion] = defaultdict(_Opinion)
        kept = defaultdict(list)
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
        checks = [opinion for (part, _), opinion in opinions.items() if part == "judgment"]
        if row.failure or any("fail" in check.verdicts for check in checks):
            record["failed_at_source"] = True
        if row.failure and not any(said.type == "outcome" and not said.value for said in row.statements):
            # No check that we could read explains it, so a threshold or an unknown check overruled their passes.
            for check in checks:
                check.withhold_pass(row.failure)
        for (part, author), opinion in opinions.items():
            if merged := opinion.as_judgment(author) if part == "judgment" else opinion.as_label(author):
                record[f"{part}s"] = [*record.get(f"{part}s", ()), merged]
        yield from problems
        if not problems:
            yield RawRow(row.location, record)

    def _value(self, target: ColumnTarget, said: Statement) -> Any:
        return None if said.value is None else convert(target, said.value, self.options.dates)

    def _author(self, target: ColumnTarget, said: Statement) -> str | None:
        if target.by:
            return target.by
        if target.part == "label":
            # Nobody can tell whether unsigned answers that differ are one person's, so neither replaces the other.
            verdict = self._value(target, said) if target.field == "verdict" else None
            return said.author or "-".join(filter(None, (UNNAMED_RATER, verdict)))
        return said.author if said.by == "code" else self.options.judge or said.author

    def _target(self, location: str, said: Statement) -> ColumnTarget | str | Problem:
        column = self.columns.setdefault(said.column, Column(said.column, location, stated=True))
        name = self.options.mapping.get(said.column) or self.chosen.get(plain_name(said.column))
        if not name and said.column.startswith(_UNSIGNED):
            name = self.chosen.get(plain_name(said.column.removeprefix(_UNSIGNED)))
        column.guessed = not name
        if not name:
            name = KEEP if self.keeps_numbers else certain_target(said)
            name = name or (IGNORE if "*" in self.chosen or said.value is None else "")
        if not name:
            return question(location, said)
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
    """All but what a person has since replaced. What names no rater may be a model's prefill, so it is nobody's."""
    statements = [
        replace(said, by="unknown", column=_UNSIGNED + said.column) if said.by == "person" and not said.author else said
        for said in statements
    ]
    newest: dict[tuple[str | None, str], datetime] = {}
    signed = [said for said in statements if said.by == "person"]
    for said in signed:
        newest[said.author, said.topic] = max(said.at or _EARLIEST, newest.get((said.author, said.topic), _EARLIEST))
    return [
        said for said in statements if said.by != "person" or (said.at or _EARLIEST) == newest[said.author, said.topic]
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
            if target.criterion and value == "fail":
                self.fields.setdefault("criteria", []).append(target.criterion)
        elif target.field == "reason":
            self.reasons.append(value)
        elif target.key and value is not None:
            scores = self.fields.setdefault(target.field, {})
            scores[target.key] = min(value, scores.get(target.key, value))
        elif value is not None:
            self.fields[target.field] = value

    def withhold_pass(self, failure: str) -> None:
        if self.verdicts == {"pass"}:
            self.verdicts.add(None)
            self.reasons.append(f"Its checks passed, but the test failed: {failure}")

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
