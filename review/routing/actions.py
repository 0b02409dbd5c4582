"""Route the cases that are due: to the judge's decision, or to people."""

import random
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import Any

from django.db import transaction
from django.db.models import BooleanField, Count, ExpressionWrapper, Q, QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Actor
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.composed import composed_once
from judgegov.base.db import Lock, any_of, id_array, lock, run
from judgegov.base.policies.queries import as_of_version
from judgegov.base.rows import copy_rows, update_rows
from review.cases.models import Case
from review.cases.queries import lock_cases
from review.judges.authority_models import Grant
from review.judges.models import Judgment
from review.judges.queries import judges_of
from review.judges.storing import settle
from review.labels.models import Review, Seat
from review.labels.reasons import Reason
from review.labels.reviews import cancel_reviews, rank_by_risk, tighten, unfinished_reviews
from review.routing.answers import imported_rulings, open_to_imports
from review.routing.asking import put_to_people, readable_cases, terms_in
from review.routing.facts import Lineup, current_lineup, load_facts, recorded_voices
from review.routing.ledger import NewDecision, insert_decisions, record_decisions
from review.routing.models import Decision, Due, Routing
from review.routing.policy import RoutingPolicy
from review.routing.queries import left_undecided, wanting_verdict
from review.routing.rules import Facts, audit_probability, is_watched, reasons_for

BATCH = 2000
# For cases that people may be rating, or that a stop must wait for.
SMALL_BATCH = 250
# Nobody may be able to predict which cases are audited. Simulations put a seeded generator here.
draws: random.Random = random.SystemRandom()


def small_batches(case_ids: Sequence[int], times: int = 1) -> Iterator[Sequence[int]]:
    """One to a transaction, so that a rating never waits long for its case. Cheap work may take `times` as many."""
    size = SMALL_BATCH * times
    return (case_ids[start : start + size] for start in range(0, len(case_ids), size))


# What later judgments and imported labels mean for cases that were already routed.


def revisit(workspace: Workspace, routings: Sequence[Routing], lineup: Lineup) -> None:
    labelled = _apply_labels(routings)
    by_judge = [each for each in routings if each.case_id not in labelled and each.decision and each.decision.grant_id]

    grants = Grant.objects.in_bulk({each.decision.grant_id for each in by_judge if each.decision}) if by_judge else {}

    def setting(routing: Routing) -> tuple[Any, int]:
        return routing.decision and routing.decision.grant_id, routing.policy_version

    for (grant_id, version), group in groupby(sorted(by_judge, key=setting), key=setting):
        policy = as_of_version(workspace, RoutingPolicy, version).under(grants[grant_id])
        decider = grants[grant_id].judge_id
        decider = lineup.judge.pk if lineup.judge and decider in lineup.judge.line else decider
        _recall_doubtful(workspace, list(group), decider, policy, lineup)
    pending = [each.case_id for each in routings if each.case_id not in labelled and not each.decision]
    if pending and recorded_voices(workspace, lineup):
        reconsider(
            SYSTEM, workspace, pending, wanting_verdict(workspace, on_steps=bool(lineup.ladders)), lineup, unasked=True
        )


def _apply_labels(routings: Sequence[Routing]) -> set[int]:
    rulings = imported_rulings(routing.case_id for routing in routings)
    standing = open_to_imports(rulings)
    news = {}
    for routing in routings:
        if routing.case_id in standing:
            ruling = rulings[routing.case_id]
            if not (ruling and routing.decision and routing.decision.resolution_id == ruling.resolution_id):
                news[routing.case_id] = ruling
    audits = [routing.audit_review_id for routing in routings if routing.audit_review_id]
    needless = unfinished_reviews(news).filter(kind=Review.Kind.ESCALATION, ratings=None).exclude(any_of("id", audits))
    cancel_reviews(list(needless.values_list("id", flat=True)))
    record_decisions(SYSTEM, routings, news, "imported_labels")
    return set(news)


def _recall_doubtful(
    workspace: Workspace, routings: Sequence[Routing], judge_id: int, policy: RoutingPolicy, lineup: Lineup
) -> None:
    """Under the policy of the day, so that only the new judgments can make the difference."""
    judge, panel = judges_of(workspace).get(pk=judge_id), [each for each in lineup.panel if each.pk != judge_id]
    ladders = lineup.ladders if judge == lineup.judge else ()
    facts = load_facts(workspace, [routing.case_id for routing in routings], judge, panel, policy, ladders)
    doubts = {}
    for routing in routings:
        case = facts[routing.case_id]
        reasons = reasons_for(replace(case, panel=[ballot for ballot in case.panel if ballot.votes]), policy, None)
        if not reasons and lineup.has_left_its_step(case.traits, routing.steps):
            reasons = [Reason.HIGH_RISK.value]
        if reasons:
            doubts[routing.case_id] = routing.reasons = reasons
            routing.reasons_ever = list(dict.fromkeys([*routing.reasons_ever, *reasons]))
            routing.own_rules = list(case.own_rules)
            routing.save(update_fields=["reasons", "reasons_ever", "own_rules"])
    record_decisions(SYSTEM, routings, dict.fromkeys(doubts), "later_judgment")
    own_rules = {case_id: facts[case_id].own_rules for case_id in doubts}
    put_to_people(workspace, doubts, Review.Kind.RECALL, reasons=doubts, own_rules=own_rules)


def reconsider(
    actor: Actor,
    workspace: Workspace,
    case_ids: Sequence[int],
    eligible: QuerySet[Routing],
    lineup: Lineup,
    *,
    unasked: bool = False,
) -> int:
    """Route again those of these cases that nobody has open. Callers hold their locks and the authority's.

    `unasked` means that no owner asked for it, so cases from before a restart are left for one to release.
    """
    policy, version = lineup.policy, lineup.policy_version
    # A case that somebody has open stays theirs. Nobody can claim a locked seat.
    seats = Seat.objects.filter(any_of("review__case_id", case_ids), state=Seat.State.OPEN).order_by("id")
    leases = seats.select_for_update(of=["self"]).values_list("review__case_id", "lease_expires_at")
    in_hand = {case_id for case_id, until in leases if until and until > timezone.now()}
    routings = list(eligible.filter(any_of("case_id", set(case_ids) - in_hand)))
    if not routings:
        return 0
    if lineup.judge:
        settle(lineup.judge, [routing.case_id for routing in routings])
    facts = lineup.facts([routing.case_id for routing in routings])
    rulings, rows, ruled = {}, [], {}
    for routing in routings:
        case = facts[routing.case_id]
        case.own_rules = list(dict.fromkeys([*routing.own_rules, *case.own_rules]))  # What a rule sent stays sent.
        reasons = reasons_for(case, policy, lineup.scope_for(case, owner_asks=not unasked))
        ever = list(dict.fromkeys([*routing.reasons_ever, *reasons]))
        found = routing_fields(facts[routing.case_id], lineup, reasons)
        rows.append(found | {"case_id": routing.case_id, "reasons_ever": ever, "policy_version": version})
        if case.own_rules:
            ruled[routing.case_id] = reasons
        if not reasons:
            rulings[routing.case_id] = judge_ruling(facts[routing.case_id], lineup)
        elif not routing.audit_review_id and found["risk"] != routing.risk:
            rank_by_risk(routing.case_id, found["risk"] or 0)
    update_rows(Routing, rows)
    if ruled:
        ask_for_own_rules(workspace, ruled, {case: facts[case].own_rules for case in ruled}, Review.Kind.ESCALATION)
    audits = any_of("id", (routing.audit_review_id for routing in routings if routing.audit_review_id))
    cancel_reviews(list(unfinished_reviews(rulings).exclude(audits).values_list("id", flat=True)))
    unfinished_reviews(rulings).update(kind=Review.Kind.AUDIT)
    record_decisions(actor, routings, rulings, "routed_again")
    record(actor, "cases.routed_again", workspace, case_ids=to_ranges(facts), decided=len(rulings))
    return len(rulings)


def ask_for_own_rules(
    workspace: Workspace, reasons: Mapping[int, Collection[str]], own_rules: Mapping[int, Collection[str]], kind: str
) -> None:
    """See that people have these routed cases on their rules' terms, also where the workspace only watched them."""
    tighten_reviews(workspace, reasons, own_rules)
    # An audit may be called off, and the case would then wait for nobody.
    unfinished_reviews(reasons).filter(kind=Review.Kind.AUDIT).update(kind=kind)
    unasked = left_undecided(workspace).filter(any_of("case_id", reasons)).values_list("pk", flat=True)
    put_to_people(
        workspace, reasons if kind == Review.Kind.RECALL else unasked, kind, reasons=reasons, own_rules=own_rules
    )
    Routing.objects.filter(any_of("case_id", reasons), is_watched=True).update(is_watched=False)


def doubt_partial(workspace: Workspace, case_ids: Sequence[int]) -> None:
    """More of these cases' traces has come, so no judge decides them. Callers hold their locks."""
    Case.objects.filter(any_of("id", case_ids)).update(is_partial=True)
    routings = list(Routing.objects.filter(any_of("case_id", case_ids)).select_related("decision"))
    for routing in routings:
        routing.reasons = list(dict.fromkeys([*routing.reasons, Reason.PARTIAL_TRACE.value]))
        routing.reasons_ever = list(dict.fromkeys([*routing.reasons_ever, *routing.reasons]))
        routing.save(update_fields=["reasons", "reasons_ever"])
    doubts = {each.case_id: each.reasons for each in routings if each.decision and each.decision.grant_id}
    record_decisions(SYSTEM, routings, dict.fromkeys(doubts), "later_spans")
    tighten_reviews(workspace, {each.case_id: each.reasons for each in routings}, {})
    put_to_people(workspace, doubts, Review.Kind.RECALL, reasons=doubts)
    record(SYSTEM, "cases.found_partial", workspace, case_ids=to_ranges(case_ids))


def tighten_reviews(
    workspace: Workspace, reasons: Mapping[int, Collection[str]], own_rules: Mapping[int, Collection[str]]
) -> None:
    """For cases under review already, whose impact, domain or rules a late span or late metadata has changed."""
    terms_of = terms_in(workspace)
    for review in unfinished_reviews(reasons).select_related("case"):
        case = review.case
        terms = terms_of(case.impact, case.domain, tuple(reasons[case.pk]), tuple(own_rules.get(case.pk, ())))
        tighten(review, terms, case.domain, out_of_turn=case.impact == "high")


# New cases.


def mark_due(workspace_id: int, case_ids: Iterable[int]) -> None:
    """Have routing look at these cases. Callers hold their locks, or have just made them."""
    if ids := sorted(set(case_ids)):  # 12 ms for 1,000 cases, against 64 with `bulk_create`.
        run(
            f"INSERT INTO {Due._meta.db_table} (workspace_id, case_id)"
            " SELECT %s, unnest(%s::bigint[]) ON CONFLICT (case_id) DO UPDATE SET held = false",
            [workspace_id, id_array(ids)],
        )


def route_due(workspace: Workspace, among: Sequence[int] | None = None) -> int:
    """Route what is due, a batch to a transaction, so that a suspension never waits long. Returns how many."""
    if among is not None:
        return sum(_route(workspace, among[start : start + BATCH]) for start in range(0, len(among), BATCH))
    routed, last = 0, 0
    due = Due.objects.ready().filter(workspace=workspace).order_by("pk").values_list("pk", flat=True)
    while batch := list(due.filter(pk__gt=last)[:BATCH]):
        routed, last = routed + _route(workspace, batch), batch[-1]
    return routed


# For every posted case: 0.1 ms, against 0.4 through the ORM.
_NO_LONGER_DUE = f"DELETE FROM {Due._meta.db_table} WHERE case_id = ANY(%s::bigint[])"


@transaction.atomic
def _route(workspace: Workspace, candidates: Sequence[int]) -> int:
    lock_cases(candidates)
    rows = _due(candidates, timezone.now())
    waits, known = {case: flag for case, flag, _ in rows}, [case for case, _, routing in rows if routing]
    if not waits:
        return 0
    lock(Lock.AUTHORITY, workspace.pk, shared=True)
    lineup = current_lineup(workspace)
    routed = list(Routing.objects.filter(any_of("case_id", known)).select_related("decision")) if known else []
    new = waits.keys() - known
    held = _awaiting_verdicts(workspace, [case for case in new if waits[case]], lineup)
    run(_NO_LONGER_DUE, [id_array(waits.keys() - held)])
    if held:
        Due.objects.filter(any_of("case_id", held)).update(held=True)
    if lineup.judge:
        settle(lineup.judge, waits.keys() - held)
    if routed:
        revisit(workspace, routed, lineup)
    if new - held:
        _route_new(workspace, sorted(new - held), lineup)
    return len(waits) - len(held)


@composed_once
def _due(case_ids: Sequence[int], now: datetime) -> QuerySet[Any]:
    may_wait = ExpressionWrapper(Q(case__awaits_until__gt=now), BooleanField())
    return Due.objects.filter(any_of("case_id", case_ids)).values_list("pk", may_wait, "case__routing")


@composed_once
def _heard_from_all(case_ids: Sequence[int], judge_ids: Collection[int], count: int) -> QuerySet[Any]:
    given = Judgment.objects.filter(any_of("case_id", case_ids), any_of("judge__unindexed", judge_ids), run=None)
    return (
        given.values("case_id").alias(judges=Count("judge", distinct=True)).filter(judges=count).values_list("case_id")
    )


def _awaiting_verdicts(workspace: Workspace, case_ids: Sequence[int], lineup: Lineup) -> set[int]:
    """Those on which a recorded judge has yet to speak, and people have not. A failed call is an answer."""
    if not case_ids or not (voices := recorded_voices(workspace, lineup)):
        return set()
    lacking = set(case_ids) - {case for (case,) in _heard_from_all(case_ids, voices, len(voices))}
    return lacking - imported_rulings(lacking).keys() if lacking else lacking


def _route_new(workspace: Workspace, case_ids: Sequence[int], lineup: Lineup) -> None:
    policy, version, now = lineup.policy, lineup.policy_version, timezone.now()
    labelled = imported_rulings(case_ids)
    gone = set(case_ids) - {case for case, *_ in readable_cases(workspace.pk, case_ids, now)}
    rows: dict[int, dict[str, Any]] = {}
    rulings, escalated, drawn, in_turn = {}, {}, [], {}
    for case_id, facts in lineup.facts(case_ids).items():
        reasons = reasons_for(facts, policy, lineup.scope_for(facts))
        # What can't be read can't be audited, so the judge may not decide it.
        if case_id in gone and "no_authority" not in reasons:
            reasons.append("no_authority")
        draw, probability = draws.random(), audit_probability(facts.traits, policy) if facts.is_traffic else 0.0
        row = rows[case_id] = routing_fields(facts, lineup, reasons)
        row.update(case_id=case_id, reasons_ever=reasons, draw=draw, audit_probability=probability, turn="")
        row.update(is_traffic=facts.is_traffic, is_watched=is_watched(facts, reasons, policy))
        if case_id in labelled:
            if ruling := labelled[case_id]:
                rulings[case_id] = ruling
        elif not reasons:
            rulings[case_id] = judge_ruling(facts, lineup)
        elif facts.is_traffic and not row["is_watched"]:  # A suite's check asks people for the answers that it needs.
            escalated[case_id] = reasons
        if facts.is_traffic and case_id not in labelled and lineup.takes_turn(facts.traits.verdict, reasons):
            row["turn"] = Routing.Turn.WAITING.value
            in_turn[case_id] = draw + lineup.delay(facts.traits.verdict, reasons, facts.traits.steps)
        if draw < probability:
            drawn.append(case_id)

    # An escalation serves as its case's audit, and audits keep their order.
    risks = {case: rows[case]["risk"] or 0 for case in escalated.keys() - drawn} if policy.risk_rule else None
    met = {case: rows[case]["own_rules"] for case in escalated}
    put_to_people(
        workspace, escalated, Review.Kind.ESCALATION, reasons=escalated, own_rules=met, draws=in_turn, risks=risks
    )
    audits = put_to_people(workspace, drawn, Review.Kind.AUDIT, risks=risks)
    made = insert_decisions(workspace.pk, rulings)
    for case_id, row in rows.items():
        row.update(audit_review_id=audits.get(case_id), decision_id=made.get(case_id))
    copy_rows(Routing, list(rows.values()), workspace_id=workspace.pk, routed_at=now, policy_version=version)
    counts = {"decided": len(made), "escalated": len(escalated), "drawn": len(drawn)}
    attest: Mapping[Any, list[int]] = {Decision: list(made.values())}
    record(SYSTEM, "cases.routed", workspace, attest=attest, case_ids=to_ranges(case_ids), policy=version, **counts)


def routing_fields(facts: Facts, lineup: Lineup, reasons: list[str]) -> dict[str, Any]:
    """The `Routing` fields that describe a case under this lineup."""
    return {
        "judge_id": lineup.judge.pk if lineup.judge else None,
        "judge_verdict": facts.traits.verdict,
        "both_orders": all(facts.ballot.verdicts()),
        "confidence": facts.traits.confidence,
        "lineages": facts.traits.lineages,
        "length": facts.traits.length,
        "steps": list(facts.traits.steps),
        "reasons": reasons,
        "own_rules": list(facts.own_rules),
        "risk": facts.risk.chance if facts.risk else None,
        "risk_causes": list(facts.risk.causes) if facts.risk else [],
    }


def judge_ruling(facts: Facts, lineup: Lineup) -> NewDecision:
    """For a case with no reason to go to people, which means that it has a stable verdict and a grant."""
    vote = facts.ballot.votes[0]
    assert vote.verdict is not None
    assert lineup.grant is not None
    return NewDecision(vote.verdict, judgment_id=vote.id, grant_id=lineup.grant.pk)
