"""A rater's own history, and the domains that they are limited to."""

import unicodedata
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from django.db import transaction
from django.db.models import QuerySet
from pydantic import BaseModel, Field

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, people_who_can, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import NotFound
from review.labels.blindness import masked_among, takes_amendments
from review.labels.models import DomainLimit, Rating, Review, Seat
from review.labels.rules import other_side
from review.labels.seats import take_seats_from

MAX_DOMAINS = 200


# A rater's own ratings, and how their cases ended.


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
    checked = [rating.review.case_id for rating in ratings if rating.review.kind == Review.Kind.CHECK]
    known = dict(workspace.reviews.settled().filter(case__in=checked).values_list("case_id", "resolution__verdict"))
    described = []
    for rating in ratings:
        review, swapped = rating.review, bool(rating.seat and rating.seat.swapped)
        ending, outcome = "cancelled" if review.state == Review.State.CANCELLED else "unresolved", None
        if review.state == Review.State.RESOLVED and review.resolution and review.case_id not in hidden:
            ending, outcome = review.resolution.kind, review.resolution.verdict
            if review.kind == Review.Kind.CHECK:
                ending, outcome = _as_if_real(rating.verdict, known.get(review.case_id))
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


def _as_if_real(given: str | None, known: str | None) -> tuple[str, str | None]:
    """A check ends with its known answer, in the words that a real review with that outcome would have."""
    if known is None:
        return "unresolved", None
    return "consensus" if given == known else "adjudicated", known


# Limit reviewers to the domains that they know.


def domain_limits(actor: Actor, workspace: Workspace) -> dict[str, list[str]]:
    """Each reviewer's domains, by username. None listed means all."""
    require(actor, Ability.READ, workspace)
    limits = dict(DomainLimit.objects.filter(workspace=workspace).values_list("user", "domains"))
    return {user.username: limits.get(user.pk, []) for user in people_who_can(Ability.RATE, workspace)}


@transaction.atomic
def limit_domains(*, actor: Actor, workspace: Workspace, username: str, domains: Sequence[str]) -> list[str]:
    """Without domains, lift the limit. Seats held or reserved outside it go back to the queue."""
    require(actor, Ability.MANAGE, workspace)
    user = people_who_can(Ability.RATE, workspace).filter(username=username).first()
    if user is None:
        raise NotFound("There is no such reviewer in this workspace.")
    lock(Lock.CLAIM, user.pk)
    kept = sorted({unicodedata.normalize("NFC", domain.strip()) for domain in domains} - {""})
    DomainLimit.objects.filter(workspace=workspace, user=user).delete()
    if kept:
        DomainLimit.objects.create(workspace=workspace, user=user, domains=kept)
        outside = Seat.objects.filter(workspace=workspace, state=Seat.State.OPEN).exclude(domain__in=kept)
        take_seats_from(user, outside)
    record(actor, "reviewer.limited", workspace, user, domains=kept)
    return kept
