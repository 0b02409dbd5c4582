"""What owners do to cases that were already routed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import orjson
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import Lock, any_of, lock
from judgegov.base.errors import Conflict, Refused
from judgegov.base.policies.queries import current
from review.authority.state import Scope
from review.cases.models import Case, readable
from review.cases.queries import lock_cases
from review.judges.homework import homework_among
from review.judges.storing import settle
from review.labels.models import Rating, Resolution, Review, Seat
from review.labels.reviews import close_seats, resolve_if_settled, unfinished_reviews
from review.routing.actions import BATCH, decide_by_resolution, put_to_people, reconsider, routing_fields
from review.routing.facts import current_lineup
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy
from review.routing.queries import held_by_outage, stalled
from review.routing.rules import reasons_for


def route_again(*, actor: Actor, workspace: Workspace) -> int:
    """Give the judge another look at the unrated reviews that only an outage caused. Returns how many it decided."""
    require(actor, Ability.GOVERN, workspace)
    return route_held(actor, workspace, list(held_by_outage(workspace).order_by("pk").values_list("pk", flat=True)))


def route_anew(actor: Actor, workspace: Workspace) -> None:
    """After a first judge or a team is seated or assigned: have its verdicts count for the cases that have come.

    A case that people have rated takes part only if it had no verdict before. Otherwise an owner could try one judge
    after another on the same labels until one was lucky.
    """
    if (judge := current_lineup(workspace).judge) is None:
        return
    rated = Rating.objects.filter(review__case=OuterRef("case"), review__kind__in=["escalation", "audit", "regression"])
    recalled = Review.objects.filter(case=OuterRef("case"), kind=Review.Kind.RECALL)
    stale = Routing.objects.filter(~Exists(recalled), workspace=workspace, decision__grant=None).filter(
        Q(judge_verdict=None) | (~Q(judge__in=judge.line) & ~Exists(rated))
    )
    case_ids = list(stale.order_by("pk").values_list("pk", flat=True))
    case_ids = sorted(set(case_ids) - homework_among(case_ids, judge))  # What it was tuned on is no evidence for it.
    for start in range(0, len(case_ids), BATCH):
        _describe_anew(actor, workspace, stale, case_ids[start : start + BATCH])


@transaction.atomic
def _describe_anew(actor: Actor, workspace: Workspace, stale: QuerySet[Routing], case_ids: Sequence[int]) -> None:
    lock_cases(case_ids)
    lock(Lock.AUTHORITY, workspace.pk, shared=True)
    lineup, routings = current_lineup(workspace), stale.filter(any_of("case_id", case_ids))
    assert lineup.judge is not None
    settle(lineup.judge, case_ids := list(routings.values_list("pk", flat=True)))
    alike: dict[bytes, list[int]] = defaultdict(list)
    for case_id, facts in lineup.facts(case_ids).items():
        alike[orjson.dumps(routing_fields(facts, lineup, reasons_for(facts, lineup.policy, Scope())))].append(case_id)
    for fields, cases in alike.items():
        own = Routing.objects.filter(any_of("case_id", cases))
        own.update(**orjson.loads(fields), policy_version=lineup.policy_version)
    if not lineup.scope.is_empty():
        reconsider(actor, workspace, case_ids, held_by_outage(workspace), lineup, unasked=True)
    elif not (lineup.authority.suspension or lineup.policy.watch_only):
        _wait_in_turn(case_ids)
    record(actor, "cases.routed_anew", workspace, case_ids=to_ranges(case_ids), judge=lineup.judge.pk)


def _wait_in_turn(case_ids: Sequence[int]) -> None:
    """As if they had come while this judge was on trial: people get them in the order of their draws."""
    escalated = Review.objects.filter(any_of("case_id", case_ids), kind=Review.Kind.ESCALATION)
    escalated = escalated.filter(case__routing__is_traffic=True, case__routing__is_watched=False)
    Routing.objects.filter(case__in=escalated.values("case"), turn="").update(turn=Routing.Turn.WAITING)
    serve_by_draw(escalated.values_list("case_id", flat=True))


def serve_by_draw(case_ids: Iterable[int], delay: int = 0) -> None:
    """Order these cases' reviews by their draws, after those with less `delay`. High impact stays first."""
    unfinished = unfinished_reviews(case_ids).exclude(case__impact="high")
    unfinished.update(draw=Subquery(Routing.objects.filter(case=OuterRef("case")).values("draw")) + delay)
    draw = Subquery(Review.objects.filter(pk=OuterRef("review")).values("draw"))
    Seat.objects.filter(review__in=unfinished).update(draw=draw)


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
    below = Routing.objects.traffic().filter(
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
