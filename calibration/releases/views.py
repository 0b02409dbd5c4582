from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from calibration.quality.views import FilterForm, filtered_cases
from calibration.releases.actions import (
    COMPARED_BY,
    ReleaseComparison,
    ReleasePair,
    compare_releases,
    names_by,
    queue_labels,
)
from judgegov.base.access.models import Workspace
from judgegov.base.ui import charts
from judgegov.base.ui.inputs import Percent
from judgegov.base.ui.pages import Request, errors_on


class PairForm(FilterForm):
    model = ReleasePair
    omitted = ["by"]
    field_order = ["a", "b", "margin", "domain", "release", "model", "criterion"]
    a = forms.CharField(label="Compare with", widget=forms.Select)
    b = forms.CharField(label="New", widget=forms.Select)
    margin = Percent(label="Margin, in points", min_value=0, max_value=50)

    def __init__(self, by: str, names: list[tuple[str, int]], asked: dict[str, Any]) -> None:
        """With nothing chosen, the newest is compared with the one before it."""
        super().__init__({"b": names[0][0], "a": names[1][0], "margin": 3} | asked)
        self.by = by
        if not asked.get(by):
            del self.fields[by]
        choices = {name: f"{name} ({cases:,})" for name, cases in names}
        for side in "ab":
            self.fields[side].widget.choices = list(({self.data[side]: self.data[side]} | choices).items())

    def adjusted(self) -> dict[str, Any]:
        return {"by": self.by}


def compare(request: Request, workspace: Workspace) -> HttpResponse:
    by = request.GET.get("by", "")
    if workspace.is_pairwise:
        by = "model"
    elif by not in COMPARED_BY:
        by = next((each for each in COMPARED_BY if len(names_by(workspace, each, 2)) == 2), "release")
    names = names_by(workspace, by)
    form = PairForm(by, names, request.GET.dict()) if len(names) > 1 else None
    context: dict[str, Any] = {"form": form, "by": by}
    if form:
        form.offer_filters(workspace)
    if form and form.is_valid():
        with errors_on(form):
            if request.method == "POST":
                queued = queue_labels(actor=request.actor, workspace=workspace, pair=form.input)
                done = f"{queued:,} more cases are drawn at random. Those that have no label yet go to the queue."
                messages.success(request, done)
                return redirect(request.get_full_path())
            result = compare_releases(actor=request.actor, workspace=workspace, pair=form.input)
            rows = [(side, own, filtered_cases(workspace, form.input, {by: side.name})) for side, own in _rows(result)]
            context |= {"result": result, "rows": rows, "chart": _chart(result)}
    return render(request, "releases/compare.html", context)


def _rows(result: ReleaseComparison) -> list[tuple[Any, dict[str, Any]]]:
    return [
        (side, {"value": getattr(result, key), "n": side.labels, "low": low, "high": high})
        for key, side in zip("ab", result.sides, strict=True)
        for low, high in [result.intervals[key]]
    ]


def _chart(result: ReleaseComparison) -> charts.Chart:
    rows = [charts.Interval(side.name, own["value"], own["low"], own["high"]) for side, own in _rows(result)]
    title = "Wins as people would give them" if result.head_to_head else "Pass rate as people would give it"
    return charts.intervals(title, rows, high=1)
