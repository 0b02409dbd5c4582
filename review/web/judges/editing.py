"""Make a judge, from nothing or from another, and try it before it is saved."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, can
from judgegov.base.errors import Refused
from judgegov.base.outbound import is_loopback
from judgegov.base.ui.pages import Request, errors_on
from review.calls.actions import Trial, create_judge, set_limits, try_draft
from review.calls.definitions import CallLimits, JudgeDefinition
from review.calls.prompts import DEFAULT_INSTRUCTIONS
from review.calls.queries import limits_of
from review.cases.queries import find_case
from review.judges.actions import ENDPOINT_FIELDS
from review.judges.models import Judge
from review.judges.queries import get_judge, judges_of
from review.web.judges.calls import readable_exchange
from review.web.judges.forms import JudgeForm, LimitsForm


def new(request: Request, workspace: Workspace) -> HttpResponse:
    initial = JudgeDefinition(name="").flat()
    if not can(request.actor, Ability.ADMINISTER, workspace):
        last = judges_of(workspace).exclude(provider=Judge.Provider.RECORDED).last() or Judge()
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
    data, trying = request.POST.copy(), "try" in request.POST
    form = JudgeForm(data or None, initial=initial, workspace=workspace, sets_endpoints=sets_endpoints, limits=limits)
    if trying and not data.get("name"):
        data["name"] = "draft"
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
            trials = try_draft(**draft, definition=definition, case_ids=case_ids)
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
    return render(request, "judges/edit.html", context)


def limits(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge = get_judge(workspace, pk)
    if judge.is_recorded:
        raise Refused(f"{judge.name} is a recorded judge: it is never called.")
    form = LimitsForm(request.POST or None, initial=CallLimits.model_validate(limits_of(judge)).model_dump())
    if form.is_valid() and form.limits:
        with errors_on(form):
            set_limits(actor=request.actor, judge=judge, limits=form.limits)
            messages.success(request, "The limits are saved.")
            return redirect("judge", workspace.slug, judge.pk)
    return render(request, "judges/limits.html", {"judge": judge, "form": form})
