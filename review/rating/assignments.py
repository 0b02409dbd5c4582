"""What a rater is shown. The page and the API take the case from here, so this is where blindness is kept."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Self

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone
from pydantic import BaseModel, Field, model_validator

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.composed import composed_once
from judgegov.base.errors import Conflict, NotFound
from review.cases.claims import Sentence, sentences_of
from review.cases.content import COLUMNS, Content
from review.cases.media.references import Shelf
from review.cases.media.store import shelf_of, with_files
from review.cases.models import CaseText, readable
from review.cases.records import MAX_CLAIMS, LabelRecord, Names, Opinion
from review.criteria.models import CriteriaVersion
from review.criteria.queries import table_with_examples
from review.criteria.table import Table
from review.labels.models import Draft, Rating, RatingText, Review, Seat
from review.labels.rules import unswap
from review.labels.seats import LOST_SEAT, is_held_back, seats_open_to

MAX_REASON = 10_000
MAX_QUOTES = 50
MAX_QUOTE = 5_000
Reason = Annotated[str, Field(max_length=MAX_REASON, pattern=r"^[^\x00]*$")]
TEXT_GONE = "This case's text has expired or was erased."


# What a person sends from the rating page or the API.


class MarkedLabel(LabelRecord):
    """A label given here, where a rater also says which sentences claim nothing."""

    no_claims: list[str] = []


class Answer(Opinion):
    """A rating. In a pair, `a` and `b` mean the answers as they were shown."""

    reason: Reason = ""
    failed_a: Names = Field(default_factory=list, description="In a pair, the critical criteria that answer A fails.")
    failed_b: Names = Field(default_factory=list)
    no_claims: list[str] = Field([], max_length=MAX_CLAIMS, description="The sentences that claim nothing.")
    unratable: bool = Field(False, description="The case can't be rated; `reason` says why.")

    @model_validator(mode="after")
    def _evidence_fits(self) -> Self:
        if len(self.evidence) > MAX_QUOTES:
            raise ValueError(f"attach at most {MAX_QUOTES} passages as evidence")
        if any(len(each["quote"]) > MAX_QUOTE or "\0" in each["quote"] for each in self.evidence):
            raise ValueError(f"a passage may hold at most {MAX_QUOTE:,} characters, none of them NUL")
        written = [text for claim in self.claims for text in map(str, claim.values())] + self.no_claims
        if any(len(text) > MAX_QUOTE or "\0" in text for text in written):
            raise ValueError(f"a claim or its passage may hold at most {MAX_QUOTE:,} characters, none of them NUL")
        return self

    @classmethod
    def of(cls, rating: Rating, text: RatingText | None, *, pairwise: bool) -> "Answer":
        """A stored rating, in terms of A and B."""
        sides = {name: getattr(rating, name) for name in ("scores_a", "scores_b", "failed_a", "failed_b")}
        return cls.model_construct(
            verdict=rating.verdict,  # type: ignore[arg-type]
            criteria=rating.criteria,
            unratable=rating.verdict is None,
            reason=text.reason if text else "",
            evidence=text.evidence if text else [],
            claims=text.claims if text else [],
            no_claims=text.no_claims if text else [],
            **(sides if pairwise else {"scores": rating.scores_a, "failed_a": rating.failed_a}),
        )

    def turned(self, swapped: bool) -> Self:
        """Between a seat's order and the case's own, either way."""
        return unswap(self) if swapped else self  # type: ignore[arg-type, return-value]

    def as_label(self) -> MarkedLabel:
        return MarkedLabel.model_construct(rater="", **self.model_dump(exclude={"unratable", "no_consensus"}))


class Ruling(Answer):
    """An adjudicator's answer, in terms of A and B."""

    no_consensus: bool = Field(False, description="Careful people can differ on this case; it stays pending.")

    @property
    def ending(self) -> str:
        return "unratable" if self.unratable else "no_consensus" if self.no_consensus else "adjudicated"


@dataclass(frozen=True)
class RaterMaterial:
    """All that a person may see of a case while judging it. Even its id can name a generator, so that stays out."""

    content: Content
    table: Table
    draft: Answer | None
    case_id: int  # For finding its files. It is not shown either: its age could give a check away.

    @property
    def shelf(self) -> Shelf:
        return shelf_of(self.case_id, self.content)

    @property
    def whole(self) -> Content:
        """For a program, with the files in it."""
        return Content(*with_files(self.case_id, tuple(self.content)))

    @property
    def sentences(self) -> list[Sentence]:
        """Those to be marked one by one, where the criteria ask for claims. A rating holds the first `MAX_CLAIMS`."""
        return sentences_of(self.content) if self.table.asks_for_claims and self.content.kind == "pointwise" else []


@composed_once
def _material(review_id: int, user_id: int, now: datetime) -> QuerySet[Any]:
    draft = Subquery(Draft.stored.filter(review=review_id, author=user_id).values("answer"))
    text = CaseText.stored.filter(readable(now, "case__"), case__reviews=review_id)
    criteria = (f"case__reviews__criteria__{name}" for name in ("id", "workspace", "document"))
    return text.values_list("case_id", draft, *criteria, *COLUMNS)


def material_for(actor: Actor, review_id: int, *, swapped: bool = False) -> RaterMaterial:
    """For a review that the caller has checked the person may work on."""
    if not (found := _material(review_id, actor.person.pk, timezone.now())):
        raise Conflict(TEXT_GONE)
    case_id, draft, criteria_id, workspace_id, document, *parts = found[0]
    content, criteria = Content(*parts), CriteriaVersion(pk=criteria_id, workspace_id=workspace_id, document=document)
    return RaterMaterial(
        content.swapped() if swapped else content,
        table_with_examples(criteria, for_case=case_id),
        None if draft is None else Answer.model_validate(draft).turned(swapped),
        case_id,
    )


def own_seat(actor: Actor, workspace: Workspace, seat_id: int) -> Seat:
    """A seat that the person holds or has rated, with its review."""
    require(actor, Ability.RATE, workspace)
    seat = Seat.objects.filter(workspace=workspace, pk=seat_id).select_related("review").first()
    if seat is None:
        raise NotFound("There is no such assignment.")
    if seat.holder_id != actor.user_id:
        raise Conflict(LOST_SEAT)
    return seat


def given_answer(workspace: Workspace, seat: Seat) -> Answer | None:
    """The standing rating from a seat, as that seat showed the case."""
    if seat.state != Seat.State.RATED:
        return None
    rating = Rating.objects.get(seat=seat, review=seat.review_id, amendment=None)
    text = RatingText.objects.filter(rating=rating).first()
    return Answer.of(rating, text, pairwise=workspace.is_pairwise).turned(seat.swapped)


class Outlook(StrEnum):
    AVAILABLE = "available"
    HELD = "held_by_others"
    WAITING = "waiting_for_others"
    PAUSED = "paused"
    DONE = "done"


class RaterQueue(BaseModel):
    state: Outlook
    available: int = Field(description="Cases that you can rate now.")
    held_by_others: int = Field(description="Cases that come to you if their present holders let them go.")
    waiting_for_others: int = Field(description="Unresolved cases that you rated, skipped or are not given.")


def rater_queue(actor: Actor, workspace: Workspace) -> RaterQueue:
    require(actor, Ability.RATE, workspace)
    user, now = actor.person, timezone.now()
    others_checks = Q(review__kind=Review.Kind.CHECK) & ~Q(reserved_for=user)
    seats = seats_open_to(workspace, user, now).exclude(others_checks)
    free = (Q(holder=None) | Q(lease_expires_at__lte=now)) & (Q(reserved_for=None) | Q(reserved_for=user))
    possible = seats.values("review").distinct().count()
    available = seats.filter(free | Q(holder=user)).values("review").distinct().count()
    rated = Exists(Rating.objects.filter(review=OuterRef("pk"), rater=user))
    unresolved = Review.objects.filter(
        Q(state=Review.State.OPEN) | Q(rated, state=Review.State.ADJUDICATION),
        readable(now, "case__"),
        workspace=workspace,
    )
    waiting = unresolved.real().exclude(pk__in=seats.values("review")).count()
    counts = {Outlook.AVAILABLE: available, Outlook.HELD: max(possible - available, 0), Outlook.WAITING: waiting}
    state = next((outlook for outlook, count in counts.items() if count), Outlook.DONE)
    if not available and is_held_back(workspace, user):
        state = Outlook.PAUSED
    return RaterQueue(state=state, **{outlook.value: count for outlook, count in counts.items()})
