from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from calibration.governance.forms import JudgeChoiceForm, JudgeField, PeriodForm
from calibration.governance.models import Recall
from calibration.governance.recalls import (
    DIMENSIONS,
    case_states,
    decided_by,
    recall,
    recalls_of,
    rescorer_of,
    rule_on_recall,
    scope_in_words,
    unrated_cases,
)
from calibration.stats.rates import rate
from judgegov.base.access.models import Workspace
from judgegov.base.ui.forms import statement
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.browse.filters import NONE
from review.cases.models import Impact
from review.judges.queries import judges_of, live_judge
from review.labels.blindness import masked


def _choice(*values: str) -> forms.ChoiceField:
    return forms.ChoiceField(choices=[("", "Any"), *((value, value.capitalize()) for value in values)], required=False)


class RecallSelectionForm(PeriodForm):
    judge = JudgeField(empty_label=None)
    domain = forms.CharField(required=False, max_length=200)
    impact = _choice(*Impact.values)
    hard_type = forms.CharField(required=False, max_length=200)
    length = _choice("short", "medium", "long")
    lineage = forms.CharField(label="Model family", required=False, max_length=200)
    release = forms.CharField(required=False, max_length=200)
    generator = forms.CharField(required=False, max_length=200)
    confidence = forms.FloatField(label="Confidence from", required=False, min_value=0, max_value=1)
    outcome = _choice()
    field_order = ["judge"]

    def __init__(self, workspace: Workspace, *args: Any) -> None:
        super().__init__(workspace, *args)
        self.fields["outcome"] = _choice(*workspace.verdicts)

    def chosen(self) -> dict[str, Any]:
        given = self.cleaned_data
        chosen = {name: str(given[name]) for name in (*DIMENSIONS, "confidence") if given[name] not in (None, "")}
        slice_ = {name: "" if value == NONE else value for name, value in chosen.items()}
        return {"judge": given["judge"], "since": given["since"], "until": given["until"], "slice_": slice_}


class RecallForm(JudgeChoiceForm):
    reason = statement("The bias or fault that you found", help_text="It is kept for good, so quote no case text.")
    rescorer = JudgeField(
        label="Who decides them again",
        required=False,
        empty_label="People",
        help_text="Another judge decides only if it may decide alone, by today's rules. The rest go to people.",
    )


class RulingForm(forms.Form):
    rescorer = forms.Field()
    reason = statement("Why", help_text="It is kept for good, so quote no case text.")

    def __init__(self, made: Recall, *args: Any) -> None:
        super().__init__(*args)
        others = {str(judge.pk): judge for judge in judges_of(made.workspace).exclude(pk=made.judge_id)}
        choices = [(pk, f"Re-score with {judge}") for pk, judge in others.items()]
        self.fields["rescorer"] = forms.TypedChoiceField(
            label="What to do with them",
            choices=[("", "Choose…"), *choices, ("stand", f"Let the decisions of {made.judge} stand")],
            coerce=others.get,
            help_text="Another judge decides only where it may decide alone. Elsewhere people still do.",
        )


def recalls(request: Request, workspace: Workspace) -> HttpResponse:
    return render(request, "governance/recalls.html", {"page": paginate(request, recalls_of(workspace))})


def new_recall(request: Request, workspace: Workspace) -> HttpResponse:
    live = live_judge(workspace)
    selection = RecallSelectionForm(workspace, {"judge": live and live.pk} | request.GET.dict())
    form = RecallForm(workspace, request.POST or None)
    context: dict[str, Any] = {"selection": selection, "form": form}
    if selection.is_valid():
        if form.is_valid():
            with errors_on(form):
                made = recall(actor=request.actor, **selection.chosen(), **form.cleaned_data)
                return redirect("recall", workspace.slug, made.pk)
        chosen = selection.chosen()
        found = decided_by(**chosen)
        context["scope"] = scope_in_words(chosen["since"], chosen["until"], chosen["slice_"])
        outcomes = dict(found.order_by("decision__outcome").values_list("decision__outcome").annotate(Count("pk")))
        visible = found.exclude(masked(request.actor, workspace, "case")).select_related("case", "decision")
        context |= {"outcomes": outcomes, "total": sum(outcomes.values()), "page": paginate(request, visible, size=15)}
    return render(request, "governance/recall_new.html", context)


def one_recall(request: Request, workspace: Workspace, pk: int) -> HttpResponse:
    found, state = get_object_or_404(recalls_of(workspace), pk=pk), request.GET.get("state", "")
    form = RulingForm(found, request.POST or None)
    if form.is_valid():
        with errors_on(form):
            messages.success(request, f"{rule_on_recall(actor=request.actor, made=found, **form.cleaned_data)}.")
            return redirect("recall", workspace.slug, pk)
    cases = found.cases.exclude(masked(request.actor, workspace, "case"))
    if condition := case_states().get(state):
        cases = cases.filter(condition)
    done = found.flipped + found.upheld
    context = {
        "recall": found,
        "state": state,
        "done": done,
        "settled": found.total - found.pending,
        "form": form,
        "rescorer": rescorer_of(found),
        "unrated": unrated_cases(found).count(),
        "rulings": found.rulings.select_related("rescorer", "created_by").order_by("id"),
        "flip_rate": rate(found.flipped, done),
        "page": paginate(request, cases.select_related("before", "case__routing__decision").order_by("case_id")),
    }
    return render(request, "governance/recall.html", context)
