"""The trust map, and the certificates on it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from calibration.governance.misses import shown_misses
from calibration.stats.rates import rate
from calibration.trust import actions
from calibration.trust.models import Certificate, Declaration
from calibration.trust.slices import impacts_of
from calibration.trust.statement import next_steps, statement
from calibration.trust.summary import figures_of
from calibration.trust.trust_map import MappedSlice, TrustMap
from calibration.trust.views.figures import audits_url, figure_url
from calibration.trust.views.overview import cases_url
from judgegov.base.access.models import Workspace
from judgegov.base.ui import charts
from judgegov.base.ui.pages import Request, errors_on
from review.authority.gate import grounds_of
from review.authority.state import Authority
from review.cases.models import Impact
from review.cases.slices import DIMENSIONS, LENGTH_BANDS, name_of

# A select's empty value means "any", so a slice's values, which may be empty themselves, carry this prefix.
CHOSEN = "="
TONES = {"certified": "good", "failing": "bad", "collecting": "info", "undeclared": "neutral"}
MOST_CHARTED = 12


class DeclareForm(forms.Form):
    by_confidence = forms.BooleanField(
        required=False,
        label="Only where the judge is confident",
        help_text="Certifies the loosest threshold that holds, from 0.9 down to 0.5.",
    )

    def __init__(self, trust: TrustMap, *args: Any) -> None:
        super().__init__(*args)
        always = {"impact": Impact.values, "length": LENGTH_BANDS}
        for dimension, label in DIMENSIONS.items():
            if dimension != "confidence":
                seen = sorted({each.slice[dimension] for each in trust.slices if dimension in each.slice})
                choices = [(CHOSEN + value, value or "(none)") for value in always.get(dimension, seen)]
                anything = "Low and medium" if dimension == "impact" else "Any"
                self.fields[dimension] = forms.ChoiceField(
                    label=label, choices=[("", anything), *choices], required=False
                )
        self.order_fields(DIMENSIONS)

    def chosen_slice(self) -> dict[str, str]:
        return {key: value.removeprefix(CHOSEN) for key in DIMENSIONS if (value := self.cleaned_data.get(key))}


def trust_map(request: Request, workspace: Workspace) -> HttpResponse:
    figures = figures_of(workspace)
    trust = figures.map
    form = DeclareForm(trust, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            slice_, graded = form.chosen_slice(), form.cleaned_data["by_confidence"]
            actions.declare_slice(actor=request.actor, workspace=workspace, slice_=slice_, by_confidence=graded)
            messages.success(request, f"Declared “{name_of(slice_)}”. Audits that nobody has rated yet count for it.")
            return redirect("trust-map", workspace.slug)

    def linked(slices: list[MappedSlice]) -> list[tuple[MappedSlice, str, str]]:
        return [(each, cases_url(workspace, each.slice), audits_url(workspace, each)) for each in slices]

    declared = [each for each in trust.slices if each.declaration]
    others = [each for each in trust.slices if not each.declaration]
    groups = {label: [each for each in others if list(each.slice) == [name]] for name, label in DIMENSIONS.items()}
    groups["Other"] = [each for each in others if len(each.slice) != 1]
    authority = Authority(workspace)
    context = {
        "figures": figures,
        "statement": statement(figures, authority),
        "step": next((each for each in next_steps(workspace, figures, authority) if each.path != "trust/"), None),
        "chart": _chart(workspace, trust, [*declared, *(each for each in others if each.closed), *groups["Domain"]]),
        "declared": linked(declared),
        "groups": {label: linked(slices) for label, slices in groups.items() if slices},
        "certificates": [(each, name_of(each.slice)) for each in actions.certificates_of(workspace)[:20]],
        "form": form,
    }
    return render(request, "trust/map.html", context)


def _chart(workspace: Workspace, trust: TrustMap, slices: list[MappedSlice]) -> Any:
    audited = list({each.name: each for each in slices if each.errors.n}.values())[:MOST_CHARTED]
    rows = [
        charts.Interval(
            each.name,
            each.errors.value,
            each.errors.low,
            each.errors.high,
            url=audits_url(workspace, each),
            tone=TONES[each.state],
            note=f"{each.errors.count:,}/{each.errors.n:,}",
        )
        for each in audited
    ]
    limit = trust.error_limit
    return charts.intervals("Errors by slice", rows, threshold=limit, threshold_label=f"Limit {limit * 100:g}%", low=0)


def retire(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    declaration = get_object_or_404(Declaration, workspace=workspace, pk=pk)
    actions.retire_slice(actor=request.actor, declaration=declaration)
    messages.success(request, f"Retired “{name_of(declaration.slice)}”.")
    return redirect("trust-map", workspace.slug)


def certificate_page(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    certificate = get_object_or_404(actions.certificates_of(workspace), pk=pk)
    if request.method == "POST":
        change = actions.add_to_scope if "add" in request.POST else actions.remove_from_scope
        change(actor=request.actor, certificate=certificate)
        return redirect("trust-certificate", workspace.slug, pk)
    return _show(request, certificate, signing=False)


def sign(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    certificate = get_object_or_404(actions.certificates_of(workspace), pk=pk)
    if request.method == "POST":
        actions.sign_certificate(actor=request.actor, certificate=certificate)
        messages.success(request, "Signed. The slice is now in the judge's scope.")
        return redirect("trust-certificate", workspace.slug, pk)
    return _show(request, certificate, signing=True)


def _show(request: Request, certificate: Certificate, *, signing: bool) -> HttpResponse:
    context = {
        "certificate": certificate,
        "name": name_of(certificate.slice),
        "impacts": impacts_of(certificate.slice),
        "errors": rate(certificate.errors, certificate.audits),
        "audits_url": figure_url(request.workspace, certificate=certificate.pk),
        "misses": shown_misses(request.actor, request.workspace, grounds_of(certificate.grounds)),
        "signing": signing,
    }
    return render(request, "trust/certificate.html", context)
