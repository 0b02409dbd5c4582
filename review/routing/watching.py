"""What becomes of the waiting cases when a workspace starts to only watch, and when it stops."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of
from judgegov.base.errors import Conflict
from judgegov.base.policies.queries import current
from review.cases.queries import lock_cases
from review.labels.models import Rating, Review
from review.labels.reasons import EVEN_WHEN_WATCHING
from review.labels.reviews import cancel_reviews
from review.routing.actions import small_batches
from review.routing.asking import put_to_people
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy
from review.routing.queries import left_undecided
from review.routing.waiting import leave_turns


def on_revision(actor: Actor, workspace: Workspace, policy: RoutingPolicy, **_: Any) -> None:
    if policy.watch_only:
        transaction.on_commit(lambda: _clear_backlog(actor, workspace))


def _unrated_escalations(workspace: Workspace) -> QuerySet[Review]:
    rated = Rating.objects.filter(review=OuterRef("pk"))
    return workspace.reviews.filter(~Exists(rated), kind=Review.Kind.ESCALATION, state=Review.State.OPEN)


def _backlog(workspace: Workspace) -> QuerySet[Routing]:
    # Cases that took turns stay one stratum, or the rated ones would be set apart by their draws.
    waits = Q(Exists(_unrated_escalations(workspace).filter(case=OuterRef("case")))) | ~Q(turn="") & Q(is_watched=False)
    own = Routing.objects.traffic().filter(waits, workspace=workspace)
    return own.exclude(reasons__overlap=[reason.value for reason in EVEN_WHEN_WATCHING])


def _clear_backlog(actor: Actor, workspace: Workspace) -> None:
    """Take back from people what nobody has rated, except the random sample."""
    case_ids = list(_backlog(workspace).order_by("pk").values_list("pk", flat=True))
    for batch in small_batches(case_ids):
        _take_back(actor, workspace, batch)


@transaction.atomic
def _take_back(actor: Actor, workspace: Workspace, case_ids: Sequence[int]) -> None:
    lock_cases(case_ids)
    case_ids = list(_backlog(workspace).filter(any_of("case_id", case_ids)).values_list("pk", flat=True))
    Routing.objects.filter(any_of("case_id", case_ids)).update(is_watched=True)
    leave_turns(case_ids)
    unrated = _unrated_escalations(workspace).filter(any_of("case_id", case_ids))
    is_audit = Exists(Routing.objects.filter(case=OuterRef("case"), audit_review=OuterRef("pk")))
    unrated.filter(is_audit).update(kind=Review.Kind.AUDIT)
    cancel_reviews(list(unrated.values_list("id", flat=True)))
    record(actor, "cases.left_undecided", workspace, case_ids=to_ranges(case_ids))


def send_watched_to_people(*, actor: Actor, workspace: Workspace) -> int:
    """Ask people about the cases that stayed undecided while the workspace only watched. Returns how many."""
    require(actor, Ability.MANAGE, workspace)
    if current(workspace, RoutingPolicy).watch_only:
        raise Conflict("This workspace still only watches. Change that in its routing settings first.")
    case_ids = list(left_undecided(workspace).order_by("pk").values_list("pk", flat=True))
    return sum(_send(actor, workspace, batch) for batch in small_batches(case_ids))


@transaction.atomic
def _send(actor: Actor, workspace: Workspace, case_ids: Sequence[int]) -> int:
    lock_cases(case_ids)
    reasons = dict(left_undecided(workspace).filter(any_of("case_id", case_ids)).values_list("pk", "reasons"))
    opened = put_to_people(workspace, reasons, Review.Kind.ESCALATION, reasons=reasons)
    record(actor, "cases.sent_to_people", workspace, case_ids=to_ranges(opened))
    return len(opened)
