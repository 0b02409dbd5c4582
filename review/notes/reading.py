"""Read cases in random order. Those that the order has reached are the sample behind each kind's share."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from review.cases.models import Case, readable
from review.labels.models import Rating, Review, Seat
from review.notes.models import DrawnCase
from review.rating.in_order import claim_first, open_to
from review.routing.models import Routing


def traffic_of(workspace: Workspace) -> QuerySet[Case]:
    return Case.objects.filter(readable(timezone.now()), workspace=workspace, routing__is_traffic=True, sealed=False)


def was_read() -> Exists:
    return Exists(Rating.objects.real().filter(review__case=OuterRef("pk")))


def _was_drawn() -> Exists:
    return Exists(DrawnCase.objects.filter(case=OuterRef("pk")))


def reached(workspace: Workspace) -> QuerySet[Case]:
    """If the first 40 in the order are read and the next is not, those 40. Somebody may have picked any later one."""
    traffic = traffic_of(workspace)
    gap = traffic.filter(~was_read(), ~_was_drawn()).order_by("routing__draw").values_list("routing__draw").first()
    traffic = traffic.filter(~Exists(DrawnCase.objects.filter(case=OuterRef("pk"), one_question=True)))
    if gap is None:
        return traffic
    before = Routing.objects.filter(workspace=workspace, draw__lt=gap[0]).values("case")
    return traffic.filter(pk__in=before.union(DrawnCase.objects.filter(workspace=workspace).values("case")))


def leave_out_of_shares(workspace: Workspace, seat: Seat) -> None:
    """Its first reader is asked about one kind, and notes no others."""
    for case in traffic_of(workspace).filter(~was_read(), reviews=seat.review_id):
        DrawnCase.objects.update_or_create(case=case, defaults={"workspace": workspace, "one_question": True})


@transaction.atomic
def claim_next_to_read(*, actor: Actor, workspace: Workspace) -> Seat | None:
    finished = Review.objects.fully_rated().filter(case=OuterRef("pk"))
    cases = open_to(actor, workspace, traffic_of(workspace)).filter(~Exists(finished)).order_by("routing__draw")
    if seat := claim_first(actor, workspace, cases, "notes.case_drawn"):
        served = traffic_of(workspace).filter(reviews=seat.review_id).values("routing__draw")
        passed = traffic_of(workspace).filter(~_was_drawn(), routing__draw__lte=served[:1]).order_by("routing__draw")
        drawn = [DrawnCase(workspace=workspace, case_id=case_id) for case_id in passed.values_list("pk", flat=True)]
        DrawnCase.objects.bulk_create(drawn, ignore_conflicts=True, batch_size=1000)
        DrawnCase.objects.filter(case__reviews=seat.review_id).update(one_question=False)
    return seat
