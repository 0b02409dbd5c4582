"""Take back what a judge decided, and have it decided again by people or by another judge."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal, get_args

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from calibration.governance.cutover import stated
from calibration.governance.models import BlindCase, Recall, RecalledCase, RecallRuling
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import Lock, any_of, lock
from judgegov.base.errors import Conflict, Refused
from judgegov.base.rows import copy_rows
from judgegov.base.ui.forms import BACKWARDS
from review.authority.state import Authority
from review.calls.batches import fill_missing
from review.calls.models import OPEN, Call
from review.cases.models import Case, readable
from review.cases.queries import lock_cases
from review.cases.slices import DIMENSIONS as SLICE_DIMENSIONS
from review.cases.slices import Slice, name_of
from review.judges.judgments import load_votes, stable_verdict
from review.judges.models import Judge
from review.labels.models import Rating, Review
from review.labels.reviews import cancel_reviews, unfinished_reviews
from review.routing.actions import judge_ruling, routing_fields, small_batches
from review.routing.asking import put_to_people
from review.routing.facts import current_lineup, load_facts
from review.routing.ledger import NewDecision, record_decisions
from review.routing.models import Decision, Routing
from review.routing.queries import within
from review.routing.rules import reasons_for

Stage = RecalledCase.Stage
Dimension = Literal["domain", "impact", "hard_type", "length", "lineage", "release", "generator", "outcome"]
DIMENSIONS = get_args(Dimension)


def decided_by(judge: Judge, since: date | None, until: date | None, slice_: Slice) -> QuerySet[Routing]:
    """The cases on which a decision of this judge, made on these days, still stands."""
    if since and until and since > until:
        raise Refused(BACKWARDS, field="until")
    teams = Judge.objects.built_on([judge.pk]) if judge.criterion else []  # A member decides only with its team.
    deciders = [*judge.line, *(each.pk for each in teams)]
    found = Routing.objects.filter(workspace=judge.workspace_id, decision__grant__judge__in=deciders)
    if since:
        found = found.filter(decision__created_at__date__gte=since)
    if until:
        found = found.filter(decision__created_at__date__lte=until)
    return found.filter(within(slice_)).order_by("-case_id")


def scope_in_words(since: date | None, until: date | None, slice_: Slice) -> str:
    """Such as “in billing with outcome pass, at any time”."""
    named = {name: value for name, value in slice_.items() if name in SLICE_DIMENSIONS or name == "step"}
    others = [f"{name} {value or 'none'}" for name, value in slice_.items() if name not in named]
    where = name_of(named)
    first, last = (day and f"{day.day} {day:%B %Y}" for day in (since, until))
    period = f"from {first or 'the beginning'} to {last or 'the present'}" if first or last else "at any time"
    return f"in {where}{' with ' if others else ''}{' and '.join(others)}, {period}"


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
    _check_rescorer(judge, rescorer)
    reason = stated(reason, "reason", "Say which bias or fault you found.")
    made = Recall(judge=judge, slice=slice_, reason=reason, rescorer=rescorer, since=since, until=until)
    if not _select(actor, made, decided_by(judge, since, until, slice_)):
        raise Refused(f"No decision of {judge} stands in that period and slice.")
    advance_recall(made)
    return made


def _check_rescorer(judge: Judge, rescorer: Judge | None) -> None:
    if rescorer == judge:
        raise Refused("A judge can't re-score its own recalled decisions.", field="rescorer")


def recall_failing_slice(
    *, judge: Judge, slice_: Slice, since: datetime | None, reason: str, sparing: Sequence[Slice] = ()
) -> Recall | None:
    """Select the judge's unconfirmed approvals in a slice; of pairs, every decision approves one answer.

    It locks no case, so it belongs in the transaction that closes the slice. `advance_recalls` then withdraws them.
    """
    slice_ = dict(slice_)
    if not judge.workspace.is_pairwise:
        slice_["outcome"] = "pass"
        if slice_.pop("verdict", "pass") != "pass":
            return None
    taken = RecalledCase.objects.filter(case=OuterRef("case"), before=OuterRef("decision"))
    confirmed = _confirmations().filter(case=OuterRef("case"))
    found = decided_by(judge, None, None, slice_).filter(~Exists(taken), ~Exists(confirmed))
    for spared in sparing:
        found = found.exclude(within(spared))
    if since:
        found = found.filter(decision__created_at__gte=since)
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
    return agreeing.real()


def advance_recalls(workspace: Workspace) -> None:
    """It locks cases, so call it holding no other lock."""
    unfinished = RecalledCase.objects.exclude(stage=Stage.HANDED_ON).values("recall")
    for made in Recall.objects.filter(workspace=workspace, pk__in=unfinished).order_by("id"):
        advance_recall(made)


def rescorer_of(made: Recall) -> Judge | None:
    ruling = made.rulings.exclude(rescorer=None).order_by("id").last()
    return ruling.rescorer if ruling else made.rescorer


def advance_recall(made: Recall) -> None:
    selected = made.cases.filter(stage=Stage.SELECTED).order_by("case_id").values_list("case_id", flat=True)
    for case_ids in small_batches(list(selected), times=3):
        _withdraw(made, case_ids)
    if rescorer := rescorer_of(made):
        calling = Call.objects.filter(judge=rescorer, kind=Call.Kind.MISSING, state__in=OPEN)
        judged = made.cases.filter(stage=Stage.RESCORING).exclude(case__in=calling.values("case"))
        for case_ids in small_batches(list(judged.order_by("case_id").values_list("case_id", flat=True))):
            _rescore(made, rescorer, case_ids)


@transaction.atomic
def _withdraw(made: Recall, case_ids: Sequence[int]) -> None:
    lock_cases(case_ids)
    rows = made.cases.filter(any_of("case_id", case_ids), stage=Stage.SELECTED)
    standing = list(rows.filter(case__routing__decision=F("before")).values_list("case_id", flat=True))
    routings = list(Routing.objects.filter(any_of("case_id", standing)))
    # Where people have already confirmed the judge, their resolution takes the place of its decision.
    confirmed = _confirmations().filter(any_of("case_id", standing))
    rulings: dict[int, NewDecision | None] = dict.fromkeys(standing)
    for case_id, verdict, resolution_id in confirmed.values_list("case_id", "resolution__verdict", "resolution_id"):
        rulings[case_id] = NewDecision(str(verdict), resolution_id)
    record_decisions(SYSTEM, routings, rulings, "recalled")
    pending = [case_id for case_id, ruling in rulings.items() if ruling is None]
    if made.rescorer:
        _ask_rescorer(made, made.rescorer, pending)
    else:
        put_to_people(made.workspace, pending, Review.Kind.RECALL, last=made.is_automatic)
    rows.update(stage=Stage.HANDED_ON)
    record(SYSTEM, "recall.withdrew", made.workspace, made, case_ids=to_ranges(standing))


def _ask_rescorer(made: Recall, rescorer: Judge, case_ids: Sequence[int]) -> None:
    made.cases.filter(any_of("case_id", case_ids)).update(stage=Stage.RESCORING)
    fill_missing(actor=SYSTEM, judge=rescorer, case_ids=case_ids, purpose="recall")


@transaction.atomic
def _rescore(made: Recall, rescorer: Judge, case_ids: Sequence[int]) -> None:
    """The other judge decides only under a grant of its own, by today's rules. The rest go to people."""
    workspace = made.workspace
    lock_cases(case_ids)
    lock(Lock.AUTHORITY, workspace.pk, shared=True)
    rows = list(made.cases.filter(any_of("case_id", case_ids), stage=Stage.RESCORING))
    lineup = current_lineup(workspace)
    policy, version = lineup.policy, lineup.policy_version
    panel = [each for each in lineup.panel if each not in (rescorer, made.judge)]
    facts = load_facts(
        workspace, [row.case_id for row in rows], rescorer, panel, policy, lineup.ladders, lineup.untested
    )
    routings = list(Routing.objects.filter(any_of("case_id", facts), decision=None))
    auditable = set(Case.objects.filter(any_of("id", facts), readable(timezone.now())).values_list("id", flat=True))
    rulings, for_people = {}, {}
    for routing in routings:
        case = facts[routing.case_id]
        scope = lineup.scope_for(case, owner_asks=True)
        authorised = lineup.judge == rescorer and routing.case_id in auditable
        if reasons := reasons_for(case, policy, scope) if authorised else ["no_authority"]:
            for_people[routing.case_id] = reasons
        else:
            rulings[routing.case_id] = judge_ruling(case, lineup)
            Routing.objects.filter(pk=routing.pk).update(**routing_fields(case, lineup, []), policy_version=version)
    record_decisions(SYSTEM, routings, rulings, "rescored")
    _release_reviews(list(rulings))
    put_to_people(workspace, for_people, Review.Kind.RECALL, reasons=for_people, last=made.is_automatic)
    for row in rows:
        row.stage, row.rescored = Stage.HANDED_ON, stable_verdict(facts[row.case_id].ballot.votes) or ""
    RecalledCase.objects.bulk_update(rows, ["stage", "rescored"], batch_size=500)
    record(SYSTEM, "recall.rescored", workspace, made, decided=len(rulings), to_people=len(for_people))


def unrated_cases(made: Recall) -> QuerySet[RecalledCase]:
    """Those that are still pending for this recall, and that nobody has rated. An owner may rule on them."""
    rated = Rating.objects.filter(review__case=OuterRef("case")).real()
    decided_since = Decision.objects.filter(case=OuterRef("case"), pk__gt=OuterRef("before"))
    pending = made.cases.filter(readable(timezone.now(), "case__"), case__routing__decision=None)
    return pending.filter(~Exists(rated), ~Exists(decided_since))


def rule_on_recall(*, actor: Actor, made: Recall, reason: str, rescorer: Judge | None) -> RecallRuling:
    """Have another judge score the unrated cases or, with none, let the recalled decisions on them stand."""
    workspace = made.workspace
    require(actor, Ability.GOVERN, workspace)
    _check_rescorer(made.judge, rescorer)
    reason = stated(reason, "reason", "Say why people need not rate these cases.")
    with transaction.atomic():
        lock_cases(unrated_cases(made).values_list("case_id", flat=True))
        case_ids = list(unrated_cases(made).values_list("case_id", flat=True))
        if rescorer:
            _ask_rescorer(made, rescorer, case_ids)
        elif case_ids:
            case_ids = _let_stand(actor, made, case_ids)
        if not case_ids:
            raise Conflict("Every case of this recall is decided again, or needs people to decide it.")
        ruling = RecallRuling.objects.create(
            workspace=workspace,
            created_by=actor.user,
            recall=made,
            rescorer=rescorer,
            reason=reason,
            cases=len(case_ids),
        )
        facts: dict[str, Any] = {"recall": made.pk, "rescorer": ruling.rescorer_id, "case_ids": to_ranges(case_ids)}
        record(actor, "recall.ruled_on", workspace, ruling, **facts)
    advance_recall(made)
    return ruling


def _let_stand(actor: Actor, made: Recall, case_ids: Sequence[int]) -> list[int]:
    """The database takes a judge's decision only under its grant in force, and if all its judgments agree."""
    lock(Lock.AUTHORITY, made.workspace_id, shared=True)
    authority = Authority(made.workspace)
    if (grant := authority.grant) is None or not authority.held_by(made.judge) or authority.suspended_criteria:
        raise Conflict(f"{made.judge} may not decide alone now, so its decisions can't stand. Have them decided again.")
    votes, rows = load_votes(case_ids, [grant.judge_id]), made.cases.filter(any_of("case_id", case_ids))
    rulings = {
        case_id: NewDecision(outcome, judgment_id=votes[case_id, grant.judge_id][0].id, grant_id=grant.pk)
        for case_id, outcome in rows.values_list("case_id", "before__outcome")
        if stable_verdict(votes.get((case_id, grant.judge_id), ())) == outcome
    }
    record_decisions(actor, list(Routing.objects.filter(any_of("case_id", rulings))), rulings, "let_stand")
    rows.filter(any_of("case_id", rulings)).update(stage=Stage.HANDED_ON)
    _release_reviews(list(rulings))
    return list(rulings)


def _release_reviews(case_ids: Sequence[int]) -> None:
    """Cancel the unrated reviews that only a recall wanted."""
    wanted = Q(Exists(Routing.objects.filter(case=OuterRef("case"), audit_review=OuterRef("pk"))))
    wanted |= Q(Exists(BlindCase.objects.filter(review=OuterRef("pk"))))
    needless = unfinished_reviews(case_ids).filter(~wanted, kind=Review.Kind.RECALL, ratings=None)
    cancel_reviews(list(needless.values_list("id", flat=True)))


def case_states(prefix: str = "") -> dict[str, Q]:
    """Filters for recalled cases, by how they stand now."""
    decision, before = f"{prefix}case__routing__decision", f"{prefix}before"
    redecided = Q(**{f"{decision}__gt": F(before)})
    same = Q(**{f"{decision}__outcome": F(f"{before}__outcome")})
    other = Q(**{f"{decision}__outcome__lt": F(f"{before}__outcome")}) | Q(
        **{f"{decision}__outcome__gt": F(f"{before}__outcome")}
    )
    # A decision that was let stand rests on the same judgment, and nobody has upheld it.
    own = Q(**{f"{decision}__judgment": F(f"{before}__judgment")})
    by_another = Q(**{f"{decision}__judgment": None}) | ~own
    return {
        "pending": Q(**{decision: None}) | Q(**{decision: F(before)}),
        "upheld": redecided & same & by_another,
        "flipped": other,
        "let_stand": redecided & own,
    }


def recalls_of(workspace: Workspace) -> QuerySet[Any]:
    """Each with its `total`, and how many cases are `pending`, `upheld`, `flipped` and `let_stand`."""
    counts = {state: Count("cases", filter=condition) for state, condition in case_states("cases__").items()}
    recalls = Recall.objects.filter(workspace=workspace).select_related("judge", "rescorer", "created_by")
    return recalls.annotate(total=Count("cases"), **counts).order_by("-id")
