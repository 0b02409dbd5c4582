"""The original ratings of finished reviews, grouped in the database so that few rows come back."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import combinations
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Aggregate, Count, Exists, F, FloatField, OuterRef, Prefetch, Q, QuerySet
from django.db.models.fields.json import KeyTransform
from pydantic import BaseModel, Field

from calibration.agreement.models import ConsensusTask, Dimension
from calibration.stats.agreement import RESAMPLES, Agreement, cohen_kappa, measure_agreement
from calibration.stats.rates import Rate, rate
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from review.cases.models import Case
from review.criteria.queries import published_versions
from review.labels.blindness import masked
from review.labels.models import Rating, Review

SliceKey = tuple[str, str]
OVERALL: SliceKey = (Dimension.OVERALL.value, "")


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
    return ratings.real().exclude(verdict=None).exclude(review__state=Review.State.OPEN)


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
    """Run `select` over `first_ratings`: each person's first rating of each case.

    In SQL, since the ORM can't group or join the rows of a DISTINCT ON.
    """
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


class PairAgreement(BaseModel):
    raters: tuple[str, str]
    kappa: float | None
    raw_agreement: Rate


class RaterFigures(BaseModel):
    name: str
    ratings: int
    split: Rate = Field(description="Of their ratings in reviews with several raters, those that went to adjudication.")
    overturned: Rate
    median_seconds: float | None


class Median(Aggregate):
    template = "percentile_cont(0.5) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


def open_low_consensus_slices(workspace: Workspace) -> list[ConsensusTask]:
    """Call `actions.open_tasks` first where the newest ratings must count."""
    return list(ConsensusTask.objects.filter(workspace=workspace, closed_at=None).order_by("id"))


def latest_tasks(workspace: Workspace) -> dict[SliceKey, ConsensusTask]:
    tasks = ConsensusTask.objects.filter(workspace=workspace).order_by("id")
    return {(task.dimension, task.value): task for task in tasks}


def measure_slices(
    workspace: Workspace,
    *,
    since: datetime | None = None,
    resamples: int = RESAMPLES,
    panels: Sequence[Panel] | None = None,
) -> dict[SliceKey, Agreement]:
    """Agreement on verdicts overall and by domain and hard type, and on each criterion's scores."""
    verdicts: dict[SliceKey, Counter[tuple[str, ...]]] = defaultdict(Counter, {OVERALL: Counter()})
    for panel in verdict_panels(workspace, since) if panels is None else panels:
        keys = [OVERALL, *((Dimension.HARD_TYPE.value, name) for name in set(panel.hard_types))]
        if panel.domain:
            keys.append((Dimension.DOMAIN.value, panel.domain))
        for key in keys:
            verdicts[key][tuple(sorted(panel.verdicts))] += panel.cases
    measured = {key: measure_agreement(verdicts[key], "nominal", resamples=resamples) for key in sorted(verdicts)}
    for criterion, patterns in score_patterns(workspace, since).items():
        measured[Dimension.CRITERION.value, criterion] = measure_agreement(patterns, "ordinal", resamples=resamples)
    return measured


def rater_pairs(panels: Sequence[Panel]) -> list[PairAgreement]:
    tables: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for panel in panels:
        for (first, one), (second, other) in combinations(zip(panel.raters, panel.verdicts, strict=True), 2):
            tables[first, second][one, other] += panel.cases
    return [
        PairAgreement(
            raters=names,
            kappa=cohen_kappa(table),
            raw_agreement=rate(sum(table[key] for key in table if key[0] == key[1]), table.total()),
        )
        for names, table in sorted(tables.items())
    ]


def rater_records(workspace: Workspace) -> list[RaterFigures]:
    """A rating is overturned when its review ended in another verdict. One that stood alone can't be."""
    shared = Q(review__raters__gt=1) & ~Q(review__state=Review.State.CANCELLED)
    ended = shared & Q(review__resolution__verdict__isnull=False)
    rows = original_ratings(workspace).values("rater_name")
    rows = rows.annotate(
        given=Count("id"),
        shared=Count("id", filter=shared),
        unanimous=Count("id", filter=shared & Q(review__resolution__kind="consensus")),
        ended=Count("id", filter=ended),
        upheld=Count("id", filter=ended & Q(verdict=F("review__resolution__verdict"))),
        median=Median("seconds"),
    )
    return [
        RaterFigures(
            name=row["rater_name"],
            ratings=row["given"],
            split=rate(row["shared"] - row["unanimous"], row["shared"]),
            overturned=rate(row["ended"] - row["upheld"], row["ended"]),
            median_seconds=row["median"],
        )
        for row in rows.order_by("-given", "rater_name")
    ]


def split_reviews(workspace: Workspace) -> QuerySet[Review]:
    """Reviews of cases whose original verdicts differ, however they ended."""
    others = original_ratings(workspace).filter(review__case=OuterRef("review__case"))
    differing = others.exclude(verdict=OuterRef("verdict")).exclude(rater_name=OuterRef("rater_name"))
    split = original_ratings(workspace).filter(Exists(differing))
    return Review.objects.filter(pk__in=split.values("review"))


def scored_apart(workspace: Workspace, criterion: str) -> QuerySet[Review]:
    """Reviews whose raters gave one answer different scores on a criterion."""
    apart = Q()
    scores: dict[str, Any] = {}
    for side in ("scores_a", "scores_b"):
        scores[f"kinds_{side}"] = Count(KeyTransform(criterion, side), distinct=True)
        apart |= Q(**{f"kinds_{side}__gt": 1})
    ratings: QuerySet[Rating, Any] = original_ratings(workspace).values("review").annotate(**scores).filter(apart)
    return Review.objects.filter(pk__in=ratings.values("review"))


def cases_scored_apart(workspace: Workspace, tasks: Sequence[ConsensusTask]) -> set[int]:
    """Cases that people scored differently on a task's criterion. Labels made of scores name no deciding criterion."""
    criteria = (task.value for task in tasks if task.dimension == Dimension.CRITERION)
    return {case for key in criteria for case in scored_apart(workspace, key).values_list("case_id", flat=True)}


def disagreements(actor: Actor, workspace: Workspace, dimension: str = "", value: str = "") -> QuerySet[Review]:
    """The reviews behind a slice's disagreement that this person may see, newest first."""
    reviews = scored_apart(workspace, value) if dimension == Dimension.CRITERION else split_reviews(workspace)
    if dimension == Dimension.DOMAIN:
        reviews = reviews.filter(case__domain=value)
    elif dimension == Dimension.HARD_TYPE:
        reviews = reviews.filter(case__hard_types__contains=[value])
    shown = reviews.filter(case__sealed=False).exclude(masked(actor, workspace, "case"))
    ratings = Prefetch("ratings", original_ratings(workspace).order_by("id"), to_attr="originals")
    return shown.select_related("case", "resolution").prefetch_related(ratings).order_by("-id")
