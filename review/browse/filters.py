"""The one filter of the case list, its API, saved views and actions. A rule takes the part that it inherits."""

from typing import Any

import django_filters as filters
from django import forms
from django.db.models import Case as Choose
from django.db.models import Exists, F, OuterRef, Q, When

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can
from review.browse.models import Tag
from review.cases.metadata import ANY
from review.cases.metadata import NONE as NONE
from review.cases.models import Case, Erasable
from review.cases.search.queries import unsearched
from review.judges.models import JudgmentText
from review.labels.blindness import masked
from review.labels.models import Note, Rating, RatingText, Review
from review.labels.reasons import Reason
from review.notes.queries import sorted_notes
from review.routing.filters import VERDICTS, Cases, RuleFilter, choices
from review.routing.queries import stalled

# Matching any other filter would tell a rater something about a masked case.
_HARMLESS = {"q", "tool", "domain", "impact", "origin", "since", "until"}
# Where `said` looks: each kind of row, and its field.
NOTES_AND_REASONS: dict[type[Erasable], str] = {RatingText: "reason", JudgmentText: "reason", Note: "text"}


class _Id(filters.Filter):
    field_class = forms.IntegerField


class _Ids(filters.BaseInFilter, _Id):
    pass


class _Flag(filters.BooleanFilter):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(widget=filters.widgets.BooleanWidget, **kwargs)


class CaseFilter(RuleFilter):
    people = filters.ChoiceFilter(label="People said", choices=VERDICTS, method="by_people")
    disagree = _Flag(label="Judge and people disagree", method="by_disagreement")
    people_criterion = filters.CharFilter(label="People failed it on", method="by_peoples_criterion")
    kind = _Id(label="Kind of failure", method="by_kind")
    said = filters.CharFilter(label="In notes and reasons", method="by_words_said", max_length=200)
    status = filters.ChoiceFilter(label="Status", choices=choices("pending", "decided"), method="by_status")
    decided_by = filters.ChoiceFilter(label="Decided by", choices=choices("judge", "people"), method="by_decider")
    outcome = filters.ChoiceFilter("routing__decision__outcome", label="Outcome", choices=VERDICTS)
    reason = filters.ChoiceFilter("routing__reasons_ever", label="Reason", choices=Reason.choices, method="holding")
    rule = filters.CharFilter("routing__own_rules", label="Sent by your rule", method="holding")
    tag = filters.CharFilter(label="Tag", method="by_tag")
    judge = _Id("routing__judge", label="Judge")
    audited = _Flag(field_name="routing__audit_review", label="Drawn for audit", lookup_expr="isnull", exclude=True)
    overturned = _Flag(label="Overturned", method="by_overturn")
    split = _Flag(label="People split", method="by_split")
    stalled = _Flag(label="Ended without a verdict", method="by_stall")
    origin = filters.ChoiceFilter(
        label="Origin", choices=choices("traffic", "gold", "suite", "any"), method="unchanged"
    )
    ids = _Ids("id", label="Chosen cases")

    def cases(self, actor: Actor, workspace: Workspace) -> Cases:
        """The matching cases, newest first, each with `is_masked` and what decided it."""
        return with_decisions(self.matching(actor, workspace), actor, workspace).order_by("-id")

    def matching(self, actor: Actor, workspace: Workspace) -> Cases:
        """The same cases, bare, to count or act on."""
        self.workspace, asked = workspace, self.asked
        origin = self.form.cleaned_data.get("origin") or ("any" if "ids" in asked else Case.Origin.TRAFFIC)
        cases = Case.objects.filter(Q() if origin == "any" else Q(origin=origin), workspace=workspace, sealed=False)
        if asked - _HARMLESS:
            cases = cases.exclude(masked(actor, workspace))
        if asked - _HARMLESS - {"ids", "status"} and can(actor, Ability.RATE, workspace):
            # Such a case may yet be routed to this person.
            cases = cases.exclude(origin__in=[Case.Origin.TRAFFIC, Case.Origin.SUITE], routing=None)
        return self.filter_queryset(cases)

    def unsearched(self, workspace: Workspace) -> int:
        """How many cases the search for words left out, because the index has yet to reach them."""
        return unsearched(workspace) if "q" in self.asked else 0

    def unchanged(self, cases: Cases, name: str, value: Any) -> Cases:
        return cases

    def by_people(self, cases: Cases, name: str, value: str) -> Cases:
        return cases.filter(Exists(self._labels().filter(resolution__verdict=value)))

    def by_disagreement(self, cases: Cases, name: str, value: bool) -> Cases:
        same = Q(resolution__verdict=OuterRef("routing__judge_verdict"))
        labels = self._labels().filter(~same if value else same, resolution__verdict__isnull=False)
        return cases.filter(Exists(labels), routing__judge_verdict__isnull=False)

    def by_peoples_criterion(self, cases: Cases, name: str, value: str) -> Cases:
        ratings = Rating.objects.filter(self.failing(value, "failed_a"), review=OuterRef("pk"), amendment=None)
        return cases.filter(Exists(self._labels().filter(Exists(ratings))))

    def _labels(self) -> Any:
        return Review.objects.standing().filter(workspace=self.workspace, case=OuterRef("pk"))

    def by_words_said(self, cases: Cases, name: str, value: str) -> Cases:
        found = Q()
        for model, field in NOTES_AND_REASONS.items():
            words = (Q((f"{field}__icontains", word)) for word in value.split())
            found |= Q(pk__in=model.objects.filter(*words, case__workspace=self.workspace).values("case"))
        return cases.filter(found)

    def by_kind(self, cases: Cases, name: str, value: int) -> Cases:
        return cases.filter(Exists(sorted_notes().filter(kind=value, case=OuterRef("pk"))))

    def by_tag(self, cases: Cases, name: str, value: str) -> Cases:
        tags = Tag.stored.filter(Q() if value in (NONE, ANY) else Q(name=value), case=OuterRef("pk"))
        return cases.filter(~Exists(tags) if value == NONE else Exists(tags))

    def by_status(self, cases: Cases, name: str, value: str) -> Cases:
        return cases.filter(routing__decision__isnull=value == "pending")

    def by_decider(self, cases: Cases, name: str, value: str) -> Cases:
        return cases.filter(**{f"routing__decision__{'grant' if value == 'judge' else 'resolution'}__isnull": False})

    def by_overturn(self, cases: Cases, name: str, value: bool) -> Cases:
        both = Q(routing__decision__resolution__isnull=False, routing__judge_verdict__isnull=False)
        overturned = both & ~Q(routing__decision__outcome=F("routing__judge_verdict"))
        return cases.filter(overturned if value else ~overturned)

    def by_split(self, cases: Cases, name: str, value: bool) -> Cases:
        originals = Rating.objects.filter(is_adjudication=False, amends=None, verdict__isnull=False)
        other = originals.filter(review=OuterRef("review")).exclude(verdict=OuterRef("verdict"))
        split = Exists(originals.filter(Exists(other), review__case=OuterRef("pk")))
        return cases.filter(split if value else ~split)

    def by_stall(self, cases: Cases, name: str, value: bool) -> Cases:
        waiting = Q(pk__in=stalled(self.workspace).values("case"))
        return cases.filter(waiting if value else ~waiting)


def with_decisions(cases: Cases, actor: Actor, workspace: Workspace) -> Cases:
    # Annotated as it is, a filter that nothing can match would give 0.
    is_masked = Choose(When(masked(actor, workspace), then=True), default=False)
    return cases.filter(sealed=False).select_related("routing__decision").annotate(is_masked=is_masked)
