from datetime import date, datetime, time
from typing import Any

from django import forms
from django.utils import timezone

from judgegov.base.ui.inputs import InputForm
from review.cases.models import Purpose
from review.cases.policy import DataPolicy
from review.privacy.selection import Selection


class DayField(forms.DateField):
    """A date, read as the end of that day."""

    widget = forms.DateInput({"type": "date"})

    def clean(self, value: Any) -> datetime | None:
        day: date | None = super().clean(value)
        if day and day.year > 9000:
            raise forms.ValidationError("Give an earlier date.")
        return timezone.make_aware(datetime.combine(day, time(23, 59, 59))) if day else None


def rights_field(label: str, *, required: bool = True) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label=label, choices=Purpose.choices, widget=forms.CheckboxSelectMultiple, required=required
    )


def days_field(help_text: str) -> forms.IntegerField:
    return forms.IntegerField(
        label="Keep text for (days)", min_value=1, max_value=36500, required=False, help_text=help_text
    )


class SelectionForm(InputForm):
    model = Selection
    ids = forms.CharField(
        label="Case ids", required=False, widget=forms.Textarea({"rows": 2}), help_text="One on each line."
    )
    metadata_key = forms.CharField(label="Or a metadata key", required=False, help_text="Such as customer.id")
    metadata_value = forms.CharField(label="with the value", required=False, help_text="In any letter case.")
    domain = forms.CharField(label="Or a domain", required=False)
    everything = forms.BooleanField(label="Or every case in the workspace", required=False)
    attestation = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def adjusted(self) -> dict[str, Any]:
        return {"ids": [line for line in self.cleaned_data["ids"].splitlines() if line.strip()]}


class GrantForm(SelectionForm):
    rights = rights_field("Permitted uses")
    basis = forms.CharField(max_length=1000, help_text="The contract, consent or policy that permits them.")
    expires_at = DayField(label="Until", required=False)


class WithdrawForm(SelectionForm):
    rights = rights_field("Uses to withdraw")


class HoldForm(SelectionForm):
    reference = forms.CharField(
        label="Matter", max_length=200, help_text="Its reference number. This is kept for good, so name no person."
    )


class DataPolicyForm(InputForm):
    model = DataPolicy
    field_order = ["retention_days"]
    retention_days = days_field("Counted from each case's date. Empty keeps text until it is erased.")
    default_rights = rights_field("Uses permitted when a record and its import name none", required=False)


class RedactForm(forms.Form):
    redact = forms.CharField(
        label="Redact by hand",
        widget=forms.Textarea({"rows": 1}),
        help_text="Select it in the text, or type it. It is replaced wherever it occurs in this case.",
    )

    def clean_redact(self) -> str:
        return self.cleaned_data["redact"].replace("\r\n", "\n")


class KeepUntilForm(forms.Form):
    until = DayField(label="Keep until")
