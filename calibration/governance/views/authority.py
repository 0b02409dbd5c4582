from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from calibration.governance.attention import RENEWAL, attention, authority_banner, closed_slices, standing_of
from calibration.governance.audits import regression_audits_of
from calibration.governance.checklist import RestartStatus, next_restart
from calibration.governance.cutover import awaits_signatures, reversible_cutover, roll_back
from calibration.governance.fixed_sets import fixed_set_of
from calibration.governance.forms import ChooseJudge, JudgeChoiceForm, JudgeField, ReasonForm, SignatureForm
from calibration.governance.misses import shown_misses
from calibration.governance.models import Cutover
from calibration.governance.monitors import monitors_of
from calibration.governance.restart import (
    approve_fallback,
    ask_for_restart_signatures,
    remove_fallback,
    request_restart,
    restart_status,
    sign_restart,
    start_restart_audit,
    suspend_by_owner,
)
from calibration.governance.signing import EVIDENCE_CHANGED
from calibration.runs.display import check_rows
from calibration.runs.queries import calibrations_of
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can
from judgegov.base.errors import Conflict, Refused
from judgegov.base.policies.queries import current
from judgegov.base.ui.forms import statement
from judgegov.base.ui.pages import Request, errors_on
from judgegov.base.ui.shell import Banner
from review.authority.gate import grounds_of
from review.authority.state import DEFAULT_IMPACTS, Authority
from review.judges.authority_models import Suspension
from review.judges.queries import find_judge, judges_of, other_model
from review.routing.facts import current_lineup
from review.routing.policy import RoutingPolicy


def authority_banners(actor: Actor, workspace: Workspace) -> Iterator[Banner]:
    """Not for people who only rate: the judge's state would tell them why cases reach them."""
    if can(actor, Ability.READ, workspace) and (banner := authority_banner(workspace)):
        yield banner


def governance(request: Request, workspace: Workspace) -> HttpResponse:
    authority = Authority(workspace)
    live, grant = authority.live, authority.grant
    candidates = judges_of(workspace).filter(state__mode__in=["shadow", "panel"])
    against_live = calibrations_of(workspace).filter(
        baseline__in=[live, *authority.members.values()], judge__in=candidates
    )
    latest = against_live.order_by("judge_id", "gold_version__gold_set_id", "-id").distinct(
        "judge_id", "gold_version__gold_set_id"
    )
    results = list(latest)
    fallback_form = ChooseJudge(workspace, auto_id="fallback_%s")
    fallback_form.fields["judge"].queryset = candidates.filter(state__criterion="")  # type: ignore[attr-defined]
    context = {
        "live": live,
        "suspended_criteria": authority.suspended_criteria,
        "grant": grant,
        "state": authority.state,
        "closed": closed_slices(grant.judge) if grant else [],
        "certified_only": current(workspace, RoutingPolicy).require_certified,
        "renewal": RENEWAL[grant.kind] if grant else "",
        "misses": shown_misses(request.actor, workspace, grounds_of(grant.grounds) if grant else None),
        "suspension": authority.suspension,
        "standing": standing_of(authority),
        "idle": current_lineup(workspace).why_idle(),
        "why_no_grant": "" if grant else authority.why_no_grant,
        "attention": attention(authority),
        "monitors": monitors_of(authority)[0],
        "last_audit": regression_audits_of(workspace).filter(judge__in=[live, *authority.members.values()]).first(),
        "candidates": [
            (judge, [each for each in results if each.judge == judge], other_model(judge), awaits_signatures(judge))
            for judge in candidates
            if authority.incumbent(judge)
        ],
        "fallback": authority.fallback,
        "cutovers": Cutover.objects.filter(workspace=workspace)
        .select_related("judge", "previous", "created_by")
        .order_by("-id")[:5],
        "reversible": reversible_cutover(workspace),
        "suspend_form": ReasonForm(auto_id="suspend_%s"),
        "rollback_form": ReasonForm(auto_id="rollback_%s"),
        "fallback_form": fallback_form,
    }
    return render(request, "governance/authority.html", context)


def _reason(request: Request) -> str:
    form = ReasonForm(request.POST)
    if not form.is_valid():
        raise Refused(f"Reason: {form.errors['reason'][0]}")
    return form.cleaned_data["reason"]


def suspend(request: Request, workspace: Workspace) -> HttpResponse:
    judge = find_judge(workspace, name) if (name := request.POST.get("judge")) else None
    suspend_by_owner(actor=request.actor, workspace=workspace, reason=_reason(request), judge=judge)
    return redirect("restart", workspace.slug)


def rollback(request: Request, workspace: Workspace) -> HttpResponse:
    cutover = roll_back(actor=request.actor, workspace=workspace, reason=_reason(request))
    messages.success(request, f"{cutover.judge} is the live judge again.")
    return redirect("governance", workspace.slug)


def fallback(request: Request, workspace: Workspace) -> HttpResponse:
    form = ChooseJudge(workspace, request.POST)
    if "remove" in request.POST:
        remove_fallback(actor=request.actor, workspace=workspace)
        messages.success(request, "During a suspension, every case now goes to people.")
    elif form.is_valid():
        approved = approve_fallback(actor=request.actor, judge=form.cleaned_data["judge"])
        messages.success(request, f"{approved.judge} is approved as the fallback.")
    else:
        raise Refused("Choose a judge to approve.")
    return redirect("governance", workspace.slug)


class RestartForm(JudgeChoiceForm):
    cause = statement("Cause", help_text="What went wrong, and what was done about it. Quote no case text.")
    vendor_update = forms.BooleanField(label="The vendor changed the model", required=False)
    judge = JudgeField(help_text="After a vendor update: a successor, pinned to the new model.")
    impacts = forms.MultipleChoiceField(
        label="Impacts that it may decide",
        choices=[(impact, impact.capitalize()) for impact in DEFAULT_IMPACTS],
        widget=forms.CheckboxSelectMultiple,
        help_text="Nothing carries over from before the suspension, not even where it was proven.",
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
    seated = Authority(status.workspace).incumbent(status.suspension.judge)
    updated = status.suspension.cause == Suspension.Cause.UNANNOUNCED_UPDATE
    return {"vendor_update": updated, "judge": None if updated else seated}


def restart(request: Request, workspace: Workspace) -> HttpResponse:
    if not next_restart(Authority(workspace)):
        return redirect("governance", workspace.slug)
    status = restart_status(workspace)
    form = RestartForm(workspace, request.POST or None, initial=_initial(status))
    if status.suspension.criterion:  # The scope is the team's.
        del form.fields["impacts"], form.fields["domains"]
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
                messages.success(request, "Both owners have signed. Deciding alone is restarted.")
            return redirect("restart", workspace.slug)
    context = {
        "status": status,
        "checks": check_rows(status.audit.checks),
        "misses": shown_misses(request.actor, workspace, status.grounds),
        "roles": status.signatures.open_to(request.actor, workspace),
        "answer": form,
    }
    return render(request, "governance/restart_sign.html", context)
