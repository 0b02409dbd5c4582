"""Keep unfinished answers. A draft is no evidence of anything, so saving one leaves no audit event."""

from django.db import transaction

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.errors import Conflict
from review.labeling.adjudication import review_to_adjudicate
from review.labeling.answers import Answer
from review.labeling.assignments import own_seat
from review.labeling.blindness import ALL_RATED, takes_amendments
from review.labeling.models import UNFINISHED, Draft, Review
from review.labeling.ratings import lock_review
from review.labeling.seats import REVIEW_ENDED, renew_lease


@transaction.atomic
def save_draft(*, actor: Actor, workspace: Workspace, seat_id: int, answer: Answer, amending: bool = False) -> None:
    """`answer` is as the seat shows the case. Unless `amending`, a save that arrives after the submit is refused."""
    seat = own_seat(actor, workspace, seat_id)
    review = lock_review(workspace, seat.review_id)
    if not amending:
        renew_lease(actor=actor, workspace=workspace, seat_id=seat_id)
    elif not takes_amendments(review):
        raise Conflict(ALL_RATED if review.state in UNFINISHED else REVIEW_ENDED)
    _keep(actor, review, answer.turned(seat.swapped))


@transaction.atomic
def save_adjudication_draft(*, actor: Actor, workspace: Workspace, review_id: int, answer: Answer) -> None:
    review_to_adjudicate(actor, workspace, review_id)
    _keep(actor, lock_review(workspace, review_id), answer)


def _keep(actor: Actor, review: Review, answer: Answer) -> None:
    draft = Draft(
        case_id=review.case_id,
        review=review,
        author=actor.person,
        answer=answer.model_dump(mode="json", include=set(Answer.model_fields)),
    )
    Draft.stored.bulk_create(
        [draft], update_conflicts=True, unique_fields=["review", "author"], update_fields=["answer"]
    )
