from typing import Any

from django import forms

from calibration.gold import curation
from calibration.gold.api import NewGoldSet
from calibration.gold.models import GoldCase, GoldSet
from judgegov.base.ui.inputs import InputForm
from review.privacy.forms import days_field

MAX_REASON = 10_000


class NewSetForm(InputForm):
    model = NewGoldSet
    purpose = forms.ChoiceField(
        widget=forms.RadioSelect,
        initial=GoldSet.Purpose.STRESS,
        choices=[
            (GoldSet.Purpose.STRESS, "Stress: any resolved case. Shows where a judge breaks."),
            (
                GoldSet.Purpose.REPRESENTATIVE,
                "Representative: only cases drawn at random. Shows how it does on traffic.",
            ),
        ],
    )


class DescribeForm(forms.Form):
    difficulty = forms.ChoiceField(choices=GoldCase.Difficulty.choices)
    hard_types = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, required=False)
    criteria = forms.MultipleChoiceField(label="Deciding criteria", widget=forms.CheckboxSelectMultiple, required=False)
    reason = forms.CharField(
        label="The expert's reason", widget=forms.Textarea({"rows": 4}), max_length=MAX_REASON, required=False
    )

    def __init__(self, *args: Any, label: GoldCase, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer(self, hard_types=curation.hard_type_choices(label), criteria=curation.criteria_choices(label))

    def clean_reason(self) -> str:
        return self.cleaned_data["reason"].replace("\r\n", "\n")


def offer(form: forms.Form, **choices: dict[Any, str]) -> None:
    for name, options in choices.items():
        field: Any = form.fields[name]
        field.choices = list(options.items())


class CaseFilterForm(forms.Form):
    version = forms.ChoiceField(required=False)
    verdict = forms.ChoiceField(required=False)
    difficulty = forms.ChoiceField(required=False, choices=[("", "Any"), *GoldCase.Difficulty.choices])
    hard_type = forms.ChoiceField(required=False)
    criterion = forms.ChoiceField(required=False)
    domain = forms.CharField(required=False)


class CompareForm(forms.Form):
    older = forms.TypedChoiceField(label="From", coerce=int, required=False)
    newer = forms.TypedChoiceField(label="To", coerce=int, required=False)


class FprForm(forms.Form):
    fpr = forms.FloatField(label="False passes to allow (%)", min_value=0.1, max_value=99, required=False)


class DrawForm(forms.Form):
    share = forms.FloatField(label="Share of all cases so far (%)", min_value=0.01, max_value=100, initial=100)


class GoldRetentionForm(forms.Form):
    days = days_field("Counted from each case's date, in place of the workspace's period. Empty: the workspace's.")


class SealForm(forms.Form):
    attempts = forms.IntegerField(
        label="Attempts allowed",
        min_value=1,
        max_value=curation.MAX_ATTEMPTS,
        initial=5,
        help_text="The 5% risk of promoting a judge that is no better is split over this many comparisons.",
    )


class DisputeForm(forms.Form):
    reason = forms.CharField(
        label="What is wrong with the label?",
        widget=forms.Textarea({"rows": 4}),
        max_length=MAX_REASON,
        help_text="Owners see this. The people who rate the case again do not.",
    )
