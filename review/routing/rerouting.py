"""What owners do to cases that were already routed."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, any_of, lock
from judgegov.base.errors import Conflict, Refused
from judgegov.base.policies.queries import current
from review.authority.gate import appoint_first_judge
from review.cases.models import Case, readable
from review.cases.queries import lock_cases
from review.judges.models import Judge
from review.labels.models import Resolution, Review, Seat
from review.labels.reviews import close_seats, resolve_if_settled
from review.routing.actions import BATCH, decide_by_resolution, put_to_people, reconsider
from review.routing.facts import current_lineup
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy
from review.routing.queries import held_by_outage, stalled


def route_again(*, actor: Actor, workspace: Workspace) -> int:
    """Give the judge another look at the unrated reviews that only an outage caused. Returns how many it decided."""
    require(actor, Ability.GOVERN, workspace)
    return route_held(actor, workspace, list(held_by_outage(workspace).order_by("pk").values_list("pk", flat=True)))


def make_first_judge(*, actor: Actor, judge: Judge) -> None:
    """Its verdicts on the cases that wait count from now on."""
    appoint_first_judge(actor=actor, judge=judge)
    waiting = held_by_outage(judge.workspace).exclude(judge=judge).order_by("pk").values_list("pk", flat=True)
    route_held(actor, judge.workspace, list(waiting))


def route_held(actor: Actor, workspace: Workspace, case_ids: Sequence[int]) -> int:
    return sum(_route_again(actor, workspace, case_ids[at : at + BATCH]) for at in range(0, len(case_ids), BATCH))


@transaction.atomic
def _route_again(actor: Actor, workspace: Workspace, case_ids: Sequence[int]) -> int:
    lock_cases(case_ids)
    lock(Lock.AUTHORITY, workspace.pk, shared=True)
    return reconsider(actor, workspace, case_ids, held_by_outage(workspace), current_lineup(workspace))


@transaction.atomic
def reopen(*, actor: Actor, case: Case) -> Review:
    """Review again a case that ended in no consensus or as unratable."""
    require(actor, Ability.GOVERN, case.workspace)
    lock_cases([case.pk])
    routing = stalled(case.workspace).filter(case=case).first()
    if routing is None:
        raise Conflict("Only a readable case that ended in no consensus or as unratable can be reopened.")
    opened = put_to_people(case.workspace, [case.pk], Review.Kind.ESCALATION, reasons={case.pk: routing.reasons})
    if routing.audit_review_id:
        Routing.objects.filter(pk=routing.pk).update(audit_review=opened[case.pk])
    record(actor, "case.reopened", case.workspace, case, review=opened[case.pk])
    return Review.objects.get(pk=opened[case.pk])


@transaction.atomic
def widen_sample(*, actor: Actor, workspace: Workspace, probability: float, among: Q | None = None) -> int:
    """Raise the audit probability of the cases routed so far. Their draws were kept, so the sample stays random."""
    require(actor, Ability.MANAGE, workspace)
    if not 0 < probability <= 1:
        raise Refused("The probability must be above 0 and at most 1.", field="probability")
    below = Routing.objects.filter(
        among or Q(), readable(timezone.now(), "case__"), workspace=workspace, audit_probability__lt=probability
    )
    case_ids = list(below.values_list("pk", flat=True))
    lock_cases(case_ids)
    below = below.filter(any_of("case_id", case_ids))
    drawn = list(below.filter(draw__gte=F("audit_probability"), draw__lt=probability).values_list("pk", flat=True))
    below.update(audit_probability=probability)
    # A case that people here have already rated blind needs no second review.
    rated = Review.objects.filter(any_of("case_id", drawn), kind="escalation", resolution__verdict__isnull=False)
    reviews = dict(rated.values_list("case_id", "id"))
    reviews |= put_to_people(workspace, set(drawn) - reviews.keys(), Review.Kind.AUDIT)
    updated = [Routing(case_id=case_id, audit_review_id=review_id) for case_id, review_id in reviews.items()]
    Routing.objects.bulk_update(updated, ["audit_review"], batch_size=500)
    record(actor, "sample.widened", workspace, probability=probability, drawn=len(drawn))
    return len(drawn)


def lower_open_reviews(*, actor: Actor, workspace: Workspace) -> int:
    """Bring open reviews down to the policy's number of raters. Ratings already given all count."""
    require(actor, Ability.MANAGE, workspace)
    raters = current(workspace, RoutingPolicy).raters
    larger = Review.objects.filter(workspace=workspace, state=Review.State.OPEN, raters__gt=raters)
    return sum(_lower(actor, *ids, raters) for ids in list(larger.values_list("case_id", "id")))


@transaction.atomic
def _lower(actor: Actor, case_id: int, review_id: int, raters: int) -> bool:
    lock_cases([case_id])
    review = Review.objects.get(pk=review_id)
    if review.state != Review.State.OPEN:
        return False
    seats = Seat.objects.filter(review=review).exclude(state=Seat.State.CLOSED)
    # Rated seats stay first, then those that somebody is working on.
    spare = seats.order_by("-state", F("lease_expires_at").desc(nulls_last=True)).values_list("id", flat=True)
    close_seats(Seat.objects.filter(pk__in=list(spare[raters:])))
    review.raters = seats.count()
    review.save(update_fields=["raters"])
    resolution = resolve_if_settled(review)
    attest: dict[Any, list[int]] = {Resolution: [resolution.pk] if resolution else []}
    record(actor, "review.raters_lowered", review.workspace_id, review, attest=attest, raters=review.raters)
    if resolution:
        decide_by_resolution(actor, resolution)
    return True
