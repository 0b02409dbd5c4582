"""The filters of the case list, in the browser and the API."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import Case as Choose
from django.db.models import Exists, F, OuterRef, Q, QuerySet, When

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.ui.forms import OrderedPeriod
from review.cases.models import Case, Impact
from review.cases.search.queries import matching
from review.labels.blindness import masked
from review.labels.models import Rating
from review.labels.reasons import Reason
from review.routing.queries import stalled

Cases = QuerySet[Case]
NONE, ANY = "-", "*"  # Ask for cases without a domain, release, hard type or lineage, or with any hard type or lineage.
# Matching any other filter would tell a rater something about a masked case.
_HARMLESS = {"q", "domain", "impact", "origin", "since", "until"}


def _choices(*values: str) -> list[tuple[str, str]]:
    return [(value, value.capitalize()) for value in values]


class _Id(filters.Filter):
    field_class = forms.IntegerField


class _Ids(filters.BaseInFilter, _Id):
    pass


class _Flag(filters.BooleanFilter):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(widget=filters.widgets.BooleanWidget, **kwargs)


class CaseFilter(filters.FilterSet):
    q = filters.CharFilter(label="Id or words", method="search", max_length=200)
    status = filters.ChoiceFilter(label="Status", choices=_choices("pending", "decided"), method="by_status")
    decided_by = filters.ChoiceFilter(label="Decided by", choices=_choices("judge", "people"), method="by_decider")
    outcome = filters.ChoiceFilter(
        "routing__decision__outcome", label="Outcome", choices=_choices("pass", "fail", "a", "b", "tie")
    )
    reason = filters.ChoiceFilter("routing__reasons_ever", label="Reason", choices=Reason.choices, method="holding")
    domain = filters.CharFilter(label="Domain", method="by_name")
    impact = filters.ChoiceFilter(label="Impact", choices=Impact.choices)
    hard_type = filters.CharFilter("hard_types", label="Hard type", method="holding")
    length = filters.ChoiceFilter("routing__length", label="Length", choices=_choices("short", "medium", "long"))
    lineage = filters.CharFilter("routing__lineages", label="Model family", method="holding")
    generator = filters.CharFilter(label="Generator", method="by_generator")
    release = filters.CharFilter(label="Release", method="by_name")
    min_confidence = filters.NumberFilter("routing__confidence", "gte", label="Confidence from")
    judge = _Id("routing__judge", label="Judge")
    audited = _Flag(field_name="routing__audit_review", label="Drawn for audit", lookup_expr="isnull", exclude=True)
    overturned = _Flag(label="Overturned", method="by_overturn")
    split = _Flag(label="People split", method="by_split")
    stalled = _Flag(label="Ended without a verdict", method="by_stall")
    origin = filters.ChoiceFilter(
        label="Origin", choices=_choices("traffic", "gold", "suite", "any"), method="unchanged"
    )
    since = filters.DateFilter(label="Since", method="by_day")
    until = filters.DateFilter(label="Until", method="by_day")
    ids = _Ids("id", label="Chosen cases")

    class Meta:
        model = Case
        fields: list[str] = []
        form = OrderedPeriod

    def cases(self, actor: Actor, workspace: Workspace) -> Cases:
        """The matching cases, newest first, each with `is_masked` and what decided it."""
        self.workspace = workspace
        asked = {name for name, value in self.form.cleaned_data.items() if value not in (None, "", [])}
        origin = self.form.cleaned_data.get("origin") or ("any" if "ids" in asked else Case.Origin.TRAFFIC)
        cases = Case.objects.filter(Q() if origin == "any" else Q(origin=origin), workspace=workspace)
        if asked - _HARMLESS:
            cases = cases.exclude(masked(actor, workspace))
        return with_decisions(self.filter_queryset(cases), actor, workspace).order_by("-id")

    def unchanged(self, cases: Cases, name: str, value: Any) -> Cases:
        return cases

    def search(self, cases: Cases, name: str, value: str) -> Cases:
        return cases.filter(matching(self.workspace, value))

    def holding(self, cases: Cases, name: str, value: str) -> Cases:
        if value == ANY:
            return cases.filter(**{f"{name}__len__gt": 0})
        return cases.filter(**({name: []} if value == NONE else {f"{name}__contains": [value]}))

    def by_name(self, cases: Cases, name: str, value: str) -> Cases:
        return cases.filter(**{name: "" if value == NONE else value})

    def by_status(self, cases: Cases, name: str, value: str) -> Cases:
        return cases.filter(routing__decision__isnull=value == "pending")

    def by_decider(self, cases: Cases, name: str, value: str) -> Cases:
        return cases.filter(**{f"routing__decision__{'grant' if value == 'judge' else 'resolution'}__isnull": False})

    def by_generator(self, cases: Cases, name: str, value: str) -> Cases:
        return cases.filter(Q(model_a=value) | Q(model_b=value))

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

    def by_day(self, cases: Cases, name: str, value: date) -> Cases:
        start = datetime.combine(min(value, date(9000, 1, 1)), time(), UTC)
        return cases.filter(
            Q(created_at__gte=start) if name == "since" else Q(created_at__lt=start + timedelta(days=1))
        )


def with_decisions(cases: Cases, actor: Actor, workspace: Workspace) -> Cases:
    # Annotated as it is, a filter that nothing can match would give 0.
    is_masked = Choose(When(masked(actor, workspace), then=True), default=False)
    return cases.filter(sealed=False).select_related("routing__decision").annotate(is_masked=is_masked)
