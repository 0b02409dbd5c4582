from collections import Counter

from django import forms
from django.contrib import messages
from django.db.models import Count, Exists, F, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from calibration.agreement import checks
from calibration.agreement.models import KnownAnswer, RaterCheck
from calibration.agreement.policy import CheckPolicy
from judgegov.base.access.models import Workspace
from judgegov.base.policies.queries import current
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.queue.queries import reviewer_domains


class PoolForm(forms.Form):
    sample = forms.IntegerField(
        min_value=0, max_value=1000, initial=20, required=False, label="Unanimous cases to draw at random"
    )
    cases = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 3}), label="Cases by id", help_text="One id a line."
    )


def known_answers(request: Request, workspace: Workspace) -> HttpResponse:
    form = PoolForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            named = [line.strip() for line in form.cleaned_data["cases"].splitlines() if line.strip()]
            added = checks.add_known_answers(
                actor=request.actor, workspace=workspace, cases=named, sample=form.cleaned_data["sample"] or 0
            )
            messages.success(request, f"{added} case{pluralize(added)} added to the pool.")
            return redirect(request.path)
    known = KnownAnswer.objects.filter(workspace=workspace).select_related("case").order_by("-id")
    found = paginate(request, known.annotate(usable=Exists(checks.pool(workspace).filter(case=OuterRef("case")))))
    answers = checks.answered_checks(workspace).filter(review__case__in=[row.case_id for row in found.rows])
    right = Count("id", filter=Q(expected=F("review__resolution__verdict")))
    tallies = {
        row["review__case"]: row for row in answers.values("review__case").annotate(asked=Count("id"), right=right)
    }
    standings, domains = checks.standings(workspace), reviewer_domains(workspace)
    handed_out = RaterCheck.objects.filter(workspace=workspace, review__state="open")
    waiting = Counter(handed_out.values_list("rater_id", flat=True))
    context = {
        "form": form,
        "page": found,
        "pool": [(row, tallies.get(row.case_id)) for row in found.rows],
        "standings": [
            (each, checks.unseen_by(each.rater, workspace, domains[each.rater.pk]).count() + waiting[each.rater.pk])
            for each in standings
        ],
        "failing": [each.rater.username for each in standings if each.status == "failing"],
        "policy": current(workspace, CheckPolicy),
    }
    return render(request, "agreement/checks.html", context)


def remove(request: Request, workspace: Workspace, known_id: int) -> HttpResponse:
    checks.remove_known_answer(actor=request.actor, workspace=workspace, known_id=known_id)
    messages.success(request, "The case has left the pool.")
    return redirect("known-answers", workspace.slug)
