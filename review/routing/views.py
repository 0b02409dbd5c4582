"""Apply today's routing policy to cases that were routed before."""

from django import forms
from django.contrib import messages
from django.db.models import Min
from django.http import HttpResponse
from django.shortcuts import redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.jobs.models import ACTIVE
from judgegov.base.policies.queries import current
from judgegov.base.ui.pages import Request, paginate
from review.labels.blindness import masked
from review.routing.lowering import lower_open_reviews, with_spare_raters
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy
from review.routing.queries import held_by_outage, left_undecided, stalled
from review.routing.rerouting import route_again
from review.routing.watching import send_watched_to_people
from review.routing.widening import ask_for_wider_sample


class SampleForm(forms.Form):
    percent = forms.FloatField(label="Share of cases to audit (%)", min_value=0.01, max_value=100, initial=20)


def routed(request: Request, workspace: Workspace) -> HttpResponse:
    form = SampleForm(request.POST if "percent" in request.POST else None)
    done = ""
    if "again" in request.POST:
        done = f"The judge decided {route_again(actor=request.actor, workspace=workspace):,} of the waiting cases."
    elif "lower" in request.POST:
        done = f"{lower_open_reviews(actor=request.actor, workspace=workspace):,} open reviews get fewer raters."
    elif "watched" in request.POST:
        done = f"{send_watched_to_people(actor=request.actor, workspace=workspace):,} cases went to people."
    elif form.is_valid():
        drawn = ask_for_wider_sample(
            actor=request.actor, workspace=workspace, probability=form.cleaned_data["percent"] / 100
        )
        done = f"{drawn:,} more cases are drawn for blind audit."
    if done:
        messages.success(request, done)
        job = workspace.jobs.filter(kind__in=["fewer_raters", "wider_sample"], state__in=ACTIVE).order_by("id").last()
        return redirect("job", workspace.slug, job.pk) if job else redirect("routed", workspace.slug)
    policy = current(workspace, RoutingPolicy)
    raters = policy.raters
    waiting = stalled(workspace).exclude(masked(request.actor, workspace, "case")).select_related("case").order_by("pk")
    context = {
        "form": form,
        "raters": raters,
        "held": 0 if policy.watch_only else held_by_outage(workspace).filter(is_traffic=True).count(),
        "watched": 0 if policy.watch_only else left_undecided(workspace).count(),
        "larger": with_spare_raters(workspace).count(),
        "lowest": Routing.objects.traffic().filter(workspace=workspace).aggregate(p=Min("audit_probability"))["p"],
        "stalled": paginate(request, waiting),
    }
    return render(request, "routing/routed.html", context)
