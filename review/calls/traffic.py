"""Calls for cases as they arrive. Routing waits for the live judge and the panel, and never for a shadow judge."""

import random
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current
from review.calls.awaiting import await_calls, callable_advisers, follow_in_shadow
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


@composed_once
def _any_called(workspace_id: int) -> QuerySet[Any]:
    return Judge.objects.called().filter(workspace=workspace_id).values_list("id")[:1]


def request_calls(workspace: Workspace, *, new: Sequence[int], held: Sequence[int] = ()) -> set[int]:
    """Queue judge calls for new traffic, and for unrouted cases that were held. Returns those that must wait."""
    if not (new or held) or not _any_called(workspace.pk):
        return set()
    lineup = current_lineup(workspace)
    needed = {source for each in (lineup.judge, *lineup.panel) if each for source in each.sources}
    needed.update(source for each in callable_advisers(lineup) for source in each.sources)
    for judge in judges_of(workspace).called().exclude(state__mode=JudgeState.Mode.RETIRED):
        if judge not in needed:
            _sample_in_shadow(judge, new)
    waiting = await_calls(lineup, [*new, *held])
    follow_in_shadow(workspace, [*new, *held])
    return waiting


def _sample_in_shadow(judge: Judge, case_ids: Sequence[int]) -> None:
    heard = Judgment.objects.filter(any_of("case_id", case_ids), judge__unindexed=judge.pk)
    unheard, share = set(case_ids) - set(heard.values_list("case_id", flat=True)), limits_of(judge).shadow_rate
    cases = [case for case in sorted(unheard) if random.random() < share]
    enqueue(judge, [call_row(slot, Call.Kind.SHADOW) for slot in slots_for(judge, cases)])


def stop_waiting(*, actor: Actor, judge: Judge) -> int:
    """Give up on the traffic that waits for this judge, which sends it to people. Returns how many calls."""
    require(actor, Ability.MANAGE, judge.workspace)
    waiting = Call.objects.filter(kind=Call.Kind.TRAFFIC, state=Call.State.WAITING)
    cancelled = NoVerdict(Cause.CANCELLED, "The call was cancelled.")
    return sum(give_up(actor, each, waiting.filter(judge=each), cancelled) for each in judge.sources)


def call_again(*, actor: Actor, judge: Judge) -> Batch | None:
    """After an outage, fetch the judgments that the cases with people still lack, so they can be routed again."""
    require(actor, Ability.MANAGE, judge.workspace)
    held = held_by_outage(judge.workspace).order_by("pk").values_list("pk", flat=True)
    return fill_missing(actor=actor, judge=judge, case_ids=held, purpose="outage", repeats=_repeats_needed(judge))


def _repeats_needed(judge: Judge) -> int:
    return max(judge.required_repeats, current(judge.workspace, RoutingPolicy).min_repeats)
