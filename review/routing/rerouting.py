"""What owners do to cases that were already routed."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import Lock, any_of, lock
from judgegov.base.errors import Conflict
from judgegov.base.rows import update_rows
from review.authority.state import Scope
from review.cases.models import Case
from review.cases.queries import lock_cases
from review.judges.homework import homework_among
from review.judges.storing import settle
from review.labels.models import Rating, Review, Seat
from review.labels.reviews import unfinished_reviews
from review.routing.actions import reconsider, routing_fields, small_batches
from review.routing.asking import put_to_people
from review.routing.facts import current_lineup
from review.routing.models import Routing
from review.routing.queries import held_by_outage, stalled
from review.routing.rules import reasons_for


def route_again(*, actor: Actor, workspace: Workspace) -> int:
    """Give the judge another look at the unrated reviews that only an outage caused. Returns how many it decided."""
    require(actor, Ability.GOVERN, workspace)
    return route_held(actor, workspace, list(held_by_outage(workspace).order_by("pk").values_list("pk", flat=True)))


def route_anew(actor: Actor, workspace: Workspace, among: Sequence[int]) -> None:
    """After a first judge or a team is seated or assigned: have its verdicts count for a batch of earlier cases.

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
    case_ids = set(stale.filter(any_of("case_id", among)).values_list("pk", flat=True))
    if case_ids := case_ids - homework_among(case_ids, judge):  # What it was tuned on is no evidence for it.
        _describe_anew(actor, workspace, stale, sorted(case_ids))


@transaction.atomic
def _describe_anew(actor: Actor, workspace: Workspace, stale: QuerySet[Routing], case_ids: Sequence[int]) -> None:
    lock_cases(case_ids)
    lock(Lock.AUTHORITY, workspace.pk, shared=True)
    lineup, routings = current_lineup(workspace), stale.filter(any_of("case_id", case_ids))
    assert lineup.judge is not None
    settle(lineup.judge, case_ids := list(routings.values_list("pk", flat=True)))
    described = [
        routing_fields(facts, lineup, reasons_for(facts, lineup.policy, Scope()))
        | {"case_id": case_id, "policy_version": lineup.policy_version}
        for case_id, facts in lineup.facts(case_ids).items()
    ]
    update_rows(Routing, described)
    if not lineup.scope.is_empty():
        reconsider(actor, workspace, case_ids, held_by_outage(workspace), lineup, unasked=True)
    elif not (lineup.authority.suspension or lineup.policy.watch_only):
        _wait_in_turn(case_ids)
    record(actor, "cases.routed_anew", workspace, case_ids=to_ranges(case_ids), judge=lineup.judge.pk)


def _wait_in_turn(case_ids: Sequence[int]) -> None:
    """As if they had come while this judge was on trial: people get them in the order of their draws."""
    # By ids and without joins: with statistics from before an import, PostgreSQL took seconds over a join.
    reviews = Review.objects.filter(any_of("case_id", case_ids), kind=Review.Kind.ESCALATION)
    escalated = Routing.objects.traffic().filter(any_of("case_id", reviews.values_list("case_id", flat=True)))
    escalated = escalated.filter(is_watched=False)
    escalated.filter(turn="").update(turn=Routing.Turn.WAITING)
    serve_by_draw(escalated.values_list("pk", flat=True))


def serve_by_draw(case_ids: Iterable[int], delay: int = 0) -> None:
    """Order these cases' reviews by their draws, after those with less `delay`. High impact stays first."""
    unfinished = unfinished_reviews(case_ids).exclude(case__impact="high")
    unfinished.update(draw=Subquery(Routing.objects.filter(case=OuterRef("case")).values("draw")) + delay)
    draw = Subquery(Review.objects.filter(pk=OuterRef("review")).values("draw"))
    Seat.objects.filter(review__in=unfinished).update(draw=draw)


def route_held(actor: Actor, workspace: Workspace, case_ids: Sequence[int]) -> int:
    return sum(_route_again(actor, workspace, batch) for batch in small_batches(case_ids))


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
