"""The calls that routing waits for: the deciding judge's and the panel's, and then a risk rule's advisers'."""

from collections.abc import Collection
from random import Random

from django.db.models import Q

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from review.calls.batches import call_row, enqueue, slots_for
from review.calls.in_turn import being_asked, next_stages
from review.calls.models import OPEN, Call
from review.calls.queries import limits_of
from review.judges.models import Judge, JudgeState, Judgment
from review.judges.queries import judges_of
from review.labels.reasons import Reason
from review.routing.facts import Lineup, load_facts, risk_formula
from review.routing.policy import RoutingPolicy
from review.routing.rules import Facts, reasons_for


def await_calls(lineup: Lineup, case_ids: Collection[int]) -> set[int]:
    """Queue the calls that these unrouted cases lack. Returns the cases whose routing must wait for them.

    Ask again whenever a case seems ready, since a suspension or a switch may have seated another judge meanwhile.
    """
    repeats: dict[Judge, int] = {}  # Judges that share a source share its calls.
    for judge in filter(None, (lineup.judge, *lineup.panel)):
        needed = max(judge.required_repeats, lineup.policy.min_repeats if judge == lineup.judge else 1)
        repeats |= {each: max(needed, each.required_repeats, repeats.get(each, 1)) for each in judge.voices}
    waiting = {case for source, needed in repeats.items() for case in _ask(source, case_ids, needed)}
    return waiting | _consult_advisers(lineup, set(case_ids) - waiting)


def callable_advisers(lineup: Lineup) -> list[Judge]:
    """Those of the risk rule in force, and those that an owner has named."""
    workspace, formula = lineup.authority.workspace, risk_formula(lineup.authority.workspace, lineup.policy)
    if not (formula or lineup.policy.advisers):
        return []
    read = Q(pk__in=list(formula.advisers if formula else ())) | Q(name__in=lineup.policy.advisers)
    advisers = judges_of(workspace).filter(read, state__mode=JudgeState.Mode.SHADOW)
    return list(dict.fromkeys(voice for each in advisers for voice in each.voices if not voice.is_recorded))


def _consult_advisers(lineup: Lineup, case_ids: Collection[int]) -> set[int]:
    """Only where no other rule sends the case to people, so that their word can still matter."""
    if not case_ids or not (advisers := callable_advisers(lineup)):
        return set()
    other_rules = lineup.policy.model_copy(update={"risk_rule": None})
    facts = load_facts(lineup.authority.workspace, list(case_ids), lineup.judge, lineup.panel, other_rules)
    undecided = {case for case, own in facts.items() if _advice_may_matter(own, other_rules, lineup)}
    return {case for adviser in advisers for case in _ask(adviser, undecided, adviser.required_repeats)}


def _advice_may_matter(facts: Facts, other_rules: RoutingPolicy, lineup: Lineup) -> bool:
    if lineup.policy.risk_rule:
        return not reasons_for(facts, other_rules, None)
    is_decided = lineup.scope.covers(facts.traits, certified_only=other_rules.require_certified)
    has_use = lineup.ladders or (other_rules.earning and not other_rules.watch_only)
    return bool(has_use) and not is_decided and set(reasons_for(facts, other_rules, None)) <= {Reason.ORDER_UNTESTED}


def _ask(judge: Judge, case_ids: Collection[int], repeats: int) -> set[int]:
    """Returns the cases on which it has yet to speak."""
    if judge.is_recorded or not case_ids:
        return set()
    if judge.stages:
        return ask_in_turn(judge, case_ids, Call.Kind.TRAFFIC, repeats)
    heard = Judgment.objects.filter(any_of("case_id", case_ids), judge__unindexed=judge.pk, run=None)
    unheard = set(case_ids) - set(heard.values_list("case_id", flat=True))
    asked = Call.objects.filter(any_of("case_id", unheard), judge=judge, kind=Call.Kind.TRAFFIC, state__in=OPEN)
    cases = sorted(unheard - set(asked.values_list("case_id", flat=True)))
    enqueue(judge, [call_row(slot, Call.Kind.TRAFFIC) for slot in slots_for(judge, cases, repeats=repeats)])
    return unheard


def ask_in_turn(cascade: Judge, case_ids: Collection[int], kind: Call.Kind, repeats: int) -> set[int]:
    """Queue the calls of the stage that each case has come to. Returns the cases that wait for a stage."""
    kinds = {kind, Call.Kind.TRAFFIC}
    waiting = being_asked(Call.objects.filter(judge__in=cascade.parts, kind__in=kinds), case_ids)
    for stage, cases in next_stages(cascade, set(case_ids) - waiting).items():
        slots = slots_for(stage, cases, repeats=max(repeats, stage.required_repeats))
        enqueue(stage, [call_row(slot, kind) for slot in slots])
        waiting.update(cases)
    return waiting


def follow_in_shadow(workspace: Workspace, case_ids: Collection[int]) -> None:
    """Take each shadow cascade a stage further on its sample, which is no larger than any of its judges allows."""
    for cascade in judges_of(workspace).filter(kind=Judge.CASCADE, state__mode=JudgeState.Mode.SHADOW):
        share = min((limits_of(each).shadow_rate for each in cascade.stages if not each.is_recorded), default=0)
        # Seeded by the case, so that every stage has the same sample.
        if sample := [case for case in case_ids if Random(f"{cascade.pk}:{case}").random() < share]:
            ask_in_turn(cascade, sample, Call.Kind.SHADOW, cascade.required_repeats)
