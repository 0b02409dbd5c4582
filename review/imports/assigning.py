"""The questions about the judges and people's labels of a file or a tool, asked before its cases are imported."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from judgegov.base.access.models import Workspace
from review.cases.records import JudgmentRecord
from review.cases.spellings import is_no_verdict
from review.criteria.queries import current_criteria
from review.criteria.starters import STARTERS
from review.criteria.table import NO_CRITERIA, Criterion, Table, build_table
from review.imports.formats import cells
from review.imports.formats.columns import IGNORE
from review.imports.formats.mapping import Column
from review.imports.formats.opinions import subject_of
from review.imports.formats.reading import FORMAT_NAMES
from review.imports.formats.statements import YES_IS_GOOD
from review.judges.marks import PassMark
from review.judges.models import Judge, JudgeState
from review.teams.actions import Assignment
from review.teams.forms import LATER, NEW, NEW_MINOR, WHOLE, JudgeRow
from review.teams.sent import Sent, likely_criterion, summary_of

_OVERALL = {"", "overall", "overall_quality", "final", "decision", "approve", "accept"}


class Surveyed(Protocol):
    """What the first cases show."""

    workspace: Workspace
    people: list[Column]

    @property
    def judges(self) -> dict[str, Sent]: ...

    @property
    def graders(self) -> list[str]: ...

    @property
    def is_a_team(self) -> bool: ...

    @property
    def scored_criteria(self) -> set[str]: ...


def is_code(judge: str) -> bool:
    """A tool's check in code, such as `promptfoo/regex`."""
    return "/" in judge and judge.partition("/")[0] in (*FORMAT_NAMES, "pydantic-evals")


def subject_of_column(column: Column) -> str:
    return subject_of(column.evaluator or column.name)


def held_in(column: Column) -> Sent:
    given = (JudgmentRecord(judge="person", score=_as_score(value)) for value in answers_in(column))
    return summary_of([as_row(each) for each in given])


def as_row(said: JudgmentRecord) -> tuple[float | None, str, Any, str | None]:
    number, category = (None, said.score) if isinstance(said.score, str) else (said.score, "")
    return number, category, said.scores, said.verdict


def _as_score(value: Any) -> Any:
    return cells.as_number(value) if cells.is_number(value) else value


def answers_in(column: Column) -> list[Any]:
    return [value for value in column.examples if not is_no_verdict(value)]


@dataclass(frozen=True)
class Setup:
    """What the answers come to. Without `criteria`, the workspace's stay."""

    assignments: Sequence[Assignment]
    criteria: Table | None
    mapping: dict[str, str]


def _stand_in(name: str) -> Judge:
    judge = Judge(name=name)
    judge.state = JudgeState()
    return judge


def _prefix(kind: str, name: str) -> str:
    return f"{kind}-{name.encode().hex()}"


class PeopleRow(JudgeRow):
    """A column of people's labels: which judge it tests, and which of its values pass."""

    def __init__(self, column: Column, judges: Sequence[str], about: str, data: Any) -> None:
        name = column.name
        super().__init__(_stand_in(name), NO_CRITERIA, False, data, held_in(column), _prefix("people", name))
        self.fields["criterion"].choices = {  # type: ignore[attr-defined]
            LATER: "Leave them out",
            WHOLE: "The whole case",
            **{f"judge:{judge}": f"What {judge} judges" for judge in judges},
        }
        self.initial["criterion"] = about

    def target(self, criteria: dict[str, Criterion | None]) -> str:
        """`criteria` has each assigned judge's, and None for a judge of the whole case."""
        choice, mark = self.cleaned_data["criterion"], self.pass_mark
        judge = choice.removeprefix("judge:")
        if choice != WHOLE and judge not in criteria:
            return IGNORE
        if (criterion := criteria.get(judge)) is None:
            return f"label_{_rule(mark)}"
        # A criterion with a longer scale is the user's own, and people scored on that.
        return f"label:{criterion.key}" + (f":{_rule(mark)}" if criterion.scale == (0, 1) else "")


def _rule(mark: PassMark) -> str:
    if mark.passes_from is not None:
        return f"from:{mark.passes_from}"
    if mark.passes_up_to is not None:
        return f"up_to:{mark.passes_up_to}"
    return f"either:{'|'.join(mark.passing)}/{'|'.join(mark.failing)}"


@dataclass(frozen=True)
class Rows:
    rows: Sequence[JudgeRow]


class AssigningForm:
    """A row for each judge and each column of labels, filled in with what seems likely."""

    def __init__(self, survey: Surveyed, data: Any) -> None:
        self.survey, self.present = survey, current_criteria(survey.workspace).table
        # People would have to rate a starter's criteria too, and no judge answers for them.
        is_starter = any(self.present == starter.table for starter in STARTERS)
        self.kept = NO_CRITERIA if is_starter and survey.is_a_team and not survey.scored_criteria else self.present
        about = {column.name: self._likely_about(column) for column in survey.people}
        self.tested = {choice.removeprefix("judge:") for choice in about.values()} & survey.judges.keys()
        names = [_prefix("judge", name) for name in survey.judges] + [_prefix("people", name) for name in about]
        # Rows that were not on the page that was sent must be seen first.
        self.data = data if data and all(f"{name}-criterion" in data for name in names) else None
        self.judges = Rows([self._judge_row(name) for name in survey.judges])
        tested = list(survey.judges) if survey.is_a_team else []
        self.people = Rows([PeopleRow(each, tested, about[each.name], self.data) for each in survey.people])

    @property
    def untested(self) -> list[str]:
        """The judges that people's labels leave out, where they test others."""
        return [name for name in self.survey.graders if self.tested and name not in self.tested]

    def _likely_about(self, column: Column) -> str:
        subject, survey = subject_of_column(column), self.survey
        same = [name for name in survey.judges if subject and subject_of(name) == subject]
        if same and survey.is_a_team:
            return f"judge:{same[0]}"
        is_overall = subject in _OVERALL or YES_IS_GOOD.fullmatch(subject) or column.target.startswith("label")
        return WHOLE if same or is_overall else LATER

    def _judge_row(self, name: str) -> JudgeRow:
        survey, sent = self.survey, self.survey.judges[name]
        row = JudgeRow(_stand_in(name), self.kept, False, self.data, sent, _prefix("judge", name))
        if (is_code(name) and name not in survey.graders) or (survey.is_a_team and len(sent.criteria) > 1):
            row.initial["criterion"] = LATER
        elif survey.is_a_team:
            # A label that skips a critical criterion can't be stored.
            new = NEW_MINOR if name in self.untested else NEW
            row.initial["criterion"] = likely_criterion(name, sent, self.kept) or new
        else:
            row.initial["criterion"] = WHOLE
        return row

    def is_valid(self) -> bool:
        return all(row.is_valid() for row in (*self.judges.rows, *self.people.rows))

    def setup(self) -> Setup:
        answers = [(asked, made) for asked, made in (row.answer() for row in self.judges.rows) if asked is not None]
        assignments = [asked for asked, _ in answers]
        by_key = self.kept.by_key | {each.key: each for _, made in answers for each in made}
        criteria = {each.judge: by_key.get(each.criterion or "") for each in assignments}
        mapping = {row.judge.name: row.target(criteria) for row in self.people.rows if isinstance(row, PeopleRow)}
        is_new = by_key and by_key != self.present.by_key
        table = build_table({"criteria": list(by_key.values())}) if is_new else None
        return Setup(assignments, table, mapping)
