"""The calls that routing waits for: the deciding judge's and the panel's, and then a risk rule's advisers'."""

from collections.abc import Collection

from judgegov.base.db import any_of
from review.calls.batches import call_row, enqueue, slots_for
from review.calls.models import OPEN, Call
from review.judges.models import Judge, JudgeState, Judgment
from review.judges.queries import judges_of
from review.routing.facts import Lineup, load_facts, risk_formula
from review.routing.rules import reasons_for


def await_calls(lineup: Lineup, case_ids: Collection[int]) -> set[int]:
    """Queue the calls that these unrouted cases lack. Returns the cases whose routing must wait for them.

    Ask again whenever a case seems ready, since a suspension or a switch may have seated another judge meanwhile.
    """
    repeats: dict[Judge, int] = {}  # Judges that share a source share its calls.
    for judge in filter(None, (lineup.judge, *lineup.panel)):
        needed = max(judge.required_repeats, lineup.policy.min_repeats if judge == lineup.judge else 1)
        repeats |= {each: max(needed, each.required_repeats, repeats.get(each, 1)) for each in judge.sources}
    waiting = {case for source, needed in repeats.items() for case in _ask(source, case_ids, needed)}
    return waiting | _consult_advisers(lineup, set(case_ids) - waiting)


def callable_advisers(lineup: Lineup) -> list[Judge]:
    workspace = lineup.authority.workspace
    if (formula := risk_formula(workspace, lineup.policy)) is None:
        return []
    advisers = judges_of(workspace).filter(pk__in=list(formula.advisers), state__mode=JudgeState.Mode.SHADOW)
    return list(dict.fromkeys(source for each in advisers for source in each.sources if not source.is_recorded))


def _consult_advisers(lineup: Lineup, case_ids: Collection[int]) -> set[int]:
    """Only where no other rule sends the case to people, so that their word can still matter."""
    if not case_ids or not (advisers := callable_advisers(lineup)):
        return set()
    other_rules = lineup.policy.model_copy(update={"risk_rule": None})
    facts = load_facts(lineup.authority.workspace, list(case_ids), lineup.judge, lineup.panel, other_rules)
    undecided = {case for case, own in facts.items() if not reasons_for(own, other_rules, None)}
    return {case for adviser in advisers for case in _ask(adviser, undecided, adviser.required_repeats)}


def _ask(judge: Judge, case_ids: Collection[int], repeats: int) -> set[int]:
    """Returns the cases on which it has yet to speak."""
    if judge.is_recorded or not case_ids:
        return set()
    heard = Judgment.objects.filter(any_of("case_id", case_ids), judge__unindexed=judge.pk, run=None)
    unheard = set(case_ids) - set(heard.values_list("case_id", flat=True))
    asked = Call.objects.filter(any_of("case_id", unheard), judge=judge, kind=Call.Kind.TRAFFIC, state__in=OPEN)
    cases = sorted(unheard - set(asked.values_list("case_id", flat=True)))
    enqueue(judge, [call_row(slot, Call.Kind.TRAFFIC) for slot in slots_for(judge, cases, repeats=repeats)])
    return unheard
