from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from calibration.stats.alternative_annotator import EXPERT_EPSILON
from calibration.trust.annotator import SAMPLES, could_judge_replace_a_rater
from judgegov.base.access.models import Workspace
from judgegov.base.ui import charts
from judgegov.base.ui.pages import Request
from review.judges.queries import judges_of

MARGINS = {EXPERT_EPSILON: "0.2 (experts)", 0.15: "0.15", 0.1: "0.1", 0.0: "0"}


class AnnotatorForm(forms.Form):
    sample = forms.ChoiceField(choices=SAMPLES, required=False, label="Cases")
    epsilon = forms.TypedChoiceField(choices=MARGINS, coerce=float, required=False, label="Margin")


def annotator(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge, asked = get_object_or_404(judges_of(workspace), pk=pk), AnnotatorForm(request.GET)
    chosen = {name: value for name, value in asked.cleaned_data.items() if value != ""} if asked.is_valid() else {}
    result = could_judge_replace_a_rater(judge, **chosen)
    rows = [
        charts.Interval(each.rater, each.judge_as_good.value, each.judge_as_good.low, each.judge_as_good.high)
        for each in result.test.raters
    ]
    context = {
        "judge": judge,
        "result": result,
        "test": result.test,
        "wins": sum(each.judge_wins for each in result.test.raters),
        "form": AnnotatorForm(initial={"sample": result.sample, "epsilon": result.test.epsilon}),
        "chart": charts.intervals("Cases where the judge is as good as the rater", rows, high=1),
    }
    return render(request, "trust/annotator.html", context)
