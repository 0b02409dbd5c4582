"""Adjudication has no seats, so that no case is ever locked. This keeps adjudicators out of each other's way."""

from collections.abc import Sequence

from django.core.cache import cache

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from review.labeling.adjudication import reviews_to_adjudicate
from review.labeling.blindness import masked
from review.labeling.models import Draft, Rating, Review
from review.labeling.seats import LEASE

MOST_AT_ONCE = 50


def _key(review_id: int) -> str:
    return f"adjudicating:{review_id}"


def attend(actor: Actor, review_id: int) -> str:
    """Note that the person has the review open. Returns the name of a colleague who was there first, if any."""
    if colleague := colleagues_on(actor, [review_id]).get(review_id):
        return colleague
    cache.set(_key(review_id), actor.person.username, LEASE.total_seconds())
    return ""


def colleagues_on(actor: Actor, review_ids: Sequence[int]) -> dict[int, str]:
    names, own = cache.get_many([_key(pk) for pk in review_ids]), actor.person.username
    return {pk: name for pk in review_ids if (name := names.get(_key(pk), own)) != own}


def next_to_adjudicate(actor: Actor, workspace: Workspace) -> Review | None:
    """The most urgent review that no colleague has open."""
    reviews = list(reviews_to_adjudicate(actor, workspace)[:MOST_AT_ONCE])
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
