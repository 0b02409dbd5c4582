"""A gold set's cases and versions, and disputes over their labels."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from calibration.gold import curation, disputes, labels
from calibration.gold.models import Dispute, GoldSet
from calibration.gold.queries import expert_reasons, version_of
from calibration.web.gold import forms
from calibration.web.gold.sets import asked_version, get_set, verdict_names
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, can
from judgegov.base.policies.queries import current
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.cases.models import Case, Purpose
from review.cases.tagging import HardTypePolicy
from review.criteria.queries import current_criteria
from review.labels.models import Rating
from review.privacy.release import release, remedy


def _numbers(gold_set: GoldSet) -> dict[int, str]:
    return {number: f"v{number}" for number in gold_set.versions.order_by("-number").values_list("number", flat=True)}


def cases(request: Request, workspace: Workspace, set_id: int) -> HttpResponse:
    gold_set = get_set(workspace, set_id)
    version = asked_version(request, gold_set)
    context: dict[str, Any] = {"gold_set": gold_set, "version": version}
    if version and not gold_set.is_sealed:
        policy = current(workspace, HardTypePolicy)
        tagged = {key for keys in version.cases.values_list("hard_types", flat=True).distinct() for key in keys}
        form = forms.CaseFilterForm(initial=request.GET.dict())
        forms.offer(
            form,
            version=_numbers(gold_set),
            verdict={"": "Any", **verdict_names(workspace)},
            hard_type={"": "Any"}
            | {key: policy.name_of(key) for key in sorted(tagged | {t.key for t in policy.types})},
            criterion={"": "Any"} | {each.key: each.title for each in current_criteria(workspace).table.criteria},
        )
        rows = paginate(request, labels.narrowed(request.actor, version, request.GET))
        context |= {"form": form, "pages": rows, "labels": labels.labels_for(request.actor, gold_set, rows.rows)}
    return render(request, "gold/cases.html", context)


def gold_case(request: Request, workspace: Workspace, set_id: int, case_id: int) -> HttpResponse:
    gold_set = get_set(workspace, set_id)
    version = asked_version(request, gold_set) or version_of(gold_set)
    row = get_object_or_404(labels.listed(version), case=case_id)
    if "remove" in request.POST:
        made = curation.remove(actor=request.actor, gold_set=gold_set, case=row.case)
        messages.success(request, f"Removed. {made} is without it.")
        return redirect("gold-cases", workspace.slug, set_id)
    label = labels.labels_for(request.actor, gold_set, [row])[0]
    form = forms.DescribeForm(request.POST or None, label=row, initial=label.model_dump())
    if form.is_valid():
        with errors_on(form):
            made = curation.describe(actor=request.actor, gold_set=gold_set, case=row.case, **form.cleaned_data)
            messages.success(request, "Nothing changed." if made == version else f"Saved as {made}.")
            return redirect(request.path)
    cleared = release(workspace, [case_id], Purpose.GOLD)[case_id]
    text = cleared.text
    raters = Rating.objects.filter(review=row.resolution.review_id, amendment=None).order_by("id")
    context = {
        "gold_set": gold_set,
        "version": version,
        "is_latest": version == gold_set.latest,
        "label": label,
        "case": row.case,
        "text": text,
        "remedy": cleared.cause and remedy(cleared.cause, Purpose.GOLD),
        "redacted": bool(cleared.redactions),
        "evidence": cleared.redact(expert_reasons([row]).get(case_id, {}).get("evidence", [])) if text else [],
        "hard_types": [current(workspace, HardTypePolicy).name_of(key) for key in label.hard_types],
        "raters": raters.values_list("rater_name", "is_adjudication"),
        "disputed": Dispute.objects.filter(case=case_id, outcome="").exists(),
        "form": form,
    }
    return render(request, "gold/case.html", context)


def versions(request: Request, workspace: Workspace, set_id: int) -> HttpResponse:
    gold_set = get_set(workspace, set_id)
    numbers = _numbers(gold_set)
    history = gold_set.versions.select_related("created_by").order_by("-number")[:100]
    context: dict[str, Any] = {"gold_set": gold_set, "history": history}
    if len(numbers) > 1 and not gold_set.is_sealed:
        form = forms.CompareForm({"older": len(numbers) - 1, "newer": len(numbers), **request.GET.dict()})
        forms.offer(form, older=numbers, newer=numbers)
        context["form"] = form
        if form.is_valid() and all(form.cleaned_data.values()):
            older, newer = (version_of(gold_set, number) for number in sorted(form.cleaned_data.values()))
            changed = labels.changed_between(older, newer)
            rows = paginate(request, changed)
            changes = labels.changes_for(request.actor, older, rows.rows)
            context |= {"older": older, "newer": newer, "pages": rows, "changes": changes, "count": changed.count()}
    return render(request, "gold/versions.html", context)


def dispute_list(request: Request, workspace: Workspace) -> HttpResponse:
    rows = paginate(request, disputes.visible_disputes(workspace).order_by("-id"))
    return render(
        request,
        "gold/disputes.html",
        {"pages": rows, "rows": disputes.with_reasons(request.actor, workspace, rows.rows)},
    )


def raise_dispute(request: Request, workspace: Workspace, case_id: int) -> HttpResponse:
    case = get_object_or_404(Case, workspace=workspace, pk=case_id, sealed=False)
    form = forms.DisputeForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            disputes.dispute(actor=request.actor, case=case, **form.cleaned_data)
            messages.success(request, "Disputed. The case is back in the queue, to be rated blind.")
            return redirect(
                "gold-disputes" if can(request.actor, Ability.READ, workspace) else "workspace", workspace.slug
            )
    return render(request, "gold/dispute.html", {"form": form, "case": case})
