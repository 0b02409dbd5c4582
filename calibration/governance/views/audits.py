from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from calibration.gold.queries import find_version, latest_versions
from calibration.governance import audits
from calibration.governance.api.audits import VendorTermsRecord
from calibration.governance.blind_review import grounds_of_audit, outcome_of, waiting_cases
from calibration.governance.fixed_sets import cases_of, choose_fixed_set, fixed_set_of, runs_of, start_fixed_runs
from calibration.governance.forms import ChooseJudge
from calibration.governance.misses import shown_misses
from calibration.governance.models import FixedRun
from calibration.governance.monitors import (
    Watch,
    marks,
    monitors_of,
    record_terms,
    terms_of,
    vendor_warnings,
)
from calibration.governance.recorded_runs import receive_run
from calibration.governance.upkeep import advance_workspace
from calibration.runs.display import check_rows
from calibration.stats.drift import ALARM_LEVEL
from calibration.stats.rates import rate
from judgegov.base.access.models import Workspace
from judgegov.base.errors import Conflict, Refused
from judgegov.base.ui import charts
from judgegov.base.ui.edits import Edit, edits_in_turn
from judgegov.base.ui.inputs import form_of
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.authority.state import Authority
from review.imports.formats.reading import Reading
from review.imports.formats.sources import Options, Source
from review.judges.models import Judge
from review.judges.queries import find_judge, judges_of, live_judge
from review.labels.blindness import masked_among

LARGEST_BATCH = 50 * 2**20
CHARTED = timedelta(days=120)


class BatchForm(forms.Form):
    file = forms.FileField(label="Fresh judgments of the fixed set", help_text="In any format that an import takes.")


def regression_audits(request: Request, workspace: Workspace, pk: int | None = None) -> HttpResponse:
    judge = None if pk is None else get_object_or_404(judges_of(workspace), pk=pk)
    form = ChooseJudge(workspace, request.POST or None, initial={"judge": judge or live_judge(workspace)})
    if form.is_valid():
        with errors_on(form):
            audit = audits.start_regression_audit(actor=request.actor, judge=form.cleaned_data["judge"])
            advance_workspace(workspace)
            return redirect("regression-audit", workspace.slug, audit.pk)
    rows, fixed_set = audits.regression_audits_of(workspace), fixed_set_of(workspace)
    shown = paginate(request, rows.filter(judge=judge) if judge else rows)
    context = {
        "judge": judge,
        "form": form,
        "fixed_set": fixed_set,
        "last_run": runs_of(judge, fixed_set).last() if judge and fixed_set else None,
        "batch_form": BatchForm(),
        "page": shown,
        "rows": [(audit, audits.conclusion(audit)) for audit in shown.rows],
    }
    return render(request, "governance/audits.html", context)


def upload_run(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge, form = get_object_or_404(judges_of(workspace), pk=pk), BatchForm(request.POST, request.FILES)
    if not form.is_valid() or (file := form.cleaned_data["file"]).size > LARGEST_BATCH:
        raise Refused(f"Choose a file of judgments, of at most {LARGEST_BATCH // 2**20} MB.")
    reading = Reading([Source.from_bytes(file.name, file.read())], Options())
    run = receive_run(actor=request.actor, judge=judge, rows=reading)
    if run.part == FixedRun.Part.VOID:
        messages.warning(request, "The run is stored, but too few of its cases have a verdict for it to count.")
    elif run.part == FixedRun.Part.REFERENCE:
        messages.success(request, "The run is stored as the reference. Send another to compare with it.")
    else:
        messages.success(request, f"The run is stored: {len(run.flipped)} of {run.n} cases differ from the reference.")
    return redirect("judge-audits", workspace.slug, pk)


def regression_audit(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    audit = get_object_or_404(audits.regression_audits_of(workspace), pk=pk)
    if request.method == "POST":
        audits.cancel_regression_audit(actor=request.actor, audit=audit)
        return redirect("regression-audit", workspace.slug, pk)
    record = audits.as_json(audit)
    disagreed = [seen.case for seen in outcome_of(audit).reviewed if not seen.agrees]
    context = {
        "audit": audit,
        "record": record,
        "checks": check_rows(audit.checks),
        "misses": shown_misses(request.actor, workspace, grounds_of_audit(audit) if audit.blind_checks else None),
        "resolved": record["tested"]["blind_cases"] - waiting_cases(audit).count(),
        "disagreed": sorted(set(disagreed) - masked_among(request.actor, workspace, disagreed)),
    }
    return render(request, "governance/audit.html", context)


class FixedSetForm(forms.Form):
    gold = forms.ChoiceField(label="Draw it from", required=False)

    def __init__(self, workspace: Workspace, *args: Any) -> None:
        super().__init__(*args)
        sets = [each for each in latest_versions(workspace) if not each.gold_set.is_sealed]
        choices = [*((each.gold_set.name, f"Gold set {each}") for each in sets), ("", "Recent traffic")]
        self.fields["gold"].choices = choices  # type: ignore[attr-defined]
        self.fields["gold"].initial = choices[0][0]


def drift(request: Request, workspace: Workspace) -> HttpResponse:
    form = FixedSetForm(workspace, request.POST or None)
    if form.is_valid():
        with errors_on(form):
            source = find_version(workspace, name) if (name := form.cleaned_data["gold"]) else None
            choose_fixed_set(actor=request.actor, workspace=workspace, source=source)
            return redirect("drift", workspace.slug)
    authority, fixed_set = Authority(workspace), fixed_set_of(workspace)
    member = find_judge(workspace, name) if (name := request.GET.get("judge")) else None
    monitors, fallback = monitors_of(authority, member)
    runs = FixedRun.objects.filter(workspace=workspace).select_related("judge").order_by("-id")
    shown = paginate(request, runs, size=10)
    context = {
        **vars(monitors),
        "fallback": fallback,
        "deciding": authority.judge,
        "members": authority.members,
        "fixed_set": fixed_set,
        "usable": cases_of(fixed_set).count() if fixed_set else 0,
        "alarm_level": ALARM_LEVEL,
        "canary_chart": _canary_chart(workspace, monitors.canary, monitors.judge),
        "overturn_chart": _overturn_chart(monitors.overturns),
        "page": shown,
        "runs": [(run, rate(len(run.flipped), run.n)) for run in shown.rows],
        "form": form,
    }
    return render(request, "governance/drift.html", context)


def _canary_chart(workspace: Workspace, watch: Watch, judge: Judge | None) -> Any:
    """The runs of every judge of its criterion, so that a cutover shows as one line giving way to another."""
    since, series = timezone.now() - CHARTED, dict[str, list[charts.Point]]()
    compared = FixedRun.objects.filter(workspace=workspace, part__in=["repeat", "canary"], created_at__gte=since)
    if judge and judge.criterion:
        compared = compared.filter(judge__state__criterion=judge.criterion)
    for name, at, flipped, n in compared.order_by("id").values_list("judge__name", "created_at", "flipped", "n"):
        share = rate(len(flipped), n)
        series.setdefault(name, []).append(charts.Point(at, share.value, share.low, share.high))
    return series and charts.line(
        "Canary cases whose verdict changed",
        [charts.Series(name, points) for name, points in series.items()],
        unit="percent",
        markers=[charts.Marker(mark.at, mark.label) for mark in marks(workspace) if mark.at >= since],
        threshold=watch.p0,
        threshold_label="Chance explains this much",
    )


def _overturn_chart(watch: Watch) -> Any:
    points, overturned, audited = [], 0, 0
    for each in watch.days:
        overturned, audited = overturned + each.rate.count, audited + each.rate.n
        share = rate(overturned, audited)
        points.append(charts.Point(each.day, share.value, share.low, share.high))
    series = [charts.Series("Overturned so far", points)]
    return points and charts.line(
        "Blind audits that overturned the judge",
        series,
        unit="percent",
        threshold=watch.p0,
        threshold_label="Expected at most",
    )


def run_canary(request: Request, workspace: Workspace) -> HttpResponse:
    if (judge := Authority(workspace).judge) is None:
        raise Conflict("This workspace has no live judge to watch.")
    for each in [member for member in judge.members.values() if not member.is_recorded] or [judge]:
        start_fixed_runs(actor=request.actor, judge=each)
    messages.success(request, f"{judge} is being called on the fixed set.")
    return redirect("drift", workspace.slug)


@edits_in_turn
def vendor(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge = get_object_or_404(judges_of(workspace), pk=pk)
    terms = terms_of(judge)
    form = form_of(VendorTermsRecord)(request.POST or None, initial=vars(terms) if terms else None)
    edit = Edit(request, {name: form.initial.get(name) for name in form.fields})
    if form.is_valid():
        with errors_on(form):
            edit.check()
            record_terms(actor=request.actor, judge=judge, **dict(form.input))
            messages.success(request, "The vendor's terms are recorded.")
            return redirect("judge-vendor", workspace.slug, pk)
    warnings = [each for each in vendor_warnings(workspace) if each.judge == judge]
    return render(
        request,
        "governance/vendor.html",
        {"judge": judge, "terms": terms, "warnings": warnings, "form": form, "edit": edit},
    )
