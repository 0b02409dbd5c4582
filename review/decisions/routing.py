"""Route the cases that are due: to the judge's decision, or to people."""

import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import Lock, any_of, copy_rows, lock
from judgegov.base.policies.queries import current_version
from review.cases.models import Case, readable
from review.cases.queries import lock_cases
from review.decisions.escalation import put_to_people
from review.decisions.facts import Bench, current_bench, load_facts
from review.decisions.ledger import Ruling, insert_decisions
from review.decisions.models import Decision, Due, Routing
from review.decisions.policy import RoutingPolicy
from review.decisions.revisiting import imported_rulings, revisit
from review.decisions.rules import Facts, audit_probability, reasons_for
from review.judges.judgments import stable_verdict
from review.judges.queries import open_suspension
from review.labels.models import Review

BATCH = 2000
# Nobody may be able to predict which cases are audited. Simulations put a seeded generator here.
draws: random.Random = random.SystemRandom()


def mark_due(workspace_id: int, case_ids: Iterable[int]) -> None:
    """Have routing look at these traffic cases. Callers hold their locks, or have just made them."""
    if ids := list(case_ids):
        with connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {Due._meta.db_table} (workspace_id, case_id)"
                " SELECT %s, unnest(%s::bigint[]) ON CONFLICT DO NOTHING",
                [workspace_id, ids],
            )


def route_due(workspace: Workspace, among: Sequence[int] | None = None) -> int:
    """Route what is due, a batch to a transaction, so that a suspension never waits long. Returns how many."""
    if among is not None:
        return sum(_route(workspace, among[start : start + BATCH]) for start in range(0, len(among), BATCH))
    routed, last = 0, 0
    due = Due.objects.filter(workspace=workspace).order_by("pk").values_list("pk", flat=True)
    while batch := list(due.filter(pk__gt=last)[:BATCH]):
        routed, last = routed + _route(workspace, batch), batch[-1]
    return routed


@transaction.atomic
def _route(workspace: Workspace, candidates: Sequence[int]) -> int:
    lock_cases(candidates)
    due = Due.objects.filter(any_of("case_id", candidates))
    case_ids = sorted(due.values_list("pk", flat=True))
    if not case_ids:
        return 0
    due.delete()
    lock(Lock.AUTHORITY, workspace.pk, shared=True)
    bench = current_bench(workspace)
    routed = list(Routing.objects.filter(any_of("case_id", case_ids)).select_related("decision"))
    if routed:
        revisit(workspace, routed, bench)
    if new := sorted(set(case_ids) - {routing.case_id for routing in routed}):
        _route_new(workspace, new, bench)
    return len(case_ids)


def _route_new(workspace: Workspace, case_ids: Sequence[int], bench: Bench) -> None:
    policy, version = current_version(workspace, RoutingPolicy)
    now = timezone.now()
    labelled = imported_rulings(case_ids)
    gone = set(Case.objects.filter(any_of("id", case_ids)).exclude(readable(now)).values_list("id", flat=True))
    rows: dict[int, dict[str, Any]] = {}
    rulings, escalated, drawn, in_turn = {}, {}, [], {}
    on_trial = bench.judge is not None and not open_suspension(workspace)
    for case_id, facts in load_facts(workspace, case_ids, bench.judge, bench.panel, policy).items():
        reasons = reasons_for(facts, policy, bench.scope)
        # What can't be read can't be audited, so the judge may not decide it.
        if case_id in gone and "no_authority" not in reasons:
            reasons.append("no_authority")
        draw, probability = draws.random(), audit_probability(facts.traits, policy)
        rows[case_id] = {"reasons_ever": reasons, "draw": draw, "audit_probability": probability, "turn": ""}
        rows[case_id].update(findings(facts, bench, reasons))
        if case_id in labelled:
            if ruling := labelled[case_id]:
                rulings[case_id] = ruling
        elif reasons:
            escalated[case_id] = reasons
            if on_trial and bench.scope.is_empty(facts.traits.verdict if reasons == ["no_authority"] else None):
                rows[case_id]["turn"], in_turn[case_id] = Routing.Turn.WAITING.value, draw
        else:
            rulings[case_id] = judge_ruling(facts, bench)
        if draw < probability:
            drawn.append(case_id)

    put_to_people(workspace, escalated, Review.Kind.ESCALATION, reasons=escalated, draws=in_turn)
    audits = put_to_people(workspace, drawn, Review.Kind.AUDIT)  # An escalation serves as its case's audit.
    made = insert_decisions(workspace.pk, rulings)
    common = {"workspace_id": workspace.pk, "routed_at": now, "policy_version": version}
    copy_rows(
        Routing,
        [
            {
                "case_id": case_id,
                **row,
                **common,
                "audit_review_id": audits.get(case_id),
                "decision_id": made.get(case_id),
            }
            for case_id, row in rows.items()
        ],
    )
    counts = {"decided": len(made), "escalated": len(escalated), "drawn": len(drawn)}
    attest: Mapping[Any, list[int]] = {Decision: list(made.values())}
    record(SYSTEM, "cases.routed", workspace, attest=attest, case_ids=to_ranges(case_ids), policy=version, **counts)


def findings(facts: Facts, bench: Bench, reasons: list[str]) -> dict[str, Any]:
    """The `Routing` fields that describe a case under this bench."""
    return {
        "judge_id": bench.judge.pk if bench.judge else None,
        "judge_verdict": stable_verdict(facts.ballot.votes),
        "both_orders": bool(facts.ballot.verdicts("ab") and facts.ballot.verdicts("ba")),
        "confidence": facts.traits.confidence,
        "lineages": facts.traits.lineages,
        "length": facts.traits.length,
        "reasons": reasons,
    }


def judge_ruling(facts: Facts, bench: Bench) -> Ruling:
    """For a case with no reason to go to people, which means that it has a stable verdict and a grant."""
    vote = facts.ballot.votes[0]
    assert vote.verdict is not None
    assert bench.grant is not None
    return Ruling(vote.verdict, judgment_id=vote.id, grant_id=bench.grant.pk)
