from typing import Any

import pydantic
from django import forms

from judgegov.base.access.models import Workspace
from review.cases.models import Purpose
from review.criteria.queries import current_criteria
from review.formats.columns import IGNORE, KEEP, target_named
from review.formats.mapping import Column
from review.formats.reading import TOOLS
from review.formats.writing import record_columns
from review.uploads.choices import ImportChoices
from review.uploads.queries import Preview

FORMATS = [
    ("", "Recognise it"),
    ("json", "JSON or JSON Lines records"),
    ("csv", "CSV or TSV table"),
    *((tool.key, tool.title) for tool in TOOLS if not tool.completes),
]
ENCODINGS = [
    ("", "UTF-8"),
    ("cp1252", "Western European (cp1252: Excel on Windows)"),
    ("utf-16", "UTF-16 (Excel's Unicode Text)"),
    ("cp1250", "Central European (cp1250)"),
    ("cp1251", "Cyrillic (cp1251)"),
    ("cp1253", "Greek (cp1253)"),
    ("cp1254", "Turkish (cp1254)"),
    ("cp1255", "Hebrew (cp1255)"),
    ("cp1256", "Arabic (cp1256)"),
    ("cp932", "Japanese (cp932)"),
    ("gb18030", "Simplified Chinese (gb18030)"),
    ("cp950", "Traditional Chinese (cp950)"),
    ("cp949", "Korean (cp949)"),
    ("mac-roman", "Mac Roman"),
]
_PART_TITLES = {"case": "Case", "judgment": "Judge's verdict", "label": "Human label"}


class ChoicesForm(forms.Form):
    format = forms.ChoiceField(choices=FORMATS, required=False)
    encoding = forms.ChoiceField(choices=ENCODINGS, required=False)
    dates = forms.ChoiceField(
        label="01/02/2026 means",
        choices=[("", "Ask me if it comes up"), ("day-first", "1 February"), ("month-first", "2 January")],
        required=False,
    )
    judge = forms.CharField(
        required=False,
        widget=forms.TextInput({"list": "judges", "autocomplete": "off"}),
        help_text="Who gave the verdicts, if the file doesn't say or another tool calls it something else.",
    )
    skip_labels = forms.BooleanField(label="Leave out the file's human labels", required=False)
    rights = forms.MultipleChoiceField(
        label="I attest that these cases may be used for",
        choices=Purpose.choices,
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="With none ticked, the workspace's default rights apply.",
    )
    basis = forms.CharField(label="On this basis", required=False, help_text="A contract, a policy or a consent.")
    rights_until = forms.DateField(label="Until", required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    public = forms.CharField(
        label="Or: it is already published at",
        required=False,
        help_text="Grants every right, with no review of personal data.",
    )
    gold = forms.CharField(
        label="Gold set",
        required=False,
        help_text="Freezes the labelled cases in a new version of this set, and routes none.",
    )
    purpose = forms.ChoiceField(
        choices=[("", "As the set has it"), ("representative", "Representative"), ("stress", "Stress")], required=False
    )

    def __init__(self, data: Any, *, workspace: Workspace, chosen: ImportChoices, preview: Preview) -> None:
        super().__init__(data, initial=chosen.model_dump())
        self.chosen, self.columns = chosen, preview.columns
        offered = _targets(workspace, self.columns)
        for number, column in enumerate(self.columns):
            field = forms.ChoiceField(label=f"Field for {column.name}", choices=offered, required=False)
            self.fields[f"column-{number}"], self.initial[f"column-{number}"] = field, column.target

    def mapping_rows(self) -> list[tuple[Column, forms.BoundField]]:
        return [(column, self[f"column-{number}"]) for number, column in enumerate(self.columns)]

    def clean(self) -> dict[str, Any]:
        given = {name: self.cleaned_data[name] for name in ImportChoices.model_fields if name in self.cleaned_data}
        mapping = {column.name: self.cleaned_data.get(field.name) for column, field in self.mapping_rows()}
        try:
            self.choices = ImportChoices(mapping={name: target for name, target in mapping.items() if target}, **given)
        except pydantic.ValidationError as invalid:
            for error in invalid.errors():
                field = str(error["loc"][0]) if error["loc"] and error["loc"][0] in self.fields else None
                self.add_error(field, error["msg"].removeprefix("Value error, "))
        return self.cleaned_data


def _targets(workspace: Workspace, columns: list[Column]) -> list[Any]:
    """The fields that a case of this workspace can have, and any other that a column already has."""
    names = record_columns(workspace.kind, list(current_criteria(workspace).table.by_key))
    names += [] if workspace.is_pairwise else ["verdict_inverted", "label_inverted"]
    groups: dict[str, list[tuple[str, str]]] = {title: [] for title in _PART_TITLES.values()}
    for name in dict.fromkeys([*names, *(column.target for column in columns)]):
        if target := target_named(name):
            groups[_PART_TITLES[target.part]].append((name, target.title))
    return [("", "Choose…"), (KEEP, "Keep as metadata"), (IGNORE, "Leave out"), *groups.items()]
