"""Routed cases with what people said of them, and how each came to be labelled."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import models
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Value, When

from calibration.gold.queries import find_version, require_unsealed, usable_cases
from calibration.stats.pass_rate import Alike
from judgegov.base.access.models import Workspace
from review.labels.models import Review
from review.labels.reasons import Reason
from review.routing.models import Routing

# Nothing but its grant keeps the judge from deciding such a case.
RULES_ALLOW = Q(reasons__contained_by=[Reason.NO_AUTHORITY.value], judge_verdict__isnull=False)
DRAWN = Q(draw__lt=F("audit_probability"))
# Of the sampled cases only those drawn for audit have a label that counts; of the others, all may.
SAMPLED, ESCALATED, IMPORTED = "sampled", "escalated", "imported"
MOST_CASES = 5000


def flag(condition: Q) -> models.Case:
    return models.Case(When(condition, then=True), default=False)


def with_labels(workspace: Workspace) -> QuerySet[Any]:
    """Routings with their `stratum`, and in `people` the verdict that may stand for it."""
    imported = Review.objects.filter(workspace=workspace, case=OuterRef("case"), kind=Review.Kind.IMPORTED)
    stratum = models.Case(
        When(Exists(imported), then=Value(IMPORTED)),
        When(Q(reasons=[]) | RULES_ALLOW & ~Q(turn=""), then=Value(SAMPLED)),
        default=Value(ESCALATED),
    )
    people = models.Case(
        When(Q(decision__resolution__isnull=False) & (DRAWN | ~Q(stratum=SAMPLED)), then=F("decision__outcome")),
        When(DRAWN, then=F("audit_review__resolution__verdict")),
    )
    return Routing.objects.filter(workspace=workspace).annotate(stratum=stratum).annotate(people=people)


class LabelGroup(NamedTuple):
    """What the pass rate needs to know of a routed case."""

    stratum: str
    allowed: bool
    probability: float
    drawn: bool
    judge: str | None
    people: str | None
    weight: float

    def alike(self, success: str = "pass", cases: int = 1, question: Hashable = None) -> Alike:
        passed = None if self.people is None else self.people == success
        if self.stratum == IMPORTED:
            return Alike(IMPORTED, True, passed, self.weight, cases, question)
        # Whether a case waited for the judge's authority depends on its draw, so that must not set it apart.
        stratum = self.allowed, self.judge and self.judge == success, self.probability
        return Alike(stratum, self.drawn, passed, self.weight, cases, question)


def label_groups(routings: QuerySet[Any], *first: str) -> QuerySet[Any]:
    """Rows of `with_labels`: the columns `first`, then those of a `LabelGroup`."""
    columns = ("stratum", "allowed", "audit_probability", "drawn", "judge_verdict", "people", "case__weight")
    return routings.annotate(allowed=flag(RULES_ALLOW), drawn=flag(DRAWN)).values_list(*first, *columns)


# Labelled cases to replay a policy over, each weighted by how many it stands for.


class LabelledCase(NamedTuple):
    verdict: str
    weight: float


@dataclass(frozen=True)
class History:
    source: str
    cases: dict[int, LabelledCase]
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
    weighted = {case: LabelledCase(verdict, sizes[_key(*own)] / labelled[_key(*own)]) for case, verdict, *own in rows}
    return History("traffic", weighted, sum(size for key, size in sizes.items() if key not in labelled))


def _key(stratum: str, probability: float) -> object:
    return probability if stratum == SAMPLED else stratum


def gold_history(workspace: Workspace, name: str) -> History:
    version = find_version(workspace, name)
    require_unsealed(version.gold_set)
    rows = usable_cases(version).order_by("-case").values_list("case", "verdict")[:MOST_CASES]
    source = f"{version.gold_set.purpose} set {version}"
    return History(source, {case: LabelledCase(verdict, 1.0) for case, verdict in rows})
