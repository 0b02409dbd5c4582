from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from judgegov.base.ui.pages import Request, errors_on
from review.cases.content import plain
from review.cases.models import Case
from review.cases.parsing import RawRow, parse_record
from review.sync import actions
from review.sync.actions import find_sync
from review.sync.forms import AddressForm, ChoicesForm, ScoresForm
from review.sync.inputs import NewSync, SyncChoices
from review.sync.models import Sync
from review.sync.pulling import erased_among
from review.sync.queries import Sample, status_of
from review.sync.reading import LeftOut
from review.teams.sent import awaiting_assignment

SHOWN_TRACES, OFFERED_PAST = 3, timedelta(days=7)


def syncs(request: Request, workspace: Workspace) -> HttpResponse:
    form = AddressForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            new = NewSync(**form.input.model_dump(), paused=True)
            added = actions.add_sync(actor=request.actor, workspace=workspace, new=new)
            messages.success(request, f"{added.title} answers. Nothing is pulled until you start.")
            return redirect("sync-setup", workspace.slug, added.name)
    listed = [(each, status_of(each)) for each in workspace.syncs.order_by("name")]
    return render(request, "sync/list.html", {"form": form, "syncs": listed})


def setup(request: Request, workspace: Workspace, name: str) -> HttpResponse:
    found, data = find_sync(workspace, name), request.POST or None
    initial = {field: getattr(found, field) for field in SyncChoices.model_fields} | {"share": found.share * 100}
    context: dict[str, Any] = {"sync": found}
    scores = None
    try:
        sample = Sample(found)
    except Refused as refusal:  # The settings stay open, since they may be the cause.
        context["problem"] = refusal.message
    else:
        scores = ScoresForm(sample, data)
        context |= {"scores": scores, "traces": _first_traces(sample)}
        if sample.traces and found.paused and not found.revision:
            initial["since"] = found.since or (sample.traces[0].at - OFFERED_PAST).date()
    form = ChoicesForm(data, initial=initial)
    if data and scores and scores.data is None:
        form.is_valid()
        form.add_error(None, "The tool has scores that this page did not show yet. Check them, and save again.")
    elif form.is_valid() and (scores is None or scores.is_valid()):
        with errors_on(form):
            answers = scores.setup() if scores else None
            return _show(actions.change_sync(actor=request.actor, sync=found, choices=form.choices, setup=answers))
    return render(request, "sync/setup.html", context | {"form": form})


def _first_traces(sample: Sample) -> list[dict[str, Any]]:
    cases = (parse_record(RawRow("", record)) for record in sample.records)
    shown = [case for case in cases if not isinstance(case, list)]
    ids = [case.id for case in shown]
    sealed = Case.objects.filter(workspace=sample.workspace, external_id__in=ids, sealed=True)
    gone = {*erased_among(sample.workspace, ids), *sealed.values_list("external_id", flat=True)}
    return [
        {"at": case.created_at, "input": plain(case.content.input), "answer": plain(case.content.answer_a)}
        for case in shown
        if case.id not in gone
    ][:SHOWN_TRACES]


def sync(request: Request, workspace: Workspace, name: str) -> HttpResponse:
    status = status_of(found := find_sync(workspace, name))
    context = {
        "sync": found,
        "status": status,
        "left_out": [(LeftOut(cause).label, count) for cause, count in status.left_out.items()],
        "unassigned": awaiting_assignment(workspace),
    }
    return render(request, "sync/detail.html", context)


def run(request: Request, workspace: Workspace, name: str) -> HttpResponse:
    found = actions.ask_for_run(actor=request.actor, sync=find_sync(workspace, name))
    messages.success(request, f"All of {found.title} is being read again.")
    return _show(found)


def pause(request: Request, workspace: Workspace, name: str) -> HttpResponse:
    choices = SyncChoices(paused="resume" not in request.POST)
    return _show(actions.change_sync(actor=request.actor, sync=find_sync(workspace, name), choices=choices))


def delete(request: Request, workspace: Workspace, name: str) -> HttpResponse:
    actions.delete_sync(actor=request.actor, sync=find_sync(workspace, name))
    messages.success(request, "The sync is deleted. Its cases stay.")
    return redirect("syncs", workspace.slug)


def _show(shown: Sync) -> HttpResponse:
    return redirect("sync", shown.workspace.slug, shown.name)
