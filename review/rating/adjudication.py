"""What an adjudicator is shown: the ratings and the case, never the judge's verdict or the generator."""

from collections.abc import Sequence
from datetime import datetime

from django.core.cache import cache
from django.db.models import Case as Choose
from django.db.models import Q, QuerySet, When
from django.utils import timezone
from pydantic import BaseModel, Field

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.errors import Conflict, Forbidden, NotFound
from review.cases.models import readable
from review.labels.blindness import masked, masked_among
from review.labels.models import Draft, Rating, RatingText, Review
from review.labels.seats import LEASE
from review.labels.stakes import conflicted, has_a_stake, rated_by, ruled_by
from review.rating.assignments import TEXT_GONE, Answer

URGENCY = ("-priority", "deadline", "id")
MOST_AT_ONCE = 50


class GivenRating(BaseModel):
    rater: str
    answer: Answer
    swapped: bool = Field(description="Its author saw B first, so “A” in their reason means answer B.")
    superseded: bool = Field(description="Its author amended it later.")
    created_at: datetime


def reviews_to_adjudicate(actor: Actor, workspace: Workspace) -> QuerySet[Review]:
    require(actor, Ability.ADJUDICATE, workspace)
    split = Review.objects.filter(readable(timezone.now(), "case__"), workspace=workspace, state="adjudication")
    mine = split.exclude(has_a_stake(actor.person)).exclude(masked(actor, workspace, "case"))
    turn = Choose(When(adjudicator=actor.person, then=0), When(adjudicator=None, then=1), default=2)
    return mine.select_related("case", "adjudicator").order_by(turn, *URGENCY)


def review_to_adjudicate(actor: Actor, workspace: Workspace, review_id: int) -> Review:
    require(actor, Ability.ADJUDICATE, workspace)
    review = Review.objects.filter(workspace=workspace, pk=review_id).select_related("case").first()
    if review is None:
        raise NotFound("There is no such review.")
    check_adjudicator(actor, workspace, review)
    return review


def check_adjudicator(actor: Actor, workspace: Workspace, review: Review) -> None:
    this = Review.objects.filter(pk=review.pk)
    # First, so that the refusal doesn't tell a rater whether the others disagreed.
    if this.filter(rated_by(actor.person)).exists():
        raise Forbidden("You rated this case, so someone else must adjudicate it.")
    if review.state != Review.State.ADJUDICATION:
        raise Conflict("This review does not await adjudication.")
    if not review.case.is_readable:
        raise Conflict(TEXT_GONE)
    if this.filter(ruled_by(actor.person)).exists():
        raise Forbidden("You settled these labels before, so someone else must settle the new split.")
    if this.filter(conflicted(actor.person)).exists():
        raise Forbidden("You declared a conflict of interest in this case.")
    if masked_among(actor, workspace, [review.case_id]):
        raise Forbidden("You may still be asked to rate this case, so its ratings are hidden from you.")


def ratings_given(workspace: Workspace, review: Review) -> list[GivenRating]:
    """Every rating in the order given, amended ones too, in terms of A and B."""
    ratings = list(Rating.objects.filter(review=review, is_adjudication=False).select_related("seat").order_by("id"))
    texts = RatingText.objects.in_bulk([rating.pk for rating in ratings])
    amended = {rating.amends_id for rating in ratings}
    return [
        GivenRating.model_construct(
            rater=rating.rater_name,
            answer=Answer.of(rating, texts.get(rating.pk), pairwise=workspace.is_pairwise),
            swapped=bool(rating.seat and rating.seat.swapped),
            superseded=rating.pk in amended,
            created_at=rating.created_at,
        )
        for rating in ratings
    ]


# Adjudication has no seats, so that no case is ever locked. This keeps adjudicators out of each other's way.


def _key(review_id: int) -> str:
    return f"adjudicating:{review_id}"


def attend(actor: Actor, review_id: int) -> str:
    """Note that the person has the review open. Returns the name of a colleague who was there first, if any."""
    if colleague := colleagues_on(actor, [review_id]).get(review_id):
        return colleague
    cache.set(_key(review_id), actor.person.username, LEASE.total_seconds())
    return ""


def leave_adjudication(actor: Actor, case_id: int) -> None:
    """Free the case for colleagues at once, whether the person had it open or was assigned it."""
    waiting = Review.objects.filter(case=case_id, state=Review.State.ADJUDICATION)
    waiting.filter(adjudicator=actor.person).update(adjudicator=None)
    names = cache.get_many([_key(pk) for pk in waiting.values_list("pk", flat=True)])
    cache.delete_many([key for key, name in names.items() if name == actor.person.username])


def colleagues_on(actor: Actor, review_ids: Sequence[int]) -> dict[int, str]:
    names, own = cache.get_many([_key(pk) for pk in review_ids]), actor.person.username
    return {pk: name for pk in review_ids if (name := names.get(_key(pk), own)) != own}


def next_to_adjudicate(actor: Actor, workspace: Workspace) -> Review | None:
    """The most urgent review that no colleague has open or is assigned. The person's own come first."""
    free = reviews_to_adjudicate(actor, workspace).filter(Q(adjudicator=None) | Q(adjudicator=actor.person))
    reviews = list(free[:MOST_AT_ONCE])
    taken = colleagues_on(actor, [review.pk for review in reviews])
    return next((review for review in reviews if review.pk not in taken), None)


def overtaken(actor: Actor, workspace: Workspace, review_id: int) -> str:
    """What to tell an adjudicator whose review has been settled, or nothing if it has not."""
    rulings = Rating.objects.filter(review=review_id, review__workspace=workspace, is_adjudication=True)
    ruling = rulings.exclude(masked(actor, workspace, "review__case")).last()
    if ruling is None:
        return ""
    if ruling.rater_id == actor.user_id:
        return "You have already settled this case, and that answer stands."
    return f"{ruling.rater_name} settled this case first, so your answer was not recorded. Your draft stays here."


def has_draft(actor: Actor, review_id: int) -> bool:
    return Draft.objects.filter(review=review_id, author=actor.person).exists()
