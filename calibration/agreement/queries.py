from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import combinations
from typing import Any

from django.db.models import Aggregate, Count, Exists, F, FloatField, OuterRef, Prefetch, Q, QuerySet
from django.db.models.fields.json import KeyTransform
from pydantic import BaseModel, Field

from calibration.agreement.models import ConsensusTask, Dimension
from calibration.agreement.ratings import Panel, original_ratings, score_patterns, verdict_panels
from calibration.stats.agreement import RESAMPLES, Agreement, cohen_kappa, measure_agreement
from calibration.stats.rates import Rate, rate
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from review.labels.blindness import masked
from review.labels.models import Rating, Review

SliceKey = tuple[str, str]
OVERALL: SliceKey = (Dimension.OVERALL.value, "")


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
