"""The queue as one person may see it, for the page and the API."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel, Field

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.db import any_of
from review.cases.models import Impact
from review.cases.search.queries import matching, unsearched
from review.labels.blindness import masked, masked_among
from review.labels.models import UNFINISHED, Review, Seat
from review.labels.reasons import Reason
from review.queue.queries import AGES, due_soon, overdue, unstaffed
from review.routing.models import Routing

ATTENTION = {"overdue": "Overdue", "due_soon": "Due soon", "unstaffed": "Can't be staffed"}


class QueueFilter(filters.FilterSet):
    q = filters.CharFilter(
        method="search", label="Search", widget=forms.SearchInput({"placeholder": "Case id or words"}), max_length=200
    )
    attention = filters.ChoiceFilter(method="needing", choices=list(ATTENTION.items()), label="Needs attention")
    state = filters.ChoiceFilter(choices=[(state, Review.State(state).label) for state in UNFINISHED], label="State")
    impact = filters.ChoiceFilter("case__impact", choices=Impact.choices, label="Impact")
    reason = filters.ChoiceFilter(
        method="escalated_for",
        choices=[(key, key.replace("_", " ").capitalize()) for key in Reason.values],
        label="Reason",
    )
    domain = filters.CharFilter("case__domain", label="Domain", widget=forms.TextInput({"size": 9}))
    age = filters.ChoiceFilter(method="aged", choices=[(key, age.label) for key, age in AGES.items()], label="Age")
    assignee = filters.CharFilter(method="assigned_to", label="Assigned to", widget=forms.TextInput({"size": 9}))

    def __init__(self, *args: Any, actor: Actor, workspace: Workspace, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.actor, self.workspace = actor, workspace
        for each in self.filters.values():
            if isinstance(each, filters.ChoiceFilter):
                each.extra["empty_label"] = "Any"

    def search(self, reviews: QuerySet[Review], name: str, text: str) -> QuerySet[Review]:
        return reviews.filter(matching(self.workspace, text, "case__"), case__sealed=False)

    def unsearched(self) -> int:
        """How many cases the search for words left out, because the index has yet to reach them."""
        return unsearched(self.workspace) if self.is_valid() and self.form.cleaned_data["q"] else 0

    def needing(self, reviews: QuerySet[Review], name: str, attention: str) -> QuerySet[Review]:
        if attention == "overdue":
            return reviews.filter(overdue())
        return reviews.filter(due_soon(self.workspace) if attention == "due_soon" else unstaffed(self.workspace))

    def escalated_for(self, reviews: QuerySet[Review], name: str, reason: str) -> QuerySet[Review]:
        # Matching a masked case would give its reason away.
        shown = reviews.exclude(masked(self.actor, self.workspace, "case"))
        return shown.filter(case__routing__reasons__contains=[reason])

    def aged(self, reviews: QuerySet[Review], name: str, age: str) -> QuerySet[Review]:
        return reviews.filter(AGES[age].holds(timezone.now()))

    def assigned_to(self, reviews: QuerySet[Review], name: str, username: str) -> QuerySet[Review]:
        seats = Seat.objects.filter(review=OuterRef("pk"), state="open", reserved_for__username__iexact=username)
        return reviews.filter(
            Q(Exists(seats)) | Q(state=Review.State.ADJUDICATION, adjudicator__username__iexact=username)
        )


class QueuedReview(BaseModel):
    id: int
    case: str = Field(description="The sender's id of the case.")
    case_pk: int
    state: str
    kind: str | None = Field(description="Null, like `reasons`, while the case is masked for the caller.")
    reasons: list[str] | None
    impact: str
    domain: str
    priority: int
    opened_at: datetime
    deadline: datetime | None
    overdue: bool
    raters: int
    rated: int
    held_by: list[str]
    assigned_to: list[str]


def describe(actor: Actor, workspace: Workspace, reviews: Sequence[Review]) -> list[QueuedReview]:
    now, case_ids = timezone.now(), [review.case_id for review in reviews]
    hidden = masked_among(actor, workspace, case_ids)
    reasons = dict(Routing.objects.filter(any_of("case_id", case_ids)).values_list("case_id", "reasons"))
    unrated = defaultdict(list)
    seats = Seat.objects.filter(any_of("review_id", (review.pk for review in reviews)), state=Seat.State.OPEN)
    for seat in seats.select_related("holder", "reserved_for"):
        unrated[seat.review_id].append(seat)
    return [
        QueuedReview(
            id=review.pk,
            case=review.case.external_id,
            case_pk=review.case_id,
            state=review.state,
            kind=None if review.case_id in hidden else review.kind,
            reasons=None if review.case_id in hidden else reasons.get(review.case_id, []),
            impact=review.case.impact,
            domain=review.case.domain,
            priority=review.priority,
            opened_at=review.opened_at,
            deadline=review.deadline,
            overdue=bool(review.deadline and review.deadline <= now),
            raters=review.raters,
            rated=review.raters - len(unrated[review.pk]),
            held_by=[
                seat.holder.username
                for seat in unrated[review.pk]
                if seat.holder and seat.lease_expires_at and seat.lease_expires_at > now
            ],
            assigned_to=[review.adjudicator.username]
            if review.adjudicator and review.state == Review.State.ADJUDICATION
            else [seat.reserved_for.username for seat in unrated[review.pk] if seat.reserved_for],
        )
        for review in reviews
    ]
