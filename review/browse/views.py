from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.ui.pages import Request
from review.browse.filters import with_decisions
from review.browse.models import Tag
from review.browse.outcomes import outcomes_of
from review.browse.trail import Trail, may_see_trail, trail_of
from review.cases.models import Case, CaseText
from review.cases.suites.models import Answer
from review.labels.blindness import revealing_strands
from review.labels.models import Note, Recusal
from review.labels.reasons import Reason
from review.labels.seats import recuse
from review.routing.queries import stalled
from review.routing.rerouting import reopen


def _about(request: Request, workspace: Workspace, pk: int) -> dict[str, Any]:
    """What the case's page and its panel both show."""
    cases = with_decisions(Case.objects.filter(workspace=workspace), request.actor, workspace)
    found = get_object_or_404(cases, pk=pk)
    text = CaseText.objects.filter(case=found).first()
    if not may_see_trail(request.actor, found):
        return {"case": found, "text": text}
    tags = Tag.objects.filter(case=found).order_by("name").values_list("name", flat=True)
    metadata = sorted(text.metadata.items()) if text else []
    return {"case": found, "text": text, "trail": trail_of(found), "tags": tags, "metadata": metadata}


def panel(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    context = _about(request, workspace, pk)
    if trail := context.get("trail"):
        context["said"] = [(each.judge.name, each) for each in trail.judgments]
        context["said"] += [(each.rater_name, each) for review in trail.reviews for each in review.answers]
    return render(request, "browse/panel.html", context)


def case(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    context = _about(request, workspace, pk)
    found = context["case"]
    context["suite_names"] = workspace.suites.order_by("-changed_at").values_list("name", flat=True)[:50]
    if found.origin == Case.Origin.SUITE:
        context["test"] = Answer.objects.select_related("input__suite", "first").filter(case=found).first()
    if found.is_masked:
        context["strands"] = revealing_strands(request.actor, found)
    if trail := context.get("trail"):
        context |= {
            "criteria": outcomes_of(found),
            "reasons": [Reason(reason) for reason in trail.routing.reasons_ever] if trail.routing else [],
            "notes": Note.objects.filter(case=found).select_related("author").order_by("id"),
            "history": _history(trail),
            "is_stalled": stalled(workspace).filter(case=found).exists(),
            "is_asked": found.reviews.backlog().exists(),
        }
    return render(request, "browse/case.html", context)


def _history(trail: Trail) -> list[dict[str, Any]]:
    causes = {change.after_id: change.cause for change in trail.changes}
    made = [{"at": each.created_at, "decision": each, "cause": causes.get(each.pk)} for each in trail.decisions]
    withdrawn = [{"at": change.created_at, "cause": change.cause} for change in trail.changes if not change.after_id]
    return sorted([*made, *withdrawn], key=lambda step: step["at"])


def case_reveal(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    recuse(actor=request.actor, case=get_object_or_404(Case, workspace=workspace, pk=pk), kind=Recusal.Kind.REVEAL)
    return redirect("case", workspace.slug, pk)


def case_reopen(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    reopen(actor=request.actor, case=get_object_or_404(Case, workspace=workspace, pk=pk))
    messages.success(request, "The case is back in the queue.")
    return redirect("case", workspace.slug, pk)
