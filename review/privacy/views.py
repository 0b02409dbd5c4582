"""The workspace's privacy pages: findings, rights, retention, erasure and holds."""

import mimetypes
from base64 import b64decode
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.errors import NotFound, Refused
from judgegov.base.policies.queries import current
from judgegov.base.ui.edits import Edit, edits_in_turn
from judgegov.base.ui.pages import Request, errors_on, paginate
from review.cases.content import PARTS, TITLES, texts_in
from review.cases.media.display import Gallery
from review.cases.media.store import contents_of
from review.cases.models import Attestation, Case
from review.cases.policy import DataPolicy
from review.labels.blindness import masked_among
from review.privacy import clearing, erasure, forms, queries, retention, rights
from review.privacy.clearing import clear
from review.privacy.findings import Dossier, load_dossiers, longest_first, occurrences
from review.privacy.forms import KeepUntilForm, RedactForm
from review.privacy.media import UNREAD_MEDIUM
from review.privacy.models import Erasure, Hold
from review.privacy.policy import ScanPolicy
from review.privacy.retention import keep_until
from review.privacy.selection import key_hint, select

NOTE_TITLES = {
    "rating text": "Raters' reasons",
    "judgment text": "Judges' reasons",
    "gold text": "Gold reason",
    "dispute text": "Disputes",
    "note": "Raters' notes",
}
DECISIONS = ("redact", "false_alarms", "undo")
Segment = tuple[str, queries.CaseFinding | None]


def cases_text(count: int) -> str:
    return f"{count:,} case{pluralize(count)}"


def chosen_ids(request: Request) -> list[int]:
    """The ticked rows of a table."""
    return [int(each) for each in request.POST.getlist("ids") if each.isdecimal() and len(each) < 19]


def findings(request: Request, workspace: Workspace) -> HttpResponse:
    flags = queries.flagged(workspace)
    if "scan" in request.POST:
        clearing.scan_again(actor=request.actor, workspace=workspace)
    elif request.method == "POST":
        chosen, media = list(flags.filter(case__in=chosen_ids(request))), "media" in request.POST
        for flag in chosen:
            clearing.clear(actor=request.actor, case=flag.case, redact_findings=not media, clear_media=media or None)
        done = "Cleared the images and files" if media else "Redacted the findings"
        messages.info(request, f"{done} in {cases_text(len(chosen))}." if chosen else "Tick some cases.")
    if request.method == "POST":
        return redirect("privacy", workspace.slug)
    rows = paginate(request, flags)
    for flag in rows.rows:
        flag.labels = [queries.kind_label(kind) for kind in flag.kinds]
    context = {
        "flags": rows,
        "count": flags.count(),
        "any_media": any(UNREAD_MEDIUM in flag.kinds for flag in rows.rows),
        "unscanned": queries.unscanned(workspace),
        "scanner": current(workspace, ScanPolicy).scanner(),
    }
    return render(request, "privacy/findings.html", context)


def rights_page(request: Request, workspace: Workspace) -> HttpResponse:
    attestations = Attestation.objects.filter(workspace=workspace).select_related("attested_by").order_by("-id")
    context = {
        "coverage": rights.coverage(workspace),
        "attestations": paginate(request, attestations),
        "policy": current(workspace, DataPolicy),
        "now": timezone.now(),
    }
    return render(request, "privacy/rights.html", context)


def _initial(request: Request, workspace: Workspace) -> dict[str, object]:
    """A link names a case by its number, since addresses end up in logs."""
    number = request.GET.get("case", "")
    known = number.isdecimal() and len(number) < 19 and Case.objects.filter(workspace=workspace, pk=number).first()
    return {"ids": known.external_id if known else "", "rights": request.GET.getlist("rights")}


def grant(request: Request, workspace: Workspace) -> HttpResponse:
    form = forms.GrantForm(request.POST or None, initial=_initial(request, workspace))
    if form.is_valid():
        with errors_on(form):
            terms = {name: form.cleaned_data[name] for name in ("rights", "basis", "expires_at")}
            count = rights.grant(actor=request.actor, workspace=workspace, selection=form.input, **terms)
            messages.success(request, f"Granted for {cases_text(count)}.")
            return redirect("rights", workspace.slug)
    return render(request, "privacy/grant.html", {"form": form})


def withdraw(request: Request, workspace: Workspace) -> HttpResponse:
    form, touched = forms.WithdrawForm(request.POST or None, initial=_initial(request, workspace)), None
    if form.is_valid():
        with errors_on(form):
            confirmed = "confirm" in request.POST
            touched = rights.withdraw(
                actor=request.actor,
                workspace=workspace,
                selection=form.input,
                rights=form.cleaned_data["rights"],
                dry_run=not confirmed,
            )
            if confirmed:
                messages.success(request, f"Withdrawn from {cases_text(touched.cases)}.")
                return redirect("rights", workspace.slug)
    return render(request, "privacy/withdraw.html", {"form": form, "touched": touched})


@edits_in_turn
def retention_page(request: Request, workspace: Workspace) -> HttpResponse:
    policy, preview = current(workspace, DataPolicy), None
    form = forms.DataPolicyForm(request.POST or None, initial=policy.model_dump(mode="json"))
    edit = Edit(request, form.initial)
    if form.is_valid():
        with errors_on(form):
            edit.check()
            revised = form.input
            if revised.retention_days in (None, policy.retention_days) or "confirm" in request.POST:
                retention.revise_data_policy(actor=request.actor, workspace=workspace, policy=revised)
                messages.success(request, "Saved.")
                return redirect("retention", workspace.slug)
            preview = retention.preview_period(workspace, revised.retention_days)
    context = {
        "form": form,
        "edit": edit,
        "policy": policy,
        "preview": preview,
        "counts": retention.standing(workspace),
    }
    return render(request, "privacy/retention.html", context)


def erase(request: Request, workspace: Workspace) -> HttpResponse:
    form, preview = forms.SelectionForm(request.POST or None, initial=_initial(request, workspace)), None
    if form.is_valid():
        with errors_on(form):
            cases = select(workspace, form.input)
            if "confirm" in request.POST:
                done = erasure.erase(
                    actor=request.actor, workspace=workspace, case_ids=list(cases.values_list("id", flat=True))
                )
                kept = f" Kept {cases_text(done.held)} under a legal hold." if done.held else ""
                messages.success(request, f"Erased {cases_text(done.erased)}.{kept}")
                return redirect("erasure", workspace.slug)
            preview = erasure.preview_erasure(workspace, cases)
    log = Erasure.objects.filter(workspace=workspace).select_related("case", "erased_by").order_by("-erased_at", "-pk")
    context: dict[str, Any] = {"form": form, "preview": preview, "log": paginate(request, log)}
    if preview and not preview.cases:
        context["hint"] = key_hint(workspace, form.input)
    return render(request, "privacy/erasure.html", context)


def holds_page(request: Request, workspace: Workspace) -> HttpResponse:
    form = forms.HoldForm(request.POST or None, initial=_initial(request, workspace))
    if form.is_valid():
        with errors_on(form):
            reference = form.cleaned_data["reference"]
            retention.place_hold(actor=request.actor, workspace=workspace, reference=reference, selection=form.input)
            messages.success(request, "The hold is in place.")
            return redirect("holds", workspace.slug)
    rows = Hold.objects.filter(workspace=workspace).select_related("placed_by").annotate(size=Count("cases"))
    return render(request, "privacy/holds.html", {"form": form, "holds": paginate(request, rows.order_by("-id"))})


def release_hold(request: Request, workspace: Workspace, hold_id: int) -> HttpResponse:
    retention.release_hold(actor=request.actor, hold=get_object_or_404(Hold, workspace=workspace, pk=hold_id))
    messages.success(request, "Hold released. Cases past their retention go with the next sweep.")
    return redirect("holds", workspace.slug)


# One case as a privacy officer sees it: findings in place, rights, retention and what has happened to it.


def case_privacy(request: Request, workspace: Workspace, case_id: int) -> HttpResponse:
    case = get_object_or_404(Case, workspace=workspace, pk=case_id)
    by_hand = RedactForm(request.POST if "by_hand" in request.POST else None)
    keeping = KeepUntilForm(request.POST if "until" in request.POST else None)
    if by_hand.is_valid():
        with errors_on(by_hand):
            clear(actor=request.actor, case=case, redact=[by_hand.cleaned_data["redact"]])
            return redirect(request.path)
    elif keeping.is_valid():
        with errors_on(keeping):
            keep_until(actor=request.actor, case=case, until=keeping.cleaned_data["until"])
            messages.success(request, "Saved.")
            return redirect(request.path)
    dossier = load_dossiers([case.pk]).get(case.pk)
    findings = queries.findings_of(case, dossier) if dossier else []
    if request.method == "POST" and not (by_hand.is_bound or keeping.is_bound):
        _decide(request, case, findings)
        return redirect(request.path)

    media = queries.media_of(dossier) if dossier else []
    blind = bool(masked_among(request.actor, workspace, [case.pk]))
    context = {
        "case": case,
        "findings": [(each, queries.kind_label(each.kind or "")) for each in findings],
        "open": sum(each.state == "open" for each in findings),
        "parts": list(_parts(dossier, findings, workspace, blind=blind)) if dossier and not case.sealed else [],
        "media": media,
        "previews": Gallery(workspace.slug, dossier.shelf).everything() if dossier and not case.sealed else "",
        "unread_media": not all(each.cleared for each in media),
        "media_attested": bool(current(workspace, ScanPolicy).media_attestation),
        "blind": blind,
        "rights": queries.rights_of(case),
        "holds": list(queries.holds_on(case)),
        "history": [(queries.HISTORY[event.action], event) for event in queries.history_of(case)],
        "sent_to": sorted(
            set(
                case.judgments.filter(judge__external=True)
                .exclude(failure="withheld")
                .values_list("judge__name", flat=True)
            )
        ),
        "next_flag": queries.flagged(workspace).exclude(case=case).first(),
        "by_hand": by_hand,
        "keeping": keeping,
    }
    return render(request, "privacy/case.html", context)


def _decide(request: Request, case: Case, findings: Sequence[queries.CaseFinding]) -> None:
    # Browsers send line breaks as CRLF, whatever the finding had.
    texts = {each.text.replace("\r\n", "\n"): each.text for each in findings}
    sent = {name: [text.replace("\r\n", "\n") for text in request.POST.getlist(name)] for name in DECISIONS}
    chosen = {name: [texts.get(text, text) for text in values] for name, values in sent.items()}
    media = {"clear": True, "hold": False}.get(request.POST.get("media", ""))
    clear(actor=request.actor, case=case, redact_findings="all" in request.POST, clear_media=media, **chosen)


def case_medium(request: Request, workspace: Workspace, case_id: int, number: int) -> HttpResponse:
    """As a download and never as a page, since an image can hold a script."""
    case = get_object_or_404(Case, workspace=workspace, pk=case_id, sealed=False)
    dossier = load_dossiers([case.pk], with_notes=()).get(case.pk)
    medium = dict(enumerate(dossier.media if dossier else [], 1)).get(number)
    if not (medium and medium.size):
        raise NotFound("This case holds no such image or file.")
    try:
        kept = contents_of(case.pk, [medium.kept.digest]) if medium.kept else {}
        [content] = kept.values() or [b64decode(f"{medium.encoded}==")]
    except ValueError:
        raise Refused(f"This {medium.kind} is not valid base64, so it can't be opened.") from None
    name = f"case-{case.pk}-{medium.kind}-{number}{mimetypes.guess_extension(medium.media_type) or '.bin'}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(content, content_type="application/octet-stream", headers=headers)


def _parts(
    dossier: Dossier, findings: Sequence[queries.CaseFinding], workspace: Workspace, *, blind: bool
) -> Iterator[dict[str, Any]]:
    by_text = {each.text: each for each in findings}
    pattern, ordered = occurrences(by_text), longest_first(by_text)

    def segments(text: str) -> Iterator[Segment]:
        at = 0
        for match in pattern.finditer(text):
            yield text[at : match.start()], None
            yield match.group(), by_text[ordered[(match.lastindex or 1) - 1]]
            at = match.end()
        yield text[at:], None

    titles = TITLES | NOTE_TITLES | ({} if workspace.is_pairwise else {"answer_a": "Answer"})
    for name, value in dossier.parts.items():
        if name in dossier.notes and blind:
            continue
        lines = [list(segments(line)) for line in _lines(name, value)]
        if lines and (name not in dossier.labels or len(lines[0]) > 1):
            yield {"title": titles.get(name, name.capitalize()), "lines": lines}


def _lines(name: str, value: Any) -> list[str]:
    if name == "metadata":
        return [line for key, item in value.items() for line in _entries(key, item)]
    if name not in PARTS:
        return [text for _, text in texts_in(value) if text]
    # One line a message, or a tool's data would take a line for every name and value.
    items = groupby(texts_in(value), key=lambda found: found[0][:1])
    return [line for _, texts in items if (line := " · ".join(text for _, text in texts if text))]


def _entries(path: str, value: Any) -> list[str]:
    if isinstance(value, dict):
        return [line for key, item in value.items() for line in _entries(f"{path}.{key}", item)]
    return (
        [line for item in value for line in _entries(path, item)] if isinstance(value, list) else [f"{path}: {value}"]
    )
