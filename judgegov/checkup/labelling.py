"""The rating page, serving a check's cases in random order under its running figures."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from calibration.stats.rates import Rate
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, can
from judgegov.base.ui.pages import Request
from judgegov.checkup.actions import claim_next_drawn
from judgegov.checkup.queries import find_checkup
from judgegov.checkup.views import headline_rates
from review.rating.views import rate
from review.rating.views.workbench import show


def next_case(request: Request, workspace: Workspace, done: str = "") -> HttpResponse:
    checkup, may_read = find_checkup(workspace), can(request.actor, Ability.READ, workspace)
    seat = claim_next_drawn(actor=request.actor, checkup=checkup)
    if seat is None:
        onward = redirect("check" if may_read else "rate-waiting", workspace.slug)
        return HttpResponseClientRedirect(onward.url) if request.htmx else onward
    here = reverse("check-rate", args=[workspace.slug])
    context = rate.seat_context(request, workspace, seat, done) | {"heading": "Label", "url": f"{here}{seat.pk}/"}
    if may_read:  # The figures count only labels that are final, so they say nothing of the case in hand.
        rates = [(title, found, *_span(found)) for _, title, found in headline_rates(checkup.figures)]
        context |= {"checkup": checkup, "rates": rates}
        context["may_report"] = can(request.actor, Ability.MANAGE, workspace)
    return show(request, "checkup/label.html", context, here)


def _span(found: Rate) -> tuple[str, str]:
    """Where an interval starts, and its width. With no cases it could be anywhere."""
    low, high = found.low or 0, found.high or 1
    return f"{low:.1%}", f"{high - low:.1%}"


def _go_on(request: Request, workspace: Workspace, done: str) -> HttpResponse:
    return next_case(request, workspace, done) if request.htmx else redirect("check-rate", workspace.slug)


def one_seat(request: Request, workspace: Workspace, seat_id: int) -> HttpResponse:
    return rate.one_seat(request, workspace, seat_id, _go_on)


def set_aside(request: Request, workspace: Workspace, seat_id: int) -> HttpResponse:
    return rate.set_aside(request, workspace, seat_id, _go_on)
