"""Skip a case, declare a conflict of interest, or say that the criteria are unclear."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Refused
from judgegov.base.inbox.actions import notify
from review.labels.blindness import masked
from review.labels.models import Draft, Note, Recusal, Review
from review.labels.seats import recuse, renew_lease
from review.rating.actions import lock_review
from review.rating.adjudication import leave_adjudication, review_to_adjudicate
from review.rating.assignments import MAX_REASON, own_seat


@transaction.atomic
def skip(*, actor: Actor, workspace: Workspace, seat_id: int, reason: str, conflict: bool = False) -> None:
    """Give up a seat. A skip holds for this review; a conflict of interest for the case, adjudication included."""
    review = lock_review(workspace, own_seat(actor, workspace, seat_id).review_id)
    renew_lease(actor=actor, workspace=workspace, seat_id=seat_id)  # Refuses a seat that was rated or lost meanwhile.
    _step_aside(actor, review, Recusal.Kind.CONFLICT if conflict else Recusal.Kind.SKIP, reason)


@transaction.atomic
def decline_adjudication(*, actor: Actor, workspace: Workspace, review_id: int, reason: str) -> None:
    review_to_adjudicate(actor, workspace, review_id)
    _step_aside(actor, lock_review(workspace, review_id), Recusal.Kind.CONFLICT, reason)


@transaction.atomic
def flag_criteria(*, actor: Actor, workspace: Workspace, seat_id: int, reason: str, criterion: str = "") -> None:
    """Tell the owners that a criterion, or the table, doesn't settle this case. The rater keeps the seat."""
    review = lock_review(workspace, own_seat(actor, workspace, seat_id).review_id)
    table = review.criteria.table
    if criterion and criterion not in table.by_key:
        raise Refused(f"{criterion[:64]} is not a criterion.", field="criterion")
    note = _write(actor, review, Note.Kind.UNCLEAR, reason, criterion)
    record(actor, "criteria.flagged", workspace, review, note=note.pk, criteria=review.criteria_id)
    subject = f"the criterion “{table.by_key[criterion].title}”" if criterion else "the criteria"
    notify(
        workspace,
        to=Ability.MANAGE,
        kind="unclear_criteria",
        key=f"{review.criteria_id}:{criterion}:{timezone.localdate()}",
        text=f"A reviewer found {subject} unclear.",
        path="criteria/notes/?kind=unclear",
    )


def notes_in(actor: Actor, workspace: Workspace) -> QuerySet[Note]:
    """A note can give away its author's view, so those on masked cases are left out."""
    require(actor, Ability.READ, workspace)
    notes = Note.objects.filter(workspace=workspace).exclude(masked(actor, workspace, "case"))
    return notes.select_related("author", "case").order_by("-id")


def _step_aside(actor: Actor, review: Review, kind: Recusal.Kind, reason: str) -> None:
    _write(actor, review, Note.Kind(kind), reason)
    recuse(actor=actor, case=review.case, kind=kind)
    Draft.stored.filter(review=review, author=actor.person).delete()
    if kind == Recusal.Kind.CONFLICT:
        leave_adjudication(actor, review.case_id)


def _write(actor: Actor, review: Review, kind: Note.Kind, text: str, criterion: str = "") -> Note:
    if not text.strip():
        raise Refused("Give a reason.", field="reason")
    if len(text) > MAX_REASON or "\0" in text:
        raise Refused(f"A reason may hold at most {MAX_REASON:,} characters, none of them NUL.", field="reason")
    about = {"workspace_id": review.workspace_id, "case_id": review.case_id, "criterion": criterion}
    return Note.stored.create(**about, author=actor.person, kind=kind, text=text.strip())
