"""While a step is being proven, people first get the cases that can prove it.

The rest wait behind them, the riskiest first, since the judge is least likely ever to take those over.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from django.db import transaction
from django.db.models import Exists, F, Func, OuterRef, Q, QuerySet, Value

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of
from review.cases.queries import lock_cases
from review.cases.slices import ABOVE_ALL_STEPS, read_step
from review.labels.models import UNFINISHED, Review
from review.labels.reasons import Reason
from review.routing.actions import small_batches
from review.routing.asking import put_to_people
from review.routing.facts import Lineup, current_lineup
from review.routing.models import Ladder, Routing
from review.routing.queries import held_by_outage
from review.routing.rerouting import serve_by_draw
from review.routing.rules import reasons_for
from review.routing.waiting import above_the_aim, in_the_pool

Turn = Routing.Turn
FIRST = -1  # Added to a draw, it comes before every review that has none.


def place_waiting(ladder: Ladder, routings: QuerySet[Routing]) -> None:
    """Give their steps to the cases that a new ladder may yet count or decide. It locks cases."""
    unrated = held_by_outage(ladder.workspace).values("pk")
    waiting = routings.filter(Q(turn=Turn.WAITING) | Q(pk__in=unrated))
    case_ids = list(waiting.order_by("draw").values_list("pk", flat=True))
    for batch in small_batches(case_ids):
        _place(ladder.workspace, batch)
    Ladder.objects.filter(pk=ladder.pk).update(is_placed=True)


@transaction.atomic
def _place(workspace: Workspace, case_ids: Sequence[int]) -> None:
    lock_cases(case_ids)
    lineup, alike, in_order = current_lineup(workspace), defaultdict(list), []
    for case_id, facts in lineup.facts(case_ids).items():
        alike[tuple(facts.traits.steps)].append(case_id)
        if facts.has_one_order and Reason.ORDER_UNTESTED not in reasons_for(facts, lineup.policy, lineup.scope):
            in_order.append(case_id)
    for steps, cases in alike.items():
        Routing.objects.filter(any_of("case_id", cases)).update(steps=list(steps))
    others = Func(F("reasons"), Value(Reason.ORDER_UNTESTED.value), function="array_remove")
    Routing.objects.filter(any_of("case_id", in_order), reasons__contains=[Reason.NO_AUTHORITY.value]).update(
        reasons=others
    )


def set_aims(ladder: Ladder, aims: Mapping[str, int]) -> None:
    """It locks cases."""
    if aims == ladder.aims:
        return
    workspace, reorders = ladder.workspace, aims.keys() != ladder.aims.keys()
    with transaction.atomic():
        workspace.ladders.exclude(pk=ladder.pk).exclude(aims={}).update(aims={})
        Ladder.objects.filter(pk=ladder.pk).update(aims=aims)
        record(SYSTEM, "steps.aimed", workspace, ladder, aims=dict(aims))
    if reorders:
        undecided = Routing.objects.filter(workspace=workspace, decision=None).exclude(turn="")
        case_ids = list(undecided.order_by("draw").values_list("pk", flat=True))
        for batch in small_batches(case_ids):
            _reorder(workspace, batch)


@transaction.atomic
def _reorder(workspace: Workspace, case_ids: Sequence[int]) -> None:
    lock_cases(case_ids)
    lineup, by_delay = current_lineup(workspace), defaultdict(list)
    in_turn = Routing.objects.filter(any_of("case_id", case_ids)).exclude(turn="")
    for case_id, turn, verdict, reasons, steps in in_turn.values_list(
        "pk", "turn", "judge_verdict", "reasons", "steps"
    ):
        by_delay[lineup.delay(verdict, reasons, steps) or (FIRST if turn == Turn.TAKEN else 0)].append(case_id)
    for delay, cases in by_delay.items():
        serve_by_draw(cases, delay)


@transaction.atomic
def call_up(workspace: Workspace, routings: QuerySet[Routing], count: int) -> None:
    """Put the next cases of the step at the front. Those that the judge has decided get an audit. It locks cases."""
    lineup = current_lineup(workspace)
    if lineup.climbing is None:
        return
    wanted = _able_to_prove(routings, lineup)
    upcoming = wanted.filter(turn=Turn.WAITING).order_by("draw").values_list("pk", flat=True)[:count]
    unanswered = wanted.filter(turn=Turn.TAKEN, audit_review__state__in=UNFINISHED).values_list("pk", flat=True)
    reviews = Review.objects.real().filter(case=OuterRef("case")).exclude(state=Review.State.CANCELLED)
    settled = Exists(reviews.filter(Q(draw__lte=0) | ~Q(state__in=UNFINISHED)))
    called = Routing.objects.filter(any_of("case_id", [*upcoming, *unanswered]), ~settled)
    if not (case_ids := list(called.values_list("pk", flat=True))):
        return
    lock_cases(case_ids)
    draws = dict(called.filter(~Exists(reviews), decision__grant__isnull=False).values_list("pk", "draw"))
    if opened := put_to_people(workspace, draws, Review.Kind.AUDIT, draws=draws):
        record(SYSTEM, "sample.called_up", workspace, case_ids=to_ranges(opened))
    # Cases that the sample passed over hold up the count of their step, so the lowest of them come first of all.
    by_delay = defaultdict(list)
    for case_id, turn, steps in Routing.objects.filter(any_of("case_id", case_ids)).values_list("pk", "turn", "steps"):
        percent = dict(map(read_step, steps)).get(lineup.climbing.id, 0)
        by_delay[FIRST + (percent - ABOVE_ALL_STEPS if turn == Turn.TAKEN else 0)].append(case_id)
    for delay, cases in by_delay.items():
        serve_by_draw(cases, delay)


def _able_to_prove(routings: QuerySet[Routing], lineup: Lineup) -> QuerySet[Routing]:
    return in_the_pool(routings, lineup).exclude(above_the_aim(lineup))


def waiting_to_prove(routings: QuerySet[Routing], lineup: Lineup, most: int) -> int:
    """How many cases, up to `most`, are at hand to prove the next step."""
    unanswered = Q(turn=Turn.WAITING) | Q(audit_review__state__in=UNFINISHED)
    return _able_to_prove(routings, lineup).filter(unanswered)[:most].count()
