from typing import Any, Literal

from django import forms
from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Refused
from judgegov.base.ui.inputs import InputForm
from judgegov.base.ui.pages import Request, errors_on
from review.cases.models import Case
from review.criteria.forms import Prose
from review.criteria.table import Table
from review.criteria.views import working_version
from review.examples.actions import ExampleFromCase, add_case_example, cleared_for_example, example_text
from review.labels.models import Rating, RatingText
from review.labels.rules import told_of_order


class CaseExampleForm(InputForm):
    model = ExampleFromCase
    omitted = ["side"]
    score = forms.FloatField(help_text="What this answer deserves on that criterion.")
    why = Prose(3, required=True, label="Why", help_text="What makes it look better, or worse, than it is.")
    input = Prose(4)
    context = Prose(6, label="Sources")
    answer = Prose(6)

    def __init__(self, *args: Any, table: Table, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer(
            criterion=[
                (each.key, f"{each.title} ({each.scale[0]} to {each.scale[1]}, passes at {each.pass_mark})")
                for each in table.criteria
            ]
        )


def _as_people_saw_it(case: Case) -> dict[str, Any]:
    """The criterion that decided the standing label, with a rater's score and reason."""
    ratings = Rating.objects.filter(review__in=case.reviews.settled(), verdict=F("review__resolution__verdict"))
    rating = ratings.filter(amendment=None).order_by("-is_adjudication", "id").first()
    if rating is None:
        return {}
    criterion = next(iter(rating.failed_a or rating.criteria), None)
    score = None if case.workspace.is_pairwise else (rating.scores_a or {}).get(criterion)
    why = RatingText.objects.filter(rating=rating).values_list("reason", flat=True).first()
    if why and rating.seat and rating.seat.swapped:
        why = told_of_order(why)
    return {"criterion": criterion, "score": score, "why": why}


def case_example(request: Request, workspace: Workspace, case_id: int) -> HttpResponse:
    case = get_object_or_404(Case, workspace=workspace, pk=case_id)
    side: Literal["a", "b"] = "b" if workspace.is_pairwise and request.GET.get("side") == "b" else "a"
    try:
        text = example_text(cleared_for_example(request.actor, case), side)
    except Refused as refusal:
        return render(request, "examples/example.html", {"case": case, "refusal": refusal})
    posted = request.POST if request.method == "POST" else None
    form = CaseExampleForm(posted, initial=text | _as_people_saw_it(case), table=working_version(workspace).table)
    if form.is_valid():
        with errors_on(form):
            add_case_example(actor=request.actor, case=case, example=ExampleFromCase(**form.cleaned_data, side=side))
            messages.success(request, "The example is in the draft. Raters see it once the draft is published.")
            return redirect("criteria-draft", workspace.slug)
    return render(request, "examples/example.html", {"case": case, "form": form, "side": side})
