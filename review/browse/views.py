from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.ui.pages import Request
from review.browse.filters import CaseFilter, with_decisions
from review.browse.lines import page_of_cases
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

# The other filters arrive by link, and show only while they are in use.
ALWAYS_SHOWN = {"q", "status", "decided_by", "outcome", "reason", "domain"}


def cases(request: Request, workspace: Workspace) -> HttpResponse:
    asked = CaseFilter(request.GET, offered=ALWAYS_SHOWN)
    form = asked.form
    found = page_of_cases(request, workspace, asked.cases(request.actor, workspace)) if form.is_valid() else None
    form.fields = {name: field for name, field in form.fields.items() if name in ALWAYS_SHOWN or request.GET.get(name)}
    form.fields["outcome"].choices = [(verdict, verdict.capitalize()) for verdict in workspace.verdicts]
    for field in form.fields.values():
        if isinstance(field, forms.ChoiceField):
            field.widget.choices = [("", "Any"), *(choice for choice in field.choices if choice[0])]  # type: ignore[union-attr,index]
    return render(request, "browse/list.html", {"page": found, "form": form})


def case(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found: Any = get_object_or_404(
        with_decisions(Case.objects.filter(workspace=workspace), request.actor, workspace), pk=pk
    )
    context: dict[str, Any] = {"case": found, "text": CaseText.objects.filter(case=found).first()}
    context["suite_names"] = workspace.suites.order_by("-changed_at").values_list("name", flat=True)[:50]
    if found.origin == Case.Origin.SUITE:
        context["test"] = Answer.objects.select_related("input__suite", "first").filter(case=found).first()
    if found.is_masked:
        context["strands"] = revealing_strands(request.actor, found)
    if may_see_trail(request.actor, found):
        trail = trail_of(found)
        context |= {
            "trail": trail,
            "criteria": outcomes_of(found),
            "reasons": [Reason(reason) for reason in trail.routing.reasons_ever] if trail.routing else [],
            "notes": Note.objects.filter(case=found).select_related("author").order_by("id"),
            "history": _history(trail),
            "metadata": sorted(context["text"].metadata.items()) if context["text"] else [],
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
