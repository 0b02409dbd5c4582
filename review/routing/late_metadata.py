"""Metadata that comes after its case was routed, such as a thumbs-down, can still meet a rule of the team's own."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of
from review.cases.slices import Traits
from review.labels.models import Review
from review.labels.reasons import Reason
from review.routing.actions import ask_for_own_rules
from review.routing.facts import Lineup, current_lineup
from review.routing.ledger import record_decisions
from review.routing.models import Routing
from review.routing.own_rules import meeting_any, names_met


def apply_own_rules(workspace: Workspace, case_ids: Collection[int]) -> None:
    """Today's rules, to cases whose metadata has changed. What people decided stands. Callers hold the cases' locks."""
    if not case_ids:
        return
    lineup = current_lineup(workspace)
    if not (lineup.policy.own_rules or lineup.untested):
        return
    own = Routing.objects.traffic().filter(any_of("case_id", case_ids), decision__resolution=None)
    by_judge = defaultdict(list)
    for routing in own.select_related("case", "decision"):
        by_judge[routing.judge_id].append(routing)
    if routings := [each for judge_id, group in by_judge.items() for each in _stopped(lineup, judge_id, group)]:
        _hand_over(workspace, routings)


def _stopped(lineup: Lineup, judge_id: int | None, routings: Sequence[Routing]) -> list[Routing]:
    """Those that have gained a reason, with that reason set."""
    workspace, traits = lineup.authority.workspace, {each.case_id: _traits_of(each) for each in routings}
    met = names_met(workspace, lineup.policy.own_rules, judge_id, traits)
    untested = meeting_any(workspace, lineup.untested, judge_id, traits)
    scope, certified_only = lineup.scope.without_certificates(), lineup.policy.require_certified
    stopped = []
    for routing in routings:
        case_id = routing.case_id
        if names := [name for name in met.get(case_id, ()) if name not in routing.own_rules]:
            reason = Reason.OWN_RULE.value
        elif routing.decision and case_id in untested:
            if scope.covers(traits[case_id], certified_only=certified_only):
                continue
            reason = Reason.NO_AUTHORITY.value
        else:
            continue
        routing.own_rules = [*routing.own_rules, *names]
        routing.reasons = list(dict.fromkeys([*routing.reasons, reason]))
        routing.reasons_ever = list(dict.fromkeys([*routing.reasons_ever, reason]))
        stopped.append(routing)
    return stopped


def _traits_of(routing: Routing) -> Traits:
    case, said = routing.case, (routing.confidence, routing.judge_verdict)
    about = (case.domain, case.impact, case.hard_types, routing.length, routing.lineages)
    return Traits(*about, *said, case.release, routing.steps)


def _hand_over(workspace: Workspace, routings: Sequence[Routing]) -> None:
    own_rules = {each.case_id: each.own_rules for each in routings}
    decided = {each.case_id: each.reasons for each in routings if each.decision_id}
    pending = {each.case_id: each.reasons for each in routings if not each.decision_id}
    Routing.objects.bulk_update(routings, ["reasons", "reasons_ever", "own_rules"], batch_size=500)
    record_decisions(SYSTEM, routings, dict.fromkeys(decided), "own_rule")
    ask_for_own_rules(workspace, decided, own_rules, Review.Kind.RECALL)
    ask_for_own_rules(workspace, pending, own_rules, Review.Kind.ESCALATION)
    record(SYSTEM, "cases.met_own_rule", workspace, case_ids=to_ranges(own_rules), withdrawn=len(decided))
