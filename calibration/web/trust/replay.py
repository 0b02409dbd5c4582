from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from calibration.gold.queries import latest_versions
from calibration.trust.replay import RULES, ReplayRequest, ReplayResult, replay
from calibration.web.trust.links import cases_url
from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current
from judgegov.base.ui import charts
from judgegov.base.ui.pages import Request, errors_on
from review.judges.queries import judges_of
from review.routing.facts import current_bench
from review.routing.policy import RoutingPolicy

MOST_LINKED = 500
SERIES = {"step": "Rules added in turn", "threshold": "Confidence thresholds", "current": "Current", "tried": "Yours"}


class ReplayForm(forms.Form):
    gold = forms.ChoiceField(required=False, label="History")
    judge = forms.ChoiceField()
    rules = forms.MultipleChoiceField(
        required=False,
        label="Send to people for",
        choices=[(rule, name.capitalize()) for rule, name in RULES.items()],
        widget=forms.CheckboxSelectMultiple,
    )
    panel = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    min_confidence = forms.FloatField(required=False, min_value=0, max_value=1, label="Minimum confidence")

    def __init__(self, workspace: Workspace, data: Any) -> None:
        super().__init__(data)
        judges = [(judge.name, judge.name) for judge in judges_of(workspace)]
        sets = [version.gold_set for version in latest_versions(workspace) if not version.gold_set.is_sealed]
        histories = [("", "Labelled traffic"), *((each.name, f"{each.name} ({each.purpose})") for each in sets)]
        for name, choices in {"judge": judges, "panel": judges, "gold": histories}.items():
            self.fields[name].choices = choices  # type: ignore[attr-defined]

    def clean_panel(self) -> list[str]:
        if len(self.cleaned_data["panel"]) > 10:
            raise forms.ValidationError("Choose at most 10 judges.")
        return self.cleaned_data["panel"]

    def request(self) -> ReplayRequest:
        chosen = self.cleaned_data
        return ReplayRequest(
            **chosen | {"gold": chosen["gold"] or None, "min_confidence": chosen["min_confidence"] or 0}
        )


def policy_replay(request: Request, workspace: Workspace) -> HttpResponse:
    form = ReplayForm(workspace, request.GET if "judge" in request.GET else _in_force(workspace, request))
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        with errors_on(form):
            result = replay(workspace, form.request())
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
    bench, policy = current_bench(workspace), current(workspace, RoutingPolicy)
    return {
        "gold": request.GET.get("gold", ""),
        "judge": bench.judge.name if bench.judge else "",
        "rules": [rule for rule in RULES if getattr(policy, rule)],
        "panel": [judge.name for judge in bench.panel],
        "min_confidence": policy.min_confidence,
    }


def _chart(result: ReplayResult) -> Any:
    # Policies that land on one spot share a point, so that their labels don't overprint.
    spots = {(each.sent.count, each.errors.count): each for each in result.policies}
    series = [
        charts.Series(label, points)
        for kind, label in SERIES.items()
        if (
            points := [
                charts.Point(each.sent.value or 0, each.errors.value, each.errors.low, each.errors.high, each.name)
                for each in spots.values()
                if each.kind == kind
            ]
        )
    ]
    return charts.scatter(
        "Errors let through against the share sent to people",
        series,
        x_label="Sent to people",
        y_label="Errors let through",
        x_unit="percent",
        unit="percent",
    )
