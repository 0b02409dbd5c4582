"""The workspace's privacy pages: findings, rights, retention, erasure and holds."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.cases.models import Attestation, Case
from review.cases.policy import DataPolicy
from review.privacy import clearing, erasure, holds, queries, retention, rights
from review.privacy.models import Erasure, Hold
from review.privacy.policy import ScanPolicy
from review.privacy.selection import select
from review.web.privacy import forms


def cases_text(count: int) -> str:
    return f"{count:,} case{pluralize(count)}"


def chosen_ids(request: Request) -> list[int]:
    """The ticked rows of a table."""
    return [int(each) for each in request.POST.getlist("ids") if each.isdecimal() and len(each) < 19]


def findings(request: Request, workspace: Workspace) -> HttpResponse:
    flags = queries.flagged(workspace)
    if "scan" in request.POST:
        clearing.scan_again(actor=request.actor, workspace=workspace)
    elif request.method == "POST":
        chosen = list(flags.filter(case__in=chosen_ids(request)))
        for flag in chosen:
            clearing.clear(actor=request.actor, case=flag.case, redact_findings=True)
        messages.info(request, f"Redacted the findings in {cases_text(len(chosen))}." if chosen else "Tick some cases.")
    if request.method == "POST":
        return redirect("privacy", workspace.slug)
    rows = paginate(request, flags)
    for flag in rows.rows:
        flag.labels = [queries.kind_label(kind) for kind in flag.kinds]
    context = {
        "flags": rows,
        "count": flags.count(),
        "unscanned": queries.unscanned(workspace),
        "scanner": current(workspace, ScanPolicy).scanner(),
    }
    return render(request, "privacy/findings.html", context)


def rights_page(request: Request, workspace: Workspace) -> HttpResponse:
    attestations = Attestation.objects.filter(workspace=workspace).select_related("attested_by").order_by("-id")
    context = {
        "coverage": rights.coverage(workspace),
        "attestations": paginate(request, attestations),
        "policy": current(workspace, DataPolicy),
        "now": timezone.now(),
    }
    return render(request, "privacy/rights.html", context)


def _initial(request: Request, workspace: Workspace) -> dict[str, object]:
    """A link names a case by its number, since addresses end up in logs."""
    number = request.GET.get("case", "")
    known = number.isdecimal() and len(number) < 19 and Case.objects.filter(workspace=workspace, pk=number).first()
    return {"ids": known.external_id if known else "", "rights": request.GET.getlist("rights")}


def grant(request: Request, workspace: Workspace) -> HttpResponse:
    form = forms.GrantForm(request.POST or None, initial=_initial(request, workspace))
    if form.is_valid():
        with errors_on(form):
            terms = {name: form.cleaned_data[name] for name in ("rights", "basis", "expires_at")}
            count = rights.grant(actor=request.actor, workspace=workspace, selection=form.selection, **terms)
            messages.success(request, f"Granted for {cases_text(count)}.")
            return redirect("rights", workspace.slug)
    return render(request, "privacy/grant.html", {"form": form})


def withdraw(request: Request, workspace: Workspace) -> HttpResponse:
    form, touched = forms.WithdrawForm(request.POST or None, initial=_initial(request, workspace)), None
    if form.is_valid():
        with errors_on(form):
            confirmed = "confirm" in request.POST
            touched = rights.withdraw(
                actor=request.actor,
                workspace=workspace,
                selection=form.selection,
                rights=form.cleaned_data["rights"],
                dry_run=not confirmed,
            )
            if confirmed:
                messages.success(request, f"Withdrawn from {cases_text(touched.cases)}.")
                return redirect("rights", workspace.slug)
    return render(request, "privacy/withdraw.html", {"form": form, "touched": touched})


def retention_page(request: Request, workspace: Workspace) -> HttpResponse:
    policy, preview = current(workspace, DataPolicy), None
    form = forms.DataPolicyForm(request.POST or None, initial=policy.model_dump(mode="json"))
    if form.is_valid():
        revised = DataPolicy(**form.cleaned_data)
        if revised.retention_days in (None, policy.retention_days) or "confirm" in request.POST:
            retention.revise_data_policy(actor=request.actor, workspace=workspace, policy=revised)
            messages.success(request, "Saved.")
            return redirect("retention", workspace.slug)
        preview = retention.preview_period(workspace, revised.retention_days)
    context = {"form": form, "policy": policy, "preview": preview, "counts": retention.standing(workspace)}
    return render(request, "privacy/retention.html", context)


def erase(request: Request, workspace: Workspace) -> HttpResponse:
    form, preview = forms.SelectionForm(request.POST or None, initial=_initial(request, workspace)), None
    if form.is_valid():
        with errors_on(form):
            cases = select(workspace, form.selection)
            if "confirm" in request.POST:
                done = erasure.erase(
                    actor=request.actor, workspace=workspace, case_ids=list(cases.values_list("id", flat=True))
                )
                kept = f" Kept {cases_text(done.held)} under a legal hold." if done.held else ""
                messages.success(request, f"Erased {cases_text(done.erased)}.{kept}")
                return redirect("erasure", workspace.slug)
            preview = erasure.preview_erasure(workspace, cases)
    log = Erasure.objects.filter(workspace=workspace).select_related("case", "erased_by").order_by("-erased_at", "-pk")
    return render(request, "privacy/erasure.html", {"form": form, "preview": preview, "log": paginate(request, log)})


def holds_page(request: Request, workspace: Workspace) -> HttpResponse:
    form = forms.HoldForm(request.POST or None, initial=_initial(request, workspace))
    if form.is_valid():
        with errors_on(form):
            reference = form.cleaned_data["reference"]
            holds.place_hold(actor=request.actor, workspace=workspace, reference=reference, selection=form.selection)
            messages.success(request, "The hold is in place.")
            return redirect("holds", workspace.slug)
    rows = Hold.objects.filter(workspace=workspace).select_related("placed_by").annotate(size=Count("cases"))
    return render(request, "privacy/holds.html", {"form": form, "holds": paginate(request, rows.order_by("-id"))})


def release_hold(request: Request, workspace: Workspace, hold_id: int) -> HttpResponse:
    holds.release_hold(actor=request.actor, hold=get_object_or_404(Hold, workspace=workspace, pk=hold_id))
    messages.success(request, "Hold released. Cases past their retention go with the next sweep.")
    return redirect("holds", workspace.slug)
