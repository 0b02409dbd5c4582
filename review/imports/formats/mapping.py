"""From a flat row with any column names to a record."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from review.cases.parsing import Problem, RawRow, printable
from review.cases.spellings import is_verdict
from review.imports.formats import cells, doubts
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
from review.imports.formats.conversion import convert, number_behind
from review.imports.formats.escapes import Exact
from review.imports.formats.opinions import (
    OpinionColumns,
    RowOpinions,
    detail_of,
    guess_opinion,
    guess_score,
    names_a_model,
    names_a_status,
    with_owners,
)
from review.imports.formats.sources import Options, Rows
from review.imports.formats.statements import UNCLEAR, Speaker
from review.imports.formats.tables import is_blank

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
    by: Speaker = "unknown"  # whose word another tool says that it is
    evaluator: str = ""  # and that tool's bare name for it

    @property
    def worth_keeping(self) -> str:
        """Its target, unless keeping that would turn a guess about some values into a rule for all."""
        return "" if (self.stated and self.guessed) or self.is_kept_unseen else self.target

    @property
    def is_kept_unseen(self) -> bool:
        """It is taken for metadata only because the first rows leave it empty."""
        return self.target == KEEP and self.guessed and not self.examples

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
        self.opinions = OpinionColumns(())

    def learn(self, columns: Iterable[Column], suggested: Mapping[str, str]) -> None:
        new = list(columns)
        self.columns |= {column.name: column for column in new}
        for column in new:
            column.target = self.options.mapping.get(column.name) or self.chosen.get(plain_name(column.name), "")
        overruled = self._taken() - {KEEP, IGNORE}
        for column in new:
            own = suggested.get(column.name) or own_name(column.name)
            if not column.target and own:
                column.target = _overruled(column, own) if own in overruled else own
                column.guessed = column.target != own_name(column.name)
        for column in new:
            if not column.target:
                column.target, column.guessed = self._guess(column), "*" not in self.chosen
        unmapped = [column for column in new if not self._is_chosen(column.name)]
        if self.case_only:
            self._keep_as_metadata(column for column in unmapped if _part_of(column) in ("judgment", "label"))
        else:
            self._settle_judgments(unmapped)
            for column in [column for column in unmapped if self._could_be_eithers(column)]:
                column.target = ""
        self.targets = with_owners({name: target_named(column.target) for name, column in self.columns.items()})
        self.opinions = OpinionColumns(self.targets.values())

    def _is_chosen(self, name: str) -> bool:
        return plain_name(name) in self.chosen

    def _keep_as_metadata(self, columns: Iterable[Column]) -> None:
        for column in columns:
            column.target, column.guessed = KEEP, True

    def _settle_judgments(self, unmapped: list[Column]) -> None:
        """What a column says of a judge depends on which other columns hold verdicts."""
        targets = {name: target for name, column in self.columns.items() if (target := target_named(column.target))}
        verdicts = [name for name, target in targets.items() if target.is_verdict_of_a_judge]
        explained = [*verdicts, *(name for name, target in targets.items() if target.is_bare_score)]
        for column in (column for column in unmapped if column.guessed):
            if verdicts == [column.name]:
                column.target = "verdict"
            elif column.target == KEEP and (detail := detail_of(column.name, explained)):
                column.target = detail if len(explained) > 1 or detail not in self._taken() else KEEP
        # A column called `score` is a judge's only where something else says that there is one.
        plain = {column.name for column in unmapped if column.target == "score" and not self.options.judge}
        others = [each for name, each in targets.items() if name not in plain and each.part == "judgment"]
        judged = any(each.decides or each.field == "judge" for each in others)
        if not any((each.decides or each.field == "judge") and not each.by for each in others):
            self._keep_as_metadata(self.columns[name] for name in plain)
        if not judged and self.text_cells:  # A `reason` or an `error` beside no verdict is somebody else's.
            self._keep_as_metadata(column for column in unmapped if _part_of(column) == "judgment")

    def _could_be_eithers(self, column: Column) -> bool:
        """Graders write a `label` too, and a rater may well have a `verdict`."""
        taken = {each.partition("_")[0].partition(":")[0] for each in self._taken()}
        if _is_named_label(column.name) and _part_of(column) == "label":
            confirmed = any(
                self._is_chosen(name) and _is_named_label(name) and _part_of(other) == "label"
                for name, other in self.columns.items()
            )
            signed = any(each.target == "rater" and not names_a_model(each.examples) for each in self.columns.values())
            return not (signed or confirmed or self.options.skip_labels)
        return plain_name(column.name) == "verdict" and "rater" in taken and not taken & {"judge", "label"}

    def _taken(self) -> set[str]:
        return {column.target for column in self.columns.values()}

    def _guess(self, column: Column) -> str:
        taken, alias = self._taken(), alias_of(column.name)
        rivals = {"answer"} if alias in _ANSWERS[1:] else set(_ANSWERS) if alias == "answer" else set()
        # Without a rater, the column named `label` may yet turn out to be a judge's.
        labelled = any(alias_of(name) == each.target == "label" for name, each in self.columns.items())
        labelled = labelled or {"rater", "label"} <= taken
        if alias and not (labelled if alias == "label" else taken & {alias, *rivals}):
            return alias
        if "*" in self.chosen:
            return self.chosen["*"]
        opinion = None if self.case_only else guess_opinion(column.name, column.examples)
        opinion = opinion if self.case_only or opinion is not None else guess_score(column.name, column.examples)
        if opinion is not None and not (labelled and opinion == "label"):
            return opinion
        misspelt = (similar := resembles(column.name)) and similar not in taken
        if misspelt or not self.keep_unknown:
            return ""
        return "run_status" if names_a_status(column.name) and not self.case_only else KEEP

    def maps(self, *fields: str, part: str = "case") -> bool:
        return any(target and target.part == part and target.field in fields for target in self.targets.values())

    def problems(self, location: str, *, needs_answers: bool = True) -> list[Problem]:
        """What a person must settle before any row can be read."""
        found = [self._unknown(column) for column in self.columns.values() if not column.target]
        owners: dict[tuple[str, ...], str] = {}
        for name, target in self.targets.items():
            chosen = self.columns[name].target
            if target is None and chosen not in ("", KEEP, IGNORE):
                found.append(Problem(location, name, f"can't be mapped to {chosen!r}, which is not a field"))
            elif (
                target is None
                or target.field == "failed_at_source"
                or (target.part, target.field) == ("label", "verdict")
            ):
                continue  # Each is one more check, and any failure counts.
            elif (owner := owners.setdefault((target.part, target.field, target.key, target.by), name)) != name:
                found.append(Problem(location, name, f"and {owner!r} are both mapped to {chosen}; choose one"))
        needed = ["input", *(_ANSWERS[1:] if self.maps(*_ANSWERS[1:]) else ["answer"])]
        if (self.maps("messages") and not self.maps("input", *_ANSWERS)) or self._only_adds():
            needed = []
        elif not needs_answers:
            needed = ["input"]
        listed = ", ".join(name[:40] for name in list(self.columns)[:30])
        for name in needed:
            if not self.maps(name):
                message = f"no column holds it; map one to it (--map COLUMN={name}). The columns are: {listed}"
                found.append(Problem(location, name, message))
        return found or self._missing_answers()

    def questions_among(self, problems: Iterable[Problem]) -> list[Problem]:
        """Of the first rows' problems, those that put a whole column in doubt, once for each column."""
        questions: dict[str, Problem] = {}
        for problem in problems:
            column = self.columns.get(problem.field)
            if column and column.target in ("error", "confidence") and UNCLEAR in problem.message:
                questions[column.name], column.target = problem, ""
        return list(questions.values())

    def _unknown(self, column: Column) -> Problem:
        return doubts.unknown_column(column.first_seen, column.name, column.examples)

    def _missing_answers(self) -> list[Problem]:
        """One empty answer is a case. A column of nothing else is more likely the wrong column."""
        held = {target.field: self.columns[name] for name, target in self.targets.items() if target}
        asked, answer = held.get("input"), held.get("answer")
        if not (asked and answer) or len(asked.examples) < 2 or self._is_chosen(answer.name):
            return []
        answered = any(held[name].examples for name in (*_ANSWERS, "messages") if name in held)
        if answered or any(_ends_with_a_reply(cells.as_turns(each)) for each in asked.examples):
            return []
        answer.target = ""
        return [doubts.empty_answers(answer.first_seen, answer.name)]

    def _only_adds(self) -> bool:
        """Whether the rows bring nothing but verdicts or labels, for cases that are here already."""
        fields = {target.field for target in self.targets.values() if target and target.part == "case"}
        says = any(target and target.part != "case" for target in self.targets.values())
        unexplained = any(column.guessed and column.target == KEEP for column in self.columns.values())
        return (
            fields - {"judgments", "labels", "failed_at_source", "checked_by"} == {"id"}
            and (says or len(fields) > 1)
            and not unexplained
        )

    def records(self, rows: Rows) -> Rows:
        previous: dict[str, Any] = {}
        unsigned: dict[int, int] = {}
        for row in rows:
            if isinstance(row, Problem):
                yield row
                continue
            if not row.data.keys() <= self.columns.keys():
                self.learn((Column(name, row.location) for name in row.data if name not in self.columns), {})
            case, said, problems = self._split(row)
            if not case.keys() & {"input", "messages"} and "id" in case and case["id"] == previous.get("id"):
                case = previous | case  # a further judgment or label, with the case's cells left empty
            elif not case.keys() & {"messages", *_ANSWERS} and _ends_with_a_reply(case.get("input")):
                case["messages"] = case.pop("input")
            elif self.text_cells and "messages" not in case:
                case = {name: "" for name in _ANSWERS if self.maps(name) and self._empty_answer(name, case)} | case
            previous = case
            if not self.opinions.names_raters and (label := said.label):
                problems += _contradictions(row.location, case, label, unsigned)
            problems += self._whose_error(row.location, said)
            yield from problems
            if not problems:
                yield replace(row, data=said.added_to(case, self.options.judge))

    def _may_be_a_verdict(self, name: str, cell: Any) -> bool:
        return not self.case_only and guess_opinion(name, [cell]) is not None

    def _whose_error(self, location: str, said: RowOpinions) -> list[Problem]:
        """A judge that gave a verdict did not fail, unless its harness fills one in. So it may be the app's error."""
        if not said.has_verdict_and_error or self.maps("judge", part="judgment"):
            return []
        errors = (name for name, target in self.targets.items() if target and target.field == "error")
        return [doubts.whose_error(location, name) for name in errors if not self._is_chosen(name)]

    def _empty_answer(self, name: str, case: dict[str, Any]) -> bool:
        # A table may have columns for both kinds of case; an empty cell is an answer only in the kind the row uses.
        if name == "answer":
            return "answer_a" not in case and "answer_b" not in case
        return "answer_a" in case or "answer_b" in case or not self.maps("answer")

    def _split(self, row: RawRow) -> tuple[dict[str, Any], RowOpinions, list[Problem]]:
        case: dict[str, Any] = {}
        said, problems = RowOpinions(self.opinions), []
        for name, cell in row.data.items():
            target, column = self.targets[name], self.columns[name]
            if is_blank(cell) and not (
                cell is not None and target and target.content == "turns" and not self.text_cells
            ):
                continue
            if column.target in (KEEP, "test_result", "run_status"):
                case.setdefault("metadata", {}).update(_metadata(name, cell))
            if target is None:
                if not column.target or (column.is_kept_unseen and self._may_be_a_verdict(name, cell)):
                    problems.append(self._unknown(Column(name, row.location, [cell])))
                continue
            try:
                value = cell.value if isinstance(cell, Exact) else convert(target, cell, self.options.dates)
            except ValueError as error:
                problems.append(doubts.bad_cell(row.location, name, target, cell, error))
                continue
            if target.part != "case":
                said.add(target, value)
                said.keep_number(target, number_behind(target, cell))
            elif value or target.field != "failed_at_source":
                case[target.field] = value
        return case, said, problems


def _overruled(column: Column, own: str) -> str:
    """Another column was mapped to its target. Its verdicts stay a judge's, or its failures would become passes."""
    return f"verdict_by:{column.name}" if own == "verdict" and any(map(is_verdict, column.examples)) else KEEP


def _part_of(column: Column) -> str:
    return target.part if (target := target_named(column.target)) else ""


def _is_named_label(name: str) -> bool:
    """Such as `label` or `label:grounding`, which don't say who gave them."""
    target = target_named(own_name(name) or "")
    return bool(target and target.part == "label" and target.decides and not target.by)


def takes_for_a_persons(name: str, mapped_to: str) -> bool:
    """Whether this mapping is all that says a column's labels are a person's."""
    target = target_named(mapped_to)
    return bool(_is_named_label(name) and target and target.part == "label")


def _ends_with_a_reply(turns: Any) -> bool:
    return cells.is_messages(turns) and len(turns) > 1 and turns[-1].get("role") == "assistant"


def _contradictions(location: str, case: dict[str, Any], label: dict[str, Any], seen: dict[int, int]) -> list[Problem]:
    """Labels without a rater count as one person's, so of two that differ the later would silently win."""
    which = hash(repr(case.get("id") or [case.get(name) for name in ("input", "context", *_ANSWERS)]))
    said = hash(repr(label.get("verdict") or [label.get(name) for name in ("scores", "scores_a", "scores_b")]))
    return [] if seen.setdefault(which, said) == said else [Problem(location, "label", _WHOSE_LABEL)]


def _metadata(name: str, value: Any) -> dict[str, Any]:
    value = value.value if isinstance(value, Exact) else value
    if plain_name(name) == KEEP and isinstance(whole := cells.as_json(value), dict):
        return whole
    return {name: value}
