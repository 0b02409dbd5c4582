from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header

from judgegov.base.access.models import Workspace
from judgegov.base.errors import NotFound, Refused
from judgegov.base.ui.edits import Edit, edits_in_turn
from judgegov.base.ui.pages import Request, errors_on
from review.criteria import actions
from review.criteria.forms import CriterionForm, ExampleForms, FileForm
from review.criteria.models import CriteriaVersion
from review.criteria.queries import (
    compare,
    current_criteria,
    current_draft,
    find_version,
    published_versions,
    table_shown_to,
    table_with_examples,
)
from review.criteria.table import dump_table, parse_table

MOVES = {"up": -1, "down": 1}


def criteria(request: Request, workspace: Workspace, number: int | None = None) -> HttpResponse:
    current = current_criteria(workspace)
    version = current if number is None else find_version(workspace, number)
    in_use = dict(workspace.reviews.backlog().values_list("criteria").annotate(Count("id")))
    context = {
        "version": version,
        "current": current,
        "table": table_shown_to(request.actor, workspace, version),
        "versions": [(each, in_use.get(each.pk, 0)) for each in published_versions(workspace).defer("document")],
        "draft": current_draft(workspace),
        "judge": workspace.judges.live(),
    }
    return render(request, "criteria/version.html", context)


def export(request: Request, workspace: Workspace, number: int) -> HttpResponse:
    disposition = content_disposition_header(True, f"{workspace.slug}-criteria-v{number}.yaml")
    text = dump_table(find_version(workspace, number).table)
    return HttpResponse(text, "application/yaml; charset=utf-8", headers={"Content-Disposition": disposition})


def changes(request: Request, workspace: Workspace, number: int) -> HttpResponse:
    asked = request.GET.get("since", "")
    since = int(asked) if asked.isdecimal() and len(asked) < 9 else max(number - 1, 1)
    before, after = find_version(workspace, since), find_version(workspace, number)
    context = {
        "before": before,
        "after": after,
        "changes": compare(*(table_shown_to(request.actor, workspace, each) for each in (before, after))),
        "numbers": published_versions(workspace).values_list("number", flat=True),
    }
    return render(request, "criteria/compare.html", context)


def working_version(workspace: Workspace) -> CriteriaVersion:
    return current_draft(workspace) or current_criteria(workspace)


@edits_in_turn
def draft(request: Request, workspace: Workspace) -> HttpResponse:
    if request.method == "POST":
        return _act(request, workspace)
    working, current = working_version(workspace), current_criteria(workspace)
    table = table_with_examples(working)
    context = {
        "working": working,
        "current": current,
        "table": table,
        "changes": compare(table_with_examples(current), table),
        "differs": working.table != current.table,
        "open_reviews": workspace.reviews.backlog().count(),
        "judge": workspace.judges.live(),
    }
    return render(request, "criteria/draft.html", context)


def _act(request: Request, workspace: Workspace) -> HttpResponse:
    step, key = request.POST.get("step", ""), request.POST.get("key", "")
    if step in ("publish", "discard") and current_draft(workspace) is None:
        number = current_criteria(workspace).number
        messages.info(request, f"That draft was already published or discarded. Version {number} is in force.")
        return redirect("criteria", workspace.slug)
    if step == "publish":
        version = actions.publish(actor=request.actor, workspace=workspace, digest=request.POST.get("digest"))
        messages.success(request, f"Version {version.number} is published. New reviews and new judges use it.")
        return redirect("criteria", workspace.slug)
    if step == "discard":
        actions.discard_draft(actor=request.actor, workspace=workspace, digest=request.POST.get("digest"))
        messages.success(request, "The draft is discarded.")
        return redirect("criteria", workspace.slug)
    if step in MOVES:
        actions.move_criterion(actor=request.actor, workspace=workspace, key=key, by=MOVES[step])
    elif step == "remove" and key:
        actions.save_criterion(actor=request.actor, workspace=workspace, key=key, criterion=None)
    else:
        raise Refused("Choose what to do with the draft.")
    return redirect(request.path)


@edits_in_turn
def criterion(request: Request, workspace: Workspace, key: str | None = None) -> HttpResponse:
    working = working_version(workspace)
    existing = working.table.by_key.get(key or "")
    posted = request.POST if request.method == "POST" else None
    # A page that was open while its criterion was removed may still be saved, as a new one.
    if key and existing is None and "seen" not in request.POST:
        raise NotFound(f"The draft has no criterion {key}.")
    edit = Edit(request, existing.model_dump() if existing else {})
    initial = CriterionForm.initial_of(existing) if existing else {}
    form = CriterionForm(posted, initial=initial)
    examples = ExampleForms(posted, initial=list(initial.get("examples", ())), prefix="examples")
    if form.is_valid() and examples.is_valid():
        with errors_on(form):
            edit.check()
            filled = [dict(each.cleaned_data) for each in examples.forms if each.cleaned_data]
            kept = [values for values in filled if not values.pop("DELETE", False)]
            actions.save_criterion(
                actor=request.actor, workspace=workspace, key=key if existing else None, criterion=form.criterion(kept)
            )
            if "more" in request.POST:
                return redirect("criterion-edit", workspace.slug, form.cleaned_data["key"])
            return redirect("criteria-draft", workspace.slug)
    shown = table_with_examples(working).by_key[existing.key].examples if existing else ()
    from_cases = {each.case_example: each for each in shown if each.case_example}
    rows = [(each, from_cases.get(each.initial.get("case_example") or 0)) for each in examples.forms]
    return render(
        request,
        "criteria/criterion.html",
        {"form": form, "examples": examples, "rows": rows, "existing": existing, "edit": edit},
    )


@edits_in_turn
def from_file(request: Request, workspace: Workspace) -> HttpResponse:
    stored = working_version(workspace).table
    edit = Edit(request, {each.key: each.model_dump() for each in stored.criteria} | {"the order": list(stored.by_key)})
    if request.method == "POST":
        form = FileForm(request.POST, request.FILES)
    else:
        form = FileForm(initial={"text": dump_table(stored)})
    if form.is_valid():
        with errors_on(form):
            edit.check()
            table = parse_table(form.cleaned_data["file"] or form.cleaned_data["text"])
            if actions.replace_draft(actor=request.actor, workspace=workspace, table=table).table != table:
                messages.warning(request, "Examples that point to cases this workspace does not hold were left out.")
            return redirect("criteria-draft", workspace.slug)
    return render(request, "criteria/file.html", {"form": form, "edit": edit})
