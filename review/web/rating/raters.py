"""For those who run the workspace: what raters have flagged, and which domains each is given."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from judgegov.base.ui.pages import Request, paginate
from review.cases.models import Case
from review.labeling.domains import MAX_DOMAINS, domain_limits, limit_domains
from review.labeling.models import Note
from review.labeling.notes import notes_in


class DomainsForm(forms.Form):
    username = forms.CharField(widget=forms.HiddenInput)
    domains = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, known: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["domains"].choices = [(domain, domain) for domain in known]  # type: ignore[attr-defined]


def rater_notes(request: Request, workspace: Workspace) -> HttpResponse:
    notes, kind = notes_in(request.actor, workspace), request.GET.get("kind", "")
    found = paginate(request, notes.filter(kind=kind) if kind else notes)
    return render(
        request, "rating/notes.html", {"page": found, "kind": kind, "kinds": [("", "All"), *Note.Kind.choices]}
    )


def reviewer_domains(request: Request, workspace: Workspace) -> HttpResponse:
    limits = domain_limits(request.actor, workspace)
    seen = Case.objects.filter(workspace=workspace).exclude(domain="").order_by("domain").distinct()
    known = sorted(set(seen.values_list("domain", flat=True)[:MAX_DOMAINS]).union(*limits.values()))
    if request.method == "POST":
        form = DomainsForm(request.POST, known=known)
        if not form.is_valid():
            raise Refused("Choose among the domains that are listed.")
        domains = limit_domains(actor=request.actor, workspace=workspace, **form.cleaned_data)
        messages.success(request, f"{form.cleaned_data['username']} is given {', '.join(domains) or 'all domains'}.")
        return redirect("domain-limits", workspace.slug)
    uncovered = [domain for domain in known if not any(not own or domain in own for own in limits.values())]
    context = {"limits": list(limits.items()), "known": known, "uncovered": uncovered}
    return render(request, "rating/domains.html", context)
