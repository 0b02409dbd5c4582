"""Reviews that nobody has started follow the criteria."""

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from judgegov.base.access.roles import Actor
from judgegov.base.audit.actions import record
from review.criteria.models import CriteriaVersion
from review.labels.models import Draft, Rating, Review, Seat


def move_unstarted(actor: Actor, version: CriteriaVersion, reviews: QuerySet[Review]) -> None:
    """One is started once it has a rating or a draft, or while somebody else has it open."""
    in_hand = Seat.objects.filter(review=OuterRef("pk"), lease_expires_at__gt=timezone.now())
    unstarted = reviews.filter(
        ~Exists(Rating.objects.filter(review=OuterRef("pk"))),
        ~Exists(Draft.stored.filter(review=OuterRef("pk"))),
        ~Exists(in_hand.exclude(holder=actor.user_id)),
        state=Review.State.OPEN,
    ).exclude(criteria=version)
    # Waiting for a locked review could deadlock, since the publisher holds no case.
    free = unstarted.select_for_update(skip_locked=True, no_key=True).values("pk")
    if moved := Review.objects.filter(pk__in=free).update(criteria=version):
        record(actor, "reviews.moved", version.workspace_id, version, reviews=moved)
