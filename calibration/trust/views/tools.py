"""What-if tools: replay a policy, plan audits, and test a judge as a rater."""

from math import ceil
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from calibration.gold.queries import latest_versions
from calibration.stats.alternative_annotator import EXPERT_EPSILON
from calibration.trust.annotator import SAMPLES, could_judge_replace_a_rater
from calibration.trust.planning import AuditBudget, adopt_plan, plan
from calibration.trust.replay import ReplayedPolicy, ReplayRequest, ReplayResult, replay
from calibration.trust.views.overview import cases_url
from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current
from judgegov.base.ui import charts
from judgegov.base.ui.inputs import InputForm, Percent
from judgegov.base.ui.pages import Request, errors_on
from review.judges.queries import judges_of
from review.routing.facts import current_lineup
from review.routing.policy import OPTIONAL_RULES, RoutingPolicy

MOST_LINKED = 500
SERIES = {"step": "Rules added in turn", "threshold": "Confidence thresholds", "current": "Current", "tried": "Yours"}
STARTING_BUDGET = {"hours_per_week": "10", "floor": "2"}
MARGINS = {EXPERT_EPSILON: "0.2 (experts)", 0.15: "0.15", 0.1: "0.1", 0.0: "0"}


class ReplayForm(InputForm):
    model = ReplayRequest
    field_order = ["gold", "judge", "rules"]
    gold = forms.Field(required=False, label="History")
    rules = forms.Field(required=False, label="Send to people for")
    min_confidence = forms.FloatField(required=False, label="Minimum confidence")

    def __init__(self, workspace: Workspace, data: Any) -> None:
        super().__init__(data)
        judges = [(judge.name, judge.name) for judge in judges_of(workspace)]
        sets = [version.gold_set for version in latest_versions(workspace) if not version.gold_set.is_sealed]
        histories = [("", "Labelled traffic"), *((each.name, f"{each.name} ({each.purpose})") for each in sets)]
        rules = [(rule, name.capitalize()) for rule, name in OPTIONAL_RULES.items()]
        self.offer(judge=judges, panel=judges, gold=histories, rules=rules)

    def adjusted(self) -> dict[str, Any]:
        return {"min_confidence": self.cleaned_data["min_confidence"] or 0}


def policy_replay(request: Request, workspace: Workspace) -> HttpResponse:
    form = ReplayForm(workspace, request.GET if "judge" in request.GET else _in_force(workspace, request))
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        with errors_on(form):
            result = replay(workspace, form.input)
            context |= {
                "result": result,
                "chosen": result.policies[-1] if result.policies else None,
                "chart": _chart(result),
                "rows": [
                    (each, cases_url(workspace, origin="any", ids=",".join(map(str, each.error_cases[-MOST_LINKED:]))))
                    for each in result.policies
                ],
            }
    return render(request, "trust/replay.html", context)


def _in_force(workspace: Workspace, request: Request) -> dict[str, Any]:
    lineup, policy = current_lineup(workspace), current(workspace, RoutingPolicy)
    return {
        "gold": request.GET.get("gold", ""),
        "judge": lineup.judge.name if lineup.judge else "",
        "rules": [rule for rule in OPTIONAL_RULES if getattr(policy, rule)],
        "panel": [judge.name for judge in lineup.panel],
        "min_confidence": policy.min_confidence,
    }


def _point(policy: ReplayedPolicy) -> charts.Point:
    errors = policy.errors_alone
    return charts.Point(policy.sent.value or 0, errors.value, errors.low, errors.high, policy.name)


def _chart(result: ReplayResult) -> Any:
    # Policies that land on one spot share a point, so that their labels don't overprint.
    spots = {(each.sent.count, each.errors.count): each for each in result.policies}
    series = [
        charts.Series(label, points)
        for kind, label in SERIES.items()
        if (points := [_point(each) for each in spots.values() if each.kind == kind and each.errors_alone.n])
    ]
    return charts.scatter(
        "Errors among the cases decided alone, against the share sent to people",
        series,
        x_label="Sent to people",
        y_label="Wrong where it decides alone",
        x_unit="percent",
        unit="percent",
    )


class BudgetForm(InputForm):
    model = AuditBudget
    floor = Percent(min_value=0.1, max_value=100, label="Floor, in percent", help_text="Every case keeps it.")


def audit_plan(request: Request, workspace: Workspace) -> HttpResponse:
    form = BudgetForm(request.POST if request.method == "POST" else request.GET or STARTING_BUDGET)
    if not form.is_valid():
        return render(request, "trust/plan.html", {"form": form})
    if request.method == "POST":
        with errors_on(form):
            adopt_plan(actor=request.actor, workspace=workspace, budget=form.input)
            messages.success(request, "The plan is in force. New cases are drawn at its rates.")
            return redirect(request.get_full_path())
    budget = form.input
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
