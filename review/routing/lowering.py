"""Bring open reviews down to the policy's number of raters. Ratings that were given all count."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of
from judgegov.base.jobs.actions import start_job
from judgegov.base.jobs.tasks import Work
from judgegov.base.policies.queries import current
from judgegov.base.rows import update_rows
from review.cases.queries import lock_cases
from review.labels.models import Resolution, Review, Seat
from review.labels.reviews import close_seats, resolve_settled
from review.routing.actions import SMALL_BATCH, small_batches
from review.routing.answers import decide_by_resolutions
from review.routing.policy import RoutingPolicy

# More than this is left to a job.
MOST_AT_ONCE = 5000


def with_spare_raters(workspace: Workspace) -> QuerySet[Review]:
    return workspace.reviews.filter(state=Review.State.OPEN, raters__gt=current(workspace, RoutingPolicy).raters)


def lower_open_reviews(*, actor: Actor, workspace: Workspace) -> int:
    """Returns how many reviews it concerns."""
    require(actor, Ability.MANAGE, workspace)
    case_ids = _cases(workspace)
    if len(case_ids) > MOST_AT_ONCE:
        start_job(actor, workspace, "fewer_raters", "Lowering the number of raters", total=len(case_ids))
        return len(case_ids)
    return sum(_lower(actor, workspace, batch) for batch in small_batches(case_ids))


class Lowering(Work):
    def run(self) -> None:
        workspace, case_ids = self.job.workspace, _cases(self.job.workspace)
        total = max(self.job.total, len(case_ids))
        for start in range(0, len(case_ids), SMALL_BATCH):
            self.checkpoint(done=total - len(case_ids) + start, total=total)
            _lower(self.job.actor, workspace, case_ids[start : start + SMALL_BATCH])
        self.checkpoint(done=total, total=total)


def _cases(workspace: Workspace) -> list[int]:
    return list(with_spare_raters(workspace).order_by("case_id").values_list("case_id", flat=True))


@transaction.atomic
def _lower(actor: Actor, workspace: Workspace, case_ids: Sequence[int]) -> int:
    lock_cases(case_ids)
    raters = current(workspace, RoutingPolicy).raters
    reviews = with_spare_raters(workspace).filter(any_of("case_id", case_ids)).in_bulk()
    # Rated seats stay first, then those that somebody is working on.
    seats = Seat.objects.filter(any_of("review_id", reviews)).exclude(state=Seat.State.CLOSED)
    seats = seats.order_by("-state", F("lease_expires_at").desc(nulls_last=True))
    kept, spare = defaultdict[int, int](int), []
    for seat_id, review_id, state in seats.values_list("id", "review_id", "state"):
        if state == Seat.State.RATED or kept[review_id] < raters:
            kept[review_id] += 1
        else:
            spare.append(seat_id)
    close_seats(Seat.objects.filter(any_of("id", spare)))
    for review in reviews.values():
        review.raters = kept[review.pk]
    update_rows(Review, [{"id": pk, "raters": review.raters} for pk, review in reviews.items()])
    resolutions = resolve_settled(list(reviews.values()))
    attest: dict[Any, list[int]] = {Resolution: [each.pk for each in resolutions]}
    record(actor, "review.raters_lowered", workspace, attest=attest, reviews=to_ranges(reviews), raters=raters)
    decide_by_resolutions(actor, resolutions)
    return len(reviews)
