"""Gold sets: the list, and each set's overview, inbox, cases, versions and disputes."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from calibration.gold import candidates, curation, disputes, forms, labels
from calibration.gold.admission import REFUSALS, admit, ensure_set, remedy_for
from calibration.gold.models import Dispute, GoldSet, GoldVersion
from calibration.gold.profile import GoldProfile, Verdicts, expiring, profile_of
from calibration.gold.queries import expert_reasons, lost_cases, version_of
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, can
from judgegov.base.errors import Conflict, without_flags
from judgegov.base.policies.queries import current
from judgegov.base.ui import charts
from judgegov.base.ui.edits import Edit, edits_in_turn
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.authority.policy import PromotionPolicy
from review.cases.models import Case, Purpose
from review.cases.tagging import HardTypePolicy
from review.criteria.queries import current_criteria
from review.labels.blindness import masked_among
from review.labels.models import Rating
from review.privacy.release import UNREAD_MEDIA, release, remedy
from review.privacy.views import cases_text, chosen_ids
from review.routing.widening import widen_sample

MAX_BARS = 12


# The list of gold sets, and each set's overview, inbox and settings.


def get_set(workspace: Workspace, set_id: int) -> GoldSet:
    return get_object_or_404(workspace.gold_sets, pk=set_id)


def asked_version(request: Request, gold_set: GoldSet) -> GoldVersion | None:
    number = request.GET.get("version", "")
    return version_of(gold_set, int(number)) if number.isdecimal() and len(number) < 9 else gold_set.latest


def verdict_names(workspace: Workspace) -> dict[str, str]:
    return {"a": "A wins", "b": "B wins", "tie": "Tie"} if workspace.is_pairwise else {"pass": "Pass", "fail": "Fail"}


def gold_sets(request: Request, workspace: Workspace) -> HttpResponse:
    form = forms.NewSetForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            if workspace.gold_sets.filter(name=(name := form.cleaned_data["name"])).exists():
                raise Conflict(f"There is already a gold set “{name}”. Open it, or choose another name.", field="name")
            made = ensure_set(actor=request.actor, workspace=workspace, **form.cleaned_data)
            return redirect("gold-inbox", workspace.slug, made.pk)
    rows = []
    for gold_set in workspace.gold_sets.order_by("name"):
        row: dict[str, Any] = {"set": gold_set, "version": (version := gold_set.latest)}
        if version:
            lost = lost_cases(version).total()
            row |= {"usable": version.size - lost, "lost": lost, "expiring": expiring(version).count()}
        rows.append(row | {"waiting": 0 if gold_set.is_sealed else candidates.inbox(gold_set).count()})
    disputes = Dispute.objects.filter(workspace=workspace, outcome="").count()
    return render(request, "gold/sets.html", {"rows": rows, "form": form, "disputes": disputes})


def overview(request: Request, workspace: Workspace, set_id: int) -> HttpResponse:
    gold_set = get_set(workspace, set_id)
    context: dict[str, Any] = {"gold_set": gold_set, "version": (version := asked_version(request, gold_set))}
    if version:
        asked = forms.FprForm(request.GET)
        chosen = asked.cleaned_data["fpr"] if asked.is_valid() else None
        limit = chosen / 100 if chosen else min(max(current(workspace, PromotionPolicy).max_fpr, 0.001), 0.99)
        profile = profile_of(version, limit)
        context |= {
            "profile": profile,
            "lost": sum(profile.lost.values()),
            "fpr_form": asked if asked.errors else forms.FprForm(initial={"fpr": f"{limit * 100:g}"}),
            "balance": [(name, profile.verdicts.get(key, 0), key) for key, name in verdict_names(workspace).items()],
            "charts": _coverage(workspace, version, profile),
        }
    return render(request, "gold/overview.html", context)


def _coverage(workspace: Workspace, version: GoldVersion, profile: GoldProfile) -> list[tuple[str, charts.Chart]]:
    verdicts, hard_types = verdict_names(workspace), current(workspace, HardTypePolicy)
    titles = {each.key: each.title for each in current_criteria(workspace).table.criteria}
    cases_url = reverse("gold-cases", args=[workspace.slug, version.gold_set_id])

    def chart(title: str, name: str, counts: dict[str, Verdicts], label: Any) -> tuple[str, charts.Chart]:
        stacks = [
            charts.Stack(
                label(key),
                [each.get(verdict, 0) for verdict in verdicts],
                url=""
                if version.gold_set.is_sealed or not key
                else f"{cases_url}?{urlencode({'version': version.number, name: key})}",
            )
            for key, each in list(counts.items())[:MAX_BARS]
        ]
        title += f" (the largest {MAX_BARS} of {len(counts)})" if len(counts) > MAX_BARS else ""
        tones = ["info", "warn", "neutral"] if workspace.is_pairwise else ["good", "bad"]
        return title, charts.stacked_bars(title, list(verdicts.values()), stacks, tones=tones)

    return [
        chart("By domain", "domain", profile.domains, lambda key: key or "No domain"),
        chart("By deciding criterion", "criterion", profile.criteria, lambda key: titles.get(key, key)),
        chart("By hard type", "hard_type", profile.hard_types, hard_types.name_of),
        chart("By difficulty", "difficulty", profile.difficulties, str.capitalize),
    ]


def inbox(request: Request, workspace: Workspace, set_id: int) -> HttpResponse:
    gold_set = get_set(workspace, set_id)
    draw = forms.DrawForm(request.POST if "share" in request.POST else None)
    if draw.is_valid():
        drawn = widen_sample(actor=request.actor, workspace=workspace, probability=draw.cleaned_data["share"] / 100)
        messages.success(request, f"Drew {cases_text(drawn)} more. Any that nobody has rated are now in the queue.")
        return redirect(request.path)
    if request.method == "POST" and not draw.is_bound:
        result = admit(
            actor=request.actor, gold_set=gold_set, case_ids=chosen_ids(request) if "ticked" in request.POST else None
        )
        refused = ", ".join(f"{count:,} {cause.replace('_', ' ')}" for cause, count in result.refused.items() if count)
        said = (
            f"Admitted {cases_text(result.admitted)} as {result.version}."
            if result.admitted
            else "Nothing was admitted."
        )
        messages.add_message(
            request,
            messages.SUCCESS if result.admitted else messages.WARNING,
            said + (f" Refused: {refused}." if refused else ""),
        )
        return (
            redirect("gold-set", workspace.slug, set_id) if result.admitted and not refused else redirect(request.path)
        )

    sample = candidates.sample_for(gold_set) if gold_set.is_representative else None
    waiting = candidates.inbox(gold_set, sample)
    ids = paginate(request, waiting.order_by("-id").values_list("id", flat=True))
    checked, count = candidates.check(gold_set, ids.rows)[::-1], waiting.count()
    context = {
        "gold_set": gold_set,
        "candidates": checked,
        "masked": masked_among(request.actor, workspace, ids.rows),
        "remedies": {
            cause: without_flags(remedy_for(cause))
            for cause in (*REFUSALS, UNREAD_MEDIA)
            if any(each.refusal == cause for each in checked)
        },
        "pages": ids,
        "count": count,
        "sample": sample,
        "draw": draw,
    }
    if sample:
        context["not_drawn"] = candidates.reviewed(gold_set).filter(erased_at=None).count() - count
        context["awaiting_review"] = candidates.unrated_in_sample(gold_set, sample)
    return render(request, "gold/inbox.html", context)


@edits_in_turn
def settings(request: Request, workspace: Workspace, set_id: int) -> HttpResponse:
    gold_set, preview = get_set(workspace, set_id), None
    period = forms.GoldRetentionForm(
        request.POST if "days" in request.POST else None, initial={"days": gold_set.retention_days}
    )
    sealing = forms.SealForm(request.POST if "attempts" in request.POST else None)
    edit = Edit(request, period.initial)
    if period.is_valid():
        with errors_on(period):
            edit.check()
    if "auto_admit" in request.POST:
        curation.set_auto_admit(actor=request.actor, gold_set=gold_set, on=request.POST["auto_admit"] == "on")
    elif sealing.is_valid():
        curation.seal(actor=request.actor, gold_set=gold_set, **sealing.cleaned_data)
    elif period.is_valid() and "confirm" in request.POST:
        curation.set_period(actor=request.actor, gold_set=gold_set, **period.cleaned_data)
    else:
        if period.is_valid():
            preview = curation.preview_set_period(gold_set, **period.cleaned_data)
        context = {"gold_set": gold_set, "form": period, "edit": edit, "sealing": sealing, "preview": preview}
        return render(request, "gold/settings.html", context)
    messages.success(request, "Saved.")
    return redirect(request.path)


# A gold set's cases and versions, and disputes over their labels.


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


@edits_in_turn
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
    edit = Edit(request, {name: form.initial[name] for name in form.fields})
    if form.is_valid():
        with errors_on(form):
            edit.check()
            made = curation.describe(actor=request.actor, gold_set=gold_set, case=row.case, **form.cleaned_data)
            messages.success(request, "Nothing changed." if made == version else f"Saved as {made}.")
            return redirect(request.path)
    cleared = release(workspace, [case_id], Purpose.GOLD)[case_id]
    text = cleared.text
    said = expert_reasons([row]).get(case_id, {}) if text else {}
    raters = Rating.objects.filter(review=row.resolution.review_id, amendment=None).order_by("id")
    context = {
        "gold_set": gold_set,
        "version": version,
        "is_latest": version == gold_set.latest,
        "label": label,
        "edit": edit,
        "case": row.case,
        "text": text,
        "remedy": cleared.cause and without_flags(remedy(cleared.cause, Purpose.GOLD)),
        "redacted": bool(cleared.redactions),
        **{name: cleared.redact(said.get(name, [])) for name in ("evidence", "claims")},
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
