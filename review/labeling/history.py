"""A rater's own ratings, and how their cases ended."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from django.db.models import QuerySet
from pydantic import BaseModel, Field

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from review.labeling.blindness import masked_among, takes_amendments
from review.labeling.models import Rating, Review
from review.labeling.rules import other_side


class OwnRating(BaseModel):
    """Verdicts are as the assignment showed the case."""

    assignment: int
    verdict: str | None = Field(description="Null if you found the case unratable.")
    amended: bool
    created_at: datetime
    ending: Literal["unresolved", "consensus", "adjudicated", "no_consensus", "unratable", "cancelled"]
    outcome: str | None = Field(description="The verdict that the review ended with.")
    can_amend: bool


def own_ratings(actor: Actor, workspace: Workspace) -> QuerySet[Rating]:
    require(actor, Ability.RATE, workspace)
    ratings = Rating.objects.filter(rater=actor.person, seat__workspace=workspace, amendment=None)
    return ratings.select_related("seat", "review__resolution").order_by("-id")


def with_endings(actor: Actor, workspace: Workspace, ratings: Sequence[Rating]) -> list[OwnRating]:
    """A case that is under review again shows no ending."""
    hidden = masked_among(actor, workspace, [rating.review.case_id for rating in ratings])
    described = []
    for rating in ratings:
        review, swapped = rating.review, bool(rating.seat and rating.seat.swapped)
        ending, outcome = "cancelled" if review.state == Review.State.CANCELLED else "unresolved", None
        if review.state == Review.State.RESOLVED and review.resolution and review.case_id not in hidden:
            ending, outcome = review.resolution.kind, review.resolution.verdict
        row = {
            "assignment": rating.seat_id,
            "verdict": other_side(rating.verdict) if swapped else rating.verdict,
            "amended": rating.amends_id is not None,
            "created_at": rating.created_at,
            "ending": ending,
            "outcome": other_side(outcome) if swapped else outcome,
            "can_amend": takes_amendments(review),
        }
        described.append(OwnRating.model_validate(row))
    return described
