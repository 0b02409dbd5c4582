"""Cases that wait while a judge has no authority: their reviews are its evidence, and the rest are decided on it.

People are served them in the order of their draws. The sample is defined by the draws alone, up to the first case
that nobody has rated, so a skip, a reassignment or a raised priority can delay it but can't choose it.

While a step is being proven, the cases that the judge has decided take their turns too. Those above the step join the
sample unrated, so they hold up no count but their own.
"""

from collections.abc import Sequence
from math import floor
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of
from judgegov.base.rows import reserve_ids, update_rows
from review.cases.models import readable
from review.cases.queries import lock_cases
from review.cases.slices import ABOVE_ALL_STEPS, Traits, step_name, steps_up_to
from review.labels.models import Review, Seat
from review.labels.reasons import ONLY_AUTHORITY
from review.labels.reviews import cancel_reviews, unfinished_reviews
from review.routing.actions import small_batches
from review.routing.facts import Lineup, current_lineup
from review.routing.models import Routing
from review.routing.own_rules import meeting_any
from review.routing.queries import held_by_outage, within
from review.routing.rerouting import route_held

Turn = Routing.Turn
VERDICTS = ("pass", "fail", "a", "b", "tie")
READ_AT_ONCE = 500


def _still_waits(lineup: Lineup) -> Q:
    """For routings, what `Lineup.takes_turn` says of a new case."""
    if lineup.scope.is_empty():
        return Q(pk__isnull=False)
    unproven = [verdict for verdict in VERDICTS if lineup.scope.is_empty(verdict)]
    climbing = Q(judge_verdict__in=list(filter(lineup.climbs, VERDICTS)), reasons__contained_by=ONLY_AUTHORITY)
    return Q(judge_verdict__in=unproven, reasons=ONLY_AUTHORITY) | climbing


def in_the_pool(routings: QuerySet[Routing], lineup: Lineup) -> QuerySet[Routing]:
    return routings.filter(_still_waits(lineup)).exclude(turn="")


def above_the_aim(lineup: Lineup) -> Q:
    """The undecided cases that can't prove the next step. Any that may be a caught failure can."""
    ladder = lineup.climbing
    if ladder is None or (aim := ladder.aims.get("pass", ladder.aims.get(""))) is None:
        return Q(pk=None)
    higher = set(steps_up_to(step_name(ladder.id, ABOVE_ALL_STEPS))) - set(steps_up_to(step_name(ladder.id, aim)))
    above = Q(steps__overlap=sorted(higher), reasons=ONLY_AUTHORITY)
    if lineup.authority.workspace.is_pairwise:
        return above | ~Q(reasons__contained_by=ONLY_AUTHORITY)
    return above & ~Q(judge_verdict="fail")


def extend_sample(workspace: Workspace, routings: QuerySet[Routing], lineup: Lineup) -> None:
    """Make audits of the waiting cases among these that people have reached. It locks cases."""
    pool = in_the_pool(routings, lineup)
    if not pool.filter(turn=Turn.WAITING).exists():
        return
    review_of, frontier = _reached(pool.filter(turn=Turn.WAITING), above_the_aim(lineup))
    # In whole percents, so that a large backlog is rewritten seldom and stays in few strata.
    probability = floor(frontier * 100) / 100
    widened = pool.filter(
        Q(draw__gte=probability) | Q(turn=Turn.TAKEN) | any_of("case_id", review_of), audit_probability__lt=probability
    )
    widened_ids = list(widened.order_by("pk").values_list("pk", flat=True))
    if review_of:
        _take(workspace, pool, review_of, probability)
    for batch in small_batches(widened_ids):  # Ids say nothing of the draws, so the sample is random in between too.
        with transaction.atomic():
            lock_cases(batch)
            widened.filter(any_of("case_id", batch)).update(audit_probability=probability)


@transaction.atomic
def _take(workspace: Workspace, pool: QuerySet[Routing], review_of: dict[int, int], probability: float) -> None:
    lock_cases(review_of)
    untaken = set(pool.filter(any_of("case_id", review_of), turn=Turn.WAITING).values_list("pk", flat=True))
    taken = [
        {"case_id": case, "audit_review_id": pk, "turn": Turn.TAKEN.value}
        for case, pk in review_of.items()
        if case in untaken
    ]
    _give_places(taken)
    if taken:
        record(SYSTEM, "sample.extended", workspace, case_ids=to_ranges(untaken), probability=probability)


def _reached(waiting: QuerySet[Routing], passed_over: Q) -> tuple[dict[int, int], float]:
    """Reviews by case, up to the first case that nobody has rated, and that case's draw.

    It walks from the front, so its cost follows the new ratings and not the backlog.
    """
    review_of: dict[int, int] = {}
    now, in_order, start = timezone.now(), waiting.order_by("draw").values_list("pk", "draw"), 0
    while draws := dict(in_order[start : start + READ_AT_ONCE]):
        reviews = Review.objects.filter(any_of("case_id", draws))
        rated = set(reviews.filter(ratings__isnull=False).values_list("case_id", flat=True))
        # A case that somebody sent by hand counts when its draw is reached, like any other. Skipping it would choose.
        kinds = [Review.Kind.ESCALATION, Review.Kind.AUDIT, Review.Kind.CHOSEN]
        asked = reviews.filter(readable(now, "case__"), kind__in=kinds)
        latest = dict(asked.exclude(state=Review.State.CANCELLED).order_by("id").values_list("case_id", "id"))
        own = Routing.objects.filter(any_of("case_id", draws))
        may_be_unrated = set(own.filter(passed_over).values_list("pk", flat=True))
        decided = set(own.filter(readable(now, "case__"), decision__grant__isnull=False).values_list("pk", flat=True))
        for case_id in draws:
            if case_id in latest and (case_id in rated or case_id in may_be_unrated):
                review_of[case_id] = latest[case_id]
            elif case_id in latest or case_id in decided:
                return review_of, draws[case_id]
        start += READ_AT_ONCE
    return review_of, 1.0


def _give_places(routings: Sequence[dict[str, Any]]) -> None:
    places = zip(routings, reserve_ids(Review, len(routings)), strict=True)
    update_rows(Routing, [routing | {"audit_place": place} for routing, place in places])


def decide_waiting(workspace: Workspace) -> int:
    """Let the judge decide the unrated cases that waited only for the authority that it now has. It locks cases."""
    lineup = current_lineup(workspace)
    if lineup.grant is None or lineup.authority.suspension:
        return 0
    _end_turns(workspace, lineup)
    held = held_by_outage(workspace).filter(judge__in=lineup.grant.judge.line, reasons=ONLY_AUTHORITY)
    if lineup.policy.watch_only:
        held = held.filter(is_traffic=False)
    if relies_from := lineup.authority.relies_from:
        held = held.filter(case__received_at__gte=relies_from)
    if not lineup.scope.impacts:  # Then most of a large backlog may be in no certified slice, and need not be read.
        held = held.filter(Q(Q(pk=None), *(within(slice_) for slice_, _ in lineup.scope.allowed), _connector=Q.OR))
    columns = ("case__domain", "case__impact", "case__hard_types", "length", "lineages", "confidence", "judge_verdict")
    certified_only = lineup.policy.require_certified
    covered = {
        case_id: Traits._make(traits)
        for case_id, *traits in held.order_by("pk").values_list("pk", *columns, "case__release", "steps")
        if lineup.scope.covers(Traits._make(traits), certified_only=certified_only)
    }
    narrow = lineup.scope.without_certificates()
    untested = meeting_any(workspace, lineup.untested, lineup.grant.judge_id, covered)
    barred = {case_id for case_id in untested if not narrow.covers(covered[case_id], certified_only=certified_only)}
    return route_held(SYSTEM, workspace, [case_id for case_id in covered if case_id not in barred])


def _end_turns(workspace: Workspace, lineup: Lineup) -> None:
    """Once some cases of a verdict are decided, the rest are no longer a fair sample of it."""
    waiting = Routing.objects.filter(workspace=workspace, turn=Turn.WAITING).exclude(_still_waits(lineup))
    case_ids = list(waiting.order_by("pk").values_list("pk", flat=True))
    for batch in small_batches(case_ids):
        with transaction.atomic():
            lock_cases(batch)
            leave_turns(batch)


def leave_turns(case_ids: Sequence[int]) -> None:
    """Those that were drawn become plain audits, and other unrated audits end. Callers hold the cases' locks."""
    waiting = Routing.objects.filter(any_of("case_id", case_ids), turn=Turn.WAITING)
    drawn = waiting.filter(audit_review__isnull=False).order_by("audit_review").values_list("pk", flat=True)
    _give_places([{"case_id": case} for case in drawn])
    called_up = unfinished_reviews(waiting.filter(audit_review=None).values_list("pk", flat=True))
    cancel_reviews(
        list(called_up.filter(kind=Review.Kind.AUDIT, draw__lt=0, ratings=None).values_list("id", flat=True))
    )
    waiting.update(turn="")
    Seat.objects.filter(review__in=unfinished_reviews(case_ids)).update(draw=0)
    unfinished_reviews(case_ids).update(draw=0)
