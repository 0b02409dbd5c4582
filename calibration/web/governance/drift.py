from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from calibration.gold.queries import find_version, latest_versions
from calibration.governance.fixed_sets import cases_of, choose_fixed_set, fixed_set_of, start_fixed_runs
from calibration.governance.marks import marks
from calibration.governance.models import FixedRun
from calibration.governance.monitors import Watch, canary_watch, overturn_watch, watched_grant
from calibration.governance.vendors import record_terms, terms_of, vendor_warnings
from calibration.stats.drift import ALARM_LEVEL
from calibration.stats.rates import rate
from judgegov.base.access.models import Workspace
from judgegov.base.errors import Conflict
from judgegov.base.ui import charts
from judgegov.base.ui.forms import day, statement
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.judges.queries import judges_of

CHARTED = timedelta(days=120)


class FixedSetForm(forms.Form):
    gold = forms.ChoiceField(label="Draw it from", required=False)

    def __init__(self, workspace: Workspace, *args: Any) -> None:
        super().__init__(*args)
        sets = [each for each in latest_versions(workspace) if not each.gold_set.is_sealed]
        choices = [*((each.gold_set.name, f"Gold set {each}") for each in sets), ("", "Recent traffic")]
        self.fields["gold"].choices = choices  # type: ignore[attr-defined]
        self.fields["gold"].initial = choices[0][0]


class TermsForm(forms.Form):
    notice_days = forms.IntegerField(
        label="Days of notice before an update", min_value=0, max_value=3650, required=False
    )
    terms = statement("Update-notice terms", required=False, help_text="What the contract promises, and where.")
    update_on = day("Announced update")
    retires_on = day("Announced retirement")


def drift(request: Request, workspace: Workspace) -> HttpResponse:
    form = FixedSetForm(workspace, request.POST or None)
    if form.is_valid():
        with errors_on(form):
            source = find_version(workspace, name) if (name := form.cleaned_data["gold"]) else None
            choose_fixed_set(actor=request.actor, workspace=workspace, source=source)
            return redirect("drift", workspace.slug)
    grant, fixed_set = watched_grant(workspace), fixed_set_of(workspace)
    canary, overturns = (canary_watch(grant), overturn_watch(grant)) if grant else (Watch(), Watch())
    runs = FixedRun.objects.filter(workspace=workspace).select_related("judge").order_by("-id")
    shown = paginate(request, runs, size=10)
    context = {
        "judge": grant.judge if grant else None,
        "fixed_set": fixed_set,
        "usable": cases_of(fixed_set).count() if fixed_set else 0,
        "canary": canary,
        "overturns": overturns,
        "alarm_level": ALARM_LEVEL,
        "canary_chart": _canary_chart(workspace, canary),
        "overturn_chart": _overturn_chart(overturns),
        "page": shown,
        "runs": [(run, rate(len(run.flipped), run.n)) for run in shown.rows],
        "form": form,
    }
    return render(request, "governance/drift.html", context)


def _canary_chart(workspace: Workspace, watch: Watch) -> Any:
    """Every judge's runs, so that a cutover shows as one line giving way to another."""
    since, series = timezone.now() - CHARTED, dict[str, list[charts.Point]]()
    compared = FixedRun.objects.filter(workspace=workspace, part__in=["repeat", "canary"], created_at__gte=since)
    for name, at, flipped, n in compared.order_by("id").values_list("judge__name", "created_at", "flipped", "n"):
        share = rate(len(flipped), n)
        series.setdefault(name, []).append(charts.Point(at, share.value, share.low, share.high))
    return series and charts.line(
        "Canary cases whose verdict changed",
        [charts.Series(name, points) for name, points in series.items()],
        unit="percent",
        markers=[charts.Marker(mark.at, mark.label) for mark in marks(workspace) if mark.at >= since],
        threshold=watch.p0,
        threshold_label="Noise",
    )


def _overturn_chart(watch: Watch) -> Any:
    points, overturned, audited = [], 0, 0
    for each in watch.days:
        overturned, audited = overturned + each.rate.count, audited + each.rate.n
        share = rate(overturned, audited)
        points.append(charts.Point(each.day, share.value, share.low, share.high))
    series = [charts.Series("Overturned so far", points)]
    return points and charts.line(
        "Audits that overturned the judge", series, unit="percent", threshold=watch.p0, threshold_label="Error limit"
    )


def run_canary(request: Request, workspace: Workspace) -> HttpResponse:
    if (grant := watched_grant(workspace)) is None:
        raise Conflict("This workspace has no live judge to watch.")
    start_fixed_runs(actor=request.actor, judge=grant.judge)
    messages.success(request, f"{grant.judge} is being called on the fixed set.")
    return redirect("drift", workspace.slug)


def vendor(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge = get_object_or_404(judges_of(workspace), pk=pk)
    terms = terms_of(judge)
    form = TermsForm(request.POST or None, initial=vars(terms) if terms else None)
    if form.is_valid():
        record_terms(actor=request.actor, judge=judge, **form.cleaned_data)
        messages.success(request, "The vendor's terms are recorded.")
        return redirect("judge-vendor", workspace.slug, pk)
    warnings = [each for each in vendor_warnings(workspace) if each.judge == judge]
    return render(
        request, "governance/vendor.html", {"judge": judge, "terms": terms, "warnings": warnings, "form": form}
    )
