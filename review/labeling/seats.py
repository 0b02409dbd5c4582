"""Claim, keep and give up seats."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Func, Q, QuerySet, Value
from django.utils import timezone

from judgegov.access.models import User, Workspace
from judgegov.access.roles import Ability, Actor, require
from judgegov.audit.actions import record
from judgegov.db import Lock, lock
from judgegov.errors import Conflict, NotFound
from review.cases.models import Case, readable
from review.cases.queries import lock_cases
from review.labeling.models import DomainLimit, Recusal, Seat

LEASE = timedelta(minutes=10)
LOST_SEAT = "You no longer hold this case: it was reassigned, or your lease ran out and it went to someone else."
REVIEW_ENDED = "This review has ended, so it takes no more ratings."


@transaction.atomic
def claim_seat(*, actor: Actor, workspace: Workspace) -> Seat | None:
    """The seat that the person holds, else the most urgent one that they may take, with its review and case."""
    require(actor, Ability.RATE, workspace)
    user, now = actor.person, timezone.now()
    lock(Lock.CLAIM, user.pk)
    seats = Seat.objects.filter(workspace=workspace, state=Seat.State.OPEN).select_related("review__case")
    seat = next(iter(seats.filter(holder=user).select_for_update(of=["self"])), None)
    if seat and not seat.review.case.is_readable:
        release_seats(Seat.objects.filter(pk=seat.pk))
        seat = None
    if seat is None:
        free = seats_open_to(workspace, user, now).filter(Q(holder=None) | Q(lease_expires_at__lte=now))
        free = free.order_by("-priority", "deadline", "id").select_for_update(of=["self"], skip_locked=True)
        free = free.select_related("review__case")
        seat = free.filter(reserved_for=user).first() or free.filter(reserved_for=None).first()
        if seat is None:
            return None
        seat.holder, seat.claimed_at = user, now
        record(actor, "seat.claimed", workspace, seat, review=seat.review_id)
    seat.lease_expires_at = now + LEASE
    seat.save(update_fields=["holder", "claimed_at", "lease_expires_at"])
    return seat


def renew_lease(*, actor: Actor, workspace: Workspace, seat_id: int) -> datetime:
    """A lease that ran out is renewed too, as long as nobody else took the seat."""
    require(actor, Ability.RATE, workspace)
    seats, until = Seat.objects.filter(workspace=workspace, pk=seat_id), timezone.now() + LEASE
    if seats.filter(holder=actor.person, state=Seat.State.OPEN).update(lease_expires_at=until):
        return until
    seat = seats.first()
    if seat is None:
        raise NotFound("There is no such assignment.")
    if seat.holder_id != actor.user_id:
        raise Conflict(LOST_SEAT)
    raise Conflict("You have already rated this case." if seat.state == Seat.State.RATED else REVIEW_ENDED)


@transaction.atomic
def put_back(*, actor: Actor, workspace: Workspace, seat_id: int) -> None:
    """Return a seat to the queue before a break. The person may be given it again, with their draft."""
    renew_lease(actor=actor, workspace=workspace, seat_id=seat_id)
    release_seats(Seat.objects.filter(pk=seat_id))
    record(actor, "seat.released", workspace, Seat(pk=seat_id))


def seats_open_to(workspace: Workspace, user: User, now: datetime) -> QuerySet[Seat]:
    """Unrated seats that the person could fill, whoever holds them now."""
    seats = Seat.objects.filter(readable(now, "review__case__"), workspace=workspace, state=Seat.State.OPEN)
    domains = DomainLimit.objects.filter(workspace=workspace, user=user).values_list("domains", flat=True).first()
    return (seats.filter(domain__in=domains) if domains else seats).exclude(barred__contains=[user.pk])


def release_seats(seats: QuerySet[Seat]) -> None:
    seats.filter(state=Seat.State.OPEN).update(holder=None, claimed_at=None, lease_expires_at=None)


def bar(seats: QuerySet[Seat], user: User) -> None:
    """Keep a person from the open ones among these seats."""
    appended = Func(F("barred"), Value(user.pk), template="array_append(%(expressions)s::bigint)")
    seats.filter(state=Seat.State.OPEN).update(barred=appended)


@transaction.atomic
def recuse(*, actor: Actor, case: Case, kind: Recusal.Kind) -> Recusal:
    """Give up one's seat on a case, and any other seat on it."""
    require(actor, Ability.READ if kind == Recusal.Kind.REVEAL else Ability.MEMBER, case.workspace)
    user = actor.person
    lock_cases([case.pk])
    seats = Seat.objects.filter(review__case=case)
    bar(seats, user)
    release_seats(seats.filter(holder=user))
    seats.filter(reserved_for=user).exclude(review__kind="check").update(reserved_for=None)
    recusal = Recusal.objects.create(case=case, user=user, kind=kind)
    record(actor, f"case.{'revealed' if kind == Recusal.Kind.REVEAL else 'recused'}", case.workspace, case, kind=kind)
    return recusal
