"""The original ratings of finished reviews, grouped in the database so that few rows come back."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import F, QuerySet

from judgegov.base.access.models import Workspace
from review.cases.models import Case
from review.criteria.queries import published_versions
from review.labels.models import Rating, Review


class Panel(NamedTuple):
    """Cases of one domain and hard types that the same people gave the same verdicts."""

    domain: str
    hard_types: list[str]
    raters: list[str]
    verdicts: list[str]
    cases: int


def original_ratings(workspace: Workspace) -> QuerySet[Rating]:
    """First answers only. Open reviews stay out, so that no figure tells a rater what another said."""
    ratings = Rating.objects.filter(review__workspace=workspace, amends=None, is_adjudication=False)
    return (
        ratings.exclude(verdict=None).exclude(review__kind=Review.Kind.CHECK).exclude(review__state=Review.State.OPEN)
    )


def verdict_panels(workspace: Workspace, since: datetime | None = None) -> list[Panel]:
    rows = _query(
        workspace,
        since,
        f"""SELECT c.domain, c.hard_types, raters, verdicts, count(*)
        FROM (
            SELECT case_id, array_agg(rater_name ORDER BY rater_name) raters,
                array_agg(verdict ORDER BY rater_name) verdicts
            FROM first_ratings GROUP BY case_id HAVING count(*) > 1
        ) rated JOIN {Case._meta.db_table} c ON c.id = rated.case_id
        GROUP BY 1, 2, 3, 4""",
    )
    return [Panel(*row) for row in rows]


def score_patterns(workspace: Workspace, since: datetime | None = None) -> dict[str, Counter[tuple[float, ...]]]:
    """By criterion, the scores that each answer received. Scores on a scale that has since changed stay out."""
    scales: dict[str, tuple[int, int]] = {}
    comparable = []
    for version in published_versions(workspace):
        for criterion in version.table.criteria:
            if scales.setdefault(criterion.key, criterion.scale) == criterion.scale:
                comparable.append(f"{version.pk} {criterion.key}")
    rows = _query(
        workspace,
        since,
        """SELECT key, scores, count(*)
        FROM (
            SELECT score.key, array_agg(score.value::float8 ORDER BY score.value::float8) scores
            FROM first_ratings, LATERAL (VALUES ('a', scores_a), ('b', scores_b)) answer(side, given),
                jsonb_each(nullif(answer.given, 'null')) score
            WHERE version_id || ' ' || score.key = ANY(%s)
            GROUP BY case_id, answer.side, score.key HAVING count(*) > 1
        ) scored GROUP BY 1, 2""",
        comparable,
    )
    patterns: dict[str, Counter[tuple[float, ...]]] = defaultdict(Counter)
    for key, scores, answers in rows:
        patterns[key][tuple(scores)] += answers
    return {key: patterns[key] for key in scales if key in patterns}


def _query(workspace: Workspace, since: datetime | None, select: str, *params: Any) -> list[Any]:
    """Run `select` over `first_ratings`: each person's first rating of each case."""
    ratings = original_ratings(workspace)
    if since:
        ratings = ratings.filter(created_at__gt=since)
    first = (
        ratings.annotate(case_id=F("review__case_id"), version_id=F("review__criteria_id"))
        .order_by("case_id", "rater_name", "id")
        .distinct("case_id", "rater_name")
        .values("case_id", "version_id", "rater_name", "verdict", "scores_a", "scores_b")
    )
    sql, first_params = first.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"WITH first_ratings AS ({sql}) {select}", [*first_params, *params])
        return cursor.fetchall()
