import json
import tempfile
from datetime import date
from typing import Any

from django import forms
from django.http import FileResponse, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render

from calibration.evidence.packing import pack_name, write_pack
from calibration.evidence.timeline import KINDS, LONGEST, EventFilter, events_of, timeline
from calibration.governance.forms import JudgeField, PeriodForm
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.audit.verification import take_checkpoint
from judgegov.base.ui.forms import DayInput
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.judges.models import Judge
from review.judges.queries import live_judge


class TimelineFilter(PeriodForm):
    kind = forms.ChoiceField(
        choices=[("", "Everything"), *((kind, kind.capitalize()) for kind in KINDS)], required=False
    )
    judge = JudgeField(required=False, empty_label="Any")
    field_order = ["kind", "judge"]


class PackForm(PeriodForm):
    judge = JudgeField(empty_label=None)
    field_order = ["judge"]


def pack_response(actor: Actor, judge: Judge, since: date | None, until: date | None) -> FileResponse:
    file = tempfile.TemporaryFile()  # noqa: SIM115  The response closes it.
    write_pack(actor=actor, judge=judge, since=since, until=until, output=file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=pack_name(judge), content_type="application/zip")


def timeline_page(request: Request, workspace: Workspace) -> HttpResponse:
    form = TimelineFilter(workspace, request.GET)
    entries = timeline(workspace, **form.cleaned_data, limit=LONGEST) if form.is_valid() else []
    return render(request, "evidence/timeline.html", {"form": form, "page": paginate(request, entries)})


def audit_log(request: Request, workspace: Workspace) -> HttpResponse:
    asked = EventFilter(request.GET, events_of(workspace))
    for name in ("since", "until"):
        asked.form.fields[name].widget = DayInput()
    shown = paginate(request, asked.qs if asked.is_valid() else [], size=50)
    rows = [(event, _details(event.data)) for event in shown.rows]
    return render(request, "evidence/log.html", {"form": asked.form, "page": shown, "rows": rows})


def _details(data: dict[str, Any]) -> str:
    return ", ".join(f"{key} {json.dumps(value)}" for key, value in data.items() if key != "rows")


def evidence_pack(request: Request, workspace: Workspace) -> HttpResponseBase:
    form = PackForm(
        workspace, request.GET if "judge" in request.GET else None, initial={"judge": live_judge(workspace)}
    )
    if form.is_valid():
        with errors_on(form):
            return pack_response(request.actor, **form.cleaned_data)
    return render(request, "evidence/pack.html", {"form": form})


def checkpoint(request: Request, workspace: Workspace) -> HttpResponse:
    taken = take_checkpoint()
    disposition = f'attachment; filename="checkpoint-{taken.seq}.json"'
    return JsonResponse(taken.model_dump(mode="json"), headers={"Content-Disposition": disposition})
