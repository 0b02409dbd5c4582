"""Cases by their traits, and the counts of them that only pages show."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

import orjson
from django.db import models
from django.db.models import Count, Min, Q, QuerySet, Value, When
from django.utils import timezone

from calibration.stats.certification import CONFIDENCE_GRID
from calibration.trust.basis import Basis
from calibration.trust.changes import EVIDENCE
from calibration.trust.labels import RULES_ALLOW, flag
from calibration.trust.models import BlockCount, Total
from calibration.trust.tallies import KeptCount, rows_of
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
)
_NAME = "traffic"


def is_small(workspace: Workspace) -> bool:
    return Routing.objects.filter(workspace=workspace)[: INLINE_CASES + 1].count() <= INLINE_CASES


def with_traits(basis: Basis) -> QuerySet[Any]:
    bands = [When(confidence__gte=least, then=Value(least)) for least in CONFIDENCE_GRID]
    band = models.Case(*bands, output_field=models.FloatField())
    return basis.routings().annotate(confidence_band=band, rules_allow=flag(RULES_ALLOW))


class _Traffic(KeptCount):
    sums = 2

    def __init__(self, basis: Basis) -> None:
        self.basis, self.since = basis, timezone.now() - RECENT
        self.recent = Q(RULES_ALLOW, routed_at__gt=self.since)
        sums = {
            "recent": Count("pk", filter=self.recent),
            "standing": Count("decision__grant", filter=Q(audit_review=None)),
        }
        super().__init__(basis.workspace, _NAME, with_traits(basis).values_list(*TRAITS).annotate(**sums), basis.key)

    def routings(self) -> QuerySet[Routing]:
        return self.basis.routings()

    def earliest(self) -> Any:
        return Min("routed_at", filter=self.recent)

    def lapsed(self) -> Iterable[int]:
        return self.kept.filter(earliest__lte=self.since).values_list("block", flat=True)


def count_standing(basis: Basis) -> Counter[Traits]:
    """The cases on which the judge's own decision stands unaudited. It also brings `weekly_cases` up to date."""
    return Counter({Traits(*traits): standing for *traits, _, standing in _Traffic(basis).rows() if standing})


def weekly_cases(workspace: Workspace) -> dict[Traits, float]:
    """Recent cases a week that the rules would let the judge decide, as last counted."""
    now = timezone.now()
    weeks = min(max(now - (first_routed(workspace) or now), WEEK), RECENT) / WEEK
    groups = Total.objects.filter(workspace=workspace, name=_NAME).values_list("groups", flat=True).first()
    rows = rows_of(orjson.loads(groups or "{}"))
    return {Traits(*traits): recent / weeks for *traits, recent, _ in rows if recent}


def first_routed(workspace: Workspace) -> datetime | None:
    """Where the evidence starts, as last counted."""
    return BlockCount.objects.filter(workspace=workspace, name=EVIDENCE).aggregate(at=Min("earliest"))["at"]
