"""Take back what a judge decided, and have it decided again by people or by another judge."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal, get_args

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from calibration.governance.cutover import stated
from calibration.governance.models import Recall, RecalledCase
from judgegov.access.models import Workspace
from judgegov.access.roles import SYSTEM, Ability, Actor, require
from judgegov.audit.actions import record
from judgegov.audit.digests import to_ranges
from judgegov.db import Lock, any_of, copy_rows, lock
from judgegov.errors import Refused
from judgegov.policies.queries import current_version
from review.calls.batches import fill_missing
from review.calls.models import OPEN, Call
from review.cases.models import Case, readable
from review.cases.queries import lock_cases
from review.decisions.escalation import put_to_people
from review.decisions.facts import current_bench, load_facts
from review.decisions.ledger import Ruling, enter
from review.decisions.models import Routing
from review.decisions.policy import RoutingPolicy
from review.decisions.routing import BATCH, findings, judge_ruling
from review.decisions.rules import reasons_for
from review.decisions.slices import Slice
from review.judges.judgments import stable_verdict
from review.judges.models import Judge
from review.labeling.models import Review

Stage = RecalledCase.Stage
Dimension = Literal["domain", "impact", "hard_type", "length", "lineage", "generator", "outcome"]
DIMENSIONS = get_args(Dimension)


def _within(slice_: Slice) -> Q:
    """For routings, what `Traits.within` says of a case, with the two dimensions that only recalls have."""
    conditions = {
        "domain": lambda value: Q(case__domain=value),
        "impact": lambda value: Q(case__impact=value),
        "hard_type": lambda value: Q(case__hard_types__contains=[value]) if value else Q(case__hard_types=[]),
        "length": lambda value: Q(length=value),
        "lineage": lambda value: Q(lineages__contains=[value]) if value else Q(lineages=[]),
        "confidence": lambda value: Q(confidence__gte=float(value)),
        "generator": lambda value: Q(case__model_a=value) | Q(case__model_b=value),
        "outcome": lambda value: Q(decision__outcome=value),
    }
    return Q(*(conditions[dimension](value) for dimension, value in slice_.items()), pk__isnull=False)


def decided_by(judge: Judge, since: date | None, until: date | None, slice_: Slice) -> QuerySet[Routing]:
    """The cases on which a decision of this judge, made on these days, still stands."""
    found = Routing.objects.filter(workspace=judge.workspace_id, decision__grant__judge=judge)
    if since:
        found = found.filter(decision__created_at__date__gte=since)
    if until:
        found = found.filter(decision__created_at__date__lte=until)
    return found.filter(_within(slice_)).order_by("-case_id")


def recall(
    *,
    actor: Actor,
    judge: Judge,
    reason: str,
    since: date | None = None,
    until: date | None = None,
    slice_: Mapping[str, str] | None = None,
    rescorer: Judge | None = None,
) -> Recall:
    """The cases are pending when this returns. Should it die midway, the sweep withdraws the rest."""
    workspace, slice_ = judge.workspace, slice_ or {}
    require(actor, Ability.GOVERN, workspace)
    if rescorer == judge:
        raise Refused("A judge can't re-score its own recalled decisions.", field="rescorer")
    reason = stated(reason, "reason", "Say which bias or fault you found.")
    made = Recall(judge=judge, slice=slice_, reason=reason, rescorer=rescorer, since=since, until=until)
    if not _select(actor, made, decided_by(judge, since, until, slice_)):
        raise Refused(f"No decision of {judge} stands in that period and slice.")
    advance_recall(made)
    return made


def recall_failing_slice(
    *, judge: Judge, slice_: Slice, since: datetime | None, reason: str, excepting: Sequence[Slice] = ()
) -> Recall | None:
    """Select the judge's unconfirmed approvals in a slice; of pairs, every decision approves one answer.

    It locks no case, so it belongs in the transaction that closes the slice. `advance_recalls` then withdraws them.
    """
    slice_ = dict(slice_) if judge.workspace.is_pairwise else {**slice_, "outcome": "pass"}
    taken = RecalledCase.objects.filter(case=OuterRef("case"), before=OuterRef("decision"))
    confirmed = _confirmations().filter(case=OuterRef("case"))
    found = decided_by(judge, None, None, slice_).filter(~Exists(taken), ~Exists(confirmed))
    if since:
        found = found.filter(decision__created_at__gte=since)
    for spared in excepting:
        found = found.exclude(_within(spared))
    made = Recall(judge=judge, slice=slice_, reason=reason, since=since and timezone.localdate(since))
    return made if _select(SYSTEM, made, found, decided_from=since) else None


@transaction.atomic
def _select(actor: Actor, made: Recall, routings: QuerySet[Routing], **facts: Any) -> bool:
    """Save a recall with its cases, unless it has none."""
    selected = list(routings.values_list("case_id", "decision_id"))
    if not selected:
        return False
    made.workspace, made.created_by = made.judge.workspace, actor.user
    made.save()
    copy_rows(RecalledCase, [{"recall_id": made.pk, "case_id": case, "before_id": pk} for case, pk in selected])
    facts |= {"judge": made.judge_id, "rescorer": made.rescorer_id, "since": made.since, "until": made.until}
    record(actor, "recall.started", made.workspace, made, cases=len(selected), **facts)
    return True


def _confirmations() -> QuerySet[Review]:
    """Reviews in which people came to the outcome that stands."""
    agreeing = Review.objects.filter(resolution__verdict=F("case__routing__decision__outcome"))
    return agreeing.exclude(kind=Review.Kind.CHECK)


def advance_recalls(workspace: Workspace) -> None:
    """It locks cases, so call it holding no other lock."""
    unfinished = RecalledCase.objects.exclude(stage=Stage.HANDED_ON).values("recall")
    for made in Recall.objects.filter(workspace=workspace, pk__in=unfinished).order_by("id"):
        advance_recall(made)


def advance_recall(made: Recall) -> None:
    selected = made.cases.filter(stage=Stage.SELECTED).order_by("case_id").values_list("case_id", flat=True)
    while case_ids := list(selected[:BATCH]):
        _withdraw(made, case_ids)
    if made.rescorer:
        calling = Call.objects.filter(judge=made.rescorer, kind=Call.Kind.MISSING, state__in=OPEN)
        judged = made.cases.filter(stage=Stage.RESCORING).exclude(case__in=calling.values("case"))
        while case_ids := list(judged.order_by("case_id").values_list("case_id", flat=True)[:BATCH]):
            _rescore(made, made.rescorer, case_ids)


@transaction.atomic
def _withdraw(made: Recall, case_ids: Sequence[int]) -> None:
    lock_cases(case_ids)
    rows = made.cases.filter(any_of("case_id", case_ids), stage=Stage.SELECTED)
    standing = list(rows.filter(case__routing__decision=F("before")).values_list("case_id", flat=True))
    routings = list(Routing.objects.filter(any_of("case_id", standing)))
    # Where people have already confirmed the judge, their resolution takes the place of its decision.
    confirmed = _confirmations().filter(any_of("case_id", standing))
    rulings: dict[int, Ruling | None] = dict.fromkeys(standing)
    for case_id, verdict, resolution_id in confirmed.values_list("case_id", "resolution__verdict", "resolution_id"):
        rulings[case_id] = Ruling(str(verdict), resolution_id)
    enter(SYSTEM, routings, rulings, "recalled")
    pending = [case_id for case_id, ruling in rulings.items() if ruling is None]
    if made.rescorer:
        rows.filter(any_of("case_id", pending)).update(stage=Stage.RESCORING)
        then = "calibration.governance.tasks.advance"
        fill_missing(actor=SYSTEM, judge=made.rescorer, case_ids=pending, purpose="recall", then=then)
    else:
        put_to_people(made.workspace, pending, Review.Kind.RECALL)
    rows.update(stage=Stage.HANDED_ON)
    record(SYSTEM, "recall.withdrew", made.workspace, made, case_ids=to_ranges(standing))


@transaction.atomic
def _rescore(made: Recall, rescorer: Judge, case_ids: Sequence[int]) -> None:
    """The other judge decides only under a grant of its own, by today's rules. The rest go to people."""
    workspace = made.workspace
    lock_cases(case_ids)
    lock(Lock.AUTHORITY, workspace.pk, shared=True)
    rows = list(made.cases.filter(any_of("case_id", case_ids), stage=Stage.RESCORING))
    bench, (policy, version) = current_bench(workspace), current_version(workspace, RoutingPolicy)
    panel = [each for each in bench.panel if each not in (rescorer, made.judge)]
    facts = load_facts(workspace, [row.case_id for row in rows], rescorer, panel, policy)
    routings = list(Routing.objects.filter(any_of("case_id", facts), decision=None))
    auditable = set(Case.objects.filter(any_of("id", facts), readable(timezone.now())).values_list("id", flat=True))
    rulings, for_people = {}, {}
    for routing in routings:
        case = facts[routing.case_id]
        authorised = bench.judge == rescorer and routing.case_id in auditable
        if reasons := reasons_for(case, policy, bench.scope) if authorised else ["no_authority"]:
            for_people[routing.case_id] = reasons
        else:
            rulings[routing.case_id] = judge_ruling(case, bench)
            Routing.objects.filter(pk=routing.pk).update(**findings(case, bench, []), policy_version=version)
    enter(SYSTEM, routings, rulings, "rescored")
    put_to_people(workspace, for_people, Review.Kind.RECALL, reasons=for_people)
    for row in rows:
        row.stage, row.rescored = Stage.HANDED_ON, stable_verdict(facts[row.case_id].ballot.votes) or ""
    RecalledCase.objects.bulk_update(rows, ["stage", "rescored"], batch_size=500)
    record(SYSTEM, "recall.rescored", workspace, made, decided=len(rulings), to_people=len(for_people))


def case_states(prefix: str = "") -> dict[str, Q]:
    """Filters for recalled cases, by how they stand now."""
    decision, before = f"{prefix}case__routing__decision", f"{prefix}before"
    redecided = Q(**{f"{decision}__gt": F(before)})
    same = Q(**{f"{decision}__outcome": F(f"{before}__outcome")})
    other = Q(**{f"{decision}__outcome__lt": F(f"{before}__outcome")}) | Q(
        **{f"{decision}__outcome__gt": F(f"{before}__outcome")}
    )
    return {"pending": Q(**{decision: None}) | Q(**{decision: F(before)}), "upheld": redecided & same, "flipped": other}


def recalls_of(workspace: Workspace) -> QuerySet[Any]:
    """Each with its `total`, and how many cases are `pending`, `upheld` and `flipped`."""
    counts = {state: Count("cases", filter=condition) for state, condition in case_states("cases__").items()}
    recalls = Recall.objects.filter(workspace=workspace).select_related("judge", "rescorer", "created_by")
    return recalls.annotate(total=Count("cases"), **counts).order_by("-id")
