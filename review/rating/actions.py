"""Submit a rating or an adjudication, or keep a draft of one."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet, Subquery
from django.utils import timezone

from judgegov.base.access.models import Role, Workspace
from judgegov.base.access.queries import lacked_role_since
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.composed import composed_once
from judgegov.base.db import run
from judgegov.base.errors import Conflict, NotFound, Refused
from judgegov.base.rows import copy_rows, insert
from review.cases.models import Case
from review.cases.records import MAX_CLAIMS, LabelRecord
from review.criteria.rules import bad_claims, misfits
from review.labels.blindness import ALL_RATED, takes_amendments
from review.labels.models import UNFINISHED, Draft, Rating, RatingText, Recusal, Resolution, Review, Seat
from review.labels.reviews import resolve, resolve_if_settled
from review.labels.rules import Outcome, check_answer, check_sentences, outcome_of, rating_fields, unswap
from review.labels.seats import LOST_SEAT, REVIEW_ENDED, fill_seat, renew_lease
from review.rating.adjudication import check_adjudicator, review_to_adjudicate
from review.rating.assignments import TEXT_GONE, Answer, MarkedLabel, material_for, own_seat
from review.routing.answers import decide_by_resolutions

# For every rating: 0.08 ms, against 0.42 through the ORM.
_DROP_DRAFT = "DELETE FROM labeling_draft WHERE review_id = %s AND author_id = %s"


@composed_once
def _locked_seat(seat_id: int) -> QuerySet[Seat]:
    return Seat.objects.filter(pk=seat_id).select_related("review__criteria").select_for_update(of=["self"])


@composed_once
def _locked_case_of_seat(workspace_id: int, seat_id: int) -> QuerySet[Case]:
    case = Subquery(Seat.objects.filter(pk=seat_id).values("review__case"))
    return Case.objects.filter(workspace=workspace_id, pk=case).select_for_update(no_key=True)


class RatedMeanwhile(Conflict):
    """The page that sent an answer had not shown the rating that it would replace."""

    status = 412


@transaction.atomic
def submit_rating(
    *,
    actor: Actor,
    workspace: Workspace,
    seat_id: int,
    answer: LabelRecord,
    unratable: bool = False,
    amend: bool = False,
    seen: int | None = None,
    from_page: bool = False,
) -> Rating:
    """`answer` is as the seat showed the case. A repeated submit returns the first rating.

    With `seen`, the id of the rating that the person was shown or 0 for none, no other rating is amended.
    """
    require(actor, Ability.RATE, workspace)
    _held_case(_locked_case_of_seat(workspace.pk, seat_id))
    [seat] = _locked_seat(seat_id)
    review = seat.review
    if seat.holder_id != actor.user_id:
        raise Conflict(LOST_SEAT)
    earlier = Rating.objects.get(review=review, seat=seat, amendment=None) if seat.state == Seat.State.RATED else None
    if earlier and not amend:
        return earlier

    answer = unswap(answer) if seat.swapped else answer
    fields = _fields(answer, review, workspace, no_verdict=unratable)
    if earlier and _says_the_same(earlier, answer, fields):
        return earlier
    if review.state not in UNFINISHED or seat.state == Seat.State.CLOSED:
        raise Conflict(REVIEW_ENDED)
    if earlier:
        _check_still_blind(actor, review, earlier)
        if seen not in (None, earlier.pk):
            raise RatedMeanwhile("You have rated this case since this page opened, and that rating stands.")

    if review.criteria.table.asks_for_claims and not unratable:
        _check_marks(actor, review, answer, from_page=from_page)

    seconds = None if earlier or not seat.claimed_at else (timezone.now() - seat.claimed_at).total_seconds()
    rating = _store(actor, review, answer, fields, seat=seat, amends=earlier, seconds=seconds)
    resolution = resolve_if_settled(review) if earlier or fill_seat(seat) else None
    _record(actor, "rating.amended" if earlier else "rating.submitted", rating, resolution)
    if resolution:
        decide_by_resolutions(actor, [resolution])
    return rating


def _check_marks(actor: Actor, review: Review, answer: LabelRecord, *, from_page: bool) -> None:
    """As with scores, a program may give none. One bad claim settles the verdict, but good ones vouch for the rest."""
    marked = [*(claim["quote"] for claim in answer.claims), *_no_claims(answer)]
    by_note = answer.verdict == "fail" and answer.reason.strip() and not (answer.scores or marked)
    if (from_page and not by_note) or (marked and not bad_claims(answer.claims)):
        check_sentences([each.quote for each in material_for(actor, review.pk).sentences[:MAX_CLAIMS]], marked)


def _no_claims(answer: LabelRecord) -> list[str]:
    return answer.no_claims if isinstance(answer, MarkedLabel) else []


def _words(answer: LabelRecord) -> dict[str, Any]:
    return {**answer.words, "no_claims": _no_claims(answer)}


def _check_still_blind(actor: Actor, review: Review, earlier: Rating) -> None:
    """A rating changed by someone who could know another's would pass for independent agreement."""
    if not takes_amendments(review):
        raise Conflict(ALL_RATED)
    if Recusal.objects.filter(case=review.case_id, user=actor.person).exclude(kind=Recusal.Kind.SKIP).exists():
        raise Conflict("You revealed this case or declared a conflict, so your rating can't be amended.")
    # Cases are masked only for reviewers.
    if lacked_role_since(actor.person, review.workspace_id, Role.REVIEWER, earlier.created_at):
        raise Conflict("You were not a reviewer for a time after you gave this rating, so it can't be amended.")


@transaction.atomic
def adjudicate(
    *, actor: Actor, workspace: Workspace, review_id: int, answer: LabelRecord, ending: str = "adjudicated"
) -> Resolution:
    """End a disagreement: `adjudicated` with the answer's verdict, `no_consensus` or `unratable`."""
    require(actor, Ability.ADJUDICATE, workspace)
    review = lock_review(workspace, review_id)
    check_adjudicator(actor, workspace, review)
    if not answer.reason.strip():
        raise Refused("An adjudication needs a reason.", field="reason")
    ruled = Resolution.Kind(ending) == Resolution.Kind.ADJUDICATED
    fields = _fields(answer, review, workspace, no_verdict=not ruled)
    rating = _store(actor, review, answer, fields, is_adjudication=True)
    resolution = resolve(review, (ruled and outcome_of([fields], ending)) or Outcome(ending), rating)
    _record(actor, "review.adjudicated", rating, resolution)
    decide_by_resolutions(actor, [resolution])
    return resolution


def lock_review(workspace: Workspace, review_id: int) -> Review:
    case = _held_case(
        Case.objects.filter(workspace=workspace, reviews=review_id).select_for_update(no_key=True, of=["self"])
    )
    review = Review.objects.select_related("criteria").get(pk=review_id)
    review.case = case
    return review


def _held_case(locked: Iterable[Case]) -> Case:
    """Every writer of a case's reviews holds the case, so the last two raters can't each see one rating short."""
    case = next(iter(locked), None)
    if case is None:
        raise NotFound("There is no such assignment or review.")
    if not case.is_readable:
        raise Conflict(TEXT_GONE)
    return case


def _fields(answer: LabelRecord, review: Review, workspace: Workspace, *, no_verdict: bool) -> dict[str, Any]:
    if no_verdict:
        if not answer.reason.strip():
            raise Refused("Say why the case can't be rated.", field="reason")
        return {"verdict": None}
    table, pairwise = review.criteria.table, workspace.is_pairwise
    for field, problem in misfits(answer, table, pairwise=pairwise):
        raise Refused(f"{field}: {problem}", field=field)
    check_answer(answer, table, pairwise=pairwise)
    return rating_fields(answer, table, pairwise=pairwise)


def _store(actor: Actor, review: Review, answer: LabelRecord, fields: dict[str, Any], **more: Any) -> Rating:
    user = actor.person
    rating = insert(Rating(review=review, rater=user, rater_name=user.username, **fields, **more))
    if any((words := _words(answer)).values()):
        copy_rows(RatingText, [{"rating_id": rating.pk, "case_id": review.case_id, **words}])
    run(_DROP_DRAFT, [review.pk, user.pk])
    return rating


def _says_the_same(earlier: Rating, answer: LabelRecord, fields: dict[str, Any]) -> bool:
    words = _words(answer)
    text = RatingText.stored.filter(rating=earlier).values(*words).first()
    same_text = text == words if text else not any(words.values())
    return same_text and all(getattr(earlier, name) == value for name, value in fields.items())


def _record(actor: Actor, action: str, rating: Rating, resolution: Resolution | None) -> None:
    review, attest = rating.review, {Rating: [rating.pk], Resolution: [resolution.pk] if resolution else []}
    record(actor, action, review.workspace_id, review, attest=attest, case=review.case_id, state=review.state)


@transaction.atomic
def save_draft(*, actor: Actor, workspace: Workspace, seat_id: int, answer: Answer, amending: bool = False) -> None:
    """`answer` is as the seat shows the case. Unless `amending`, a save that arrives after the submit is refused.

    A draft is no evidence of anything, so saving one leaves no audit event.
    """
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
