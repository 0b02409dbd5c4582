"""The cases behind a figure, found by the code that counts them."""

from urllib.parse import urlencode

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from calibration.trust import deciders
from calibration.trust.actions import certificates_of
from calibration.trust.kept_evidence import certified_on, present_evidence
from calibration.trust.policy import TrustPolicy
from calibration.trust.trends import cases_behind
from calibration.trust.trust_map import MappedSlice, draw_map
from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.errors import NotFound, Refused
from judgegov.base.policies.queries import current
from judgegov.base.ui.pages import Request
from review.browse.filters import with_decisions
from review.browse.lines import page_of_cases
from review.cases.models import Case
from review.cases.slices import DIMENSIONS, name_of
from review.labels.blindness import masked

# Each measure's title, and what it calls the cases that it counts.
TITLES = {
    "overturned_on_audit": ("Overturned on blind audits", "Overturned"),
    "missed_major_failures": ("Missed major failures", "Missed"),
    "sent_to_people": ("Sent to people", "Sent"),
    "overturned_on_escalation": ("Overturned on escalations", "Overturned"),
    "hard_case_accuracy": ("Accuracy on hard cases", "Right"),
    "order_stability": ("Stable under order reversal", "Stable"),
}


def figure_url(workspace: Workspace, **query: object) -> str:
    """Give a `measure` with `since` and `until`, a `certificate`, a `decider`, or the conditions of a slice."""
    return f"{reverse('trust-figure', args=[workspace.slug])}?{urlencode(query)}"


def audits_url(workspace: Workspace, row: MappedSlice) -> str:
    if row.certificate:
        return figure_url(workspace, certificate=row.certificate)
    return "" if row.errors_as_closed else figure_url(workspace, **row.slice)


class FigureForm(forms.Form):
    measure = forms.ChoiceField(choices=[(name, name) for name in TITLES], required=False)
    since = forms.DateField(required=False)
    until = forms.DateField(required=False)
    certificate = forms.IntegerField(min_value=1, max_value=2**53, required=False)
    decider = forms.ChoiceField(choices=deciders.TITLES.items(), required=False)


def figure_cases(request: Request, workspace: Workspace) -> HttpResponse:
    form = FigureForm(request.GET)
    asked = form.cleaned_data if form.is_valid() else None
    if asked is None or (asked["measure"] and not (asked["since"] and asked["until"])):
        raise Refused("That address names no figure. Open it from Home or Who decides.")
    if asked["decider"]:
        return _decided_by(request, workspace, asked["decider"])
    if measure := asked["measure"]:
        title, mark = TITLES[measure]
        whole, part = (Q(pk__in=each) for each in cases_behind(workspace, measure, asked["since"], asked["until"]))
    else:
        name, audits = _audits(request, workspace, asked["certificate"])
        title, mark = f"Blind audits of {name}", "Wrong"
        whole, part = (
            any_of("id", (case for case, wrong in audits.items() if wrong or every)) for every in (True, False)
        )
    cases = Case.objects.filter(whole, workspace=workspace)
    shown = with_decisions(cases, request.actor, workspace).exclude(masked(request.actor, workspace))
    page = page_of_cases(request, workspace, shown, marked=part)
    total = cases.count()
    counts = {"total": total, "counted": cases.filter(part).count(), "hidden": total - shown.count()}
    return render(request, "trust/figure.html", {"title": title, "mark": mark, "page": page, **asked, **counts})


def _decided_by(request: Request, workspace: Workspace, decider: deciders.Decider) -> HttpResponse:
    case_ids, total = deciders.cases_decided_by(workspace, decider)
    cases = Case.objects.filter(any_of("id", case_ids), workspace=workspace)
    shown = with_decisions(cases, request.actor, workspace).exclude(masked(request.actor, workspace))
    context = {
        "title": f"Who decides: {deciders.TITLES[decider].lower()}",
        "page": page_of_cases(request, workspace, shown),
        "decider": decider,
        "total": total,
        "listed": len(case_ids),
        "hidden": len(case_ids) - shown.count(),
    }
    return render(request, "trust/figure.html", context)


def _audits(request: Request, workspace: Workspace, certificate_id: int | None) -> tuple[str, dict[int, bool]]:
    if certificate_id:
        certificate = get_object_or_404(certificates_of(workspace), pk=certificate_id)
        return name_of(certificate.slice), certified_on(certificate)
    slice_ = {name: request.GET[name] for name in DIMENSIONS if name in request.GET}
    with present_evidence(workspace) as evidence:
        for row in draw_map(evidence, {}, current(workspace, TrustPolicy)).slices:
            if row.slice == slice_:
                return name_of(slice_ if workspace.is_pairwise else {**slice_, "verdict": "pass"}), row.cases_counted()
    raise NotFound("That slice is no longer listed under Who decides.")
