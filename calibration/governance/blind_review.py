"""The blind human review of a regression audit: which cases, and what came of them."""

import random
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from calibration.governance.models import BlindCase, RegressionAudit
from calibration.runs.observing import votes_of
from calibration.stats.scoring import Observation
from judgegov.base.db import any_of
from review.cases.models import readable
from review.cases.queries import lock_cases
from review.judges.models import Judge, Judgment
from review.labels.models import UNFINISHED, Review
from review.labels.reviews import cancel_reviews, unfinished_reviews
from review.routing.actions import put_to_people
from review.routing.models import Routing

# Drawing one in twenty of the recent cases, by their stored draws, picks those in the default 5% blind sample.
POOL_FACTOR = 20
NOT_BY_PEOPLE_HERE = (Review.Kind.IMPORTED, Review.Kind.CHECK)


def draw_cases(judge: Judge, size: int, *, afresh: bool, judged_after: datetime | None = None) -> list[int]:
    """Random recent traffic, escalated or not. `afresh` draws anew, and only where no rating under way would count."""
    recent = Routing.objects.filter(readable(timezone.now(), "case__"), workspace=judge.workspace, case__sealed=False)
    if judge.is_recorded:
        judged = Judgment.objects.filter(case=OuterRef("case"), judge=judge, run=None)
        recent = recent.filter(Exists(judged.filter(created_at__gte=judged_after) if judged_after else judged))
    draws = dict(recent.order_by("-case_id").values_list("case_id", "draw")[: size * POOL_FACTOR])
    if not afresh:
        return sorted(sorted(draws, key=draws.__getitem__)[:size])
    begun = unfinished_reviews(draws).filter(ratings__isnull=False).values_list("case_id", flat=True)
    pool = sorted(draws.keys() - set(begun))
    return sorted(random.sample(pool, min(size, len(pool))))


def put_to_review(audit: RegressionAudit, case_ids: list[int], *, afresh: bool) -> None:
    """Unless `afresh`, a case that people here have already rated blind keeps that result. Callers lock the cases."""
    reviews: dict[int, int] = {}
    if not afresh:
        resolved = Review.objects.filter(any_of("case_id", case_ids), state=Review.State.RESOLVED)
        reviews = dict(resolved.exclude(kind__in=NOT_BY_PEOPLE_HERE).order_by("id").values_list("case_id", "id"))
    reviews |= put_to_people(audit.workspace, set(case_ids) - reviews.keys(), Review.Kind.REGRESSION)
    BlindCase.objects.bulk_create(BlindCase(audit=audit, case_id=case, review_id=pk) for case, pk in reviews.items())


def waiting_cases(audit: RegressionAudit) -> QuerySet[BlindCase]:
    return audit.blind_cases.filter(readable(timezone.now(), "case__"), review__state__in=UNFINISHED)


@dataclass(frozen=True)
class BlindOutcome:
    reviewed: list[Observation]
    unresolved: int


def outcome_of(audit: RegressionAudit) -> BlindOutcome:
    truths = dict(audit.blind_cases.values_list("case_id", "review__resolution__verdict"))
    votes = votes_of(audit.judge, truths, audit.blind_run_id)
    reviewed = [
        Observation(case, truth, tuple(votes[case])) for case, truth in truths.items() if truth and case in votes
    ]
    return BlindOutcome(reviewed, len(truths) - len(reviewed))


def release_reviews(audit: RegressionAudit) -> None:
    """Cancel the reviews that only this audit was waiting for."""
    lock_cases(waiting_cases(audit).values_list("case_id", flat=True))
    shared = BlindCase.objects.filter(review=OuterRef("review"), audit__finished_at=None).exclude(audit=audit)
    sampled = Routing.objects.filter(case=OuterRef("case"), audit_review=OuterRef("review"))
    only_ours = waiting_cases(audit).filter(
        ~Exists(shared),
        ~Exists(sampled),
        review__kind=Review.Kind.REGRESSION,
        review__ratings=None,
        case__routing__decision__isnull=False,
    )
    cancel_reviews(list(only_ours.values_list("review_id", flat=True)))
