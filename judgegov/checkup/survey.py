"""Who speaks in a file that is not imported yet: its judges with their scales, and the columns of people's labels."""

from collections import defaultdict
from copy import copy
from dataclasses import replace
from functools import cached_property
from math import isfinite
from typing import Any

from review.cases.records import JudgmentRecord, LabelRecord
from review.cases.spellings import is_verdict
from review.criteria.queries import current_criteria
from review.imports.assigning import answers_in, as_row, is_code, subject_of_column
from review.imports.formats import cells
from review.imports.formats.columns import IGNORE, KEEP, target_named
from review.imports.formats.mapping import Column
from review.imports.formats.opinions import is_a_persons, may_be_a_score, names_a_model, subject_of
from review.imports.formats.statements import Statement, is_bare_score
from review.imports.models import Upload
from review.imports.queries import UploadPreview, preview
from review.teams.sent import Sent, summary_of

MOST_PEOPLES_CATEGORIES = 8


class Survey:
    """Reads the file's first rows as if its open questions had their likeliest answers, for its author to confirm."""

    def __init__(self, upload: Upload) -> None:
        self.upload, self.workspace, self.as_it_stands = upload, upload.workspace, preview(upload)
        columns = self.as_it_stands.columns
        self.people = [each for each in columns if _holds_labels(each)]
        others = [each for each in columns if each not in self.people]
        self.guesses = {each.name: target for each in others if (target := _likely_judge(each))}
        if not any(_is_a_judges(each) for each in others) and not self.guesses:
            self.guesses = _likely_scores(others, upload.choices.get("mapping", {}))

    @cached_property
    def guessed(self) -> UploadPreview:
        """With the guesses, and without people's columns, which can't be read until their criteria exist."""
        if not (mapping := self.guesses | {each.name: IGNORE for each in self.people}):
            return self.as_it_stands
        draft = copy(self.upload)
        draft.choices = draft.choices | {"mapping": draft.choices.get("mapping", {}) | mapping}
        found, theirs = preview(draft), {each.name for each in self.people}
        return replace(found, columns=[each for each in found.columns if each.name not in theirs])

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
        if len(names) < 2 or all(names_a_model([name]) and "(" not in name for name in names):
            return False
        labelled = {subject_of_column(each) for each in self.people} - {""}
        return bool(
            any(each.stated for each in self.guessed.columns)
            or any(map(_is_unread, sent))
            or len({each.criteria[0] for each in sent if len(each.criteria) == 1}) > 1
            or labelled.intersection(map(subject_of, names))
        )

    @cached_property
    def needs_assigning(self) -> bool:
        if self.upload.workspace.is_pairwise:
            return False
        return self.is_a_team or any(_is_unread(self.judges[name]) for name in self.graders)

    @property
    def shown(self) -> UploadPreview:
        return self.guessed if self.needs_assigning else self.as_it_stands

    @property
    def unsigned(self) -> list[str]:
        """The columns taken for a judge's although the file doesn't say whose they are."""
        return list(self.guesses)

    @property
    def scored_criteria(self) -> set[str]:
        return {key for each in self._opinions for key in (*(each.scores or ()), *each.criteria)}

    @property
    def unknown_criteria(self) -> dict[str, list[float]]:
        """The scores that the file gives on criteria that the workspace lacks."""
        known, found = current_criteria(self.workspace).table.by_key, defaultdict(list)
        for each in () if self.workspace.is_pairwise else self._opinions:
            for key, score in (each.scores or {}).items():
                if key not in known and isinstance(score, int | float) and isfinite(score):
                    found[key].append(score)
        return dict(found)

    @property
    def _opinions(self) -> list[JudgmentRecord | LabelRecord]:
        return [each for record in self.guessed.sampled for each in (*(record.judgments or ()), *record.labels)]


def _is_unread(sent: Sent) -> bool:
    return (sent.lowest is not None or bool(sent.categories)) and not sent.gives_verdicts


def _holds_scores(column: Column) -> bool:
    values = answers_in(column)
    return bool(values) and all(is_bare_score(Statement("judge", column.name, value)) for value in values)


def _holds_labels(column: Column) -> bool:
    """People's numbers or categories. A column that is a rater's own, or holds names or reasons, is read as it is."""
    target = target_named(column.target)
    if target and (target.part != "label" or target.by or not target.decides):
        return False
    is_theirs = column.by == "person" or (column.by == "unknown" and is_a_persons(column.evaluator or column.name))
    words = {str(value) for value in column.examples if not cells.is_number(value)}
    is_a_grade = len(words) <= MOST_PEOPLES_CATEGORIES and _holds_scores(column)
    return is_theirs and is_a_grade and not column.name.startswith("unsigned.") and column.target != IGNORE


def _is_a_judges(column: Column) -> bool:
    target = target_named(column.target)
    return bool(target and (target.field == "judgments" or (target.part == "judgment" and target.decides)))


def _likely_judge(column: Column) -> str:
    """Another tool's score that may be anybody's, as one sent through its API."""
    is_open = column.stated and column.by == "unknown" and not column.target
    if not (is_open and _holds_scores(column)) or column.name.startswith(("unsigned.", "edited.")):
        return ""
    return (
        "verdict" if all(is_verdict(each) and not cells.is_yes_or_no(each) for each in answers_in(column)) else "score"
    )


def _likely_scores(columns: list[Column], chosen: dict[str, str]) -> dict[str, str]:
    """In a table without a judge's column, those that are full of small numbers."""
    spare = (each for each in columns if each.target == KEEP and not each.stated and each.name not in chosen)
    numbers = (each for each in spare if may_be_a_score(each.name, each.examples))
    return {each.name: f"score_by:{each.name}" for each in numbers if _are_small(each.examples)}


def _are_small(values: list[Any]) -> bool:
    return all(0 <= cells.as_number(value) <= 10 for value in values if cells.is_number(value))
