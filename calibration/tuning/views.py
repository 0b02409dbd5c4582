from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from calibration.gold.queries import unsealed_choices
from calibration.stats.rates import rate
from calibration.tuning import improving
from calibration.tuning.cutting import CutRequest, CutResult, choose_cut
from calibration.tuning.models import Improvement
from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current
from judgegov.base.ui import charts
from judgegov.base.ui.inputs import InputForm, Percent
from judgegov.base.ui.pages import Request, errors_on
from review.authority.policy import PromotionPolicy
from review.judges.models import Judge
from review.judges.queries import get_judge, judges_of


class CutForm(InputForm):
    model = CutRequest
    omitted = ["max_fpr"]
    gold = forms.ChoiceField(label="Gold set")
    criterion = forms.ChoiceField(label="Score", required=False)
    percent = Percent(label="At most this % of false passes", min_value=0.1, max_value=99)
    name = forms.CharField(label="Name of the new judge", required=False)

    def __init__(self, judge: Judge, sets: list[tuple[str, str]], asked: dict[str, Any]) -> None:
        super().__init__(
            {"gold": sets[0][0], "percent": f"{current(judge.workspace, PromotionPolicy).max_fpr * 100:g}"} | asked
        )
        scores = [("", "Its own score, or its confidence"), *((each.key, each.title) for each in judge.table.criteria)]
        self.fields["gold"].choices, self.fields["criterion"].choices = sets, scores  # type: ignore[attr-defined]

    def adjusted(self) -> dict[str, Any]:
        return {"max_fpr": self.cleaned_data["percent"]}


def cut(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge, sets, saving = get_judge(workspace, pk), unsealed_choices(workspace), request.method == "POST"
    form = CutForm(judge, sets, request.GET.dict() | request.POST.dict()) if sets else None
    context: dict[str, Any] = {"judge": judge, "form": form}
    if form and form.is_valid():
        with errors_on(form):
            result = choose_cut(actor=request.actor, judge=judge, request=form.input.model_copy(update={"name": ""}))
            context |= {"result": result, "chart": _chart(result), "rows": _rows(result)}
            if saving and choose_cut(actor=request.actor, judge=judge, request=form.input).judge:
                saved = workspace.judges.get(name=form.cleaned_data["name"])
                messages.success(request, f"{saved.name} is in shadow. Calibrate it to see whether it may take over.")
                return redirect("judge-calibrate", workspace.slug, saved.pk)
    return render(request, "tuning/cut.html", context)


def _chart(result: CutResult) -> charts.Chart:
    curve = [charts.Point(each.fpr, each.fnr, label=f"Cut {each.cut:g}") for each in reversed(result.curve)]
    series = [charts.Series("Every cut", curve)]
    if chosen := result.chosen:
        series.append(charts.Series("Chosen", [charts.Point(chosen.fpr, chosen.fnr, label=f"Cut {chosen.cut:g}")]))
    return charts.line(
        "False fails against false passes",
        series,
        unit="percent",
        x_unit="percent",
        markers=[charts.Marker(result.max_fpr, "Limit")],
        x_label="False passes, of the answers that people failed",
        y_label="False fails",
        height=240,
    )


def _rows(result: CutResult) -> list[tuple[str, list[Any]]]:
    sides = {"Its own verdicts": result.held_out_before, "With the cut": result.held_out}
    return [
        (title, [rate(*side.counts.get(name, (0, 0))) for name in ("fpr", "fnr", "agreement")])
        for title, side in sides.items()
        if side
    ]


class ImproveForm(InputForm):
    model = improving.ImproveRequest
    gold = forms.ChoiceField(label="Gold set")
    writer = forms.ChoiceField(label="Written by the model of", required=False, help_text="A stronger model helps.")
    max_calls = forms.IntegerField(label="Most calls", required=False)
    name = forms.CharField(label="Name of the new judge", required=False)

    def __init__(self, judge: Judge, sets: list[tuple[str, str]], asked: dict[str, Any]) -> None:
        super().__init__({"gold": sets[0][0], "writer": judge.name} | asked)
        called = [(each.name, each.name) for each in judges_of(judge.workspace) if not (each.is_recorded or each.parts)]
        self.fields["gold"].choices, self.fields["writer"].choices = sets, called  # type: ignore[attr-defined]


def improve(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge, sets = get_judge(workspace, pk), unsealed_choices(workspace)
    form = ImproveForm(judge, sets, request.GET.dict()) if sets and not (judge.is_recorded or judge.parts) else None
    earlier = [(each, improving.status_of(each)) for each in judge.improvements.order_by("-id")[:10]]
    context: dict[str, Any] = {"judge": judge, "form": form, "earlier": earlier}
    if form and form.is_valid():
        with errors_on(form):
            planned, context["plan"] = improving.plan_improvement(actor=request.actor, judge=judge, request=form.input)
            if request.method == "POST":
                improving.start_improvement(actor=request.actor, improvement=planned)
                return redirect("improvement", workspace.slug, planned.pk)
    return render(request, "tuning/improve.html", context)


def improvement(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found = get_object_or_404(Improvement, workspace=workspace, pk=pk)
    return render(request, "tuning/improvement.html", {"improvement": found, "status": improving.status_of(found)})
