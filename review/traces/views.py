import secrets
from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from judgegov.base.access.accounts import add_pipeline
from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current
from judgegov.base.ui.edits import shows_secret
from judgegov.base.ui.pages import Request
from review.authority.state import Authority
from review.cases.models import Case
from review.imports.models import Arrival
from review.imports.policy import IntakePolicy
from review.judges.queries import live_judge
from review.routing.queries import traffic
from review.traces.discarding import discard_waiting
from review.traces.models import ClosedTrace
from review.traces.queries import DAYS, intake_of
from review.traces.snippets import snippets


@shows_secret(then="connect")
def connect(request: Request, workspace: Workspace) -> HttpResponse:
    intake = intake_of(workspace)
    made = next((each for each in intake.counts if each.kind == Arrival.CASE), None)
    traced = Case.objects.filter(Exists(ClosedTrace.objects.filter(case=OuterRef("pk"))), workspace=workspace)
    context: dict[str, Any] = {
        "intake": intake,
        "made": made,
        "others": [each for each in intake.counts if each is not made],
        "newest": made and traced.filter(sealed=False).order_by("-pk").first(),
        "has_traces": bool(intake.counts or intake.open_traces),
        "is_anything_waiting": bool(intake.open_traces or intake.early_scores),
        "last_case_at": traffic(workspace).order_by("-pk").values_list("received_at", flat=True).first(),
        "days": DAYS,
        "silence": Authority(workspace).silence,
        "policy": current(workspace, IntakePolicy),
        "judge": (judge := live_judge(workspace)) and judge.speaker,
        "senders": [each for each in judge.sources if each.is_recorded] if judge else [],
        "api": request.build_absolute_uri(reverse("api-intake", args=[workspace.slug])).removesuffix("intake/"),
        **snippets(workspace, judge),
    }
    if request.method == "POST":
        name = f"{workspace.slug}-app-{secrets.token_hex(2)}"
        context["token"] = add_pipeline(actor=request.actor, workspace=workspace, username=name)
    return render(request, "traces/arrivals.html" if request.htmx else "traces/connect.html", context)


def discard(request: Request, workspace: Workspace) -> HttpResponse:
    count = discard_waiting(actor=request.actor, workspace=workspace)
    messages.success(request, f"Waiting traces and scores erased: {count:,}.")
    return redirect("connect", workspace.slug)
