"""Could a judge replace a rater? The alternative annotator test on the workspace's own ratings."""

from collections import defaultdict
from typing import Literal, get_args

from django.db.models import Exists, OuterRef, Q, QuerySet
from pydantic import BaseModel, Field

from calibration.stats.alternative_annotator import EXPERT_EPSILON, AnnotatorTest, alternative_annotator_test
from judgegov.base.db import any_of
from review.calls.queries import heard_votes
from review.judges.judgments import stable_verdict
from review.judges.models import Judge, Judgment
from review.labels.by_criterion import criterion_verdict
from review.labels.models import Rating, Review
from review.routing.models import Routing

MOST_CASES = 20_000
Sample = Literal["audits", "imported", "escalations"]
SAMPLES: dict[Sample, str] = {"audits": "Blind audits", "imported": "Imported labels", "escalations": "Escalations"}


class AnnotatorResult(BaseModel):
    judge: str
    sample: Sample
    cases: int = Field(description="With this judge's judgments and two or more ratings.")
    could_replace: bool | None = Field(description="Null when fewer than three raters have 30 such cases.")
    test: AnnotatorTest


def could_judge_replace_a_rater(
    judge: Judge, sample: Sample | None = None, epsilon: float = EXPERT_EPSILON
) -> AnnotatorResult:
    """The samples are never pooled. Unless one is named, the largest is used, and escalations only as a last resort."""
    if sample is None:
        sizes = {name: _reviews(judge, name)[:MOST_CASES].count() for name in get_args(Sample)}
        sample = max(sizes, key=lambda name: min(sizes[name], 0.5) if name == "escalations" else sizes[name])
    newest = _reviews(judge, sample).order_by("-id").values_list("case_id", "id")[:MOST_CASES]
    reviews = dict(reversed(list(newest)))
    given = Rating.objects.filter(
        any_of("review_id", reviews.values()), is_adjudication=False, amendment=None, verdict__isnull=False
    )
    ratings: dict[int, dict[str, str]] = defaultdict(dict)
    for row in given.values("review_id", "rater_name", "verdict", "scores_a", "failed_a", "is_adjudication"):
        if verdict := criterion_verdict(judge.table.criteria[0], [row]) if judge.criterion else row["verdict"]:
            ratings[row["review_id"]][row["rater_name"]] = verdict
    votes = heard_votes(judge, reviews)
    cases = [
        (stable_verdict(votes[case]), ratings[review])
        for case, review in reviews.items()
        if len(ratings[review]) > 1 and case in votes
    ]
    test = alternative_annotator_test(cases, epsilon)
    return AnnotatorResult(
        judge=judge.name, sample=sample, cases=len(cases), could_replace=test.could_replace, test=test
    )


def _reviews(judge: Judge, sample: Sample) -> QuerySet[Review]:
    drawn = Q(Exists(Routing.objects.filter(case=OuterRef("case"), audit_review=OuterRef("pk"))))
    wanted = {
        "audits": drawn,
        "imported": Q(kind=Review.Kind.IMPORTED, case__suite_answer=None),
        "escalations": Q(kind=Review.Kind.ESCALATION, case__routing__is_traffic=True) & ~drawn,
    }
    judged = Exists(Judgment.objects.filter(case=OuterRef("case"), judge=judge, run=None))
    second_rating = Rating.objects.filter(review=OuterRef("pk"), is_adjudication=False, amendment=None)[1:]
    rated = Q(Exists(second_rating), state__in=[Review.State.ADJUDICATION, Review.State.RESOLVED])
    return Review.objects.filter(wanted[sample], rated, judged, workspace=judge.workspace_id)
