"""For those who run the workspace: what raters have flagged, and which domains each is given."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Conflict, Refused
from judgegov.base.ui.edits import Edit, edits_in_turn
from judgegov.base.ui.pages import Request, paginate
from review.cases.content import request_in
from review.cases.models import Case, CaseText
from review.labels.blindness import takes_amendments
from review.labels.models import Note, Review, Seat
from review.labels.seats import claim_seat, put_back, renew_lease
from review.rating import notes
from review.rating.actions import save_draft, submit_rating
from review.rating.assignments import Answer, given_answer, material_for, own_seat, rater_queue
from review.rating.notes import notes_in
from review.rating.raters import MAX_DOMAINS, domain_limits, limit_domains, own_ratings, with_endings
from review.rating.views.workbench import differences, posted_answer, posted_reason, show, workbench_context

EXCERPT = 160
# What follows a case that is done with. It is told what was done.
GoOn = Callable[[Request, Workspace, str], HttpResponse]


def _go_on(request: Request, workspace: Workspace, done: str) -> HttpResponse:
    return _next_case(request, workspace, done) if request.htmx else redirect("rate", workspace.slug)


def rate(request: Request, workspace: Workspace) -> HttpResponse:
    return _next_case(request, workspace)


def waiting(request: Request, workspace: Workspace) -> HttpResponse:
    """The state of the person's queue. It claims nothing, so it can be left open."""
    context = {"queue": rater_queue(request.actor, workspace)}
    return render(request, "rating/outlook.html" if request.htmx else "rating/waiting.html", context)


def last_rating(request: Request, workspace: Workspace) -> HttpResponse:
    last = own_ratings(request.actor, workspace).first()
    return redirect("rate-seat", workspace.slug, last.seat_id) if last else redirect("my-ratings", workspace.slug)


def one_seat(request: Request, workspace: Workspace, seat_id: int, go_on: GoOn = _go_on) -> HttpResponse:
    if request.method == "POST":
        return _submit(request, workspace, seat_id, posted_answer(request, Answer), go_on)
    seat = own_seat(request.actor, workspace, seat_id)
    if "differences" in request.GET:
        return differences(request, material_for(request.actor, seat.review_id, swapped=seat.swapped))
    return _workbench(request, workspace, seat)


def draft(request: Request, workspace: Workspace, seat_id: int) -> HttpResponse:
    """With an answer, saves it; without one, it is the heartbeat. Both keep the lease."""
    if "answer" in request.POST:
        answer, amending = posted_answer(request, Answer), "amending" in request.GET
        save_draft(actor=request.actor, workspace=workspace, seat_id=seat_id, answer=answer, amending=amending)
    else:
        renew_lease(actor=request.actor, workspace=workspace, seat_id=seat_id)
    return HttpResponse(status=204)


def set_aside(request: Request, workspace: Workspace, seat_id: int, go_on: GoOn = _go_on) -> HttpResponse:
    actor, reason = request.actor, request.POST.get("reason", "")
    match kind := request.POST.get("kind"):
        case "skip" | "conflict":
            notes.skip(actor=actor, workspace=workspace, seat_id=seat_id, reason=reason, conflict=kind == "conflict")
            return go_on(request, workspace, "Skipped")
        case "unratable":
            return _submit(request, workspace, seat_id, posted_reason(request, Answer, unratable=True), go_on)
        case "unclear":
            criterion = request.POST.get("criterion", "")
            notes.flag_criteria(actor=actor, workspace=workspace, seat_id=seat_id, reason=reason, criterion=criterion)
            return HttpResponse(status=204)
        case "pause":
            if "answer" in request.POST:  # The last change may not have been saved yet.
                save_draft(actor=actor, workspace=workspace, seat_id=seat_id, answer=posted_answer(request, Answer))
            put_back(actor=actor, workspace=workspace, seat_id=seat_id)
            return redirect("rate-waiting", workspace.slug)
    raise Refused("Choose what to do with the case.")


def my_ratings(request: Request, workspace: Workspace) -> HttpResponse:
    ratings = paginate(request, own_ratings(request.actor, workspace))
    case_ids = [rating.review.case_id for rating in ratings.rows]
    inputs = dict(CaseText.objects.filter(case__in=case_ids).values_list("case_id", "input"))
    excerpts = [request_in(inputs[case_id])[:EXCERPT] if case_id in inputs else None for case_id in case_ids]
    # Known-answer checks come from gold sets, so offering to dispute one would give it away.
    unchecked = [rating.review.case_id for rating in ratings.rows if rating.review.kind != Review.Kind.CHECK]
    in_gold = Case.objects.filter(
        pk__in=unchecked, sealed=False, gold_entries__removed=False, gold_entries__replacement=None
    )
    disputable = set(in_gold.values_list("pk", flat=True))
    rows = list(zip(with_endings(request.actor, workspace, ratings.rows), excerpts, case_ids, strict=True))
    return render(request, "rating/history.html", {"rows": rows, "page": ratings, "disputable": disputable})


def _submit(request: Request, workspace: Workspace, seat_id: int, answer: Answer, go_on: GoOn) -> HttpResponse:
    seen = request.POST.get("seen", "")
    rating = submit_rating(
        actor=request.actor,
        workspace=workspace,
        seat_id=seat_id,
        answer=answer.as_label(),
        unratable=answer.unratable,
        amend=True,
        seen=int(seen) if seen.isdecimal() and len(seen) < 20 else 0,
        from_page=True,
    )
    return go_on(request, workspace, "Amendment saved" if rating.amends_id else "Rating saved")


def _next_case(request: Request, workspace: Workspace, done: str = "") -> HttpResponse:
    if seat := claim_seat(actor=request.actor, workspace=workspace):
        return _workbench(request, workspace, seat, done)
    context = {"queue": rater_queue(request.actor, workspace), "done": done}
    return render(request, "rating/outlook.html" if request.htmx else "rating/waiting.html", context)


def _workbench(request: Request, workspace: Workspace, seat: Seat, done: str = "") -> HttpResponse:
    context = seat_context(request, workspace, seat, done)
    return show(request, "rating/rate.html", context, reverse("rate", args=[workspace.slug]))


def seat_context(request: Request, workspace: Workspace, seat: Seat, done: str, asked: str = "") -> dict[str, Any]:
    material = material_for(request.actor, seat.review_id, swapped=seat.swapped)
    ended = seat.state == Seat.State.CLOSED or (seat.state == Seat.State.RATED and not takes_amendments(seat.review))
    # Read before the answer: if it is amended in between, the page is refused rather than trusted.
    seen = seat.ratings.values_list("pk", flat=True).get(amendment=None) if seat.state == Seat.State.RATED else 0
    given = given_answer(workspace, seat)
    unsent = None if ended else material.draft
    return workbench_context(workspace, material, unsent or given, asked) | {
        "heading": "Your rating" if ended else "Amend your rating" if given else "Rate",
        "url": reverse("rate-seat", args=[workspace.slug, seat.pk]),
        "review_id": seat.review_id,
        "seen": seen,
        "given": given,
        "amending": given is not None,
        "ended": ended,
        "restored": unsent is not None,
        "done": done,
    }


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


@edits_in_turn
def reviewer_domains(request: Request, workspace: Workspace) -> HttpResponse:
    limits = domain_limits(request.actor, workspace)
    seen = Case.objects.filter(workspace=workspace).exclude(domain="").order_by("domain").distinct()
    known = sorted(set(seen.values_list("domain", flat=True)[:MAX_DOMAINS]).union(*limits.values()))
    rows = {name: (own, Edit(request, {"domains": own}, posted=False)) for name, own in limits.items()}
    if request.method == "POST":
        form = DomainsForm(request.POST, known=known)
        if not form.is_valid():
            raise Refused("Choose among the domains that are listed.")
        name = form.cleaned_data["username"]
        edit = Edit(request, {"domains": limits.get(name, [])})
        try:
            edit.check()
        except Conflict as conflict:
            messages.error(request, conflict.message)
            rows[name] = form.cleaned_data["domains"], edit
        else:
            domains = limit_domains(actor=request.actor, workspace=workspace, **form.cleaned_data)
            messages.success(request, f"{name} is given {', '.join(domains) or 'all domains'}.")
            return redirect("domain-limits", workspace.slug)
    uncovered = [domain for domain in known if not any(not own or domain in own for own in limits.values())]
    context = {"limits": [(name, *row) for name, row in rows.items()], "known": known, "uncovered": uncovered}
    return render(request, "rating/domains.html", context)
