"""Cases by their traits, and the counts of them that only pages show."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import models
from django.db.models import Count, Min, Q, QuerySet, Value, When
from django.utils import timezone

from calibration.stats.certification import CONFIDENCE_GRID
from calibration.trust.basis import Basis
from calibration.trust.labels import RULES_ALLOW, flag
from calibration.trust.models import Summary
from judgegov.base.access.models import Workspace
from review.cases.slices import Traits
from review.routing.models import Routing

WEEK, RECENT = timedelta(days=7), timedelta(days=28)
# Up to this many cases a page computes its own figures.
INLINE_CASES = 5000
TRAITS = (
    "case__domain",
    "case__impact",
    "case__hard_types",
    "length",
    "lineages",
    "confidence_band",
    "judge_verdict",
    "case__release",
    "steps",
)


def is_small(workspace: Workspace) -> bool:
    return Routing.objects.filter(workspace=workspace)[: INLINE_CASES + 1].count() <= INLINE_CASES


def with_traits(basis: Basis) -> QuerySet[Any]:
    bands = [When(confidence__gte=least, then=Value(least)) for least in CONFIDENCE_GRID]
    band = models.Case(*bands, output_field=models.FloatField())
    return basis.routings().annotate(confidence_band=band, rules_allow=flag(RULES_ALLOW))


def traits_of(values: Sequence[Any]) -> Traits:
    return Traits(*(tuple(value) if isinstance(value, list) else value for value in values))  # type: ignore[arg-type]


def count_traffic(basis: Basis) -> tuple[Counter[Traits], dict[Traits, float]]:
    """The judge's decisions that stand unaudited, and the recent cases a week that the rules would let it decide."""
    now = timezone.now()
    first = basis.routings().aggregate(at=Min("routed_at"))["at"]
    weeks = min(max(now - (first or now), WEEK), RECENT) / WEEK
    counts = {
        "recent": Count("pk", filter=Q(RULES_ALLOW, routed_at__gt=now - RECENT)),
        "standing": Count("decision__grant", filter=Q(audit_review=None)),
    }
    rows = with_traits(basis).values_list(*TRAITS).annotate(**counts).order_by(*TRAITS)
    return (
        Counter({traits_of(traits): standing for *traits, _, standing in rows if standing}),
        {traits_of(traits): recent / weeks for *traits, recent, _ in rows if recent},
    )


def weekly_cases(workspace: Workspace) -> dict[Traits, float]:
    """As last counted."""
    stored = Summary.objects.values_list("weekly", flat=True).get(workspace=workspace)
    return {traits_of(traits): cases for traits, cases in stored}
