"""Claim, keep and give up seats."""

from datetime import datetime, timedelta

from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.models import F, Func, QuerySet, Value
from django.utils import timezone
from django.utils.crypto import salted_hmac

from judgegov.base.access.models import User, Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock, run
from judgegov.base.errors import Conflict, NotFound
from review.cases.models import Case, readable, readable_sql
from review.cases.queries import lock_cases
from review.labels.models import DomainLimit, RaterHold, Recusal, Review, Seat

LEASE = timedelta(minutes=10)
LOST_SEAT = "You no longer hold this case: it was reassigned, or your lease ran out and it went to someone else."
REVIEW_ENDED = "This review has ended, so it takes no more ratings."


# A claim is one statement because it runs for every rating, and building it as querysets takes longer than running
# it. `_FREE` states in SQL what `seats_open_to` states for counting; a test holds the two together.
_READABLE = f"""(
    SELECT {readable_sql()} FROM labeling_review r JOIN cases_case ON cases_case.id = r.case_id
    WHERE r.id = s.review_id)"""
_FREE = f"""(
    SELECT s.id FROM labeling_seat s
    WHERE s.workspace_id = %(workspace)s AND s.state = 'open' AND s.reserved_for_id {{}}
        AND (s.holder_id IS NULL OR s.lease_expires_at <= %(now)s) AND %(user)s <> ALL (s.barred)
        AND coalesce(s.domain = ANY ((SELECT domains FROM given)::text[]), true) AND {_READABLE}
        AND (NOT EXISTS (SELECT FROM labeling_raterhold WHERE workspace_id = %(workspace)s AND user_id = %(user)s)
            OR (SELECT kind FROM labeling_review WHERE id = s.review_id) = 'check')
    ORDER BY s.priority DESC, s.draw, s.deadline, s.risk DESC, s.id LIMIT 1 FOR UPDATE SKIP LOCKED)"""
# A pair's order is drawn from the person and the case, so "A" in their draft means one answer in whichever seat.
_DRAWN_ORDER = """(
    SELECT %(pairwise)s AND get_bit(sha256(%(seed)s || int8send(case_id)), 0) = 1
    FROM labeling_review WHERE id = s.review_id)"""
_COLUMNS = [field.attname for field in Seat._meta.concrete_fields]
_CLAIM = f"""
    WITH held AS (
        SELECT id FROM labeling_seat
        WHERE workspace_id = %(workspace)s AND state = 'open' AND holder_id = %(user)s FOR UPDATE
    ), given AS (
        SELECT nullif(domains, ARRAY[]::text[]) AS domains FROM labeling_domainlimit
        WHERE workspace_id = %(workspace)s AND user_id = %(user)s
    )
    UPDATE labeling_seat s SET holder_id = %(user)s, lease_expires_at = %(until)s,
        swapped = CASE WHEN s.holder_id = %(user)s THEN s.swapped ELSE {_DRAWN_ORDER} END,
        claimed_at = CASE WHEN s.lease_expires_at > %(now)s THEN s.claimed_at ELSE %(now)s END
    WHERE s.id = coalesce((SELECT id FROM held), {_FREE.format("= %(user)s")}, {_FREE.format("IS NULL")})
    RETURNING {", ".join(_COLUMNS)}, EXISTS (SELECT FROM held) AS was_held, {_READABLE} AS is_readable"""


@transaction.atomic
def claim_seat(*, actor: Actor, workspace: Workspace) -> Seat | None:
    """The seat that the person holds, else one reserved for them, else the most urgent one that they may take."""
    require(actor, Ability.RATE, workspace)
    user, now = actor.person, timezone.now()
    lock(Lock.CLAIM, user.pk)
    terms = {"workspace": workspace.pk, "user": user.pk, "now": now, "until": now + LEASE}
    terms |= {"pairwise": workspace.is_pairwise, "seed": salted_hmac("pair order", str(user.pk)).digest()}
    if not (claimed := run(_CLAIM, terms).rows):
        return None
    *values, was_held, is_readable = claimed[0]
    seat = Seat.from_db(DEFAULT_DB_ALIAS, _COLUMNS, values)
    if not is_readable:
        release_seats(Seat.objects.filter(pk=seat.pk))
        return claim_seat(actor=actor, workspace=workspace)
    if not was_held:
        record(actor, "seat.claimed", workspace, seat, review=seat.review_id)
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


def is_held_back(workspace: Workspace, user: User) -> bool:
    return RaterHold.objects.filter(workspace=workspace, user=user).exists()


def seats_open_to(workspace: Workspace, user: User, now: datetime) -> QuerySet[Seat]:
    """Unrated seats that the person could fill, whoever holds them now."""
    seats = Seat.objects.filter(readable(now, "review__case__"), workspace=workspace, state=Seat.State.OPEN)
    if is_held_back(workspace, user):
        seats = seats.filter(review__kind="check")
    domains = DomainLimit.objects.filter(workspace=workspace, user=user).values_list("domains", flat=True).first()
    return (seats.filter(domain__in=domains) if domains else seats).exclude(barred__contains=[user.pk])


def release_seats(seats: QuerySet[Seat]) -> None:
    seats.filter(state=Seat.State.OPEN).update(holder=None, claimed_at=None, lease_expires_at=None)


def take_seats_from(user: User, seats: QuerySet[Seat]) -> None:
    """Open to others those that this person holds or was assigned. A known-answer check is for them alone."""
    release_seats(seats.filter(holder=user))
    assigned = seats.filter(reserved_for=user, state=Seat.State.OPEN)
    assigned.exclude(review__kind=Review.Kind.CHECK).update(reserved_for=None)


# For every rating: 0.14 ms, where the ORM would need two updates of 0.5.
_FILL = """
    UPDATE labeling_seat SET
        state = CASE WHEN id = %(seat)s THEN 'rated' ELSE state END,
        lease_expires_at = CASE WHEN id <> %(seat)s THEN lease_expires_at END,
        barred = CASE WHEN id = %(seat)s THEN barred ELSE array_append(barred, %(user)s::bigint) END
    WHERE review_id = %(review)s AND state = 'open' RETURNING id"""


def fill_seat(seat: Seat) -> bool:
    """Its holder has rated, and so is kept from the review's other seats. Returns whether it was the last open one."""
    return len(run(_FILL, {"seat": seat.pk, "user": seat.holder_id, "review": seat.review_id}).rows) == 1


@transaction.atomic
def recuse(*, actor: Actor, case: Case, kind: Recusal.Kind) -> Recusal:
    """Give up one's seat on a case, and any other seat on it."""
    require(actor, Ability.READ if kind == Recusal.Kind.REVEAL else Ability.MEMBER, case.workspace)
    user = actor.person
    lock_cases([case.pk])
    seats = Seat.objects.filter(review__case=case)
    appended = Func(F("barred"), Value(user.pk), template="array_append(%(expressions)s::bigint)")
    seats.filter(state=Seat.State.OPEN).update(barred=appended)
    take_seats_from(user, seats)
    recusal = Recusal.objects.create(case=case, user=user, kind=kind)
    record(actor, f"case.{'revealed' if kind == Recusal.Kind.REVEAL else 'recused'}", case.workspace, case, kind=kind)
    return recusal
