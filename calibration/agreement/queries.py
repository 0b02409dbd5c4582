from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import combinations
from typing import Any, NamedTuple

from django.db.models import Aggregate, Count, Exists, F, FloatField, OuterRef, Q, QuerySet
from django.db.models.fields.json import KeyTransform

from calibration.agreement.models import ConsensusTask, Dimension
from calibration.agreement.ratings import Panel, original_ratings, score_patterns, verdict_panels
from calibration.stats.agreement import RESAMPLES, Agreement, cohen_kappa, measure_agreement
from calibration.stats.rates import Rate, rate
from judgegov.access.models import Workspace
from review.labeling.models import Rating, Review

SliceKey = tuple[str, str]
OVERALL: SliceKey = (Dimension.OVERALL.value, "")


class RaterPair(NamedTuple):
    first: str
    second: str
    kappa: float | None
    agreement: Rate


class RaterRecord(NamedTuple):
    name: str
    ratings: int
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


def rater_pairs(panels: Sequence[Panel]) -> list[RaterPair]:
    tables: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for panel in panels:
        for (first, one), (second, other) in combinations(zip(panel.raters, panel.verdicts, strict=True), 2):
            tables[first, second][one, other] += panel.cases
    return [
        RaterPair(*names, cohen_kappa(table), rate(sum(table[key] for key in table if key[0] == key[1]), table.total()))
        for names, table in sorted(tables.items())
    ]


def rater_records(workspace: Workspace) -> list[RaterRecord]:
    """A rating is overturned when its review ended in another verdict. One that stood alone can't be."""
    ended = Q(review__resolution__verdict__isnull=False, review__raters__gt=1)
    rows = original_ratings(workspace).values("rater_name")
    rows = rows.annotate(
        given=Count("id"),
        ended=Count("id", filter=ended),
        upheld=Count("id", filter=ended & Q(verdict=F("review__resolution__verdict"))),
        median=Median("seconds"),
    )
    return [
        RaterRecord(row["rater_name"], row["given"], rate(row["ended"] - row["upheld"], row["ended"]), row["median"])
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
