"""What a rater is shown. The page and the API take the case from here, so this is where blindness is kept."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from pydantic import BaseModel, Field

from judgegov.access.models import Workspace
from judgegov.access.roles import Ability, Actor, require
from judgegov.errors import Conflict, NotFound
from review.cases.models import CaseText, readable
from review.criteria.models import CriteriaVersion
from review.criteria.queries import table_with_examples
from review.criteria.table import Table
from review.labeling.answers import Answer
from review.labeling.models import Draft, Rating, RatingText, Review, Seat
from review.labeling.seats import LOST_SEAT, seats_open_to

TEXT_GONE = "This case's text has expired or was erased."


@dataclass(frozen=True)
class Material:
    """All that a person may see of a case while judging it. Even its id can name a generator, so that stays out."""

    case: dict[str, Any]
    table: Table


def material_for(review: Review, *, swapped: bool = False) -> Material:
    found = CaseText.stored.filter(case=review.case_id).values_list("input", "context", "answer_a", "answer_b")
    row = next(iter(found), None)
    if row is None or not review.case.is_readable:
        raise Conflict(TEXT_GONE)
    prompt, context, first, second = row
    if swapped:
        first, second = second, first
    answers = {"answer": first} if second is None else {"answer_a": first, "answer_b": second}
    table = table_with_examples(CriteriaVersion.objects.get(pk=review.criteria_id), for_case=review.case_id)
    return Material({"input": prompt, "context": context, **answers}, table)


def own_seat(actor: Actor, workspace: Workspace, seat_id: int) -> Seat:
    """A seat that the person holds or has rated, with its review and case."""
    require(actor, Ability.RATE, workspace)
    seat = Seat.objects.filter(workspace=workspace, pk=seat_id).select_related("review__case").first()
    if seat is None:
        raise NotFound("There is no such assignment.")
    if seat.holder_id != actor.user_id:
        raise Conflict(LOST_SEAT)
    return seat


def saved_draft(actor: Actor, review: Review, *, swapped: bool = False) -> Answer | None:
    saved = next(iter(Draft.stored.filter(review=review, author=actor.person).values_list("answer", flat=True)), None)
    return None if saved is None else Answer.model_validate(saved).turned(swapped)


def given_answer(workspace: Workspace, seat: Seat) -> Answer | None:
    """The standing rating from a seat, as that seat showed the case."""
    if seat.state != Seat.State.RATED:
        return None
    rating = Rating.objects.get(seat=seat, review=seat.review_id, amendment=None)
    text = RatingText.objects.filter(rating=rating).first()
    return Answer.of(rating, text, pairwise=workspace.is_pairwise).turned(seat.swapped)


class Outlook(StrEnum):
    AVAILABLE = "available"
    HELD = "held_by_others"
    WAITING = "waiting_for_others"
    DONE = "done"


class RaterQueue(BaseModel):
    state: Outlook
    available: int = Field(description="Cases that you can rate now.")
    held_by_others: int = Field(description="Cases that come to you if their present holders let them go.")
    waiting_for_others: int = Field(description="Unresolved cases that you rated, skipped or are not given.")


def rater_queue(actor: Actor, workspace: Workspace) -> RaterQueue:
    require(actor, Ability.RATE, workspace)
    user, now = actor.person, timezone.now()
    others_checks = Q(review__kind=Review.Kind.CHECK) & ~Q(reserved_for=user)
    seats = seats_open_to(workspace, user, now).exclude(others_checks)
    free = (Q(holder=None) | Q(lease_expires_at__lte=now)) & (Q(reserved_for=None) | Q(reserved_for=user))
    possible = seats.values("review").distinct().count()
    available = seats.filter(free | Q(holder=user)).values("review").distinct().count()
    # One's own split reviews count as waiting: telling them apart would show how the other rater answered.
    rated = Exists(Rating.objects.filter(review=OuterRef("pk"), rater=user))
    unresolved = Review.objects.filter(
        Q(state=Review.State.OPEN) | Q(rated, state=Review.State.ADJUDICATION),
        readable(now, "case__"),
        workspace=workspace,
    )
    waiting = unresolved.exclude(kind=Review.Kind.CHECK).exclude(pk__in=seats.values("review")).count()
    counts = {Outlook.AVAILABLE: available, Outlook.HELD: max(possible - available, 0), Outlook.WAITING: waiting}
    state = next((outlook for outlook, count in counts.items() if count), Outlook.DONE)
    return RaterQueue(state=state, **{outlook.value: count for outlook, count in counts.items()})
