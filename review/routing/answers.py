"""People's answers, given here or imported, and the decisions that they lead to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Exists, F, OuterRef, QuerySet

from judgegov.base.access.roles import Actor
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from review.labels.models import UNFINISHED, Resolution, Review
from review.labels.reasons import ONLY_AUTHORITY
from review.routing.ledger import NewDecision, record_decisions
from review.routing.models import Routing
from review.routing.signals import audit_answered


def imported_rulings(case_ids: Iterable[int]) -> dict[int, NewDecision | None]:
    """For cases with imported labels, what those decide: None when they are split."""
    return {
        case: NewDecision(verdict, resolution) if verdict else None for case, verdict, resolution in _labels(case_ids)
    }


@composed_once
def _labels(case_ids: Iterable[int]) -> QuerySet[Any]:
    reviews = Review.objects.filter(any_of("case_id", case_ids), kind=Review.Kind.IMPORTED)
    return reviews.exclude(resolution__kind="unratable").values_list("case_id", "resolution__verdict", "resolution_id")


def open_to_imports(case_ids: Iterable[int]) -> set[int]:
    """The cases whose imported labels stand. A recall is for people here to answer."""
    recalled = Review.objects.filter(case=OuterRef("case"), kind=Review.Kind.RECALL, state__in=UNFINISHED)
    imported = Review.objects.standing().filter(any_of("case_id", case_ids), kind=Review.Kind.IMPORTED)
    return set(imported.filter(~Exists(recalled)).values_list("case_id", flat=True))


@composed_once
def _with_outcome(case_ids: Iterable[int]) -> QuerySet[Any]:
    return Routing.objects.filter(any_of("case_id", case_ids)).annotate(outcome=F("decision__outcome"))


def decide_by_resolutions(actor: Actor, resolutions: Sequence[Resolution]) -> None:
    """People's word decides a routed case. Where they confirm what stands, it stays; without a verdict, none does."""
    said = {each.review.case_id: each for each in resolutions if each.review.kind != Review.Kind.CHECK}
    imported = {case for case, each in said.items() if each.review.kind == Review.Kind.IMPORTED}
    routings = _with_outcome(said.keys() - (imported and imported - open_to_imports(imported)))
    rulings: dict[str, dict[int, NewDecision | None]] = defaultdict(dict)  # By cause.
    in_turn = overturns = False
    for routing in routings:
        resolution = said[routing.case_id]
        is_evidence = routing.audit_review_id == resolution.review_id and routing.reasons in ([], ONLY_AUTHORITY)
        overturns |= is_evidence and routing.judge_verdict != resolution.verdict
        in_turn |= bool(routing.turn)
        if not resolution.verdict:
            rulings[resolution.kind][routing.case_id] = None
        elif routing.outcome != resolution.verdict:
            cause = "overturned" if routing.outcome else "resolved"
            rulings[cause][routing.case_id] = NewDecision(resolution.verdict, resolution.pk)
    if in_turn or overturns:
        audit_answered.send(None, workspace_id=routings[0].workspace_id, in_turn=in_turn, overturns=overturns)
    for cause, own in rulings.items():
        record_decisions(actor, routings, own, cause)
