"""People's answers, and the decisions that they lead to."""

from django.db import transaction

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.jobs import wake
from review.cases.records import LabelRecord
from review.decisions.ledger import Ruling, enter
from review.decisions.models import Routing
from review.decisions.revisiting import reviewed_here
from review.labeling import ratings
from review.labeling.models import Rating, Resolution, Review


@transaction.atomic
def submit_rating(
    *,
    actor: Actor,
    workspace: Workspace,
    seat_id: int,
    answer: LabelRecord,
    unratable: bool = False,
    amend: bool = False,
) -> Rating:
    rating, resolution = ratings.rate(actor, workspace, seat_id, answer, unratable=unratable, amend=amend)
    if resolution:
        settle(actor, resolution)
    return rating


@transaction.atomic
def adjudicate(
    *, actor: Actor, workspace: Workspace, review_id: int, answer: LabelRecord, ending: str = "adjudicated"
) -> Resolution:
    resolution = ratings.adjudicate(actor, workspace, review_id, answer, ending)
    settle(actor, resolution)
    return resolution


def settle(actor: Actor, resolution: Resolution) -> None:
    """People's word decides a traffic case. Where they confirm what stands, it stays; without a verdict, none does."""
    review = resolution.review
    routing = next(iter(Routing.objects.select_related("decision").filter(case=review.case_id)), None)
    if routing is None or review.kind == Review.Kind.CHECK:
        return
    if review.kind == Review.Kind.IMPORTED and reviewed_here([review.case_id]):
        return
    if routing.turn:
        wake("calibration.trust.tasks.act_on_review", routing.workspace_id)
    standing = routing.decision
    if standing and standing.outcome == resolution.verdict:
        return
    if resolution.verdict:
        cause = "overturned" if standing else "resolved"
        enter(actor, [routing], {routing.case_id: Ruling(resolution.verdict, resolution.pk)}, cause)
    else:
        enter(actor, [routing], {routing.case_id: None}, resolution.kind)
