from collections.abc import Iterator

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from calibration.governance.attention import RENEWAL, attention, authority_banner, closed_slices
from calibration.governance.audits import audits_of
from calibration.governance.cutover import reversible_cutover, roll_back
from calibration.governance.models import Cutover
from calibration.governance.monitors import canary_watch, overturn_watch, watched_grant
from calibration.governance.suspensions import approve_fallback, remove_fallback, suspend_by_owner
from calibration.runs.queries import calibrations_of
from calibration.web.governance.forms import ChooseJudge, ReasonForm
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can
from judgegov.base.errors import Refused
from judgegov.base.policies.queries import current
from judgegov.base.ui.pages import Request
from judgegov.base.ui.shell import Banner, banner_source
from review.calls.queries import other_model
from review.judges.models import Fallback
from review.judges.queries import auto_pass, grant_in_force, judges_of, live_judge, open_suspension
from review.routing.policy import RoutingPolicy


@banner_source
def authority_banners(actor: Actor, workspace: Workspace) -> Iterator[Banner]:
    """Not for people who only rate: the judge's state would tell them why cases reach them."""
    if can(actor, Ability.READ, workspace) and (banner := authority_banner(workspace)):
        yield banner


def governance(request: Request, workspace: Workspace) -> HttpResponse:
    live, grant, watched = live_judge(workspace), grant_in_force(workspace), watched_grant(workspace)
    candidates = judges_of(workspace).filter(state__mode__in=["shadow", "panel"])
    against_live = calibrations_of(workspace).filter(baseline=live, judge__in=candidates)
    latest = against_live.order_by("judge_id", "gold_version__gold_set_id", "-id").distinct(
        "judge_id", "gold_version__gold_set_id"
    )
    results = list(latest)
    fallback_form = ChooseJudge(workspace, auto_id="fallback_%s")
    fallback_form.fields["judge"].queryset = candidates  # type: ignore[attr-defined]
    context = {
        "live": live,
        "grant": grant,
        "state": auto_pass(workspace),
        "closed": closed_slices(grant.judge) if grant else [],
        "certified_only": current(workspace, RoutingPolicy).require_certified,
        "renewal": RENEWAL[grant.kind] if grant else "",
        "suspension": open_suspension(workspace),
        "attention": attention(workspace),
        "canary": canary_watch(watched) if watched else None,
        "overturns": overturn_watch(watched) if watched else None,
        "last_audit": audits_of(workspace).filter(judge=live).first(),
        "candidates": [
            (judge, [each for each in results if each.judge == judge], other_model(judge)) for judge in candidates
        ],
        "fallback": Fallback.objects.filter(workspace=workspace).select_related("judge", "approved_by").first(),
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
    suspend_by_owner(actor=request.actor, workspace=workspace, reason=_reason(request))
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
