from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Conflict, Refused
from judgegov.base.ui.pages import Request, paginate
from review.cases.claims import side_by_side
from review.cases.content import request_in
from review.cases.models import CaseText
from review.criteria.table import Criterion, Table
from review.labels.models import Rating, Review
from review.rating.actions import adjudicate, save_adjudication_draft
from review.rating.adjudication import (
    attend,
    colleagues_on,
    has_draft,
    next_to_adjudicate,
    overtaken,
    ratings_given,
    review_to_adjudicate,
    reviews_to_adjudicate,
)
from review.rating.assignments import Answer, Ruling, material_for
from review.rating.notes import decline_adjudication
from review.rating.views.rate import EXCERPT
from review.rating.views.workbench import differences, posted_answer, posted_reason, show, workbench_context


@dataclass(frozen=True)
class RatingsCompared:
    """What each rater said on one criterion."""

    title: str
    cells: list[str]

    @property
    def differs(self) -> bool:
        return len(set(self.cells)) > 1


def adjudications(request: Request, workspace: Workspace) -> HttpResponse:
    if "next" in request.GET and (free := next_to_adjudicate(request.actor, workspace)):
        return redirect("adjudicate", workspace.slug, free.pk)
    waiting = reviews_to_adjudicate(request.actor, workspace)
    reviews = paginate(request, waiting)
    texts = CaseText.objects.filter(case__in=[review.case_id for review in reviews.rows])
    inputs = dict(texts.values_list("case_id", "input"))
    verdicts: dict[int, list[str]] = {review.pk: [] for review in reviews.rows}
    standing = Rating.objects.filter(review__in=list(verdicts), amendment=None, is_adjudication=False)
    for review_id, verdict in standing.order_by("verdict").values_list("review_id", "verdict"):
        verdicts[review_id].append(verdict or "unratable")
    taken = colleagues_on(request.actor, list(verdicts))
    rows = [
        (review, request_in(inputs.get(review.case_id))[:EXCERPT], verdicts[review.pk], taken.get(review.pk))
        for review in reviews.rows
    ]
    context = {"rows": rows, "page": reviews, "count": waiting.count(), "now": timezone.now()}
    context["any_free"] = len(taken) < len(rows)
    return render(request, "rating/adjudications.html", context)


def one_review(request: Request, workspace: Workspace, review_id: int) -> HttpResponse:
    if request.method == "POST":
        return _rule(request, workspace, review_id, posted_answer(request, Ruling))
    if (late := overtaken(request.actor, workspace, review_id)) and has_draft(request.actor, review_id):
        review = Review.objects.get(pk=review_id)
    else:
        review = review_to_adjudicate(request.actor, workspace, review_id)
    if "differences" in request.GET:
        return differences(request, material_for(request.actor, review.pk))
    return _workbench(request, workspace, review, late=late)


def draft(request: Request, workspace: Workspace, review_id: int) -> HttpResponse:
    answer = posted_answer(request, Answer)
    with _unless_overtaken(request, workspace, review_id):
        save_adjudication_draft(actor=request.actor, workspace=workspace, review_id=review_id, answer=answer)
    attend(request.actor, review_id)
    return HttpResponse(status=204)


def set_aside(request: Request, workspace: Workspace, review_id: int) -> HttpResponse:
    match kind := request.POST.get("kind", ""):
        case "no_consensus" | "unratable":
            return _rule(request, workspace, review_id, posted_reason(request, Ruling, **{kind: True}))
        case "conflict":
            reason = request.POST.get("reason", "")
            decline_adjudication(actor=request.actor, workspace=workspace, review_id=review_id, reason=reason)
            return _go_on(request, workspace, "Left to another adjudicator")
    raise Refused("Choose what to do with the case.")


def _rule(request: Request, workspace: Workspace, review_id: int, ruling: Ruling) -> HttpResponse:
    answer = ruling.as_label()
    with _unless_overtaken(request, workspace, review_id):
        adjudicate(actor=request.actor, workspace=workspace, review_id=review_id, answer=answer, ending=ruling.ending)
    return _go_on(request, workspace, "Adjudication saved")


@contextmanager
def _unless_overtaken(request: Request, workspace: Workspace, review_id: int) -> Iterator[None]:
    try:
        yield
    except Conflict as conflict:
        raise Conflict(overtaken(request.actor, workspace, review_id) or conflict.message) from conflict


def _go_on(request: Request, workspace: Workspace, done: str) -> HttpResponse:
    if request.htmx and (review := next_to_adjudicate(request.actor, workspace)):
        return _workbench(request, workspace, review, done)
    messages.success(request, f"{done}.")
    url = reverse("adjudications", args=[workspace.slug])
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def _workbench(request: Request, workspace: Workspace, review: Review, done: str = "", late: str = "") -> HttpResponse:
    material = material_for(request.actor, review.pk)
    ratings = ratings_given(workspace, review)
    url = reverse("adjudicate", args=[workspace.slug, review.pk])
    context = workbench_context(workspace, material, material.draft) | {
        "heading": "Adjudicate",
        "url": url,
        "review_id": review.pk,
        "adjudicating": True,
        "restored": material.draft is not None,
        "done": done,
        "late": late,
        "colleague": "" if late else attend(request.actor, review.pk),
        "ratings": ratings,
        "comparisons": _compare(material.table, [rating.answer for rating in ratings]),
        "claim_rows": [row for row in side_by_side([each.answer.claims for each in ratings]) if row.is_faulted],
        "any_reason": any(rating.answer.reason for rating in ratings),
        "any_evidence": any(rating.answer.evidence for rating in ratings),
    }
    return show(request, "rating/adjudicate.html", context, url)


def _compare(table: Table, answers: Sequence[Answer]) -> list[RatingsCompared]:
    rows = (RatingsCompared(each.title, [_said_about(each, answer) for answer in answers]) for each in table.criteria)
    return [row for row in rows if any(row.cells)]


def _said_about(criterion: Criterion, answer: Answer) -> str:
    key, said = criterion.key, []
    for side, scores in (("", answer.scores), ("A: ", answer.scores_a), ("B: ", answer.scores_b)):
        if scores and key in scores:
            said.append(f"{side}{scores[key]:g}{' (fails)' if scores[key] < criterion.pass_mark else ''}")
    if key in answer.criteria and not answer.scores:
        said.append("decided it")
    if answer.verdict not in ("pass", "fail"):
        said += [
            f"{side} fails it" for side, failed in (("A", answer.failed_a), ("B", answer.failed_b)) if key in failed
        ]
    return " · ".join(said)
