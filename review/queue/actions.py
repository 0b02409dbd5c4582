"""Change the order of the queue and who takes what. Nothing here decides a case."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Case, F, IntegerField, Q, QuerySet, When
from django.db.models.functions import Least
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, people_who_can, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from judgegov.base.policies.queries import current
from review.cases.queries import lock_cases
from review.labels.deadlines import MAX_PRIORITY, DeadlinePolicy
from review.labels.models import Review, Seat
from review.labels.seats import release_seats, seats_open_to
from review.queue.queries import overdue, working_reviewers

BREACH_BATCH = 2000


@transaction.atomic
def reprioritise(*, actor: Actor, workspace: Workspace, review_ids: Iterable[int], priority: int) -> int:
    """Returns how many reviews changed; those that have finished meanwhile are passed over."""
    require(actor, Ability.MANAGE, workspace)
    if not 0 <= priority <= MAX_PRIORITY:
        raise Refused(f"A priority is between 0 and {MAX_PRIORITY}.", field="priority")
    locked = _lock(workspace.reviews.backlog().filter(any_of("id", review_ids)))
    _set_priority(locked, priority)
    record(actor, "reviews.reprioritised", workspace, review_ids=to_ranges(locked), priority=priority)
    return len(locked)


@transaction.atomic
def reassign(*, actor: Actor, workspace: Workspace, review_ids: Iterable[int], username: str | None) -> int:
    """Keep one seat of each review for a reviewer, or with None return its seats to everyone.

    A seat that somebody is working on stays theirs, and a review that the reviewer may not rate stays as it was.
    Returns how many reviews were reassigned.
    """
    require(actor, Ability.MANAGE, workspace)
    person = people_who_can(Ability.RATE, workspace).filter(username__iexact=username).first() if username else None
    if username and person is None:
        raise Refused(f"{username} is not a reviewer in this workspace.", field="assignee")
    changed = _lock(workspace.reviews.backlog().filter(any_of("id", review_ids), state=Review.State.OPEN))
    chosen: dict[int, int] = {}
    if person:
        now = timezone.now()
        seats = seats_open_to(workspace, person, now).filter(any_of("review_id", changed))
        free = seats.filter(Q(holder=None) | Q(lease_expires_at__lte=now) | Q(holder=person))
        for seat in free.order_by("id").select_for_update(of=["self"]):
            if seat.review_id not in chosen or seat.holder_id == person.pk:
                chosen[seat.review_id] = seat.pk
        changed = list(chosen)
    _open_seats(changed).update(reserved_for=None)
    if person:
        kept = Seat.objects.filter(any_of("id", chosen.values()))
        release_seats(kept.exclude(holder=person))
        kept.update(reserved_for=person)
    record(actor, "reviews.reassigned", workspace, review_ids=to_ranges(changed), to=person.pk if person else None)
    return len(changed)


@transaction.atomic
def free_stranded_seats(workspace: Workspace) -> None:
    """Return to everyone the seats kept for a person who has left, is held back, or may no longer rate their domain."""
    stranded = Seat.objects.filter(workspace=workspace, state=Seat.State.OPEN, reserved_for__isnull=False)
    for pk, domains in working_reviewers(workspace).items():
        stranded = stranded.exclude(Q(reserved_for=pk) & (Q(domain__in=domains) if domains else Q()))
    if locked := _lock(workspace.reviews.backlog().filter(pk__in=stranded.values("review"))):
        stranded.filter(any_of("review_id", locked)).update(reserved_for=None)
        record(SYSTEM, "reviews.reassigned", workspace, review_ids=to_ranges(locked), to=None)


def raise_breached(workspace: Workspace) -> int:
    """Raise, once, the priority of each review that is past its deadline. Returns how many."""
    breached, raised = workspace.reviews.backlog().filter(overdue(), breached_at=None), 0
    while batch := list(breached.values_list("id", flat=True)[:BREACH_BATCH]):
        with transaction.atomic():
            if locked := _lock(breached.filter(any_of("id", batch))):
                by = current(workspace, DeadlinePolicy).breach_raise
                # A review that is served by its draw keeps its turn: the sample would stall behind it.
                raised_to = Case(
                    When(draw=0, then=Least(F("priority") + by, MAX_PRIORITY)),
                    default=F("priority"),
                    output_field=IntegerField(),
                )
                _set_priority(locked, raised_to, breached_at=timezone.now())
                record(SYSTEM, "reviews.breached", workspace, review_ids=to_ranges(locked), raised_by=by)
        raised += len(locked)
    return raised


def _lock(reviews: QuerySet[Review]) -> list[int]:
    """The ids of the reviews that still match once their cases are locked."""
    cases = dict(reviews.values_list("id", "case_id"))
    lock_cases(cases.values())
    return list(reviews.filter(any_of("id", cases)).order_by("id").values_list("id", flat=True))


def _open_seats(review_ids: list[int]) -> QuerySet[Seat]:
    return Seat.objects.filter(any_of("review_id", review_ids), state=Seat.State.OPEN)


def _set_priority(review_ids: list[int], priority: Any, **more: Any) -> None:
    Review.objects.filter(any_of("id", review_ids)).update(priority=priority, **more)
    _open_seats(review_ids).update(priority=priority)
