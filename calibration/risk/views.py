from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from calibration.gold.queries import unsealed_choices
from calibration.risk.actions import adopt_risk_rule, find_risk_rule, fit_risk_rule, report_of
from calibration.risk.report import RiskReport, RiskRequest
from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current
from judgegov.base.ui import charts
from judgegov.base.ui.inputs import InputForm
from judgegov.base.ui.pages import Request, errors_on
from review.judges.models import JudgeState
from review.judges.queries import judges_of
from review.routing.policy import RoutingPolicy

FITS_LISTED = 8
# Under this share the error rests on a handful of cases, and its jumps would set the chart's scale.
LEAST_SHARE_DRAWN = 0.05


class FitForm(InputForm):
    model = RiskRequest
    omitted = ["prices"]
    gold = forms.ChoiceField(required=False, label="Labels")
    advisers = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Other judges whose verdicts the rule may read. With none ticked, all that judged these cases.",
    )
    alone = forms.BooleanField(required=False, label="Use no adviser at all")

    def __init__(self, workspace: Workspace, data: Any, earlier: RiskRequest) -> None:
        super().__init__(data, initial=earlier.model_dump() | {"alone": earlier.advisers == []})
        judges = list(judges_of(workspace).exclude(state__mode=JudgeState.Mode.RETIRED))
        labels = [("", "Labelled traffic"), *unsealed_choices(workspace)]
        others = [(each.name, each.name) for each in judges if each.state.mode != JudgeState.Mode.LIVE]
        for name, choices in {"gold": labels, "advisers": others}.items():
            self.fields[name].choices = choices  # type: ignore[attr-defined]
        self.priced = {f"price_{each.pk}": each.name for each in judges if each.is_recorded}
        for field, name in self.priced.items():
            self.fields[field] = forms.FloatField(
                label=name, required=False, min_value=0, max_value=1000, initial=earlier.prices.get(name)
            )

    def price_fields(self) -> list[forms.BoundField]:
        return [self[field] for field in self.priced]

    def adjusted(self) -> dict[str, Any]:
        given = self.cleaned_data
        prices = {name: given[field] for field, name in self.priced.items() if given[field] is not None}
        return {"advisers": [] if given["alone"] else given["advisers"] or None, "prices": prices}


def risk_rules(request: Request, workspace: Workspace, pk: int | None = None) -> HttpResponse:
    """One fit, by default the one in force or else the newest, beside the form for the next."""
    in_force, fits = (
        current(workspace, RoutingPolicy).risk_rule,
        list(workspace.risk_rules.order_by("-id")[:FITS_LISTED]),
    )
    shown = pk if pk is not None else in_force or next((each.pk for each in fits), None)
    rule = None if shown is None else find_risk_rule(workspace, shown)
    report = report_of(rule) if rule else None
    posted = request.POST if request.method == "POST" else None
    form = FitForm(workspace, posted, report.request if report else RiskRequest())
    if form.is_valid():
        with errors_on(form):
            fitted = fit_risk_rule(actor=request.actor, workspace=workspace, request=form.input)
            return redirect("risk-rule", workspace.slug, fitted.pk)
    context = {
        "form": form,
        "rule": rule,
        "report": report,
        "in_force": in_force,
        "fits": [(each, report_of(each)) for each in fits],
        "chart": _chart(report) if report and report.curve else None,
        "auroc": report and report.auroc is not None and [report.auroc, *report.intervals["auroc"]],
        "outcomes": report and _outcomes(report),
    }
    return render(request, "risk/rule.html", context)


def adopt(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    rule, replace = find_risk_rule(workspace, pk), request.POST.get("rules") == "replace"
    version = adopt_risk_rule(actor=request.actor, rule=rule, replace_optional_rules=replace)
    messages.success(request, f"Routing policy {version} is in force. Blind audits from now on can certify it.")
    return redirect("risk-rule", workspace.slug, pk)


def _outcomes(report: RiskReport) -> list[tuple[str, Any]]:
    named = {"Earlier rules": report.today, "This rule": report.rule, "Both": report.rule_and_today}
    return [(name, outcome) for name, outcome in named.items() if outcome]


def _chart(report: RiskReport) -> charts.Chart:
    curve = [charts.Point(each.share, each.error) for each in report.curve if each.share >= LEAST_SHARE_DRAWN]
    marked = [
        charts.Series(name, [charts.Point(each.share, each.errors.value, each.errors.low, each.errors.high, name)])
        for name, each in _outcomes(report)[:2]
        if each.errors.n
    ]
    limit = min(report.limits.values())
    return charts.line(
        "Errors among the cases decided alone, against their share",
        [charts.Series("Safest verdicts first", curve), *marked],
        unit="percent",
        x_unit="percent",
        threshold=limit,
        threshold_label=f"Limit {limit * 100:g}%",
        x_label="Share of all cases decided alone",
        y_label="Wrong among those",
        height=260,
    )
