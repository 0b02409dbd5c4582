from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from calibration.trust.actions import change_earning
from calibration.trust.outlook import StepOutlook
from calibration.trust.step_words import VERDICTS, certified_step, next_step
from calibration.trust.summary import figures_of
from judgegov.base.access.models import Workspace
from judgegov.base.ui import charts
from judgegov.base.ui.pages import Request
from review.cases.slices import name_of

CHART_HEIGHT = 200


def steps(request: Request, workspace: Workspace) -> HttpResponse:
    figures = figures_of(workspace)
    earning = figures.earning
    if request.method == "POST":
        _change(request, workspace, earning.suggested_advisers)
        return redirect("trust-steps", workspace.slug)
    sections = [
        {
            "outlook": each,
            "verdicts": VERDICTS[each.verdict],
            "certified": certified_step(each) if each.step else "",
            "next": next_step(each),
            "left_out": [name_of(slice_) for slice_ in each.left_out],
            "chart": _chart(each),
        }
        for each in earning.outlooks
        if each.state != "not_needed" or each.step
    ]
    return render(request, "trust/steps.html", {"earning": earning, "sections": sections})


def _chart(outlook: StepOutlook) -> charts.Chart:
    """A wider step with fewer audits than the one below is held up by open reviews, so its rate says little."""
    points, most = [], 1
    for step in outlook.steps:
        if (errors := step.errors).n >= most:
            points.append(charts.Point(step.share, errors.value, errors.low, errors.high, f"Safest {step.percent}%"))
            most = errors.n
    return charts.line(
        "Errors in audits, by the share of all cases",
        [charts.Series("Safest first", points)],
        unit="percent",
        x_unit="percent",
        threshold=outlook.limit,
        threshold_label=f"Limit {outlook.limit * 100:g}%",
        x_label="Share of all cases",
        y_label="Wrong in audits",
        height=CHART_HEIGHT,
    )


def _change(request: Request, workspace: Workspace, suggested: list[str]) -> None:
    if "advisers" in request.POST:
        chosen = [name for name in suggested if name in request.POST.getlist("adviser")]
        change_earning(actor=request.actor, workspace=workspace, more_advisers=chosen)
        messages.success(request, "The next rule reads them." if chosen else "No adviser was ticked.")
    else:
        change_earning(actor=request.actor, workspace=workspace, earning="resume" in request.POST)
