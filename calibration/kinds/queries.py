"""What people have answered on a kind's criterion."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, QuerySet

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Conflict
from review.cases.models import Purpose
from review.criteria.queries import current_criteria
from review.criteria.table import Criterion
from review.judges.homework import homework_among
from review.labels.by_criterion import CriterionLabels
from review.labels.models import Rating, Review, ReviewQuerySet
from review.notes.models import FailureKind
from review.privacy.release import release


def criterion_of(kind: FailureKind) -> Criterion:
    if kind.judge is None:
        raise Conflict(f"“{kind}” has no judge yet.")
    if criterion := current_criteria(kind.workspace).table.by_key.get(kind.judge.criterion):
        return criterion
    raise Conflict(f"The criterion for “{kind}” is no longer in the table.")


def gold_name(kind: FailureKind) -> str:
    return criterion_of(kind).key


def _scored(workspace: Workspace, key: str) -> ReviewQuerySet:
    scored = Rating.objects.filter(review=OuterRef("pk"), scores_a__has_key=key)
    return Review.objects.real().filter(Exists(scored), workspace=workspace)


def answered(workspace: Workspace, key: str) -> QuerySet[Review]:
    return _scored(workspace, key).fully_rated()


def awaiting_others(kind: FailureKind) -> int:
    """Cases that somebody has answered, and that wait for another rater or an adjudicator."""
    return _scored(kind.workspace, criterion_of(kind).key).backlog().count()


def answers(kind: FailureKind) -> dict[int, str]:
    """People's verdict on the criterion by case, less the cases that shaped the judge. `fail` is a yes."""
    criterion = criterion_of(kind)
    settled = _scored(kind.workspace, criterion.key).settled().filter(case__sealed=False)
    said = CriterionLabels(dict(settled.values_list("case_id", "resolution"))).on(criterion)
    homework = homework_among(said, kind.judge)
    return {case_id: verdict for case_id, verdict in said.items() if case_id not in homework}


def held_back(kind: FailureKind, case_ids: Collection[int]) -> dict[int, tuple[str, str]]:
    """Those that a calibration of its judge would leave out, each with the cause and the use that is refused."""
    assert kind.judge
    purposes = [Purpose.EXTERNAL, Purpose.GOLD] if kind.judge.external else [Purpose.GOLD]
    return {
        case_id: (each.cause, purpose)
        for purpose in purposes
        for case_id, each in release(kind.workspace, case_ids, purpose).items()
        if each.cause
    }
