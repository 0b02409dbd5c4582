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
from judgegov.base.errors import Refused
from judgegov.base.outbound import is_loopback
from judgegov.base.policies.queries import current
from judgegov.base.ui.edits import Edit, edits_in_turn
from judgegov.base.ui.pages import Request, errors_on
from review.authority.gate import may_trust_provisionally, trust_provisionally
from review.authority.state import Authority
from review.calls.actions import Trial, create_judge, set_limits, try_draft
from review.calls.definitions import CallLimits, JudgeDefinition
from review.calls.forms import JudgeForm, LimitsForm
from review.calls.models import OPEN, Call
from review.calls.prompts import DEFAULT_INSTRUCTIONS
from review.calls.queries import batches_with_progress, failures_among, limits_of, spending_today
from review.calls.views.calls import readable_exchange
from review.cases.queries import find_case
from review.judges.actions import ENDPOINT_FIELDS, set_mode
from review.judges.lineage import LineageTable
from review.judges.models import Judge, JudgeState
from review.judges.queries import get_judge, judges_of
from review.routing.facts import current_lineup, lineage_of
from review.routing.policy import RoutingPolicy
from review.routing.queries import held_by_outage
from review.teams.actions import make_first_judge, may_go_live

RECENT = timedelta(days=7)
BATCHES_SHOWN = 6


def judges(request: Request, workspace: Workspace) -> HttpResponse:
    table = LineageTable(current(workspace, RoutingPolicy).lineages)
    listed = judges_of(workspace).select_related("parent").exclude(kind=Judge.TEAM, state__mode=JudgeState.Mode.RETIRED)
    ranked = sorted(listed, key=lambda judge: JudgeState.Mode.values.index(judge.state.mode))
    context = {
        "rows": [(judge, lineage_of(judge, table)) for judge in ranked],
        "live": next((judge for judge in ranked if judge.state.mode == JudgeState.Mode.LIVE), None),
        "by_criterion": any(judge.criterion for judge in ranked),
        "panel": sum(judge.state.mode == JudgeState.Mode.PANEL for judge in ranked),
        "grant": Authority(workspace).grant,
        "manages": can(request.actor, Ability.MANAGE, workspace),
    }
    return render(request, "calls/list.html", context)


def detail(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge = get_judge(workspace, pk)
    context = {"judge": judge, "manages": can(request.actor, Ability.MANAGE, workspace)}
    context |= {} if judge.is_recorded else _activity(judge)
    if request.htmx:
        return render(request, "calls/activity.html", context)
    definition, lineup = JudgeDefinition.of(judge), current_lineup(workspace)
    context |= {
        "lineage": lineage_of(judge, LineageTable(current(workspace, RoutingPolicy).lineages)),
        "authority": lineup.authority,
        "grant": lineup.grant if lineup.judge == judge else None,
        "idle": lineup.why_idle(),
        "may_appoint": may_go_live(lineup.authority, judge),
        "changes": definition.changes_from(JudgeDefinition.of(judge.parent)) if judge.parent else [],
        "may_trust": may_trust_provisionally(judge),
        "children": judge.children.order_by("id"),
    }
    return render(request, "calls/detail.html", context)


def mode(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge, wanted = get_judge(workspace, pk), request.POST.get("mode", "")
    if "provisional" in request.POST:
        trust_provisionally(actor=request.actor, judge=judge)
        messages.success(request, f"{judge.name} may decide alone for 30 days. Your decision is recorded.")
        return redirect("judge", workspace.slug, pk)
    if wanted == JudgeState.Mode.LIVE:
        make_first_judge(actor=request.actor, judge=judge)
    else:
        set_mode(actor=request.actor, judge=judge, mode=wanted)
    messages.success(request, f"The role of {judge.name} is now {wanted}.")
    return redirect("judge", workspace.slug, pk)


def _activity(judge: Judge) -> dict[str, Any]:
    calls = Call.objects.filter(judge=judge)
    recent = calls.filter(finished_at__gte=timezone.now() - RECENT)
    unfinished = calls.filter(state__in=OPEN)
    batches = judge.batches.order_by("-job__finished_at", "-id").values_list("pk", flat=True)[:BATCHES_SHOWN]
    sits = judge.state.mode in (JudgeState.Mode.LIVE, JudgeState.Mode.PANEL)
    return {
        "limits": limits_of(judge),
        "spent": spending_today(judge).total,
        "recent": recent.aggregate(
            calls=Count("id"), failed=Count("id", filter=~Q(cause="")), seconds=Avg("seconds"), cost=Sum("cost")
        ),
        "failures": failures_among(recent),
        "open": unfinished.aggregate(calls=Count("id"), traffic=Count("id", filter=Q(kind=Call.Kind.TRAFFIC))),
        "retrying": failures_among(unfinished)[:1],
        "batches": batches_with_progress().filter(pk__in=list(batches)),
        "held": held_by_outage(judge.workspace).filter(reasons__contains=["no_verdict"]).count() if sits else 0,
    }


# Make a judge, from nothing or from another, and try it before it is saved.


def new(request: Request, workspace: Workspace) -> HttpResponse:
    initial = JudgeDefinition(name="").flat()
    if not can(request.actor, Ability.ADMINISTER, workspace):
        last = judges_of(workspace).called().last() or Judge()
        initial |= {name: getattr(last, name) for name in ENDPOINT_FIELDS}
    return _edit(request, workspace, None, initial)


def edit(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    parent = get_judge(workspace, pk)
    initial = JudgeDefinition.of(parent).flat() | {"name": ""}
    # Otherwise a local judge that is pointed at a vendor would stay internal without anybody saying so.
    if parent.is_recorded or parent.external != is_loopback(parent.base_url):
        initial["external"] = None
    return _edit(request, workspace, parent, initial)


def _edit(request: Request, workspace: Workspace, parent: Judge | None, initial: dict[str, Any]) -> HttpResponse:
    limits = CallLimits.model_validate(limits_of(parent)) if parent else CallLimits()
    initial |= {
        "prompt": initial["prompt"] or DEFAULT_INSTRUCTIONS[workspace.kind],
        "extra_hidden_names": ", ".join(initial["extra_hidden_names"]),
        "input_price": limits.input_price or None,
        "output_price": limits.output_price or None,
    }
    sets_endpoints = can(request.actor, Ability.ADMINISTER, workspace)
    data, trying = request.POST, "try" in request.POST
    form = JudgeForm(data or None, initial=initial, workspace=workspace, sets_endpoints=sets_endpoints, limits=limits)
    form.fields["name"].required = not trying
    trials: list[Trial] = []
    if form.is_valid() and form.definition and form.limits:
        draft: dict[str, Any] = {"actor": request.actor, "workspace": workspace, "limits": form.limits}
        definition = form.definition
        if definition.provider == Judge.Provider.RECORDED and definition.prompt == DEFAULT_INSTRUCTIONS[workspace.kind]:
            definition.prompt = ""
        with errors_on(form):
            if not trying:
                judge = create_judge(**draft, definition=definition, parent=parent)
                messages.success(request, f"{judge.name} is saved, in shadow.")
                return redirect("judge", workspace.slug, judge.pk)
            case_ids = [find_case(workspace, name).pk for name in form.listed("cases")[:20]]
            trials = try_draft(**draft, definition=definition, parent=parent, case_ids=case_ids)
    cost = sum(trial.cost for trial in trials)
    context = {
        "form": form,
        "parent": parent,
        "sets_endpoints": sets_endpoints,
        "trials": [(trial, readable_exchange(trial.answer.request, trial.answer.raw_reply)) for trial in trials],
        "verdicts": sum(trial.answer.opinion is not None for trial in trials),
        "cost": cost,
        "cost_of_1000": cost and 1000 * cost / len({trial.case for trial in trials}) * form.cleaned_data["repeats"],
    }
    return render(request, "calls/edit.html", context)


@edits_in_turn
def limits(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge = get_judge(workspace, pk)
    if judge.is_recorded:
        raise Refused(f"{judge.name} is a recorded judge: it is never called.")
    form = LimitsForm(request.POST or None, initial=CallLimits.model_validate(limits_of(judge)).model_dump())
    editing = Edit(request, form.initial)
    if form.is_valid():
        with errors_on(form):
            editing.check()
            set_limits(actor=request.actor, judge=judge, limits=form.input)
            messages.success(request, "The limits are saved.")
            return redirect("judge", workspace.slug, judge.pk)
    return render(request, "calls/limits.html", {"judge": judge, "form": form, "edit": editing})
