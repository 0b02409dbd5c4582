"""Open, finish and cancel reviews. Callers hold the cases' locks and record the audit event."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.lookups import IsNull
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from judgegov.base.rows import copy_rows, insert, reserve_ids, update, update_rows
from review.criteria.queries import current_criteria
from review.labels.deadlines import IMPACT_PRIORITY, Terms
from review.labels.models import UNFINISHED, Rating, Recusal, Resolution, Review, Seat
from review.labels.rules import Outcome, outcome_of

OUTCOME_FIELDS = ("verdict", "criteria", "failed_a", "failed_b")


class NewReview(NamedTuple):
    case_id: int
    domain: str
    kind: str
    terms: Terms
    barred: Sequence[int] = ()
    reserved_for: int | None = None
    draw: float = 0
    risk: float | None = None


def _deadline(now: datetime, time_allowed: timedelta, ranked: bool) -> datetime:
    """Under a risk rule it is brought forward to the full hour, so that cases share deadlines to be ranked in."""
    due = now + time_allowed
    return due.replace(minute=0, second=0, microsecond=0) if ranked and time_allowed >= timedelta(hours=4) else due


def unfinished_reviews(case_ids: Iterable[int]) -> QuerySet[Review]:
    """The review, at most one a case, that people are still working on here."""
    return Review.objects.made_here().filter(any_of("case_id", case_ids), state__in=UNFINISHED)


@composed_once
def _under_review(case_ids: Iterable[int]) -> QuerySet[Any]:
    return unfinished_reviews(case_ids).values_list("case_id", "id")


@composed_once
def _recused(case_ids: Iterable[int]) -> QuerySet[Any]:
    recusals = Recusal.objects.filter(any_of("case_id", case_ids)).exclude(kind=Recusal.Kind.SKIP)
    return recusals.values_list("case_id", "user_id")


def open_reviews(workspace: Workspace, wanted: Sequence[NewReview]) -> dict[int, int]:
    """Review ids by case. A case that is already under review keeps that review, except for a known-answer check."""
    if not wanted:
        return {}
    sharing = [each.case_id for each in wanted if each.kind != Review.Kind.CHECK]
    review_ids = dict(_under_review(sharing))
    if not (wanted := [each for each in wanted if each.case_id not in review_ids]):
        return review_ids
    recused = defaultdict(list)
    for case_id, user_id in _recused(each.case_id for each in wanted):
        recused[case_id].append(user_id)

    now = timezone.now()
    deadline = cache(partial(_deadline, now))
    reviews: list[dict[str, Any]] = []
    seats: list[dict[str, Any]] = []
    for review_id, each in zip(reserve_ids(Review, len(wanted)), wanted, strict=True):
        review_ids[each.case_id] = review_id
        place = {
            # Low and medium impact share one order, or the cases reviewed first would be no sample of both.
            "priority": max(each.terms.priority, IMPACT_PRIORITY["medium"]) if each.draw else each.terms.priority,
            "draw": each.draw,
            "deadline": deadline(each.terms.time_allowed, each.risk is not None),
            "risk": each.risk or 0,
        }
        review = {"id": review_id, "case_id": each.case_id, "kind": each.kind, "raters": each.terms.raters}
        reviews.append(place | review)
        barred = [*each.barred, *recused.get(each.case_id, ())]
        seat = {"review_id": review_id, "domain": each.domain, "barred": barred, "reserved_for_id": each.reserved_for}
        seats += [place | seat] * each.terms.raters
    copy_rows(Review, reviews, workspace_id=workspace.pk, criteria_id=current_criteria(workspace).pk, opened_at=now)
    copy_rows(Seat, seats, workspace_id=workspace.pk)
    return review_ids


def tighten(review: Review, terms: Terms, domain: str, *, out_of_turn: bool) -> None:
    """The stakes of a case rose while it was under review. Nothing gets later, lower or fewer."""
    due = timezone.now() + terms.time_allowed
    place = {
        "priority": max(review.priority, terms.priority),
        "draw": 0 if out_of_turn else review.draw,
        "deadline": min(review.deadline or due, due),
    }
    review.seats.update(**place, domain=domain)
    if review.state == Review.State.OPEN and terms.raters > review.raters:
        barred = {user for seat in review.seats.all() for user in seat.barred}
        barred.update(review.seats.filter(state=Seat.State.RATED).values_list("holder", flat=True))
        seat = {"review_id": review.pk, "domain": domain, "barred": sorted(barred), "risk": review.risk}
        copy_rows(Seat, [place | seat] * (terms.raters - review.raters), workspace_id=review.workspace_id)
        place["raters"] = terms.raters
    update(review, **place)


def rank_by_risk(case_id: int, risk: float) -> None:
    """Move a case's review among those with the same deadline."""
    Seat.objects.filter(review__in=unfinished_reviews([case_id])).update(risk=risk)
    unfinished_reviews([case_id]).update(risk=risk)


def cancel_reviews(review_ids: Sequence[int]) -> None:
    """Ratings that were given stay."""
    unfinished = Review.objects.filter(any_of("id", review_ids), state__in=UNFINISHED)
    unfinished.update(state=Review.State.CANCELLED, closed_at=timezone.now())
    close_seats(Seat.objects.filter(any_of("review_id", review_ids)))


def close_seats(seats: QuerySet[Seat]) -> None:
    seats.filter(state=Seat.State.OPEN).update(state=Seat.State.CLOSED, lease_expires_at=None)


@composed_once
def _standing(review_ids: Iterable[int]) -> QuerySet[Any]:
    """Each rater's latest answer, without the adjudicator's. A subquery stays on the index, where a join may not."""
    amendment = Subquery(Rating.objects.filter(amends=OuterRef("pk")).values("id"))
    ratings = Rating.objects.filter(IsNull(amendment, True), any_of("review_id", review_ids), is_adjudication=False)
    return ratings.order_by("id").values_list("review_id", *OUTCOME_FIELDS)


def resolve_settled(reviews: Sequence[Review]) -> list[Resolution]:
    """Resolve the locked reviews whose seats are all rated, or send them to adjudication."""
    ratings = defaultdict(list)
    for review_id, *rating in _standing(each.pk for each in reviews):
        ratings[review_id].append(dict(zip(OUTCOME_FIELDS, rating, strict=True)))
    outcomes = [(each, outcome_of(ratings[each.pk])) for each in reviews if len(ratings[each.pk]) >= each.raters]
    split = [review for review, outcome in outcomes if not outcome]
    for review in split:
        review.state = Review.State.ADJUDICATION
    update_rows(Review, [{"id": each.pk, "state": Review.State.ADJUDICATION.value} for each in split])
    return _store([Resolution(review=review, **outcome._asdict()) for review, outcome in outcomes if outcome])


def resolve_if_settled(review: Review) -> Resolution | None:
    return next(iter(resolve_settled([review])), None)


def resolve(review: Review, outcome: Outcome, adjudication: Rating | None = None) -> Resolution:
    return _store([Resolution(review=review, adjudication=adjudication, **outcome._asdict())])[0]


def _store(resolutions: list[Resolution]) -> list[Resolution]:
    if len(resolutions) == 1:
        insert(resolutions[0])
    else:
        Resolution.objects.bulk_create(resolutions)
    rows = []
    for each in resolutions:
        closed = {"state": Review.State.RESOLVED.value, "resolution_id": each.pk, "closed_at": each.created_at}
        vars(each.review).update(closed)
        rows.append({"id": each.review_id, **closed})
    update_rows(Review, rows)
    return resolutions
