from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from calibration.governance.fixed_sets import fixed_set_of
from calibration.governance.restart import (
    ask_for_restart_signatures,
    request_restart,
    restart_status,
    sign_restart,
    start_restart_audit,
)
from calibration.governance.restart_status import RestartStatus
from calibration.governance.signing import EVIDENCE_CHANGED
from calibration.runs.display import check_rows
from calibration.web.governance.forms import JudgeField, SignatureForm, WorkspaceForm
from judgegov.base.access.models import Workspace
from judgegov.base.errors import Conflict
from judgegov.base.ui.forms import statement
from judgegov.base.ui.pages import Request, errors_on
from review.judges.authority import DEFAULT_IMPACTS
from review.judges.models import Suspension
from review.judges.queries import live_judge, open_suspension


class RestartForm(WorkspaceForm):
    cause = statement("Cause", help_text="What went wrong, and what was done about it. Quote no case text.")
    vendor_update = forms.BooleanField(label="The vendor changed the model", required=False)
    judge = JudgeField(help_text="After a vendor update: a successor, pinned to the new model.")
    impacts = forms.MultipleChoiceField(
        label="Impacts that it may decide",
        choices=[(impact, impact.capitalize()) for impact in DEFAULT_IMPACTS],
        widget=forms.CheckboxSelectMultiple,
        help_text="The earlier scope is not inherited, nor are its certified slices.",
    )
    domains = forms.CharField(
        label="Domains that it may decide",
        required=False,
        max_length=4000,
        widget=forms.Textarea({"rows": 2}),
        help_text="One on each line. Leave it empty for all.",
    )

    def clean_domains(self) -> list[str]:
        return [line.strip() for line in self.cleaned_data["domains"].splitlines() if line.strip()]


def _initial(status: RestartStatus) -> dict[str, Any]:
    if status.request:
        return {**vars(status.request), "judge": status.request.judge, "domains": "\n".join(status.request.domains)}
    updated = status.suspension.cause == Suspension.Cause.UNANNOUNCED_UPDATE
    return {"vendor_update": updated, "judge": None if updated else live_judge(status.workspace)}


def restart(request: Request, workspace: Workspace) -> HttpResponse:
    if not open_suspension(workspace):
        return redirect("governance", workspace.slug)
    status = restart_status(workspace)
    form = RestartForm(workspace, request.POST or None, initial=_initial(status))
    if form.is_valid():
        with errors_on(form):
            request_restart(actor=request.actor, **form.cleaned_data)
            ask_for_restart_signatures(workspace)
            return redirect("restart", workspace.slug)
    context = {
        "status": status,
        "form": form,
        "has_fixed_set": fixed_set_of(workspace) is not None,
        "needs_audit": any(step.state in ("open", "failed") for step in status.steps[1:3]),
        "roles": status.signatures.open_to(request.actor, workspace) if status.ready else [],
    }
    return render(request, "governance/restart.html", context)


def restart_audit(request: Request, workspace: Workspace) -> HttpResponse:
    start_restart_audit(actor=request.actor, workspace=workspace)
    return redirect("restart", workspace.slug)


def restart_sign(request: Request, workspace: Workspace) -> HttpResponse:
    status = restart_status(workspace)
    if not (status.ready and status.audit):
        raise Conflict("The restart is not ready to sign: its checklist shows what is missing.")
    form = SignatureForm(request.POST or None, initial={"evidence": status.evidence})
    if form.is_valid():
        if form.cleaned_data["evidence"] != status.evidence:
            raise Conflict(EVIDENCE_CHANGED)
        with errors_on(form):
            if sign_restart(actor=request.actor, workspace=workspace, evidence=status.evidence, **form.answer()):
                messages.success(request, "Both owners have signed. Auto-pass is restarted.")
            return redirect("restart", workspace.slug)
    context = {
        "status": status,
        "checks": check_rows(status.audit.checks),
        "roles": status.signatures.open_to(request.actor, workspace),
        "answer": form,
    }
    return render(request, "governance/restart_sign.html", context)
