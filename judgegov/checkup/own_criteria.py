"""Criteria for a file that scores some of its own. Its author says which scores pass."""

from collections.abc import Sequence
from math import ceil, floor
from typing import Any

from django import forms
from django.db import transaction

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.errors import Refused
from judgegov.checkup.survey import Survey
from review.criteria.actions import publish, replace_draft
from review.criteria.queries import current_criteria
from review.criteria.starters import STARTERS
from review.criteria.table import Criterion, Table, build_table, parse_table
from review.teams.directions import shown_by_people
from review.teams.forms import DIRECTIONS

USUAL_SCALES = ((0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100))


class CriterionRow(forms.Form):
    lowest = forms.IntegerField(error_messages={"required": "Give the lowest score of the scale."})
    highest = forms.IntegerField(error_messages={"required": "Give the highest score of the scale."})
    direction = forms.ChoiceField(
        choices=DIRECTIONS.items(), error_messages={"required": "Say whether high or low scores pass."}
    )
    mark = forms.FloatField(
        widget=forms.NumberInput({"placeholder": "Pass mark"}),
        error_messages={"required": "Give the pass mark that you use."},
    )
    critical = forms.BooleanField(required=False, initial=True)

    def __init__(self, key: str, scored: Sequence[tuple[float, str | None]], data: Any) -> None:
        super().__init__(data, prefix=f"criterion-{key.encode().hex()}", use_required_attribute=False)
        self.key, self.seen = key, (min(score for score, _ in scored), max(score for score, _ in scored))
        self.initial = dict(zip(("lowest", "highest"), _scale_around(*self.seen), strict=True))
        if shown := shown_by_people(key, scored):
            self.initial["direction"] = "passes_from" if shown.high_passes else "passes_up_to"
        questions = {"lowest": "lowest score", "highest": "highest score", "direction": "passes with"}
        for name, question in (questions | {"mark": "pass mark", "critical": "critical"}).items():
            self.fields[name].widget.attrs["aria-label"] = f"{key}: {question}"

    def clean_direction(self) -> None:
        if self.cleaned_data["direction"] == "passes_up_to":
            raise forms.ValidationError(
                f"On a criterion, high scores pass. Bring {self.key} as a judge's own score, where low can pass: in a"
                f" table, as a column {self.key}_score; in a record, as the “score” of a judge of that name."
            )

    @property
    def criterion(self) -> dict[str, Any]:
        given = self.cleaned_data
        scale = given["lowest"], given["highest"]
        return {"key": self.key, "scale": scale, "pass_mark": given["mark"], "critical": given["critical"]}


class CriteriaForm(forms.Form):
    """A row for each criterion that the file scores, or else a whole table."""

    criteria = forms.CharField(
        label="A criteria table (YAML)",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 12, "class": "mono"}),
        help_text="It takes the place of the rows above.",
    )

    def __init__(self, survey: Survey, data: Any) -> None:
        super().__init__(data)
        self.kept, self.is_pasted = _kept(survey), bool(data and data.get("criteria", "").strip())
        answers, kept = None if self.is_pasted else data, {each.key for each in self.kept}
        self.rows = [CriterionRow(key, scored, answers) for key, scored in survey.scores.items() if key not in kept]

    def is_valid(self) -> bool:
        return super().is_valid() and (self.is_pasted or all(row.is_valid() for row in self.rows))

    def table(self) -> Table:
        if self.is_pasted:
            return parse_table(self.cleaned_data["criteria"])
        return build_table({"criteria": [*(row.criterion for row in self.rows), *self.kept]})


def can_be_drafted(survey: Survey) -> bool:
    """Not where the workspace knows them all, or where their names and scores make no table."""
    if survey.scores.keys() <= current_criteria(survey.workspace).table.by_key.keys():
        return False
    rows = CriteriaForm(survey, None).rows
    scales = {row.key: (row.initial["lowest"], row.initial["highest"]) for row in rows}
    trial = [{"key": key, "scale": scale, "pass_mark": scale[1]} for key, scale in scales.items()]
    try:
        build_table({"criteria": [*trial, *_kept(survey)]})
    except Refused:
        return False
    return True


def _kept(survey: Survey) -> list[Criterion]:
    """A starter's pass marks are not the file's, and people would have to rate its other criteria for no judge."""
    present = current_criteria(survey.workspace).table
    is_starter = any(present == starter.table for starter in STARTERS)
    only_named = survey.scored_criteria - survey.scores.keys()
    return [each for each in present.criteria if not is_starter or each.key in only_named]


def _scale_around(lowest: float, highest: float) -> tuple[int, int]:
    seen = floor(lowest), ceil(highest)
    return next((each for each in USUAL_SCALES if each[0] <= seen[0] and seen[1] <= each[1]), seen)


@transaction.atomic
def adopt_criteria(*, actor: Actor, workspace: Workspace, table: Table) -> None:
    replace_draft(actor=actor, workspace=workspace, table=table)
    publish(actor=actor, workspace=workspace)
