"""Calls for cases as they arrive. Routing waits for the live judge and the panel, and never for a shadow judge."""

import random
from collections.abc import Sequence

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current
from judgegov.base.rows import fetch_one
from review.calls.advisers import callable_advisers, consult_advisers
from review.calls.batches import call_row, enqueue, fill_missing, slots_for
from review.calls.failures import Cause, NoVerdict
from review.calls.models import Batch, Call
from review.calls.queries import limits_of
from review.calls.results import give_up
from review.judges.models import Judge, JudgeState, Judgment
from review.judges.queries import judges_of
from review.routing.facts import current_lineup
from review.routing.policy import RoutingPolicy
from review.routing.queries import held_by_outage

# Every posted case asks this, and the ORM takes longer to compose it than PostgreSQL to answer.
_ANY_CALLED = "SELECT id FROM judges_judge WHERE workspace_id = %s AND provider <> %s LIMIT 1"


def request_calls(workspace: Workspace, *, unjudged: Sequence[int], judged: Sequence[int]) -> set[int]:
    """Queue judge calls for new traffic. Returns the cases whose routing must wait for them."""
    if not fetch_one(Judge, _ANY_CALLED, [workspace.pk, Judge.Provider.RECORDED.value]):
        return set()
    callable_judges = judges_of(workspace).exclude(provider=Judge.Provider.RECORDED)
    judges = list(callable_judges.exclude(state__mode=JudgeState.Mode.RETIRED)) if unjudged or judged else []
    if not judges:
        return set()
    lineup, waiting = current_lineup(workspace), set()
    advisers = callable_advisers(workspace, current(workspace, RoutingPolicy))
    seated = [each for each in judges if each == lineup.judge or each in lineup.panel]
    # A judge and the cuts on its score share one call, which is made as the most pressing of them needs it.
    in_shadow = [each for each in judges if not each.cut and each.pk not in {x.speaker.pk for x in advisers}]
    for judge in {each.speaker.pk: each for each in (*in_shadow, *seated)}.values():
        heard = Judgment.objects.filter(any_of("case_id", judged), judge__unindexed=judge.pk).values_list(
            "case_id", flat=True
        )
        cases = sorted({*unjudged, *judged} - set(heard))
        if judge in seated:
            kind = Call.Kind.TRAFFIC
            waiting.update(cases)
        else:
            kind, share = Call.Kind.SHADOW, limits_of(judge).shadow_rate
            cases = [case for case in cases if random.random() < share]
        repeats = _repeats_needed(judge) if judge == lineup.judge else judge.required_repeats
        enqueue(judge, [call_row(slot, kind) for slot in slots_for(judge, cases, repeats=repeats)])
    return waiting | consult_advisers(workspace, {*unjudged, *judged} - waiting)


def stop_waiting(*, actor: Actor, judge: Judge) -> int:
    """Give up on the traffic that waits for this judge, which sends it to people. Returns how many calls."""
    require(actor, Ability.MANAGE, judge.workspace)
    waiting = Call.objects.filter(judge=judge.speaker, kind=Call.Kind.TRAFFIC, state=Call.State.WAITING)
    return give_up(actor, judge.speaker, waiting, NoVerdict(Cause.CANCELLED, "The call was cancelled."))


def call_again(*, actor: Actor, judge: Judge) -> Batch | None:
    """After an outage, fetch the judgments that the cases with people still lack, so they can be routed again."""
    require(actor, Ability.MANAGE, judge.workspace)
    held = held_by_outage(judge.workspace).order_by("pk").values_list("pk", flat=True)
    return fill_missing(actor=actor, judge=judge, case_ids=held, purpose="outage", repeats=_repeats_needed(judge))


def _repeats_needed(judge: Judge) -> int:
    return max(judge.required_repeats, current(judge.workspace, RoutingPolicy).min_repeats)
