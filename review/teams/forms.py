from collections.abc import Sequence
from typing import Any

from django import forms

from judgegov.base.access.models import Workspace
from review.criteria.queries import current_criteria
from review.criteria.table import Criterion, Table
from review.judges.marks import PassMark
from review.judges.models import Judge, JudgeState
from review.teams.actions import Assignment
from review.teams.sent import Sent, assignable, criteria_named_after, key_for, likely_criterion, likely_mark, sent_by

# No key of a criterion starts with a colon.
LATER, WHOLE, NEW, NEW_MINOR = ":later", ":whole", ":new", ":minor"
DIRECTIONS = {"passes_from": "At least", "passes_up_to": "At most"}


class JudgeRow(forms.Form):
    """One judge: its criterion, and what passes. What nobody has said yet is filled in with a suggestion."""

    unused: tuple[str | None, ...] = (None, LATER)  # The choices that need no pass mark.
    criterion = forms.ChoiceField()
    direction = forms.ChoiceField(choices=DIRECTIONS.items(), required=False)
    mark = forms.FloatField(required=False)

    def __init__(self, judge: Judge, table: Table, is_alone: bool, data: Any, sent: Sent, prefix: str) -> None:
        super().__init__(data, prefix=prefix)
        self.judge, self.sent = judge, sent
        mark = judge.pass_mark or likely_mark(judge.name, self.sent)
        direction = "passes_from" if mark.passes_up_to is None else "passes_up_to"
        self.initial = {"criterion": self._suggested(table, is_alone), "direction": direction}
        self.initial["mark"] = getattr(mark, direction)
        new = {NEW: f"A new criterion, “{judge.name}”", NEW_MINOR: "A new criterion, not critical"}
        self.fields["criterion"].choices = {  # type: ignore[attr-defined]
            **({} if judge.criterion or judge.state.mode == JudgeState.Mode.LIVE else {LATER: "Leave it as it is"}),
            WHOLE: "The whole case",
            **{each.key: each.title + (" (critical)" if each.critical else "") for each in table.criteria},
            **({} if key_for(judge.name) in table.by_key else new),
        }
        for number, category in enumerate(self.sent.categories):
            choices = {"": "No verdict", "passing": "Passes", "failing": "Fails"}
            self.fields[f"category-{number}"] = forms.ChoiceField(label=category, choices=choices, required=False)
            self.initial[f"category-{number}"] = next((x for x in choices if x and category in getattr(mark, x)), "")
        for name, question in (("criterion", "answers for"), ("direction", "passes with"), ("mark", "pass mark")):
            self.fields[name].widget.attrs["aria-label"] = f"{judge.name}: {question}"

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

    def clean(self) -> None:
        is_used = self.cleaned_data.get("criterion") not in self.unused
        lacks_mark = self.cleaned_data.get("mark") is None and "mark" not in self.errors
        if is_used and lacks_mark and self.sent.lowest is not None and not self.sent.gives_verdicts:
            self.add_error("mark", "Say which scores pass.")
        sides = [self.cleaned_data.get(field.name) for field in self.categories]
        if is_used and sides and not any(sides) and self.sent.lowest is None and not self.sent.gives_verdicts:
            self.add_error("mark", "Say which categories pass.")

    def answer(self) -> tuple[Assignment | None, list[Criterion]]:
        """What was asked for, and the criterion to make for it."""
        choice = self.cleaned_data["criterion"]
        if choice == LATER:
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


class TeamForm(forms.Form):
    """A row for each judge. Its own errors are those of the action."""

    def __init__(self, workspace: Workspace, data: Any = None) -> None:
        super().__init__(data)
        table, judges = current_criteria(workspace).table, assignable(workspace)
        # A judge that arrived while the page was open is not in what was sent, and is left as it is.
        shown = [each for each in judges if data is None or f"judge-{each.pk}-criterion" in data]
        self.rows: Sequence[JudgeRow] = [
            JudgeRow(judge, table, len(judges) == 1, data, sent_by(judge), f"judge-{judge.pk}") for judge in shown
        ]

    def is_valid(self) -> bool:
        return super().is_valid() and all(row.is_valid() for row in self.rows)

    def answers(self) -> dict[str, Any]:
        """The arguments of `assign`."""
        answers = [row.answer() for row in self.rows]
        made = {criterion.key: criterion for _, own in answers for criterion in own}
        return {
            "assignments": [asked for asked, _ in answers if asked is not None],
            "new_criteria": list(made.values()),
        }
