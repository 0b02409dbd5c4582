from django.http import HttpResponse
from django.shortcuts import render

from calibration.trust.summary import figures_of
from calibration.web.trust.links import cases_url
from judgegov.base.access.models import Workspace
from judgegov.base.ui import charts
from judgegov.base.ui.pages import Request

MOST_CHARTED = 15


def pass_rate(request: Request, workspace: Workspace) -> HttpResponse:
    figures = figures_of(workspace)
    overall = figures.pass_rates.overall
    ranked = sorted(figures.pass_rates.generators, key=lambda each: -(each.true.value or 0))
    everything = "Answer A, all pairs" if workspace.is_pairwise else "All answers"
    rows = [
        (each.generator or everything, each, cases_url(workspace, generator=each.generator))
        for each in (overall, *ranked)
    ]
    intervals = [
        charts.Interval(name, each.true.value, each.true.low, each.true.high, url=url)
        for name, each, url in rows[:MOST_CHARTED]
    ]
    raw, true = overall.judge.value, overall.true
    context = {
        "figures": figures,
        "overall": overall,
        "misleads": raw is not None
        and true.low is not None
        and true.high is not None
        and not true.low <= raw <= true.high,
        "rows": rows,
        "chart": charts.intervals("True rate by generator", intervals, low=0, high=1),
    }
    return render(request, "trust/pass_rate.html", context)
