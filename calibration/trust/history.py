"""Labelled cases to replay a policy over, each weighted by how many it stands for."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count

from calibration.gold.queries import find_version, require_unsealed, usable_cases
from calibration.trust.labels import SAMPLED, with_labels
from judgegov.base.access.models import Workspace

MOST_CASES = 5000


class Labelled(NamedTuple):
    verdict: str
    weight: float


@dataclass(frozen=True)
class History:
    source: str
    cases: dict[int, Labelled]
    unrepresented: int = 0
    """Cases of a kind that has no label at all."""


def traffic_history(workspace: Workspace) -> History:
    """The newest labelled traffic. A case stands for its stratum's unlabelled ones: 1/p once all audits are done."""
    routings = with_labels(workspace)
    newest = routings.filter(people__isnull=False).order_by("-case")
    rows = list(newest.values_list("case", "people", "stratum", "audit_probability")[:MOST_CASES])
    if len(rows) == MOST_CASES:
        routings = routings.filter(case__gte=rows[-1][0])
    sizes: Counter[object] = Counter()
    for stratum, probability, cases in routings.values_list("stratum", "audit_probability").annotate(Count("pk")):
        sizes[_key(stratum, probability)] += cases
    labelled = Counter(_key(*row[2:]) for row in rows)
    weighted = {case: Labelled(verdict, sizes[_key(*own)] / labelled[_key(*own)]) for case, verdict, *own in rows}
    return History("traffic", weighted, sum(size for key, size in sizes.items() if key not in labelled))


def _key(stratum: str, probability: float) -> object:
    return probability if stratum == SAMPLED else stratum


def gold_history(workspace: Workspace, name: str) -> History:
    version = find_version(workspace, name)
    require_unsealed(version.gold_set)
    rows = usable_cases(version).order_by("-case").values_list("case", "verdict")[:MOST_CASES]
    source = f"{version.gold_set.purpose} set {version}"
    return History(source, {case: Labelled(verdict, 1.0) for case, verdict in rows})
