"""Form fields that many pages share."""

from typing import Any

from django import forms

LONGEST_STATEMENT = 4000


class DayInput(forms.DateInput):
    input_type = "date"


def day(label: str, **options: Any) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=DayInput(format="%Y-%m-%d"), **options)


def statement(label: str, **options: Any) -> forms.CharField:
    return forms.CharField(label=label, max_length=LONGEST_STATEMENT, widget=forms.Textarea({"rows": 3}), **options)
