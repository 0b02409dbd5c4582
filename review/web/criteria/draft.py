from typing import Literal

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.errors import NotFound, Refused
from judgegov.base.ui.pages import Request, errors_on
from review.cases.models import Case
from review.criteria import actions
from review.criteria.compare import compare
from review.criteria.examples import ExampleFromCase, add_case_example, cleared_for_example, example_text
from review.criteria.models import CriteriaVersion
from review.criteria.queries import current_criteria, current_draft, table_with_examples
from review.criteria.table import dump_table, parse_table
from review.judges.queries import live_judge
from review.queue.queries import backlog
from review.web.criteria.forms import CaseExampleForm, CriterionForm, ExampleForms, FileForm

MOVES = {"up": -1, "down": 1}


def _working(workspace: Workspace) -> CriteriaVersion:
    return current_draft(workspace) or current_criteria(workspace)


def draft(request: Request, workspace: Workspace) -> HttpResponse:
    if request.method == "POST":
        return _act(request, workspace)
    working, current = _working(workspace), current_criteria(workspace)
    table = table_with_examples(working)
    context = {
        "working": working,
        "current": current,
        "table": table,
        "changes": compare(table_with_examples(current), table),
        "differs": working.table != current.table,
        "open_reviews": backlog(workspace).count(),
        "judge": live_judge(workspace),
    }
    return render(request, "criteria/draft.html", context)


def _act(request: Request, workspace: Workspace) -> HttpResponse:
    step, key = request.POST.get("step", ""), request.POST.get("key", "")
    if step == "publish":
        version = actions.publish(actor=request.actor, workspace=workspace, digest=request.POST.get("digest"))
        messages.success(request, f"Version {version.number} is published. New reviews and new judges use it.")
        return redirect("criteria", workspace.slug)
    if step == "discard":
        actions.discard_draft(actor=request.actor, workspace=workspace)
        messages.success(request, "The draft is discarded.")
        return redirect("criteria", workspace.slug)
    if step in MOVES:
        actions.move_criterion(actor=request.actor, workspace=workspace, key=key, by=MOVES[step])
    elif step == "remove" and key:
        actions.save_criterion(actor=request.actor, workspace=workspace, key=key, criterion=None)
    else:
        raise Refused("Choose what to do with the draft.")
    return redirect(request.path)


def criterion(request: Request, workspace: Workspace, key: str | None = None) -> HttpResponse:
    working = _working(workspace)
    existing = working.table.by_key.get(key or "")
    if key and existing is None:
        raise NotFound(f"The draft has no criterion {key}.")
    posted = request.POST if request.method == "POST" else None
    initial = CriterionForm.initial_of(existing) if existing else {}
    form = CriterionForm(posted, initial=initial)
    examples = ExampleForms(posted, initial=list(initial.get("examples", ())), prefix="examples")
    if form.is_valid() and examples.is_valid():
        with errors_on(form):
            filled = [dict(each.cleaned_data) for each in examples.forms if each.cleaned_data]
            kept = [values for values in filled if not values.pop("DELETE", False)]
            actions.save_criterion(actor=request.actor, workspace=workspace, key=key, criterion=form.criterion(kept))
            if "more" in request.POST:
                return redirect("criterion-edit", workspace.slug, form.cleaned_data["key"])
            return redirect("criteria-draft", workspace.slug)
    shown = table_with_examples(working).by_key[existing.key].examples if existing else ()
    from_cases = {each.case_example: each for each in shown if each.case_example}
    rows = [(each, from_cases.get(each.initial.get("case_example") or 0)) for each in examples.forms]
    return render(
        request, "criteria/criterion.html", {"form": form, "examples": examples, "rows": rows, "existing": existing}
    )


def from_file(request: Request, workspace: Workspace) -> HttpResponse:
    if request.method == "POST":
        form = FileForm(request.POST, request.FILES)
    else:
        form = FileForm(initial={"text": dump_table(_working(workspace).table)})
    if form.is_valid():
        with errors_on(form):
            table = parse_table(form.cleaned_data["file"] or form.cleaned_data["text"])
            if actions.replace_draft(actor=request.actor, workspace=workspace, table=table).table != table:
                messages.warning(request, "Examples that point to cases this workspace does not hold were left out.")
            return redirect("criteria-draft", workspace.slug)
    return render(request, "criteria/file.html", {"form": form})


def case_example(request: Request, workspace: Workspace, case_id: int) -> HttpResponse:
    case = get_object_or_404(Case, workspace=workspace, pk=case_id)
    side: Literal["a", "b"] = "b" if workspace.is_pairwise and request.GET.get("side") == "b" else "a"
    try:
        text = example_text(cleared_for_example(request.actor, case), side)
    except Refused as refusal:
        return render(request, "criteria/example.html", {"case": case, "refusal": refusal})
    posted = request.POST if request.method == "POST" else None
    form = CaseExampleForm(posted, initial=text, table=_working(workspace).table)
    if form.is_valid():
        with errors_on(form):
            add_case_example(actor=request.actor, case=case, example=ExampleFromCase(**form.cleaned_data, side=side))
            messages.success(request, "The example is in the draft. Raters see it once the draft is published.")
            return redirect("criteria-draft", workspace.slug)
    return render(request, "criteria/example.html", {"case": case, "form": form, "side": side})
