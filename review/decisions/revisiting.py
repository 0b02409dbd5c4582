"""What later judgments and imported labels mean for cases that were already routed."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from django.db.models import Q

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Actor
from judgegov.base.db import any_of
from judgegov.base.jobs import wake
from judgegov.base.policies.queries import as_of_version
from review.decisions.escalation import put_to_people
from review.decisions.facts import Bench, load_facts
from review.decisions.ledger import Ruling, enter
from review.decisions.models import Routing
from review.decisions.policy import RoutingPolicy
from review.decisions.rules import reasons_for
from review.judges.queries import judges_of
from review.labels.models import UNFINISHED, Resolution, Review
from review.labels.reviews import cancel_reviews, unfinished_reviews


def imported_rulings(case_ids: Iterable[int]) -> dict[int, Ruling | None]:
    """For cases with imported labels, what those decide: None when they are split."""
    reviews = Review.objects.filter(any_of("case_id", case_ids), kind=Review.Kind.IMPORTED)
    rows = reviews.exclude(resolution__kind="unratable").values_list("case_id", "resolution__verdict", "resolution_id")
    return {case_id: Ruling(verdict, resolution_id) if verdict else None for case_id, verdict, resolution_id in rows}


def reviewed_here(case_ids: Iterable[int]) -> set[int]:
    """What people here have ruled on, or are looking at again, outranks labels from elsewhere."""
    here = Review.objects.filter(any_of("case_id", case_ids)).exclude(
        kind__in=[Review.Kind.IMPORTED, Review.Kind.CHECK]
    )
    ruling = Q(resolution__verdict__isnull=False) | Q(kind=Review.Kind.RECALL, state__in=UNFINISHED)
    return set(here.filter(ruling).values_list("case_id", flat=True))


def revisit(workspace: Workspace, routings: Sequence[Routing], bench: Bench) -> None:
    labelled = _apply_labels(routings)
    by_judge = [each for each in routings if each.case_id not in labelled and each.decision and each.decision.grant_id]

    def setting(routing: Routing) -> tuple[int, int]:
        return routing.judge_id or 0, routing.policy_version

    for (judge_id, version), group in groupby(sorted(by_judge, key=setting), key=setting):
        _recall_doubtful(workspace, list(group), judge_id, as_of_version(workspace, RoutingPolicy, version), bench)


def _apply_labels(routings: Sequence[Routing]) -> set[int]:
    rulings = imported_rulings(routing.case_id for routing in routings)
    outranked = reviewed_here(rulings)
    news = {}
    for routing in routings:
        if routing.case_id in rulings and routing.case_id not in outranked:
            ruling = rulings[routing.case_id]
            if not (ruling and routing.decision and routing.decision.resolution_id == ruling.resolution_id):
                news[routing.case_id] = ruling
    audits = [routing.audit_review_id for routing in routings if routing.audit_review_id]
    needless = unfinished_reviews(news).filter(kind=Review.Kind.ESCALATION, ratings=None).exclude(any_of("id", audits))
    cancel_reviews(list(needless.values_list("id", flat=True)))
    enter(SYSTEM, routings, news, "imported_labels")
    return set(news)


def _recall_doubtful(
    workspace: Workspace, routings: Sequence[Routing], judge_id: int, policy: RoutingPolicy, bench: Bench
) -> None:
    """Under the policy of the day, so that only the new judgments can make the difference."""
    judge, panel = judges_of(workspace).get(pk=judge_id), [each for each in bench.panel if each.pk != judge_id]
    facts = load_facts(workspace, [routing.case_id for routing in routings], judge, panel, policy)
    doubts = {}
    for routing in routings:
        case = facts[routing.case_id]
        reasons = reasons_for(case._replace(panel=[ballot for ballot in case.panel if ballot.votes]), policy, None)
        if reasons:
            doubts[routing.case_id] = routing.reasons = reasons
            routing.reasons_ever = list(dict.fromkeys([*routing.reasons_ever, *reasons]))
            routing.save(update_fields=["reasons", "reasons_ever"])
    enter(SYSTEM, routings, dict.fromkeys(doubts), "later_judgment")
    put_to_people(workspace, doubts, Review.Kind.RECALL, reasons=doubts)


# People's answers, and the decisions that they lead to.


def decide_by_resolution(actor: Actor, resolution: Resolution) -> None:
    """People's word decides a traffic case. Where they confirm what stands, it stays; without a verdict, none does."""
    review = resolution.review
    routing = next(iter(Routing.objects.select_related("decision").filter(case=review.case_id)), None)
    if routing is None or review.kind == Review.Kind.CHECK:
        return
    if review.kind == Review.Kind.IMPORTED and reviewed_here([review.case_id]):
        return
    if routing.turn:
        wake("calibration.trust.tasks.act_on_review", routing.workspace_id)
    standing = routing.decision
    if standing and standing.outcome == resolution.verdict:
        return
    if resolution.verdict:
        cause = "overturned" if standing else "resolved"
        enter(actor, [routing], {routing.case_id: Ruling(resolution.verdict, resolution.pk)}, cause)
    else:
        enter(actor, [routing], {routing.case_id: None}, resolution.kind)
