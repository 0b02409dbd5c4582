"""Form fields that many pages share."""

from typing import Any

from django import forms

LONGEST_STATEMENT = 4000
BACKWARDS = "The period ends before it begins."


class DayInput(forms.DateInput):
    input_type = "date"


def day(label: str, **options: Any) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=DayInput(format="%Y-%m-%d"), **options)


class OrderedPeriod(forms.Form):
    """For a form with the days `since` and `until`."""

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("until", BACKWARDS)


def statement(label: str, **options: Any) -> forms.CharField:
    return forms.CharField(label=label, max_length=LONGEST_STATEMENT, widget=forms.Textarea({"rows": 3}), **options)
