from math import ceil

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from calibration.trust.planning import AuditBudget, adopt_plan, plan
from judgegov.base.access.models import Workspace
from judgegov.base.ui import charts
from judgegov.base.ui.pages import Request, errors_on

STARTING_BUDGET = {"hours_per_week": "10", "floor": "2"}


class BudgetForm(forms.Form):
    hours_per_week = forms.FloatField(min_value=0.1, max_value=100_000, label="Reviewer-hours a week for audits")
    floor = forms.FloatField(min_value=0.1, max_value=100, label="Floor, in percent", help_text="Every case keeps it.")
    seconds_per_rating = forms.FloatField(
        min_value=1, max_value=86_400, required=False, label="Seconds a rating", help_text="Empty: as measured."
    )

    def budget(self) -> AuditBudget:
        return AuditBudget(**self.cleaned_data | {"floor": self.cleaned_data["floor"] / 100})


def audit_plan(request: Request, workspace: Workspace) -> HttpResponse:
    form = BudgetForm(request.POST if request.method == "POST" else request.GET or STARTING_BUDGET)
    if not form.is_valid():
        return render(request, "trust/plan.html", {"form": form})
    if request.method == "POST":
        with errors_on(form):
            adopt_plan(actor=request.actor, workspace=workspace, budget=form.budget())
            messages.success(request, "The plan is in force. New cases are drawn at its rates.")
            return redirect(request.get_full_path())
    budget = form.budget()
    found = plan(workspace, budget)
    reachable = sorted((each for each in found.slices if each.weeks is not None), key=lambda each: each.weeks or 0)
    bars = [charts.Bar(each.name, ceil((each.weeks or 0) * 7)) for each in reachable]
    context = {
        "form": form,
        "plan": found,
        "first": next(iter(reachable), None),
        "over_budget": found.hours_for_floor > budget.hours_per_week,
        "chart": charts.bars("Days to a certificate", bars),
    }
    return render(request, "trust/plan.html", context)
