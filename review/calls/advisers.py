"""Calls to a risk rule's advisers. They come after the judge's own, and only where their word can still matter."""

from collections.abc import Collection

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current
from review.calls.batches import call_row, enqueue, slots_for
from review.calls.models import Call
from review.judges.models import Judge, JudgeState, Judgment
from review.judges.queries import judges_of
from review.routing.facts import current_lineup, load_facts, risk_formula
from review.routing.policy import RoutingPolicy
from review.routing.rules import reasons_for


def callable_advisers(workspace: Workspace, policy: RoutingPolicy) -> list[Judge]:
    if (formula := risk_formula(workspace, policy)) is None:
        return []
    advisers = judges_of(workspace).filter(pk__in=list(formula.advisers), state__mode=JudgeState.Mode.SHADOW)
    return list(advisers.exclude(provider=Judge.Provider.RECORDED))


def consult_advisers(workspace: Workspace, case_ids: Collection[int]) -> set[int]:
    """Queue the calls that these new cases lack. Returns the cases whose routing must wait for them."""
    policy = current(workspace, RoutingPolicy)
    if not case_ids or not (advisers := callable_advisers(workspace, policy)):
        return set()
    lineup, other_rules = current_lineup(workspace), policy.model_copy(update={"risk_rule": None})
    facts = load_facts(workspace, list(case_ids), lineup.judge, lineup.panel, other_rules)
    undecided = {case for case, own in facts.items() if not reasons_for(own, other_rules, None)}
    waiting: set[int] = set()
    for adviser in {each.speaker for each in advisers}:  # Cuts on one judge's score share its call.
        heard = Judgment.objects.filter(any_of("case_id", undecided), judge__unindexed=adviser.pk, run=None)
        cases = undecided - set(heard.values_list("case_id", flat=True))
        enqueue(adviser, [call_row(slot, Call.Kind.TRAFFIC) for slot in slots_for(adviser, sorted(cases))])
        waiting |= cases
    return waiting
