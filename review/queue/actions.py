"""Change the order of the queue and who takes what. Nothing here decides a case."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Case, Exists, F, IntegerField, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import Least
from django.template.defaultfilters import pluralize
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, people_who_can, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from judgegov.base.inbox.actions import notify
from judgegov.base.policies.queries import current
from review.cases.queries import lock_cases
from review.labels.deadlines import MAX_PRIORITY, DeadlinePolicy
from review.labels.models import Rating, Review, Seat
from review.labels.seats import is_held_back, release_seats, seats_open_to
from review.labels.stakes import conflicted, has_a_stake, rated_by
from review.queue.queries import assignable, overdue, reviewer_domains, working_reviewers

BREACH_BATCH = 2000
FINISHED = "finished"
# Why a review was not reassigned. {} stands for the person.
CAUSES = {
    FINISHED: "finished, or not in this queue",
    "not_reviewer": "ratings are wanted, and {} is not a reviewer",
    "not_adjudicator": "an adjudication is wanted, and {} is not an adjudicator",
    "conflict": "{} declared a conflict of interest",
    "rated": "{} has rated or adjudicated the case already",
    "held_back": "{} is held back by the known-answer checks",
    "domain": "outside the domains that {} is limited to",
    "barred": "{} skipped, revealed or disputed the case, or rated it in an earlier review",
    "seats_taken": "someone is working on every open seat",
}


class Reassigned(NamedTuple):
    changed: int
    unchanged: dict[int, str]  # The cause, by review.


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
def reassign(*, actor: Actor, workspace: Workspace, review_ids: Iterable[int], username: str | None) -> Reassigned:
    """Keep one seat of each review, or its adjudication, for a person. With None, return them to everyone.

    A seat that somebody is working on stays theirs, and a review that the person may not take stays as it was.
    Those who gain or lose work are told.
    """
    require(actor, Ability.MANAGE, workspace)
    review_ids = list(review_ids)
    person = assignable(workspace).filter(username__iexact=username).first() if username else None
    if username and person is None:
        raise Refused(f"{username} is not a reviewer or an adjudicator in this workspace.", field="assignee")
    locked = Review.objects.filter(any_of("id", _lock(workspace.reviews.backlog().filter(any_of("id", review_ids)))))
    before = _assignments(locked)
    rated, split = (locked.filter(state=state) for state in (Review.State.OPEN, Review.State.ADJUDICATION))
    changed = [*_assign_seats(workspace, rated, person), *_assign_adjudications(workspace, split, person)]
    to = person.pk if person else None
    event = record(actor, "reviews.reassigned", workspace, review_ids=to_ranges(changed), to=to)
    after = _assignments(locked)
    for news, moved in (("Assigned to you", after - before), ("No longer assigned to you", before - after)):
        for (user_id, path), count in Counter((user_id, path) for user_id, path, _ in moved).items():
            text = f"{news}: {count:,} review{pluralize(count)} to {path.rstrip('/')}."
            key = f"{event.pk}:{user_id}:{path}"
            notify(workspace, to=User.objects.get(pk=user_id), kind="reassigned", key=key, text=text, path=path)
    causes = _causes(workspace, locked.exclude(any_of("id", changed)), person) if person else {}
    return Reassigned(len(changed), {pk: causes.get(pk, FINISHED) for pk in sorted(set(review_ids) - set(changed))})


def _causes(workspace: Workspace, refused: QuerySet[Review], person: User) -> dict[int, str]:
    """The first cause that applies to each."""
    to_rate, to_adjudicate = Q(state=Review.State.OPEN), Q(state=Review.State.ADJUDICATION)
    domains = reviewer_domains(workspace).get(person.pk)
    barred = Seat.objects.filter(review=OuterRef("pk"), state=Seat.State.OPEN, barred__contains=[person.pk])
    rated_here = Exists(Rating.objects.filter(review=OuterRef("pk"), rater=person))
    tests = {
        "not_reviewer": domains is None and to_rate,
        "not_adjudicator": not people_who_can(Ability.ADJUDICATE, workspace).contains(person) and to_adjudicate,
        "conflict": conflicted(person),
        "rated": Q(rated_here) | (to_adjudicate & rated_by(person)),
        "held_back": is_held_back(workspace, person) and to_rate,
        "domain": bool(domains) and ~Q(case__domain__in=domains),
        "barred": Q(Exists(barred)),
    }
    cause = Case(*(When(test, then=Value(name)) for name, test in tests.items() if test), default=Value("seats_taken"))
    return dict(refused.values_list("id", cause))


def _assignments(reviews: QuerySet[Review]) -> set[tuple[Any, str, int]]:
    """Each as the person, the page of the work, and the review."""
    seats = Seat.objects.filter(review__in=reviews, state=Seat.State.OPEN, reserved_for__isnull=False)
    return {
        *seats.values_list("reserved_for", Value("rate/"), "review"),
        *reviews.exclude(adjudicator=None).values_list("adjudicator", Value("adjudicate/"), "id"),
    }


def _assign_seats(workspace: Workspace, reviews: QuerySet[Review], person: User | None) -> list[int]:
    if person is None:
        _open_seats(changed := list(reviews.values_list("id", flat=True))).update(reserved_for=None)
        return changed
    if not people_who_can(Ability.RATE, workspace).contains(person):
        return []
    now = timezone.now()
    seats = seats_open_to(workspace, person, now).filter(review__in=reviews)
    free = seats.filter(Q(holder=None) | Q(lease_expires_at__lte=now) | Q(holder=person))
    chosen: dict[int, int] = {}
    for seat in free.order_by("id").select_for_update(of=["self"]):
        if seat.review_id not in chosen or seat.holder_id == person.pk:
            chosen[seat.review_id] = seat.pk
    _open_seats(list(chosen)).update(reserved_for=None)
    kept = Seat.objects.filter(any_of("id", chosen.values()))
    release_seats(kept.exclude(holder=person))
    kept.update(reserved_for=person)
    return list(chosen)


def _assign_adjudications(workspace: Workspace, reviews: QuerySet[Review], person: User | None) -> list[int]:
    if person:
        may = people_who_can(Ability.ADJUDICATE, workspace).contains(person)
        reviews = reviews.exclude(has_a_stake(person)) if may else reviews.none()
    changed = list(reviews.values_list("id", flat=True))
    Review.objects.filter(any_of("id", changed)).update(adjudicator=person)
    return changed


@transaction.atomic
def free_stranded_seats(workspace: Workspace) -> None:
    """Return to everyone the work kept for a person who has left, is held back, or may no longer take it."""
    stranded = Seat.objects.filter(workspace=workspace, state=Seat.State.OPEN, reserved_for__isnull=False)
    for pk, domains in working_reviewers(workspace).items():
        stranded = stranded.exclude(Q(reserved_for=pk) & (Q(domain__in=domains) if domains else Q()))
    if locked := _lock(workspace.reviews.backlog().filter(pk__in=stranded.values("review"))):
        stranded.filter(any_of("review_id", locked)).update(reserved_for=None)
        record(SYSTEM, "reviews.reassigned", workspace, review_ids=to_ranges(locked), to=None)
    assigned = workspace.reviews.backlog().filter(state=Review.State.ADJUDICATION, adjudicator__isnull=False)
    for person in people_who_can(Ability.ADJUDICATE, workspace):
        assigned = assigned.exclude(Q(adjudicator=person) & ~has_a_stake(person))
    if locked := _lock(assigned):
        Review.objects.filter(any_of("id", locked)).update(adjudicator=None)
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
