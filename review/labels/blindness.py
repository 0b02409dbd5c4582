"""Which cases are masked for someone who may both rate and see verdicts.

Whatever shows a verdict, a reason for escalation, a generator or a rating for single cases asks here.
"""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can, people_who_can
from judgegov.base.db import any_of
from review.cases.models import Case
from review.labels.models import DomainLimit, Rating, Recusal, Review, Seat

ALL_RATED = "Everyone has rated this case, so your rating is final."


def takes_amendments(review: Review) -> bool:
    """Only until the last rating is in. From then the queue, notices and agreement figures all show a split."""
    return review.state == Review.State.OPEN


def masked(actor: Actor, workspace: Workspace, case: str = "pk") -> Q:
    """A filter for rows whose case, named by the field `case`, is masked. Use it with `exclude` or `annotate`."""
    if not can(actor, Ability.RATE, workspace):
        return Q(pk__in=[])
    # A rater stays blind until a split is settled, or they could take the judge's verdict to the adjudicator.
    rated = Rating.objects.filter(review=OuterRef("pk"), rater=actor.person)
    # A colleague's known-answer check is nothing to this person, and masking its case would point it out.
    own_check = Exists(Seat.objects.filter(review=OuterRef("pk"), reserved_for=actor.person))
    may_rate = Q(state=Review.State.OPEN) & (~Q(kind=Review.Kind.CHECK) | Q(own_check))
    unfinished = may_rate | Q(Exists(rated), state=Review.State.ADJUDICATION)
    revealed = Recusal.objects.filter(case=OuterRef("case"), user=actor.person, kind=Recusal.Kind.REVEAL)
    return Q(Exists(Review.objects.filter(unfinished, ~Exists(revealed), case=OuterRef(case))))


def masked_among(actor: Actor, workspace: Workspace, case_ids: Iterable[int]) -> set[int]:
    if not can(actor, Ability.RATE, workspace):
        return set()
    return set(Case.objects.filter(any_of("id", case_ids), masked(actor, workspace)).values_list("id", flat=True))


def revealing_strands(actor: Actor, case: Case) -> bool:
    """Whether too few reviewers would be left for the case's open seats if this person gave theirs up."""
    seats = Seat.objects.filter(review__in=case.reviews.real(), state=Seat.State.OPEN)
    barred = list(seats.values_list("barred", flat=True))
    elsewhere = DomainLimit.objects.filter(workspace=case.workspace).exclude(domains__contains=[case.domain])
    others = people_who_can(Ability.RATE, case.workspace).exclude(pk__in=elsewhere.values("user"))
    return others.exclude(pk__in={actor.user_id, *(user for users in barred for user in users)}).count() < len(barred)
