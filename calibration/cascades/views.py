from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from calibration.cascades.fitting import fit_cascade, may_be_a_stage
from calibration.cascades.report import MOST_PRICE, MOST_STAGES, CascadeReport, CascadeRequest
from calibration.gold.queries import unsealed_choices
from calibration.stats.rates import rate
from judgegov.base.access.models import Workspace
from judgegov.base.ui import charts
from judgegov.base.ui.inputs import InputForm
from judgegov.base.ui.pages import Request, errors_on
from review.calls.queries import mean_call_cost
from review.judges.models import Judge
from review.judges.queries import find_judge, judges_of

PARAMETERS = ("gold", "review_cost", *(f"{name}_{n}" for name in ("judge", "price") for n in range(MOST_STAGES)))
SETUPS_DRAWN = 5
PER_CASES = 1000


class CascadeForm(InputForm):
    model = CascadeRequest
    omitted = ["stages"]
    name = forms.CharField(label="Name of the new judge", required=False)

    def __init__(self, judges: list[Judge], sets: list[tuple[str, str]], asked: dict[str, Any]) -> None:
        super().__init__(asked or None)
        self.offer(gold=sets)
        self.fields["gold"].label = "Gold set"
        self.places = range(min(len(judges), MOST_STAGES))
        choices = [("", "None"), *((each.name, each.name) for each in judges)]
        for n in self.places:
            judge = forms.ChoiceField(label=f"Judge {n + 1}", choices=choices, required=False, initial=judges[n].name)
            price = forms.FloatField(label="Price of a call", required=False, min_value=0, max_value=MOST_PRICE)
            self.fields |= {f"judge_{n}": judge, f"price_{n}": price}
        self.judges = {each.name: each for each in judges}

    def stage_fields(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[f"judge_{n}"], self[f"price_{n}"]) for n in self.places]

    def adjusted(self) -> dict[str, Any]:
        """The cheapest is asked first."""
        given = [(self.cleaned_data[f"judge_{n}"], self.cleaned_data[f"price_{n}"]) for n in self.places]
        priced = [(name, mean_call_cost(self.judges[name]) if own is None else own) for name, own in given if name]
        if not priced:
            raise forms.ValidationError("Choose the judges to ask.")
        return {"stages": [{"judge": name, "price": own} for name, own in sorted(priced, key=lambda x: x[1] or 0)]}


def cascade(request: Request, workspace: Workspace) -> HttpResponse:
    judges, sets = list(filter(may_be_a_stage, judges_of(workspace))), unsealed_choices(workspace)
    form = CascadeForm(judges, sets, request.GET.dict() | request.POST.dict()) if sets and len(judges) > 1 else None
    context: dict[str, Any] = {"form": form, "has_sets": bool(sets)}
    if form and form.is_valid():
        with errors_on(form):
            unsaved = form.input.model_copy(update={"name": ""})
            report = fit_cascade(actor=request.actor, workspace=workspace, request=unsaved)
            context |= {"report": report, "chart": _chart(report), "rows": _rows(report)}
            if form.input.name and report.proposed:
                fit_cascade(actor=request.actor, workspace=workspace, request=form.input)
                saved = find_judge(workspace, form.input.name.strip())
                messages.success(request, f"{saved} is in shadow. Test it on labels that it was not fitted on.")
                return redirect("judge", workspace.slug, saved.pk)
    return render(request, "cascades/fit.html", context)


def _rows(report: CascadeReport) -> list[dict[str, Any]]:
    return [
        {
            "title": each.title,
            "is_proposed": each.stages == report.stages,
            "share": rate(best.decided, report.cases),
            "errors": rate(best.wrong, best.decided),
            "calls": PER_CASES * best.cost,
            "in_all": PER_CASES * (best.cost_with_reviews or 0),
        }
        for each in report.setups
        if (best := each.best)
    ]


def _chart(report: CascadeReport) -> charts.Chart:
    series = []
    for setup in [each for each in report.setups if each.best][:SETUPS_DRAWN]:
        within = sorted((each for each in setup.curve if each.within_limit), key=lambda each: each.share)
        points = [charts.Point(each.share, PER_CASES * each.cost) for each in within]
        series.append(charts.Series(setup.title, points, dashed=setup.stages != report.stages))
    return charts.line(
        "Cost against the share of cases settled",
        series,
        x_unit="percent",
        x_label="Share of all cases settled without people",
        y_label=f"Cost of the calls for {PER_CASES:,} cases",
        height=260,
    )
