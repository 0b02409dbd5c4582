"""Routed cases with what people said of them, and how each came to be labelled."""

from typing import Any

from django.db import models
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value, When

from judgegov.base.access.models import Workspace
from review.labels.models import Review
from review.labels.reasons import Reason
from review.routing.models import Routing

# Nothing but its grant keeps the judge from deciding such a case.
RULES_ALLOW = Q(reasons__contained_by=[Reason.NO_AUTHORITY.value], judge_verdict__isnull=False)
DRAWN = Q(draw__lt=F("audit_probability"))

# Of the sampled cases only those drawn for audit have a label that counts; of the others, all may.
SAMPLED, ESCALATED, IMPORTED = "sampled", "escalated", "imported"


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
