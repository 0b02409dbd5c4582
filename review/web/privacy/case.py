"""One case as a privacy officer sees it: findings in place, rights, retention and what has happened to it."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.ui.pages import Request, errors_on
from review.cases.content import texts_in
from review.cases.models import Case
from review.labels.blindness import masked_among
from review.privacy import queries
from review.privacy.clearing import clear
from review.privacy.findings import Dossier, load_dossiers
from review.privacy.redaction import longest_first, occurrences
from review.privacy.retention import keep_until
from review.web.privacy.forms import KeepUntilForm, RedactForm

TITLES = {
    "input": "Input",
    "context": "Sources",
    "answer_a": "Answer A",
    "answer_b": "Answer B",
    "rating text": "Raters' reasons",
    "judgment text": "Judges' reasons",
    "gold text": "Gold reason",
    "dispute text": "Disputes",
    "note": "Raters' notes",
}
DECISIONS = ("redact", "false_alarms", "undo")
Segment = tuple[str, queries.CaseFinding | None]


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

    blind = bool(masked_among(request.actor, workspace, [case.pk]))
    context = {
        "case": case,
        "findings": [(each, queries.kind_label(each.kind or "")) for each in findings],
        "open": sum(each.state == "open" for each in findings),
        "parts": list(_parts(dossier, findings, workspace, blind=blind)) if dossier and not case.sealed else [],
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
    clear(actor=request.actor, case=case, redact_findings="all" in request.POST, **chosen)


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

    titles = TITLES if workspace.is_pairwise else {**TITLES, "answer_a": "Answer"}
    for name, value in dossier.parts.items():
        if name in dossier.notes and blind:
            continue
        lines = [list(segments(line)) for line in _lines(name, value)]
        if lines and (name not in dossier.labels or len(lines[0]) > 1):
            yield {"title": titles.get(name, name.capitalize()), "lines": lines}


def _lines(name: str, value: Any) -> list[str]:
    if name == "metadata":
        return [line for key, item in value.items() for line in _entries(key, item)]
    return [text for _, text in texts_in(value) if text not in ("", "quote", "source", "criterion")]


def _entries(path: str, value: Any) -> list[str]:
    if isinstance(value, dict):
        return [line for key, item in value.items() for line in _entries(f"{path}.{key}", item)]
    return (
        [line for item in value for line in _entries(path, item)] if isinstance(value, list) else [f"{path}: {value}"]
    )
