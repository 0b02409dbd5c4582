from typing import Any

from django.db import connection
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from review.cases.models import Case, readable
from review.judges.queries import auto_pass
from review.labels.models import UNFINISHED, Review
from review.labels.reasons import OUTAGE_REASONS, WANT_OF_A_VERDICT
from review.routing.models import Routing


def traffic(workspace: Workspace) -> QuerySet[Case]:
    return Case.objects.filter(workspace=workspace, origin=Case.Origin.TRAFFIC)


def status(workspace: Workspace) -> dict[str, Any]:
    counts = traffic(workspace).aggregate(
        cases=Count("id"),
        decided_by_judge=Count("routing__decision__grant"),
        decided_by_people=Count("routing__decision__resolution"),
    )
    with connection.cursor() as cursor:  # The ORM can't group by the items of an array.
        cursor.execute(
            f"SELECT reason, count(*) FROM {Routing._meta.db_table}, unnest(reasons_ever) reason"
            " WHERE workspace_id = %s GROUP BY 1 ORDER BY 2 DESC, 1",
            [workspace.pk],
        )
        reasons = dict(cursor.fetchall())
    pending = counts["cases"] - counts["decided_by_judge"] - counts["decided_by_people"]
    return {**counts, "pending": pending, "reasons": reasons, "auto_pass": auto_pass(workspace)}


def _pending(workspace: Workspace) -> QuerySet[Routing]:
    return Routing.objects.filter(readable(timezone.now(), "case__"), workspace=workspace, decision=None)


def _unrated(workspace: Workspace) -> QuerySet[Routing]:
    reviews = Review.objects.filter(case=OuterRef("case"))
    waiting = reviews.filter(kind=Review.Kind.ESCALATION, state=Review.State.OPEN)
    touched = reviews.filter(Q(ratings__isnull=False) | Q(kind=Review.Kind.RECALL))
    return _pending(workspace).filter(Exists(waiting), ~Exists(touched))


def held_by_outage(workspace: Workspace) -> QuerySet[Routing]:
    """Cases that wait for people only for want of a verdict or a grant, and that nobody has rated."""
    return _unrated(workspace).filter(reasons__contained_by=[reason.value for reason in OUTAGE_REASONS])


def wanting_verdict(workspace: Workspace) -> QuerySet[Routing]:
    """Unrated cases that went to people for a reason that one more verdict could end."""
    return _unrated(workspace).filter(reasons__overlap=[reason.value for reason in WANT_OF_A_VERDICT])


def since_restart(routings: QuerySet[Routing], workspace: Workspace) -> QuerySet[Routing]:
    """Whether to rely on verdicts from before a restart is for an owner to say."""
    restart = workspace.suspensions.exclude(lifted_at=None).order_by("id").last()
    return routings.filter(routed_at__gte=restart.lifted_at) if restart else routings


def stalled(workspace: Workspace) -> QuerySet[Routing]:
    """Cases that stay pending until an owner reopens them."""
    reviews = Review.objects.filter(case=OuterRef("case")).real()
    inconclusive = reviews.filter(state=Review.State.RESOLVED, resolution__verdict=None)
    return _pending(workspace).filter(Exists(inconclusive), ~Exists(reviews.filter(state__in=UNFINISHED)))
