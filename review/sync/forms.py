from dataclasses import replace
from typing import Any

from django import forms

from judgegov.base.ui.inputs import InputForm, Percent
from review.imports.assigning import AssigningForm, Setup
from review.imports.formats.columns import IGNORE
from review.imports.formats.mapping import Column
from review.imports.formats.meanings import UNSIGNED
from review.sync.inputs import SyncAddress, SyncChoices
from review.sync.queries import Sample
from review.sync.sources import SOURCES
from review.teams.forms import LATER, JudgeRow

OUT, AS_IT_IS = ":out", ":same"


class AddressForm(InputForm):
    model = SyncAddress
    tool = forms.ChoiceField(choices={key: source.title for key, source in SOURCES.items()})


class ChoicesForm(InputForm):
    model, omitted = SyncChoices, ("mapping", "paused")
    share = Percent(label="Percent of traces to keep", min_value=0.01, max_value=100, help_text="Drawn at random.")
    basis = forms.CharField(label="On this basis", required=False, help_text="A contract, a policy or a consent.")

    @property
    def choices(self) -> SyncChoices:
        """With every field of the page as given, so that one can be emptied."""
        return SyncChoices(**self.input.model_dump(include=set(self.fields)), paused=False)


class ScoresForm(AssigningForm):
    """The questions of a file's import. Asked again, they start from the earlier answers."""

    def __init__(self, sample: Sample, data: Any) -> None:
        self.sample, self.mapping = sample, sample.sync.mapping
        super().__init__(sample, data)
        for row in self.people.rows:
            if (meaning := self.mapping.get(row.judge.name)) == IGNORE:
                row.initial["criterion"] = LATER
            elif meaning:
                row.offer(AS_IT_IS, "As I said before")
                row.initial["criterion"] = AS_IT_IS

    @property
    def has_unsigned(self) -> bool:
        return any(column.name.startswith(UNSIGNED) for column in self.sample.people)

    def _likely_about(self, column: Column) -> str:
        return LATER if column.name.startswith(UNSIGNED) else super()._likely_about(column)

    def _judge_row(self, name: str) -> JudgeRow:
        row = super()._judge_row(name)
        if judge := self.sample.assigned.get(name):
            row = JudgeRow(judge, self.present, not self.sample.is_a_team, self.data, row.sent, str(row.prefix))
        row.offer(OUT, "Don't pull it")
        if any(self.mapping.get(column) == IGNORE for column in self.sample.columns_of(name)):
            row.initial["criterion"] = OUT
        return row

    def setup(self) -> Setup:
        mapping, unchanged = dict(self.mapping), set()
        for row in (*self.judges.rows, *self.people.rows):
            name, choice = row.judge.name, row.cleaned_data["criterion"]
            for column in self.sample.columns_of(name) if row in self.judges.rows else ():
                if choice == OUT:
                    mapping[column] = IGNORE
                elif mapping.get(column) == IGNORE:
                    del mapping[column]
            unchanged |= {name} if choice == AS_IT_IS else set()
        setup = super().setup()
        answered = {name: meaning for name, meaning in setup.mapping.items() if name not in unchanged}
        return replace(setup, mapping=mapping | answered)
