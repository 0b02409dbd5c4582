from typing import Any

from django.db.models import Count, Exists, Func, OuterRef, Q, QuerySet, TextField
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can, people_who_can
from judgegov.base.errors import Refused
from judgegov.base.policies.queries import current
from review.authority.state import Authority
from review.cases.models import Case, readable
from review.cases.slices import Slice, steps_up_to
from review.labels.models import UNFINISHED, Review
from review.labels.reasons import OUTAGE_REASONS, WANT_OF_A_VERDICT, Reason
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy


def traffic(workspace: Workspace) -> QuerySet[Case]:
    return Case.objects.filter(workspace=workspace, origin=Case.Origin.TRAFFIC)


def status(workspace: Workspace) -> dict[str, Any]:
    counts = traffic(workspace).aggregate(
        cases=Count("id"),
        decided_by_judge=Count("routing__decision__grant"),
        decided_by_people=Count("routing__decision__resolution"),
    )
    by_reason = (
        Routing.objects.traffic()
        .filter(workspace=workspace)
        .annotate(reason=Func("reasons_ever", function="unnest", output_field=TextField()))
    )
    reasons = dict(by_reason.values_list("reason").annotate(cases=Count("pk")).order_by("-cases", "reason"))
    pending = counts["cases"] - counts["decided_by_judge"] - counts["decided_by_people"]
    return {**counts, "pending": pending, "reasons": reasons, "auto_pass": Authority(workspace).state}


def require_other_raters(actor: Actor, workspace: Workspace) -> None:
    """Before someone sends people a case whose verdict they have seen."""
    others = people_who_can(Ability.RATE, workspace).exclude(pk=actor.user_id or 0)
    if can(actor, Ability.RATE, workspace) and others.count() < current(workspace, RoutingPolicy).raters:
        raise Refused("You have seen these verdicts and can't rate them, which leaves too few reviewers.")


def _pending(workspace: Workspace) -> QuerySet[Routing]:
    return Routing.objects.filter(readable(timezone.now(), "case__"), workspace=workspace, decision=None)


def _unrated(workspace: Workspace) -> QuerySet[Routing]:
    reviews = Review.objects.filter(case=OuterRef("case"))
    waiting = reviews.filter(kind=Review.Kind.ESCALATION, state=Review.State.OPEN)
    touched = reviews.filter(Q(ratings__isnull=False) | Q(kind__in=[Review.Kind.RECALL, Review.Kind.CHOSEN]))
    unasked = Q(is_watched=True) | Q(is_traffic=False)
    return _pending(workspace).filter(Q(Exists(waiting)) | unasked, ~Exists(touched))


def left_undecided(workspace: Workspace) -> QuerySet[Routing]:
    """Cases that were only watched, and that nobody is asked about."""
    asked = Review.objects.real().filter(case=OuterRef("case")).exclude(state=Review.State.CANCELLED)
    return _pending(workspace).filter(~Exists(asked), is_watched=True)


def held_by_outage(workspace: Workspace) -> QuerySet[Routing]:
    """Cases that wait for people only for want of a verdict or a grant, and that nobody has rated."""
    return _unrated(workspace).filter(reasons__contained_by=[reason.value for reason in OUTAGE_REASONS])


def wanting_verdict(workspace: Workspace, *, on_steps: bool = False) -> QuerySet[Routing]:
    """Unrated cases that went to people for a reason that one more verdict could end, an adviser's included."""
    reasons = [*WANT_OF_A_VERDICT, Reason.NO_AUTHORITY] if on_steps else WANT_OF_A_VERDICT
    return _unrated(workspace).filter(reasons__overlap=[reason.value for reason in reasons])


def stalled(workspace: Workspace) -> QuerySet[Routing]:
    """Cases that stay pending until an owner reopens them."""
    reviews = Review.objects.filter(case=OuterRef("case")).real()
    inconclusive = reviews.filter(state=Review.State.RESOLVED, resolution__verdict=None)
    return _pending(workspace).filter(Exists(inconclusive), ~Exists(reviews.filter(state__in=UNFINISHED)))


def within(slice_: Slice) -> Q:
    """For routings, what `Traits.within` says of a case, with the two dimensions that only recalls have."""
    conditions = {
        "domain": lambda value: Q(case__domain=value),
        "release": lambda value: Q(case__release=value),
        "impact": lambda value: Q(case__impact=value),
        "hard_type": lambda value: Q(case__hard_types__contains=[value]) if value else Q(case__hard_types=[]),
        "length": lambda value: Q(length=value),
        "lineage": lambda value: Q(lineages__contains=[value]) if value else Q(lineages=[]),
        "confidence": lambda value: Q(confidence__gte=float(value)),
        "step": lambda value: Q(steps__overlap=steps_up_to(value)),
        "generator": lambda value: Q(case__model_a=value) | Q(case__model_b=value),
        "outcome": lambda value: Q(decision__outcome=value),
        "verdict": lambda value: Q(judge_verdict=value),
    }
    return Q(*(conditions[dimension](value) for dimension, value in slice_.items()), pk__isnull=False)
