"""Notes and kinds, as one reader may see them."""

from collections.abc import Iterable

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.db import any_of
from judgegov.base.errors import NotFound
from review.labels.blindness import masked
from review.labels.models import Rating, RatingText, Review
from review.notes.models import FailureKind, SortedNote


def ratings_seen_by(actor: Actor, workspace: Workspace) -> QuerySet[Rating]:
    """Standing ratings with a verdict. Of a case that the reader may still rate, only their own."""
    require(actor, Ability.READ, workspace)
    ratings = Rating.objects.real().filter(review__workspace=workspace, review__case__sealed=False)
    shown = ~masked(actor, workspace, "review__case")
    if actor.user:
        shown |= Q(rater=actor.user)
    return ratings.filter(shown, verdict__isnull=False, amendment=None)


def notes_of(actor: Actor, workspace: Workspace) -> QuerySet[RatingText]:
    """Newest first, each with the ids of its `kinds`. A note's id is its rating's."""
    kinds = SortedNote.stored.filter(rating=OuterRef("pk")).order_by("kind").values("kind")
    notes = RatingText.objects.filter(rating__in=ratings_seen_by(actor, workspace)).exclude(reason="")
    return notes.annotate(kinds=ArraySubquery(kinds), verdict=F("rating__verdict")).order_by("-pk")


def unsorted(notes: QuerySet[RatingText]) -> QuerySet[RatingText]:
    """A note on a pass may be sorted, but nobody has to."""
    return notes.filter(~Exists(SortedNote.stored.filter(rating=OuterRef("pk")))).exclude(rating__verdict="pass")


def in_kind(notes: QuerySet[RatingText], kind: FailureKind) -> QuerySet[RatingText]:
    return notes.filter(Exists(SortedNote.stored.filter(rating=OuterRef("pk"), kind=kind)))


def find_kind(workspace: Workspace, kind_id: int) -> FailureKind:
    if kind := workspace.failure_kinds.select_related("judge__state").filter(pk=kind_id).first():
        return kind
    raise NotFound("There is no such kind of failure.")


def sorted_notes() -> QuerySet[SortedNote]:
    """Those that stand. Whoever shows them case by case must leave out masked cases."""
    return SortedNote.objects.filter(rating__amendment=None).exclude(rating__review__kind=Review.Kind.CHECK)


def kinds_by_case(case_ids: Iterable[int]) -> QuerySet[SortedNote, tuple[int, str]]:
    return sorted_notes().filter(any_of("case_id", case_ids)).values_list("case_id", "kind__name")
