"""The questions about the judges and people's labels of a file or a tool, asked before its cases are imported."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from judgegov.base.access.models import Workspace
from review.cases.records import CaseRecord, JudgmentRecord
from review.cases.spellings import is_no_verdict, is_verdict
from review.criteria.queries import current_criteria
from review.criteria.starters import STARTERS
from review.criteria.table import NO_CRITERIA, Criterion, Table, build_table
from review.imports.formats import cells
from review.imports.formats.columns import IGNORE
from review.imports.formats.mapping import Column
from review.imports.formats.opinions import says_yes_is_good, subject_of
from review.imports.formats.reading import FORMAT_NAMES
from review.imports.formats.statements import YES_IS_GOOD
from review.judges.marks import PassMark
from review.judges.models import Judge, JudgeState
from review.teams.actions import Assignment
from review.teams.directions import Direction, shown_by_people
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

    def read_with(self, mapping: dict[str, str]) -> Sequence[CaseRecord]: ...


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


def _speaks_for_itself(column: Column) -> bool:
    values = answers_in(column)
    is_open = any(map(cells.is_yes_or_no, values)) and not says_yes_is_good(column.evaluator or column.name)
    return all(map(is_verdict, values)) and not is_open


def _stated_by_name(name: str, sent: Sent) -> Direction | None:
    """A true under `correct` is a pass by its very words. A number under that name could be anything."""
    is_yes_or_no = sent.is_true_or_false or (sent.lowest is None and any(map(cells.is_yes_or_no, sent.categories)))
    return Direction(True, "") if is_yes_or_no and says_yes_is_good(name) else None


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
        name, held = column.name, held_in(column)
        shown = _stated_by_name(column.evaluator or name, held)
        super().__init__(_stand_in(name), NO_CRITERIA, False, data, held, _prefix("people", name), shown)
        self.fields["criterion"].choices = {  # type: ignore[attr-defined]
            LATER: "Leave them out",
            WHOLE: "The whole case",
            **{f"judge:{judge}": f"What {judge} judges" for judge in judges},
        }
        self.initial["criterion"] = about

    @property
    def is_used(self) -> bool:
        return super().is_used and not self.data.get("skip_labels")

    def criterion_among(self, criteria: dict[str, Criterion | None]) -> Criterion | None:
        return criteria.get(self.cleaned_data["criterion"].removeprefix("judge:"))

    def check_against(self, criteria: dict[str, Criterion | None]) -> None:
        """Scores on a criterion's own scale are stored as they are, so another pass mark would be ignored."""
        found = self.criterion_among(criteria)
        if self.is_used and found and found.scale != (0, 1) and self.pass_mark.passes_from != found.pass_mark:
            scale = f"“{found.title}” is scored {found.scale[0]} to {found.scale[1]}"
            self.add_error("mark", f"{scale} and passes with at least {found.pass_mark:g}. Say so, or leave these out.")

    def target(self, criteria: dict[str, Criterion | None]) -> str:
        """`criteria` has each assigned judge's, and None for a judge of the whole case."""
        choice, mark = self.cleaned_data["criterion"], self.pass_mark
        if not self.is_used or (choice != WHOLE and choice.removeprefix("judge:") not in criteria):
            return IGNORE
        if (criterion := self.criterion_among(criteria)) is None:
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
    """A row for each judge and each column of labels, with its likely criterion filled in."""

    def __init__(self, survey: Surveyed, data: Any) -> None:
        self.survey, self.present = survey, current_criteria(survey.workspace).table
        # People would have to rate a starter's criteria too, and no judge answers for them.
        is_starter = any(self.present == starter.table for starter in STARTERS)
        self.kept = NO_CRITERIA if is_starter and survey.is_a_team and not survey.scored_criteria else self.present
        self.about = about = {column.name: self._likely_about(column) for column in survey.people}
        self.tested = {choice.removeprefix("judge:") for choice in about.values()} & survey.judges.keys()
        names = [_prefix("judge", name) for name in survey.judges] + [_prefix("people", name) for name in about]
        # Rows that were not on the page that was sent must be seen first.
        self.data = data if data and all(f"{name}-criterion" in data for name in names) else None
        self.judges = Rows([self._judge_row(name) for name in survey.judges])
        tested = list(survey.judges) if survey.is_a_team else []
        self._columns = [PeopleRow(each, tested, about[each.name], self.data) for each in survey.people]
        self.people = Rows(self._columns)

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

    @cached_property
    def _labelled(self) -> Sequence[CaseRecord]:
        """Each column whose labels need no explaining is read as a rater of its name."""
        plain = {each.name for each in self.survey.people if _speaks_for_itself(each)}
        return self.survey.read_with({name: f"label_by:{name}" if name in plain else IGNORE for name in self.about})

    def _shown_by_people(self, name: str) -> Direction | None:
        """Among several judges, a label on the whole case may follow another judge's criterion."""
        wanted = f"judge:{name}" if self.survey.is_a_team else WHOLE
        scored = []
        for case in self._labelled:
            scores = {said.score for said in case.judgments or () if said.judge == name}
            verdicts = {each.verdict for each in case.labels if self.about.get(each.rater, WHOLE) == wanted}
            if len(scores) == len(verdicts) == 1:
                scored.append((scores.pop(), verdicts.pop()))
        return shown_by_people(name, scored)

    def _judge_row(self, name: str) -> JudgeRow:
        survey, sent = self.survey, self.survey.judges[name]
        shown = None if sent.gives_verdicts else self._shown_by_people(name) or _stated_by_name(name, sent)
        row = JudgeRow(_stand_in(name), self.kept, False, self.data, sent, _prefix("judge", name), shown)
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
        if not all(row.is_valid() for row in (*self.judges.rows, *self.people.rows)):
            return False
        *_, criteria = self._answers()
        for row in self._columns:
            row.check_against(criteria)
        return not any(row.errors for row in self._columns)

    def _answers(self) -> tuple[list[Assignment], dict[str, Criterion], dict[str, Criterion | None]]:
        """The assignments, the workspace's criteria after them by key, and each assigned judge's."""
        answers = [(asked, made) for asked, made in (row.answer() for row in self.judges.rows) if asked is not None]
        assignments = [asked for asked, _ in answers]
        by_key = self.kept.by_key | {each.key: each for _, made in answers for each in made}
        return assignments, by_key, {each.judge: by_key.get(each.criterion or "") for each in assignments}

    def setup(self) -> Setup:
        assignments, by_key, criteria = self._answers()
        mapping = {row.judge.name: row.target(criteria) for row in self._columns}
        is_new = by_key and by_key != self.present.by_key
        table = build_table({"criteria": list(by_key.values())}) if is_new else None
        return Setup(assignments, table, mapping)
