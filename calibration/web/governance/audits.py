from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from calibration.governance import audits, blind_review
from calibration.governance.fixed_sets import fixed_set_of, runs_of
from calibration.governance.models import FixedRun
from calibration.governance.recorded_runs import receive_run
from calibration.governance.upkeep import advance_workspace
from calibration.runs.display import check_rows
from calibration.web.governance.forms import ChooseJudge
from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.imports.formats.reading import Reading
from review.imports.formats.sources import Options, Source
from review.judges.queries import judges_of, live_judge
from review.labels.blindness import masked_among

LARGEST_BATCH = 50 * 2**20


class BatchForm(forms.Form):
    file = forms.FileField(label="Fresh judgments of the fixed set", help_text="In any format that an import takes.")


def regression_audits(request: Request, workspace: Workspace, pk: int | None = None) -> HttpResponse:
    judge = None if pk is None else get_object_or_404(judges_of(workspace), pk=pk)
    form = ChooseJudge(workspace, request.POST or None, initial={"judge": judge or live_judge(workspace)})
    if form.is_valid():
        with errors_on(form):
            audit = audits.start_audit(actor=request.actor, judge=form.cleaned_data["judge"])
            advance_workspace(workspace)
            return redirect("regression-audit", workspace.slug, audit.pk)
    rows, fixed_set = audits.audits_of(workspace), fixed_set_of(workspace)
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
    run = receive_run(actor=request.actor, judge=judge, rows=reading.rows())
    if run.part == FixedRun.Part.VOID:
        messages.warning(request, "The run is stored, but too few of its cases have a verdict for it to count.")
    elif run.part == FixedRun.Part.REFERENCE:
        messages.success(request, "The run is stored as the reference. Send another to compare with it.")
    else:
        messages.success(request, f"The run is stored: {len(run.flipped)} of {run.n} cases differ from the reference.")
    return redirect("judge-audits", workspace.slug, pk)


def regression_audit(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    audit = get_object_or_404(audits.audits_of(workspace), pk=pk)
    if request.method == "POST":
        audits.cancel_audit(actor=request.actor, audit=audit)
        return redirect("regression-audit", workspace.slug, pk)
    record = audits.as_json(audit)
    disagreed = [seen.case for seen in blind_review.outcome_of(audit).reviewed if not seen.agrees]
    context = {
        "audit": audit,
        "record": record,
        "checks": check_rows(audit.checks),
        "resolved": record["tested"]["blind_cases"] - blind_review.waiting_cases(audit).count(),
        "disagreed": sorted(set(disagreed) - masked_among(request.actor, workspace, disagreed)),
    }
    return render(request, "governance/audit.html", context)
