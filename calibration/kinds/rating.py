"""The rating page, serving random cases to note on, or asking of each whether it shows one kind of failure."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from calibration.kinds.actions import SCORING, claim_next_to_ask
from calibration.kinds.queries import criterion_of
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, can
from judgegov.base.ui.pages import Request
from review.notes.actions import sort_by_answers
from review.notes.queries import find_kind
from review.notes.reading import claim_next_to_read
from review.rating.views import rate
from review.rating.views.workbench import show


def _addresses(workspace: Workspace, pk: int | None) -> tuple[str, str]:
    """Where the cases are served, and the page to go back to."""
    names, args = (("kind-ask", "kind"), [pk]) if pk else (("notes-read", "notes"), [])
    here, back = (reverse(name, args=[workspace.slug, *args]) for name in names)
    return here, back


def next_case(request: Request, workspace: Workspace, pk: int | None = None, done: str = "") -> HttpResponse:
    actor, kind = request.actor, None if pk is None else find_kind(workspace, pk)
    here, back = _addresses(workspace, pk)
    seat = claim_next_to_ask(actor=actor, kind=kind) if kind else claim_next_to_read(actor=actor, workspace=workspace)
    if seat is None:
        messages.info(request, f"No case{' with the gold right' if kind else ''} is left for you.")
        onward = back if can(actor, Ability.READ, workspace) else reverse("rate-waiting", args=[workspace.slug])
        return HttpResponseClientRedirect(onward) if request.htmx else redirect(onward)
    context = rate.seat_context(request, workspace, seat, done, criterion_of(kind).key if kind else "")
    context |= {"heading": "Yes or no" if kind else "Read and note", "url": f"{here}{seat.pk}/"}
    context["fails_by_note"] = not (kind or context["noting"] or workspace.is_pairwise)
    context["back"] = can(actor, Ability.READ, workspace) and back
    if question := context["question"]:  # The buttons say yes and no, so how to score it would only confuse.
        explanation = question.description.removesuffix(SCORING).strip()
        context["explanation"] = "" if explanation == question.title else explanation
    return show(request, "notes/read.html", context, here)


def _go_on(seat_id: int, pk: int | None) -> rate.GoOn:
    def go_on(request: Request, workspace: Workspace, done: str) -> HttpResponse:
        sort_by_answers(actor=request.actor, workspace=workspace, seat_id=seat_id)
        return next_case(request, workspace, pk, done) if request.htmx else redirect(_addresses(workspace, pk)[0])

    return go_on


def one_seat(request: Request, workspace: Workspace, seat_id: int, pk: int | None = None) -> HttpResponse:
    return rate.one_seat(request, workspace, seat_id, _go_on(seat_id, pk))


def set_aside(request: Request, workspace: Workspace, seat_id: int, pk: int | None = None) -> HttpResponse:
    return rate.set_aside(request, workspace, seat_id, _go_on(seat_id, pk))


def draft(request: Request, workspace: Workspace, seat_id: int, pk: int | None = None) -> HttpResponse:
    return rate.draft(request, workspace, seat_id)
