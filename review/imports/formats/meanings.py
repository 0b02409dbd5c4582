"""The one place that turns what other tools state into verdicts and labels."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from review.cases.parsing import Problem, RawRow
from review.imports.formats.columns import IGNORE, KEEP, ColumnTarget, plain_name, target_named
from review.imports.formats.conversion import convert, number_behind
from review.imports.formats.evaluators import Evaluators
from review.imports.formats.mapping import Column
from review.imports.formats.opinions import UNNAMED_RATER, objectors
from review.imports.formats.sources import Options, Rows
from review.imports.formats.statements import OWN_SCORES, StatedRow, Statement, certain_target, is_bare_score, question

_EARLIEST = datetime.min.replace(tzinfo=UTC)
UNSIGNED = "unsigned."


class Meanings:
    """What each stated column means: as the importer says, or else only what is certain."""

    def __init__(self, options: Options, known_judges: Collection[str], *, keeps_numbers: bool, pairs: bool) -> None:
        self.options, self.evaluators = options, Evaluators(options.judge, known_judges)
        self.takes_scores = not (pairs or options.judge)
        # Whoever picks the metrics that count, or names their one judge, leaves the others as metadata.
        picked = (target_named(name) for name in options.mapping.values())
        picks_metrics = any(target and target.part == "judgment" and not target.is_bare_score for target in picked)
        self.keeps_numbers = keeps_numbers and (picks_metrics or not self.takes_scores or "*" in options.mapping)
        self.chosen = {plain_name(name): target for name, target in options.mapping.items()}
        self.columns: dict[str, Column] = {}

    def learn(self, rows: Iterable[RawRow]) -> list[Problem]:
        """Returns what a person must settle before any row can be read, once for each column."""
        problems: dict[str, Problem] = {}
        for row in rows:
            for said in _standing(row.statements) if isinstance(row, StatedRow) else ():
                if isinstance(found := self._target(row.location, said), Problem):
                    problems.setdefault(said.column, found)
                elif isinstance(found, ColumnTarget) and found.part == "judgment" and found.decides:
                    self.evaluators.learn(said)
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
        remarks = []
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
                elif isinstance(target, ColumnTarget) and (target.part, target.field) == ("judgment", "reason"):
                    remarks.append((target, said))
                elif isinstance(target, ColumnTarget):
                    opinions[target.part, self._author(target, said)].add(target, said, self._value(target, said))
            except ValueError as error:
                problems.append(Problem(row.location, said.column, str(error)))
        if kept:
            values = {name: each[0] if len(each) == 1 else each for name, each in kept.items()}
            record["metadata"] = record.get("metadata", {}) | values
        checks = {author: opinion for (part, author), opinion in opinions.items() if part == "judgment"}
        for target, said in remarks:
            self._add_remark(checks, target, said)
        record |= _judged(row, checks)
        labels = (opinion.as_label(author) for (part, author), opinion in opinions.items() if part == "label")
        if given := list(filter(None, labels)):
            record["labels"] = [*record.get("labels", ()), *given]
        yield from problems
        if not problems:
            yield RawRow(row.location, record)

    def _add_remark(self, checks: dict[str | None, "_Opinion"], target: ColumnTarget, said: Statement) -> None:
        """Free words go to the judge of their name, or else to their author's judges. Alone they make no judge."""
        own = self.evaluators.judge_of(said, is_bare=False)
        theirs = [check for check in checks.values() if check.is_by(said.author)]
        for check in [checks[own]] if own in checks else theirs:
            check.add(target, said, self._value(target, said))

    def _value(self, target: ColumnTarget, said: Statement) -> Any:
        return None if said.value is None else convert(target, said.value, self.options.dates)

    def _author(self, target: ColumnTarget, said: Statement) -> str | None:
        if target.by:
            return target.by
        if target.part == "label":
            # Nobody can tell whether unsigned answers that differ are one person's, so neither replaces the other.
            verdict = self._value(target, said) if target.field == "verdict" else None
            return said.author or "-".join(filter(None, (UNNAMED_RATER, verdict)))
        return self.evaluators.judge_of(said, is_bare=target.is_bare_score)

    def _target(self, location: str, said: Statement) -> ColumnTarget | str | Problem:
        column = self.columns.setdefault(said.column, Column(said.column, location, stated=True))
        column.by, column.evaluator = said.by, said.evaluator
        name = self.options.mapping.get(said.column) or self.chosen.get(plain_name(said.column))
        if not name and said.column.startswith(UNSIGNED):
            # It may be a model's prefill, so it follows people's column only where that is not read either.
            signed = self.chosen.get(plain_name(said.column.removeprefix(UNSIGNED)))
            name = signed if signed in (IGNORE, KEEP) else None
        column.guessed = not name
        if not name:
            name = KEEP if self.keeps_numbers else certain_target(said)
            name = name or (IGNORE if "*" in self.chosen or said.value is None else "")
            name = name or ("score" if self.takes_scores and is_bare_score(said) else "")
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


def _judged(row: StatedRow, checks: Mapping[str | None, "_Opinion"]) -> dict[str, Any]:
    """The record's judgments, and what keeps another judge's pass from overruling them."""
    fields: dict[str, Any] = {}
    if row.failure and not any("fail" in check.verdicts for check in checks.values()):
        fields["failed_at_source"] = True
    if row.failure and not any(said.type == "outcome" and not said.value for said in row.statements):
        # No check that we could read explains it, so a threshold or an unknown check overruled their passes.
        fields["failed_at_source"] = True
        for check in checks.values():
            check.withhold_pass(row.failure)
    judgments = [each for judge, check in checks.items() for each in check.as_judgments(judge)]
    if judgments:
        fields["judgments"] = [*row.data.get("judgments", ()), *judgments]
    return fields | ({"checked_by": named} if (named := objectors(judgments)) else {})


def _standing(statements: Sequence[Statement]) -> list[Statement]:
    """All but what a person has since replaced. What names no rater may be a model's prefill, so it is nobody's."""
    statements = [
        replace(said, by="unknown", column=UNSIGNED + said.column) if said.by == "person" and not said.author else said
        for said in statements
        if not said.evaluator.startswith(OWN_SCORES)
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
    numbers: set[float] = field(default_factory=set)  # Those behind its verdicts.
    bare: list[tuple[Statement, Any]] = field(default_factory=list)

    def add(self, target: ColumnTarget, said: Statement, value: Any) -> None:
        if target.is_bare_score and value is not None:
            self.bare.append((said, value))
            return
        self.statements.append(said)
        self.reasons.append(said.reason)
        if target.field == "verdict":
            self.verdicts.add(value)
            if (number := _number_of(target, said)) is not None:
                self.numbers.add(number)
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

    def is_by(self, author: str | None) -> bool:
        return any(said.author == author for said in (*self.statements, *(said for said, _ in self.bare)))

    def as_judgments(self, judge: str | None) -> list[dict[str, Any]]:
        """Nobody knows yet which of several bare scores is the worst, so each is kept."""
        remark = _joined(self.reasons) if all(said.type == "text" for said in self.statements) else None
        bare = [
            {"judge": judge, "score": score, "model": said.model, "confidence": said.confidence}
            | {"reason": _joined([said.reason, remark])}
            for said, score in self.bare
        ]
        return bare if bare and remark is not None else [*bare, self._as_judgment(judge)]

    def _as_judgment(self, judge: str | None) -> dict[str, Any]:
        merged = self._merged()
        deciding = {said.evaluator or said.column for said in self.statements if said.type != "text"}
        if merged["verdict"] and len(self.numbers) == len(deciding) == 1:
            merged["score"] = min(self.numbers)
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


def _number_of(target: ColumnTarget, said: Statement) -> float | None:
    stated = said.score if said.type not in ("boolean", "index") else None
    return number_behind(target, said.value) if stated is None else stated


def _joined(texts: Iterable[str | None]) -> str:
    return "\n\n".join(dict.fromkeys(text for text in texts if text))
