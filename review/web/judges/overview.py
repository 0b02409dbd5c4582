"""The list of judges, and a judge's own page."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db.models import Avg, Count, Q, Sum
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, can
from judgegov.base.policies.queries import current
from judgegov.base.ui.pages import Request
from review.calls.definitions import JudgeDefinition
from review.calls.models import OPEN, Call
from review.calls.queries import batches_with_progress, failures_among, limits_of, spent_today
from review.judges.actions import set_mode
from review.judges.authority import appoint_first_judge, may_trust_provisionally, trust_provisionally
from review.judges.lineage import LineageTable
from review.judges.models import Judge, JudgeState
from review.judges.queries import get_judge, grant_in_force, judges_of, live_judge
from review.routing.facts import lineage_of
from review.routing.policy import RoutingPolicy
from review.routing.queries import held_by_outage

RECENT = timedelta(days=7)
BATCHES_SHOWN = 6


def judges(request: Request, workspace: Workspace) -> HttpResponse:
    table = LineageTable(current(workspace, RoutingPolicy).lineages)
    ranked = sorted(
        judges_of(workspace).select_related("parent"), key=lambda judge: JudgeState.Mode.values.index(judge.state.mode)
    )
    context = {
        "rows": [(judge, lineage_of(judge, table)) for judge in ranked],
        "live": next((judge for judge in ranked if judge.state.mode == JudgeState.Mode.LIVE), None),
        "panel": sum(judge.state.mode == JudgeState.Mode.PANEL for judge in ranked),
        "grant": grant_in_force(workspace),
        "manages": can(request.actor, Ability.MANAGE, workspace),
    }
    return render(request, "judges/list.html", context)


def detail(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge = get_judge(workspace, pk)
    context = {"judge": judge, "manages": can(request.actor, Ability.MANAGE, workspace)}
    context |= {} if judge.is_recorded else _activity(judge)
    if request.htmx:
        return render(request, "judges/activity.html", context)
    definition, grant = JudgeDefinition.of(judge), grant_in_force(workspace)
    context |= {
        "lineage": lineage_of(judge, LineageTable(current(workspace, RoutingPolicy).lineages)),
        "grant": grant if grant and grant.judge == judge else None,
        "live": live_judge(workspace),
        "changes": definition.changes_from(JudgeDefinition.of(judge.parent)) if judge.parent else [],
        "may_trust": may_trust_provisionally(judge),
        "children": judge.children.order_by("id"),
    }
    return render(request, "judges/detail.html", context)


def mode(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge, wanted = get_judge(workspace, pk), request.POST.get("mode", "")
    if "provisional" in request.POST:
        trust_provisionally(actor=request.actor, judge=judge)
        messages.success(request, f"{judge.name} may decide alone for 30 days. Your decision is recorded.")
        return redirect("judge", workspace.slug, pk)
    if wanted == JudgeState.Mode.LIVE:
        appoint_first_judge(actor=request.actor, judge=judge)
    else:
        set_mode(actor=request.actor, judge=judge, mode=wanted)
    messages.success(request, f"The role of {judge.name} is now {wanted}.")
    return redirect("judge", workspace.slug, pk)


def _activity(judge: Judge) -> dict[str, Any]:
    calls = Call.objects.filter(judge=judge)
    recent = calls.filter(finished_at__gte=timezone.now() - RECENT)
    unfinished = calls.filter(state__in=OPEN)
    batches = judge.batches.order_by("-finished_at", "-id").values_list("pk", flat=True)[:BATCHES_SHOWN]
    sits = judge.state.mode in (JudgeState.Mode.LIVE, JudgeState.Mode.PANEL)
    return {
        "limits": limits_of(judge),
        "spent": spent_today(judge),
        "recent": recent.aggregate(
            calls=Count("id"), failed=Count("id", filter=~Q(cause="")), seconds=Avg("seconds"), cost=Sum("cost")
        ),
        "failures": failures_among(recent),
        "open": unfinished.aggregate(calls=Count("id"), traffic=Count("id", filter=Q(kind=Call.Kind.TRAFFIC))),
        "retrying": failures_among(unfinished)[:1],
        "batches": batches_with_progress().filter(pk__in=list(batches)),
        "held": held_by_outage(judge.workspace).filter(reasons__contains=["no_verdict"]).count() if sits else 0,
    }
