"""Routed cases with what people said of them, and how each came to be labelled."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple, Self

from django.db import models
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Value, When, Window
from django.db.models.functions import RowNumber

from calibration.gold.queries import find_version, require_unsealed, usable_cases
from calibration.stats.pass_rate import Alike, Stratum, stratify
from calibration.stats.weighted import Answered, Waiting, WeightedShare, share_with_backlog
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
        When(Q(reasons=[]) | Q(is_watched=True) | RULES_ALLOW & ~Q(turn=""), then=Value(SAMPLED)),
        default=Value(ESCALATED),
    )
    people = models.Case(
        When(Q(decision__resolution__isnull=False) & (DRAWN | ~Q(stratum=SAMPLED)), then=F("decision__outcome")),
        When(DRAWN, then=F("audit_review__resolution__verdict")),
    )
    return Routing.objects.traffic().filter(workspace=workspace).annotate(stratum=stratum).annotate(people=people)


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
    weight: float = 1.0
    without_backlog: float = 1.0  # Its weight if the cases that wait for a label stand for themselves.


@dataclass(frozen=True)
class History:
    source: str
    cases: dict[int, LabelledCase]
    waiting: dict[int, float] = field(default_factory=dict)
    """Cases that were put to people and have no label, with their weights."""
    unrepresented: int = 0
    """Cases of a kind that has no label at all. Those among `waiting` stand for them."""

    @cached_property
    def weights(self) -> dict[int, float]:
        """Of the labelled and the waiting cases together, for figures that need no label."""
        return {case: label.without_backlog for case, label in self.cases.items()} | self.waiting

    def without(self, case_ids: Collection[int]) -> Self:
        cases = {case: label for case, label in self.cases.items() if case not in case_ids}
        waiting = {case: weight for case, weight in self.waiting.items() if case not in case_ids}
        return replace(self, cases=cases, waiting=waiting)

    def error_share(
        self, among: Mapping[int, float], wrong: Container[int], may_be_wrong: Container[int]
    ) -> WeightedShare:
        """`among` says how much of each case counts. Of the waiting ones, only `may_be_wrong` could be errors."""
        labelled = Counter((case in wrong, self.cases.get(case), part) for case, part in among.items() if part)
        answered = [
            Answered(is_wrong, label.without_backlog, label.weight, part * cases)
            for (is_wrong, label, part), cases in labelled.items()
            if label
        ]
        unlabelled = self.waiting.keys() & among.keys()
        alike = Counter((case in may_be_wrong, self.waiting[case], among[case]) for case in unlabelled)
        waiting = [
            Waiting(event, weight, part * cases)
            for (may_be, weight, part), cases in alike.items()
            for event in {False, may_be}
        ]
        return share_with_backlog(answered, waiting)


def traffic_history(workspace: Workspace) -> History:
    """The newest labelled traffic. A case stands for its stratum's unlabelled ones: 1/p once all audits are done."""
    # People reach the cases that take turns in the order of their draws, so the drawn ones are a fair sample.
    by_draw = Q(stratum=SAMPLED) | Q(stratum=ESCALATED) & ~Q(turn="")
    routings = with_labels(workspace).annotate(
        probability=models.Case(When(by_draw, then="audit_probability"), default=1.0),
        drawn=flag(Q(draw__lt=F("probability"))),
        answered=flag(Q(people__isnull=False)),
    )
    newest = routings.filter(people__isnull=False).order_by("-case")
    rows = list(newest.values_list("case", "people", "drawn", "stratum", "probability")[:MOST_CASES])
    if len(rows) == MOST_CASES:
        routings = routings.filter(case__gte=rows[-1][0])
    counts = routings.values_list("drawn", "answered", "stratum", "probability").annotate(Count("pk"))
    groups = (Alike(tuple(key), drawn, answered or None, cases=cases) for drawn, answered, *key, cases in counts)
    strata: dict[Any, Stratum] = {each.groups[0].stratum: each for each in stratify(groups)}
    labelled = {
        case: LabelledCase(verdict, stratum.size / stratum.labelled, stratum.size / stratum.asked)
        for case, verdict, drawn, *key in rows
        if (stratum := strata[tuple(key)]).takes_all or drawn
    }
    waiting = _waiting(routings, strata)
    return History("traffic", labelled, waiting, sum(each.size for each in strata.values() if not each.labelled))


def _waiting(routings: QuerySet[Any], strata: Mapping[Any, Stratum]) -> dict[int, float]:
    """The cases that lack their label, with their weights. A large backlog is read through a random part of it."""
    if all(each.asked == each.labelled for each in strata.values()):
        return {}
    most, alike = ceil(MOST_CASES / len(strata)), ("answered", "drawn", "stratum", "probability")
    # In one pass. PostgreSQL can't estimate a filter on these columns, and planned one as a loop that took 13 s.
    first = routings.alias(place=Window(RowNumber(), partition_by=alike, order_by="draw")).filter(place__lte=most)
    parts = defaultdict(list)
    for case, answered, drawn, *key in first.order_by("draw").values_list("case", *alike):
        if not answered and (drawn or strata[tuple(key)].takes_all):
            parts[tuple(key)].append(case)
    waiting: dict[int, float] = {}
    for key, part in parts.items():
        stratum, part = strata[key], part[:most]
        waiting |= dict.fromkeys(part, stratum.size / stratum.asked * (stratum.asked - stratum.labelled) / len(part))
    return waiting


def gold_history(workspace: Workspace, name: str) -> History:
    version = find_version(workspace, name)
    require_unsealed(version.gold_set)
    rows = usable_cases(version).order_by("-case").values_list("case", "verdict")[:MOST_CASES]
    source = f"{version.gold_set.purpose} set {version}"
    return History(source, {case: LabelledCase(verdict) for case, verdict in rows})
