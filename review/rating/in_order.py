"""Serve cases in an order other than the queue's, which puts hard cases first and so is no sample."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from review.cases.models import Case, readable
from review.cases.queries import lock_cases
from review.criteria.queries import current_criteria
from review.labels.models import UNFINISHED, DomainLimit, Rating, Recusal, Review, Seat
from review.labels.reviews import unfinished_reviews
from review.labels.seats import claim_seat, is_held_back, release_seats, seats_open_to
from review.labels.unstarted import move_unstarted
from review.routing.asking import put_to_people

# Enough to step past the cases that colleagues hold.
LOOKED_AHEAD = 25


def claim_first(actor: Actor, workspace: Workspace, cases: QuerySet[Case], event: str) -> Seat | None:
    """A seat on the first of these ordered cases that is free. The caller opens the transaction.

    A case that is not under review is put to people, which is recorded as `event`.
    """
    require(actor, Ability.RATE, workspace)
    user, now = actor.person, timezone.now()
    free = (Q(holder=None) | Q(holder=user) | Q(lease_expires_at__lte=now)) & (
        Q(reserved_for=None) | Q(reserved_for=user)
    )
    for case_id in cases.values_list("pk", flat=True)[:LOOKED_AHEAD]:
        lock_cases([case_id])
        review = unfinished_reviews([case_id]).values_list("pk", flat=True).first()
        if review is None:
            if not cases.filter(pk=case_id).exists():  # A colleague has just finished it.
                continue
            review = put_to_people(workspace, [case_id], Review.Kind.AUDIT).get(case_id)
            record(actor, event, workspace, case=case_id, review=review)
        seat = seats_open_to(workspace, user, now).filter(free, review=review).order_by("holder", "pk").first()
        if seat is None:
            continue
        if seat.holder_id != user.pk:
            move_unstarted(actor, current_criteria(workspace), Review.objects.filter(pk=seat.review_id))
        release_seats(Seat.objects.filter(workspace=workspace, holder=user).exclude(pk=seat.pk))
        Seat.objects.filter(pk=seat.pk).update(reserved_for=user)
        claimed = claim_seat(actor=actor, workspace=workspace)
        Seat.objects.filter(pk=seat.pk).update(reserved_for=seat.reserved_for_id)
        return claimed
    return None


def open_to(actor: Actor, workspace: Workspace, cases: QuerySet[Case]) -> QuerySet[Case]:
    """Those that the person could be given: readable, of their domains, and neither skipped nor rated just now."""
    user, reviews = actor.person, Review.objects.made_here().filter(case=OuterRef("pk"), state__in=UNFINISHED)
    rated = Exists(Rating.objects.filter(review=OuterRef("pk"), rater=user))
    cases = cases.filter(
        readable(timezone.now()),
        ~Exists(Recusal.objects.filter(case=OuterRef("pk"), user=user)),
        ~Exists(reviews.filter(Q(rated) | Q(state=Review.State.ADJUDICATION))),
        workspace=workspace,
        sealed=False,
    )
    domains = DomainLimit.objects.filter(workspace=workspace, user=user).values_list("domains", flat=True).first()
    return cases.none() if is_held_back(workspace, user) else cases.filter(domain__in=domains) if domains else cases
