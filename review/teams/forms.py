from collections.abc import Sequence
from typing import Any

from django import forms

from judgegov.base.access.models import Workspace
from review.authority.state import Authority
from review.cases.spellings import is_no_verdict, is_verdict, normalise_verdict, truth_of
from review.criteria.queries import current_criteria
from review.criteria.starters import STARTERS
from review.criteria.table import Criterion, Table
from review.judges.marks import PassMark
from review.judges.models import Judge, JudgeState
from review.judges.queries import has_spoken
from review.teams.actions import Assignment
from review.teams.directions import Direction, shown_by_people
from review.teams.sent import (
    Sent,
    assignable,
    criteria_named_after,
    key_for,
    labelled_scores,
    likely_criterion,
    sent_by,
)

# No key of a criterion starts with a colon.
LATER, WHOLE, NEW, NEW_MINOR = ":later", ":whole", ":new", ":minor"
DIRECTIONS = {"": "Choose…", "passes_from": "At least", "passes_up_to": "At most"}
TRUE_OR_FALSE = {"": "Choose…", "passes_from": "1 or true", "passes_up_to": "0 or false"}
SIDES = {"": "Choose…", "passing": "Passes", "failing": "Fails", "neither": "No verdict"}


def _title_of(criterion: Criterion) -> str:
    return criterion.title + (" (critical)" if criterion.critical else "")


class JudgeRow(forms.Form):
    """One judge: its criterion, and what passes.

    A wrong direction would turn failures into approvals, so one is filled in only where it is `shown`. A pass mark
    never is: one that was fitted on the labels could not be tested on them.
    """

    unused: tuple[str | None, ...] = (None, LATER)  # The choices that need no pass mark.
    criterion = forms.ChoiceField()
    direction = forms.ChoiceField(choices=DIRECTIONS.items(), required=False)
    mark = forms.FloatField(required=False, widget=forms.NumberInput({"placeholder": "Pass mark"}))

    def __init__(
        self,
        judge: Judge,
        table: Table,
        is_alone: bool,
        data: Any,
        sent: Sent,
        prefix: str,
        shown: Direction | None = None,
    ) -> None:
        super().__init__(data, prefix=prefix)
        self.judge, self.sent, mark = judge, sent, judge.pass_mark
        self.is_open = not (mark or sent.gives_verdicts)
        self.shown = None if mark else sent.direction or shown
        self.is_true_or_false = sent.is_true_or_false and self.is_open
        self.initial = {"criterion": self._suggested(table, is_alone)}
        for direction, high_passes in (("passes_from", True), ("passes_up_to", False)):
            if getattr(mark, direction) is not None or (self.shown and self.shown.high_passes == high_passes):
                self.initial |= {"direction": direction, "mark": getattr(mark, direction)}
        if self.is_true_or_false:
            self.fields["direction"].choices = TRUE_OR_FALSE  # type: ignore[attr-defined]
        self.may_differ = bool(judge.pk and judge.criterion and sent.is_on_the_criteria and mark.passes_up_to is None)
        if self.may_differ:
            self.fields["direction"].choices = {"passes_from": DIRECTIONS["passes_from"]}  # type: ignore[attr-defined]
        new = {NEW: f"A new criterion, “{judge.name}”", NEW_MINOR: "A new criterion, not critical"}
        self.fields["criterion"].choices = {  # type: ignore[attr-defined]
            **({} if judge.criterion or judge.state.mode == JudgeState.Mode.LIVE else {LATER: "Leave it as it is"}),
            WHOLE: "The whole case",
            **{each.key: _title_of(each) for each in table.criteria},
            **({} if key_for(judge.name) in table.by_key else new),
        }
        for number, category in enumerate(self.sent.categories):
            self.fields[f"category-{number}"] = forms.ChoiceField(label=category, choices=SIDES, required=False)
            self.initial[f"category-{number}"] = self._side_of(category)
        for name, question in (("criterion", "answers for"), ("direction", "passes with"), ("mark", "pass mark")):
            self.fields[name].widget.attrs["aria-label"] = f"{judge.name}: {question}"

    def _side_of(self, category: str) -> str:
        if not self.is_open:
            listed = (side for side in ("passing", "failing") if category in getattr(self.judge.pass_mark, side))
            return next(listed, "neither")
        if (truth := truth_of(category)) is not None:
            return "" if self.shown is None else "passing" if truth == self.shown.high_passes else "failing"
        if is_verdict(category):
            return {"pass": "passing", "fail": "failing"}.get(normalise_verdict(category) or "", "")
        return "neither" if is_no_verdict(category) else ""

    def _suggested(self, table: Table, is_alone: bool) -> str:
        judge, sent = self.judge, self.sent
        if judge.criterion in table.by_key:
            return judge.criterion
        if judge.state.mode == JudgeState.Mode.LIVE and (is_alone or sent.gives_verdicts):
            return WHOLE
        if len(sent.criteria) > 1 or judge.parent_id or judge.state.mode == JudgeState.Mode.PANEL:
            return LATER
        if likely := likely_criterion(judge.name, sent, table):
            return likely
        has_scores = sent.lowest is not None or sent.categories
        return WHOLE if is_alone else NEW if has_scores and not judge.pass_mark else LATER

    @property
    def categories(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name.startswith("category-")]

    def offer(self, choice: str, label: str) -> None:
        """One more answer, which needs no pass mark."""
        field: Any = self.fields["criterion"]
        field.choices, self.unused = [*field.choices, (choice, label)], (*self.unused, choice)

    @property
    def is_used(self) -> bool:
        return self.cleaned_data.get("criterion") not in self.unused

    def clean(self) -> None:
        given = self.cleaned_data
        if not self.is_used or self.errors:
            return
        direction, sides = given.get("direction"), [given.get(field.name) for field in self.categories]
        if self.is_true_or_false and direction and given["mark"] is None:
            given["mark"] = int(direction == "passes_from")
        needs_mark = self.sent.lowest is not None and not self.sent.gives_verdicts
        if (needs_mark or given["mark"] is not None) and not direction:
            which = "true or false passes" if self.is_true_or_false else "high or low scores pass"
            self.add_error("direction", f"Say whether {which} for {self.judge.name}.")
        elif needs_mark and given["mark"] is None:
            self.add_error("mark", f"Give the pass mark that you use for {self.judge.name}.")
        elif self.is_open and (unsaid := [each for each in self.categories if not given.get(each.name)]):
            self.add_error(unsaid[0].name, f"Say what “{unsaid[0].label}” means.")
        elif set(sides) == {"neither"} and self.sent.lowest is None and not self.sent.gives_verdicts:
            self.add_error(self.categories[0].name, "Say which categories pass.")

    def answer(self) -> tuple[Assignment | None, list[Criterion]]:
        """What was asked for, and the criterion to make for it."""
        choice = self.cleaned_data["criterion"]
        if not self.is_used:
            return None, []
        made = criteria_named_after([self.judge.name], critical=choice == NEW) if choice in (NEW, NEW_MINOR) else []
        criterion = made[0].key if made else "" if choice == WHOLE else choice
        return Assignment(judge=self.judge.name, criterion=criterion, **dict(self.pass_mark)), made

    @property
    def pass_mark(self) -> PassMark:
        given = self.cleaned_data
        mark: dict[str, Any] = {given["direction"] or "passes_from": given["mark"]}
        for side in ("passing", "failing"):
            unseen = [each for each in getattr(self.judge.pass_mark, side) if each not in self.sent.categories]
            mark[side] = [*unseen, *(field.label for field in self.categories if given[field.name] == side)]
        return PassMark(**mark)


def _row_of(judge: Judge, table: Table, is_alone: bool, data: Any) -> JudgeRow:
    """Among several judges, a label on the whole case may follow another judge's criterion."""
    sent, shown = sent_by(judge), None
    if is_alone and not (judge.pass_mark or sent.gives_verdicts):
        shown = shown_by_people(judge.name, labelled_scores(judge))
    return JudgeRow(judge, table, is_alone, data, sent, f"judge-{judge.pk}", shown)


class TeamForm(forms.Form):
    """A row for each judge. Its own errors are those of the action."""

    drop = forms.BooleanField(label="Remove the starting criteria that no judge answers for", required=False)

    def __init__(self, workspace: Workspace, data: Any = None) -> None:
        super().__init__(data)
        table, judges = current_criteria(workspace).table, assignable(workspace)
        # A judge that arrived while the page was open is not in what was sent, and is left as it is.
        shown = [each for each in judges if data is None or f"judge-{each.pk}-criterion" in data]
        self.rows: Sequence[JudgeRow] = [_row_of(judge, table, len(judges) == 1, data) for judge in shown]

        self.spare = self._spare(workspace, table)
        self.fields["drop"].help_text = (
            f"They are {', '.join(map(_title_of, self.spare))}. Once they are removed, nobody checks answers for them."
            " If they stay, people rate them too, and the judges approve nothing while a critical one has no judge."
        )
        # Whoever has edited the criteria, rated by them or assigned judges beside them has chosen to keep these.
        is_untouched = any(table == starter.table for starter in STARTERS) and not any(x.criterion for x in judges)
        self.initial["drop"] = is_untouched and not workspace.reviews.filter(ratings__isnull=False).exists()

    def _spare(self, workspace: Workspace, table: Table) -> list[Criterion]:
        """A starter's criteria that no judge has to do with, while a team forms and nobody decides by them."""
        authority = Authority(workspace)
        suggested = {row.initial["criterion"] for row in self.rows}
        if authority.grant or suggested <= {WHOLE, LATER}:
            return []
        if authority.live and not authority.members and has_spoken(authority.live) and WHOLE in suggested:
            return []
        used = {key for row in self.rows for key in row.sent.criteria} | {row["criterion"].value() for row in self.rows}
        used |= suggested  # The page did not name these, so a row that was changed must not remove one.
        starting = [each for starter in STARTERS for each in starter.table.criteria]
        return [each for each in table.criteria if each in starting and each.key not in used]

    @property
    def dropped(self) -> list[str]:
        return [each.key for each in self.spare] if self["drop"].value() else []

    def is_valid(self) -> bool:
        return super().is_valid() and all(row.is_valid() for row in self.rows)

    def answers(self) -> dict[str, Any]:
        """The arguments of `assign`."""
        answers = [row.answer() for row in self.rows]
        made = {criterion.key: criterion for _, own in answers for criterion in own}
        assignments = [asked for asked, _ in answers if asked is not None]
        return {
            "assignments": assignments,
            "new_criteria": list(made.values()),
            "dropped_criteria": self.dropped if any(each.criterion for each in assignments) else [],
        }
