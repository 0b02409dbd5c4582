from typing import Any

from django import forms

from calibration.governance.signing import SIGNERS
from judgegov.base.access.models import Workspace
from judgegov.base.api.parsing import StatedReason
from judgegov.base.ui.forms import OrderedPeriod, day, statement
from judgegov.base.ui.inputs import form_of
from review.judges.models import Judge
from review.judges.queries import judges_of


class JudgeField(forms.ModelChoiceField):
    def __init__(self, **options: Any) -> None:
        super().__init__(Judge.objects.none(), **options)

    def label_from_instance(self, judge: Judge) -> str:
        return f"{judge} ({judge.state.mode})"


class JudgeChoiceForm(forms.Form):
    """Its judge fields offer the workspace's judges."""

    def __init__(self, workspace: Workspace, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if isinstance(field, JudgeField):
                field.queryset = judges_of(workspace)


class PeriodForm(JudgeChoiceForm, OrderedPeriod):
    since = day("From")
    until = day("To")


class ChooseJudge(JudgeChoiceForm):
    judge = JudgeField(empty_label=None)


ReasonForm = form_of(StatedReason)


class SignatureForm(forms.Form):
    """Its buttons are `sign` and `refuse`, each with a role as its value."""

    evidence = forms.CharField(widget=forms.HiddenInput)
    sign = forms.ChoiceField(choices=[(role, role) for role in SIGNERS], required=False)
    refuse = forms.ChoiceField(choices=[(role, role) for role in SIGNERS], required=False)
    reason = statement("If you refuse, why", required=False)

    def clean(self) -> None:
        if bool(self.cleaned_data.get("sign")) == bool(self.cleaned_data.get("refuse")):
            raise forms.ValidationError("Either sign or refuse.")

    def answer(self) -> dict[str, Any]:
        given = self.cleaned_data
        return {"role": given["sign"] or given["refuse"], "refusal": given["reason"] if given["refuse"] else None}
