"""A judge's calls, each with its exact request and reply, and the controls of its queue."""

import json
from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.errors import NotFound
from judgegov.base.ui.pages import Request, paginate
from review.calls.failures import Cause
from review.calls.models import Call, CallText
from review.calls.queries import visible_calls
from review.calls.traffic import call_again, stop_waiting
from review.judges.models import Judgment
from review.judges.queries import get_judge


class CallFilter(forms.Form):
    kind = forms.ChoiceField(required=False, choices=[("", "Any"), *Call.Kind.choices])
    cause = forms.ChoiceField(
        label="No verdict because",
        required=False,
        choices=[("", "Any"), *((cause.value, cause.replace("_", " ").capitalize()) for cause in Cause)],
    )
    batch = forms.IntegerField(required=False, widget=forms.HiddenInput)


def readable_exchange(request: str, raw_reply: str) -> dict[str, Any]:
    """A request split into its prompts and the rest, and the reply indented."""
    body = json.loads(request or "{}")
    prompts = [{"role": "system", "content": body.pop("system")}] if "system" in body else []
    with suppress(ValueError, RecursionError):
        raw_reply = json.dumps(json.loads(raw_reply), indent=2, ensure_ascii=False).encode(errors="replace").decode()
    return {"prompts": prompts + body.pop("messages", []), "settings": json.dumps(body, indent=2), "reply": raw_reply}


def calls(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    judge, form = get_judge(workspace, pk), CallFilter(request.GET)
    form.is_valid()
    wanted = {name: value for name, value in form.cleaned_data.items() if value}
    rows = visible_calls(request.actor, workspace).filter(judge=judge, **wanted).order_by("-finished_at", "-id")
    return render(request, "calls/calls.html", {"judge": judge, "form": form, "page": paginate(request, rows)})


def call(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found = visible_calls(request.actor, workspace).filter(pk=pk).first()
    if found is None:
        raise NotFound("There is no such call, or its case is hidden from you.")
    text = CallText.objects.filter(call=found).first()
    exchange = readable_exchange(text.request, text.raw_reply) if text else None
    return render(request, "calls/call.html", {"judge": found.judge, "call": found, "text": text, "exchange": exchange})


def judgment_call(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    case = Judgment.objects.filter(pk=pk).values("case")
    found = visible_calls(request.actor, workspace).filter(case__in=case, judgment=pk).first()
    if found is None:
        raise NotFound("No call is on record for this judgment: it was imported, or its case is hidden from you.")
    return redirect("call", workspace.slug, found.pk)


def stop(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    count = stop_waiting(actor=request.actor, judge=get_judge(workspace, pk))
    messages.success(request, f"Calls given up: {count:,}. Their cases go to people.")
    return redirect("judge", workspace.slug, pk)


def again(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    if batch := call_again(actor=request.actor, judge=get_judge(workspace, pk)):
        messages.success(
            request, f"Calls queued: {batch.job.total:,}. When they finish, an owner can route the cases again."
        )
    else:
        messages.info(request, "No call is left to make. A reply that was unreadable is not asked for again.")
    return redirect("judge", workspace.slug, pk)
