"""Who speaks in a file that is not imported yet: its judges with their scales, and the columns of people's labels."""

from collections import defaultdict
from copy import copy
from dataclasses import replace
from functools import cached_property
from math import isfinite
from typing import Any

from review.cases.records import CaseRecord, JudgmentRecord, LabelRecord
from review.cases.spellings import is_verdict
from review.criteria.queries import current_criteria
from review.imports.assigning import answers_in, as_row, is_code, subject_of_column
from review.imports.formats import cells
from review.imports.formats.columns import IGNORE, KEEP, target_named
from review.imports.formats.mapping import Column
from review.imports.formats.opinions import (
    aspect_in,
    describes_the_case,
    is_a_judges,
    is_a_measure,
    is_a_persons,
    may_be_a_score,
    names_a_model,
    subject_of,
)
from review.imports.formats.statements import Statement, is_bare_score
from review.imports.models import Upload
from review.imports.queries import UploadPreview, preview
from review.teams.sent import Sent, summary_of

MOST_CATEGORIES = 8


class Survey:
    """Reads the file's first rows as if its open questions had their likeliest answers, for its author to confirm."""

    def __init__(self, upload: Upload) -> None:
        self.upload, self.workspace, self.as_it_stands = upload, upload.workspace, preview(upload)
        columns = self.as_it_stands.columns
        subjects = {subject_of_column(each) for each in columns if not is_a_persons(each.name)}
        self.people = [each for each in columns if _holds_labels(each, subjects)]
        others = [each for each in columns if each not in self.people]
        self.guesses = {each.name: target for each in others if (target := _likely_judge(each))}
        # Whoever starts from notes, without criteria, brings no judge.
        if not self.workspace.is_pairwise and current_criteria(self.workspace).table.criteria:
            names = [each.name for each in columns]
            facts = {each.name for each in others if describes_the_case(each.name, answers_in(each), beside=names)}
            self.guesses |= _likely_in_a_table(others, {*upload.choices.get("mapping", {}), *facts}, bool(self.guesses))

    @cached_property
    def guessed(self) -> UploadPreview:
        """With the guesses, and without people's columns, which can't be read until their criteria exist."""
        if not (mapping := self.guesses | {each.name: IGNORE for each in self.people}):
            return self.as_it_stands
        found, theirs = self._preview_with(mapping), {each.name for each in self.people}
        return replace(found, columns=[each for each in found.columns if each.name not in theirs])

    def _preview_with(self, mapping: dict[str, str]) -> UploadPreview:
        draft = copy(self.upload)
        draft.choices = draft.choices | {"mapping": draft.choices.get("mapping", {}) | mapping}
        return preview(draft)

    def read_with(self, mapping: dict[str, str]) -> list[CaseRecord]:
        is_as_guessed = set(mapping.values()) <= {IGNORE}
        return (self.guessed if is_as_guessed else self._preview_with(self.guesses | mapping)).sampled

    @cached_property
    def judges(self) -> dict[str, Sent]:
        given = defaultdict(list)
        for said in (said for record in self.guessed.sampled for said in record.judgments or ()):
            given[said.judge].append(as_row(said))
        return {name: summary_of(given[name]) for name in sorted(given, key=is_code)}

    @property
    def graders(self) -> list[str]:
        return [name for name in self.judges if not is_code(name)] or list(self.judges)

    @cached_property
    def is_a_team(self) -> bool:
        """Whether each judge seems to answer for one criterion, as opposed to being rivals for the whole case."""
        names, sent = self.graders, [self.judges[name] for name in self.graders]
        if len({each.criteria[0] for each in sent if len(each.criteria) == 1}) > 1:
            return True
        models = {said.model for record in self.guessed.sampled for said in record.judgments or ()}
        if len(names) < 2 or all(name in models or (names_a_model([name]) and "(" not in name) for name in names):
            return False
        labelled = {subject_of_column(each) for each in self.people} - {""}
        return bool(
            any(each.stated for each in self.guessed.columns)
            or any(map(_is_unread, sent))
            or len(set(map(aspect_in, names))) > 1
            or labelled.intersection(map(subject_of, names))
        )

    @cached_property
    def needs_assigning(self) -> bool:
        if self.upload.workspace.is_pairwise:
            return False
        return self.is_a_team or any(_is_unread(self.judges[name]) for name in self.graders)

    @property
    def shown(self) -> UploadPreview:
        """While a question hides the judges, the guesses show, or answering it would settle their columns too."""
        is_hidden = self.guesses and self.guessed.questions and not self.workspace.is_pairwise
        return self.guessed if self.needs_assigning or is_hidden else self.as_it_stands

    @property
    def unsigned(self) -> list[str]:
        """The columns taken for a judge's although the file doesn't say whose they are."""
        return [name for name in self.guesses if not is_a_judges(name)]

    @property
    def own_columns(self) -> list[str]:
        """The judges that are nothing but a table's column of their name."""
        columns = (each for each in self.guessed.columns if not each.stated and not is_a_judges(each.name))
        return [each.name for each in columns if each.target in (f"score_by:{each.name}", f"verdict_by:{each.name}")]

    @property
    def scored_criteria(self) -> set[str]:
        return {key for each in self._opinions for key in (*(each.scores or ()), *each.criteria)}

    @property
    def scores(self) -> dict[str, list[tuple[float, str | None]]]:
        """By criterion, each with its author's verdict."""
        found: dict[str, list[tuple[float, str | None]]] = defaultdict(list)
        for each in () if self.workspace.is_pairwise else self._opinions:
            for key, score in (each.scores or {}).items():
                if isinstance(score, int | float) and isfinite(score):
                    found[key].append((score, each.verdict))
        return dict(found)

    @property
    def _opinions(self) -> list[JudgmentRecord | LabelRecord]:
        return [each for record in self.guessed.sampled for each in (*(record.judgments or ()), *record.labels)]


def _is_unread(sent: Sent) -> bool:
    return (sent.lowest is not None or bool(sent.categories)) and not sent.gives_verdicts


def _holds_scores(column: Column) -> bool:
    values = answers_in(column)
    return bool(values) and all(is_bare_score(Statement("judge", column.name, value)) for value in values)


def _is_a_grade(column: Column) -> bool:
    words = {str(value) for value in column.examples if not cells.is_number(value)}
    return len(words) <= MOST_CATEGORIES and _holds_scores(column)


def _holds_labels(column: Column, subjects: set[str]) -> bool:
    """People's numbers or categories. A column that is a rater's own, or holds names or reasons, is read as it is."""
    target = target_named(column.target)
    # `human_eval_2` is no second rater's where it stands beside `eval_2`.
    subject = subject_of_column(column)
    is_paired = column.guessed and subject in subjects - {""}
    if subject.isdigit() and not column.stated and (column.target == "" or (target and target.by)):
        return False
    if target and (target.part != "label" or (target.by and not is_paired) or not target.decides):
        return False
    is_theirs = column.by == "person" or (column.by == "unknown" and is_a_persons(column.evaluator or column.name))
    return is_theirs and _is_a_grade(column) and not column.name.startswith("unsigned.") and column.target != IGNORE


def _is_read_as_a_judges(column: Column) -> bool:
    target = target_named(column.target)
    return bool(target and (target.field == "judgments" or (target.part == "judgment" and target.decides)))


def _likely_judge(column: Column) -> str:
    """Another tool's score that may be anybody's, as one sent through its API, or a judge's yes that may be bad."""
    if not (column.stated or column.target) and is_a_judges(column.name) and _holds_yes_or_no(column):
        return f"score_by:{column.name}"
    is_open = column.stated and column.by == "unknown" and not column.target
    if not (is_open and _holds_scores(column)) or column.name.startswith(("unsigned.", "edited.")):
        return ""
    return (
        "verdict" if all(is_verdict(each) and not cells.is_yes_or_no(each) for each in answers_in(column)) else "score"
    )


def _likely_in_a_table(columns: list[Column], settled: set[str], has_a_judge: bool) -> dict[str, str]:
    """Columns that name no judge. Beside one that does, they must be named after an aspect such as toxicity."""
    open_columns = [each for each in columns if not each.stated and each.name not in settled]
    judges = [each for each in columns if _is_read_as_a_judges(each)]
    takes_any = not (judges or has_a_judge)
    if any(each.stated for each in columns) and not takes_any:
        return {}
    found = {}
    for each in open_columns:
        is_an_aspect = bool(aspect_in(each.name)) and not is_a_measure(each.name) and not is_a_persons(each.name)
        is_an_aspect = is_an_aspect and _is_a_grade(each)
        if each.target == KEEP and ((takes_any and _may_be_a_score(each)) or is_an_aspect):
            found[each.name] = f"score_by:{each.name}"
        elif not each.target and is_an_aspect and all(map(is_verdict, answers_in(each))):
            found[each.name] = f"{'score' if _holds_yes_or_no(each) else 'verdict'}_by:{each.name}"
    # Among others, `judge_correct` needs no further name.
    named = (each.name for each in judges if each.guessed and each.target == "verdict" and aspect_in(each.name))
    return found and found | {name: f"verdict_by:{name}" for name in named}


def _may_be_a_score(column: Column) -> bool:
    if _holds_yes_or_no(column):
        return not is_a_measure(column.name)
    return may_be_a_score(column.name, column.examples) and _are_small(column.examples)


def _holds_yes_or_no(column: Column) -> bool:
    values = answers_in(column)
    return 2 * sum(map(cells.is_yes_or_no, values)) > len(values)


def _are_small(values: list[Any]) -> bool:
    return all(0 <= cells.as_number(value) <= 10 for value in values if cells.is_number(value))
