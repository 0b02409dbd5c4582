"""From a flat row with any column names to a record."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from review.cases.parsing import Problem, RawRow, printable
from review.cases.spellings import normalise_verdict
from review.imports.formats import cells
from review.imports.formats.columns import (
    IGNORE,
    KEEP,
    ColumnTarget,
    alias_of,
    own_name,
    plain_name,
    resembles,
    target_named,
)
from review.imports.formats.escapes import Exact
from review.imports.formats.sources import Options, Rows
from review.imports.formats.tables import is_blank

UNNAMED_RATER = "imported"
_ANSWERS = ("answer", "answer_a", "answer_b")
_WHOSE_LABEL = "differs from an earlier row's for this case, and no column says whose each is (--map COLUMN=rater)"


@dataclass
class Column:
    name: str
    first_seen: str
    examples: list[Any] = field(default_factory=list)
    target: str = ""  # empty until somebody says what the column is
    guessed: bool = False  # neither named after its target nor mapped by a person
    stated: bool = False  # another tool's score, whose meaning is guessed anew from each value

    @property
    def worth_keeping(self) -> str:
        """Its target, unless keeping that would turn a guess about some values into a rule for all."""
        return "" if self.stated and self.guessed else self.target

    @property
    def example(self) -> str:
        return printable(" ".join(str(self.examples[0])[:200].split())) if self.examples else ""


class ColumnMap:
    """Decides each column's target: as the importer says, else as the format suggests, else by its name."""

    def __init__(self, options: Options, *, keep_unknown: bool, text_cells: bool, case_only: bool) -> None:
        self.case_only = case_only  # The format states its verdicts and labels apart from the columns.
        self.options, self.keep_unknown, self.text_cells = options, keep_unknown, text_cells
        self.chosen = {plain_name(name): target for name, target in options.mapping.items()}
        self.columns: dict[str, Column] = {}
        self.targets: dict[str, ColumnTarget | None] = {}

    def learn(self, columns: Iterable[Column], suggested: Mapping[str, str]) -> None:
        new = list(columns)
        self.columns |= {column.name: column for column in new}
        for column in new:
            column.target = self.options.mapping.get(column.name) or self.chosen.get(plain_name(column.name), "")
        overruled = self._taken() - {KEEP, IGNORE}
        for column in new:
            own = suggested.get(column.name) or own_name(column.name)
            if not column.target and own:
                column.target = KEEP if own in overruled else own
                column.guessed = column.target != own_name(column.name)
        for column in new:
            if not column.target:
                column.target, column.guessed = self._guess(column.name), "*" not in self.chosen
        for column in (column for column in new if plain_name(column.name) not in self.chosen):
            if self.case_only and (target := target_named(column.target)) and target.part != "case":
                column.target, column.guessed = KEEP, True
            elif self._could_be_eithers(column):
                column.target = ""
        self.targets |= {column.name: target_named(column.target) for column in new}

    def _could_be_eithers(self, column: Column) -> bool:
        """Graders write a `label` with an `explanation`, and a rater may well have a `verdict`."""
        name, taken = plain_name(column.name), {each.partition("_")[0].partition(":")[0] for each in self._taken()}
        if name == "label":
            explained = any(plain_name(other) == "explanation" for other in self.columns)
            return explained and not taken & {"rater", "verdict", "score"}
        return name == "verdict" and "rater" in taken and not taken & {"judge", "label"}

    def _taken(self) -> set[str]:
        return {column.target for column in self.columns.values()}

    def _guess(self, name: str) -> str:
        taken, alias = self._taken(), alias_of(name)
        rivals = {"answer"} if alias in _ANSWERS[1:] else set(_ANSWERS) if alias == "answer" else set()
        if alias and not taken & {alias, *rivals}:
            return alias
        if "*" in self.chosen:
            return self.chosen["*"]
        misspelt = (similar := resembles(name)) and similar not in taken
        return KEEP if self.keep_unknown and not misspelt else ""

    def maps(self, *fields: str, part: str = "case") -> bool:
        return any(target and target.part == part and target.field in fields for target in self.targets.values())

    def problems(self, location: str) -> list[Problem]:
        """What a person must settle before any row can be read."""
        found = [_unknown(column) for column in self.columns.values() if not column.target]
        owners: dict[tuple[str, str, str], str] = {}
        for name, target in self.targets.items():
            chosen = self.columns[name].target
            if target is None and chosen not in ("", KEEP, IGNORE):
                found.append(Problem(location, name, f"can't be mapped to {chosen!r}, which is not a field"))
            elif target and (owner := owners.setdefault((target.part, target.field, target.key), name)) != name:
                found.append(Problem(location, name, f"and {owner!r} are both mapped to {chosen}; choose one"))
        needed = ["input", *(_ANSWERS[1:] if self.maps(*_ANSWERS[1:]) else ["answer"])]
        if (self.maps("messages") and not self.maps("input", *_ANSWERS)) or self._only_adds():
            needed = []
        listed = ", ".join(name[:40] for name in list(self.columns)[:30])
        for name in needed:
            if not self.maps(name):
                message = f"no column holds it; map one to it (--map COLUMN={name}). The columns are: {listed}"
                found.append(Problem(location, name, message))
        return found

    def _only_adds(self) -> bool:
        """Whether the rows bring nothing but verdicts or labels, for cases that are here already."""
        fields = {target.field for target in self.targets.values() if target and target.part == "case"}
        says = any(target and target.part != "case" for target in self.targets.values())
        unexplained = any(column.guessed and column.target == KEEP for column in self.columns.values())
        return fields - {"judgments", "labels"} == {"id"} and (says or len(fields) > 1) and not unexplained

    def records(self, rows: Rows) -> Rows:
        previous: dict[str, Any] = {}
        unsigned: dict[int, int] = {}
        for row in rows:
            if isinstance(row, Problem):
                yield row
                continue
            if not row.data.keys() <= self.columns.keys():
                self.learn((Column(name, row.location) for name in row.data if name not in self.columns), {})
            parts, problems = self._split(row)
            case = parts["case"]
            if not case.keys() & {"input", "messages"} and "id" in case and case["id"] == previous.get("id"):
                case = previous | case  # a further judgment or label, with the case's cells left empty
            elif self.text_cells and "messages" not in case:
                case = {name: "" for name in _ANSWERS if self.maps(name) and self._empty_answer(name, case)} | case
            previous = case
            if _has_opinion(parts["label"]) and not self.maps("rater", part="label"):
                problems += _contradictions(row.location, case, parts["label"], unsigned)
            yield from problems
            if not problems:
                yield replace(row, data=self._record(case, parts["judgment"], parts["label"]))

    def _empty_answer(self, name: str, case: dict[str, Any]) -> bool:
        # A table may have columns for both kinds of case; an empty cell is an answer only in the kind the row uses.
        if name == "answer":
            return "answer_a" not in case and "answer_b" not in case
        return "answer_a" in case or "answer_b" in case or not self.maps("answer")

    def _split(self, row: RawRow) -> tuple[dict[str, dict[str, Any]], list[Problem]]:
        parts: dict[str, dict[str, Any]] = {"case": {}, "judgment": {}, "label": {}}
        problems = []
        for name, value in row.data.items():
            target, column = self.targets[name], self.columns[name]
            if is_blank(value) and not (
                value is not None and target and target.content == "turns" and not self.text_cells
            ):
                continue
            if target is None:
                if column.target == KEEP:
                    parts["case"].setdefault("metadata", {}).update(_metadata(name, value))
                elif not column.target:
                    problems.append(_unknown(Column(name, row.location)))
                continue
            try:
                value = value.value if isinstance(value, Exact) else convert(target, value, self.options.dates)
            except ValueError as error:
                problems.append(Problem(row.location, name, str(error)))
                continue
            if target.key:
                parts[target.part].setdefault(target.field, {})[target.key] = value
            else:
                parts[target.part][target.field] = value
        return parts, problems

    def _record(self, case: dict[str, Any], judgment: dict[str, Any], label: dict[str, Any]) -> dict[str, Any]:
        record = dict(case)
        if judgment.keys() - {"order", "repeat"}:
            if self.options.judge:
                judgment.setdefault("judge", self.options.judge)
            record["judgments"] = _with(record.get("judgments"), judgment)
        if _has_opinion(label):
            if not self.maps("rater", part="label"):
                label["rater"] = UNNAMED_RATER
            record["labels"] = _with(record.get("labels"), label)
        return record


READ_AS: dict[str, Callable[[Any], Any]] = {
    "turns": cells.as_turns,
    "sources": cells.as_sources,
    "text": lambda value: value,
    "name": lambda value: value.strip() if isinstance(value, str) else value,
    "names": cells.as_names,
    "number": cells.as_number,
    "json": cells.as_json,
    "flag": cells.as_flag,
    "verdict": normalise_verdict,
    "inverted": cells.as_inverted_verdict,
}


def as_text(value: Any) -> str:
    """Structured data as text that a rater can read."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def convert(target: ColumnTarget, value: Any, dates: str) -> Any:
    """The value of a field, from what a column holds. Raises ValueError."""
    if target.rule:
        return _by_rule(*target.rule, value)
    if target.field == "rights_until" and isinstance(each := cells.as_json(value), dict):
        return each
    if target.content == "time" or target.field == "rights_until":
        return cells.as_time(value, dates)
    if target.field == "confidence":
        return cells.as_share(value)
    converted = READ_AS[target.content](value)
    if target.content in ("turns", "sources", "text") and not isinstance(converted, str):
        return converted if _has_shape(target, converted) else as_text(converted)
    return converted


def _by_rule(rule: str, bound: str, value: Any) -> str | None:
    if rule == "if":
        return "pass" if plain_name(str(value)) == plain_name(bound) else "fail"
    if (number := cells.as_number(value)) != number:
        return None
    passes = number >= cells.as_number(bound) if rule == "from" else number <= cells.as_number(bound)
    return "pass" if passes else "fail"


def _has_shape(target: ColumnTarget, value: Any) -> bool:
    if not isinstance(value, list) or target.content == "text":
        return False
    if target.content == "sources":
        return all(map(cells.is_source, value))
    return not value or target.field == "messages" or cells.is_messages(value)


def _has_opinion(label: dict[str, Any]) -> bool:
    return any(value not in (None, False) for name, value in label.items() if name not in ("rater", "review"))


def _contradictions(location: str, case: dict[str, Any], label: dict[str, Any], seen: dict[int, int]) -> list[Problem]:
    """Labels without a rater count as one person's, so of two that differ the later would silently win."""
    which = hash(repr(case.get("id") or [case.get(name) for name in ("input", "context", *_ANSWERS)]))
    said = hash(repr(label.get("verdict") or [label.get(name) for name in ("scores", "scores_a", "scores_b")]))
    return [] if seen.setdefault(which, said) == said else [Problem(location, "label", _WHOSE_LABEL)]


def _with(listed: Any, item: dict[str, Any]) -> Any:
    return [item] if listed is None else [*listed, item] if isinstance(listed, list) else listed


def _metadata(name: str, value: Any) -> dict[str, Any]:
    value = value.value if isinstance(value, Exact) else value
    if plain_name(name) == KEEP and isinstance(whole := cells.as_json(value), dict):
        return whole
    return {name: value}


def _unknown(column: Column) -> Problem:
    if plain_name(column.name) in ("label", "verdict"):
        ways = f"--map '{column.name}=verdict' or --map '{column.name}=label'"
        return Problem(column.first_seen, column.name, f"could be a judge's word or a person's; say which ({ways})")
    similar = resembles(column.name)
    hint = f"did you mean {similar}? Rename it or map it" if similar else "map it"
    option = f"--map '{column.name[:60]}={similar or 'FIELD'}'; --map '*=metadata' keeps all unknown ones"
    return Problem(column.first_seen, column.name[:60], f"is not a known field; {hint} ({option})")
