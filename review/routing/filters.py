"""The filters that read only a case and its judge's verdict, so that a rule can be made of them.

The case list adds those that read what became of a case (`review/browse/filters.py`).
"""

from collections.abc import Collection, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, Any, Self

import django_filters as filters
from django.db.models import Exists, FloatField, OuterRef, Q, QuerySet
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast
from django.db.models.lookups import LessThan
from django.utils import timezone
from pydantic import BeforeValidator, Field

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.errors import Refused, unknown_names
from judgegov.base.ui.forms import DayInput, OrderedPeriod
from review.cases.metadata import ANY, NONE, calling, with_metadata
from review.cases.models import Case, Impact, readable
from review.cases.search.queries import matching, matching_among
from review.cases.slices import Traits
from review.criteria.queries import current_criteria
from review.judges.models import Judgment
from review.privacy.policy import refuse_personal_data

Cases = QuerySet[Case]
METADATA, ANY_METADATA = "metadata.", "metadata.KEY"
MOST_CONDITIONS, LONGEST_NAME = 40, len(METADATA) + 200
# A new case has no routing yet, so a rule reads these from its traits, as a slice does.
_DIMENSION_OF = {"verdict": "verdict", "min_confidence": "confidence", "length": "length", "lineage": "lineage"}


def _as_text(given: Any) -> Any:
    """JSON may give a number or a flag where an address gives text."""
    if not isinstance(given, Mapping):
        return given
    texts = {name: str(value).lower() if isinstance(value, int | float) else value for name, value in given.items()}
    return {name: value.strip() if isinstance(value, str) else value for name, value in texts.items()}


Conditions = Annotated[
    dict[str, str],
    BeforeValidator(_as_text),
    Field(max_length=MOST_CONDITIONS, description="Parameters of the case list, such as `metadata.plan`."),
]


def choices(*values: str) -> list[tuple[str, str]]:
    return [(value, value.capitalize()) for value in values]


VERDICTS = choices("pass", "fail", "a", "b", "tie")


def _metadata_filter(name: str) -> filters.Filter:
    return filters.CharFilter(
        name, label=f"Metadata: {name.removeprefix(METADATA)}", method="by_metadata", max_length=1000
    )


class _Understood(OrderedPeriod):
    def clean(self) -> None:
        """A flag's field would take any other word for no filter at all."""
        super().clean()
        for name, value in list(self.cleaned_data.items()):
            if value is None and self.data.get(name, "").strip():
                self.add_error(name, "Give true or false.")


class RuleFilter(filters.FilterSet):
    q = filters.CharFilter(label="Id or words", method="search", max_length=200)
    verdict = filters.ChoiceFilter("routing__judge_verdict", label="Judge said", choices=VERDICTS)
    min_score = filters.NumberFilter(label="Judge's score from", method="by_score")
    max_score = filters.NumberFilter(label="Judge's score up to", method="by_score")
    criterion = filters.CharFilter(label="Judge failed it on", method="by_criterion")
    min_confidence = filters.NumberFilter("routing__confidence", "gte", label="Confidence from")
    domain = filters.CharFilter(label="Domain", method="by_name")
    impact = filters.ChoiceFilter(label="Impact", choices=Impact.choices)
    hard_type = filters.CharFilter("hard_types", label="Hard type", method="holding")
    length = filters.ChoiceFilter("routing__length", label="Length", choices=choices("short", "medium", "long"))
    lineage = filters.CharFilter("routing__lineages", label="Model family", method="holding")
    generator = filters.CharFilter(label="Generator", method="by_generator")
    release = filters.CharFilter(label="Release", method="by_name")
    tool = filters.CharFilter(label="Tool called", method="by_tool", max_length=200)
    since = filters.DateFilter(label="Since", method="by_day", widget=DayInput)
    until = filters.DateFilter(label="Until", method="by_day", widget=DayInput)

    class Meta:
        model = Case
        fields: list[str] = []
        form = _Understood

    base_filters: dict[str, filters.Filter]
    workspace: Workspace
    among: Collection[int] | None = None  # A rule looks only at the cases that are being routed.
    judge_id: Any = OuterRef("routing__judge")

    def __init__(self, data: Any = None, *args: Any, offered: Collection[str] = (), **kwargs: Any) -> None:
        """Its form has only the fields that are given or `offered`, since each costs time on every request."""
        given, known = data or {}, type(self).base_filters
        self.base_filters = {name: each for name, each in known.items() if name in given or name in offered}
        self.base_filters |= {name: _metadata_filter(name) for name in given if name.startswith(METADATA)}
        if len(self.base_filters.keys() - known.keys()) > MOST_CONDITIONS:
            raise Refused(f"A filter takes at most {MOST_CONDITIONS} conditions.")
        if any(len(name) > LONGEST_NAME or "\0" in name for name in self.base_filters):
            raise Refused(f"A metadata key has at most {LONGEST_NAME - len(METADATA)} characters, and no NUL.")
        super().__init__(data, *args, **kwargs)

    @classmethod
    def get_filters(cls) -> dict[str, filters.Filter]:
        return {**super().get_filters(), ANY_METADATA: _metadata_filter(ANY_METADATA)}

    @classmethod
    def checked(cls, conditions: Mapping[str, str], workspace: Workspace) -> Self:
        """For conditions that are stored or acted on. An empty one would match every case, so it is refused too."""
        problems = unknown_names(conditions, cls.base_filters, "filter")
        problems |= {name: "needs a value" for name, value in conditions.items() if not value.strip()}
        found = cls(conditions)
        problems |= {name: f"is wrong: {errors[0].removesuffix('.')}" for name, errors in found.errors.items()}
        keys = current_criteria(workspace).table.by_key
        for name in (name for name in conditions if name.endswith("criterion") and conditions[name] not in keys):
            problems[name] = f"must be one of {', '.join(keys)}"
        if problems:
            raise Refused(" ".join(f"“{name}” {why}." for name, why in problems.items()), field="filter")
        return found

    @property
    def asked(self) -> set[str]:
        self.is_valid()
        return {name for name, value in self.form.cleaned_data.items() if value not in (None, "", [])}

    def search(self, cases: Cases, name: str, value: str) -> Cases:
        if self.among is None:
            return cases.filter(matching(self.workspace, value))
        return cases.filter(matching_among(self.among, value))

    def holding(self, cases: Cases, name: str, value: str) -> Cases:
        if value == ANY:
            return cases.filter(**{f"{name}__len__gt": 0})
        return cases.filter(**({name: []} if value == NONE else {f"{name}__contains": [value]}))

    def by_name(self, cases: Cases, name: str, value: str) -> Cases:
        return cases.filter(**{name: "" if value == NONE else value})

    def by_generator(self, cases: Cases, name: str, value: str) -> Cases:
        return cases.filter(Q(model_a=value) | Q(model_b=value))

    def by_day(self, cases: Cases, name: str, value: date) -> Cases:
        start = datetime.combine(min(value, date(9000, 1, 1)), time(), UTC)
        return cases.filter(
            Q(created_at__gte=start) if name == "since" else Q(created_at__lt=start + timedelta(days=1))
        )

    def by_metadata(self, cases: Cases, name: str, value: str) -> Cases:
        """A rule must not let "Down" through for "down"."""
        holding = with_metadata(name.removeprefix(METADATA), value, any_case=self.among is not None)
        return cases.filter(holding, readable(timezone.now()))

    def by_tool(self, cases: Cases, name: str, value: str) -> Cases:
        return cases.filter(calling(value), readable(timezone.now()))

    def by_score(self, cases: Cases, name: str, value: Decimal) -> Cases:
        return self._judged(cases, Q(("score__gte" if name == "min_score" else "score__lte", float(value))))

    def by_criterion(self, cases: Cases, name: str, value: str) -> Cases:
        return self._judged(cases, self.failing(value, "failed_critical"))

    def failing(self, key: str, failed: str) -> Q:
        """For judgments and ratings: the criterion was failed outright, named for a fail, or scored too low."""
        found = Q((f"{failed}__contains", [key])) | Q(criteria__contains=[key]) & ~Q(verdict="pass")
        if criterion := current_criteria(self.workspace).table.by_key.get(key):
            found |= Q(LessThan(Cast(KeyTextTransform(key, "scores_a"), FloatField()), criterion.pass_mark))
        return found

    def _judged(self, cases: Cases, said: Q) -> Cases:
        return cases.filter(Exists(Judgment.objects.filter(said, case=OuterRef("pk"), judge=self.judge_id, run=None)))


def check_rule(conditions: Mapping[str, str], workspace: Workspace) -> None:
    if others := unknown_names(conditions, RuleFilter.base_filters, "filter"):
        raise Refused(
            f"A rule reads only the case and the judge's verdict, so it can't use {', '.join(others)}."
            f" It can use {', '.join(sorted(RuleFilter.base_filters))}.",
            field="filter",
        )
    if not conditions:
        raise Refused("A rule needs at least one condition.", field="filter")
    RuleFilter.checked(conditions, workspace)
    check_keepable(conditions, workspace)


def check_keepable(conditions: Mapping[str, str], workspace: Workspace) -> None:
    """The filter of a rule or a view outlives the cases that it matches."""
    for name, value in conditions.items():
        if name != "ids":
            refuse_personal_data(workspace, f"{name}: {value}", "filter")


def matched(
    workspace: Workspace, conditions: Mapping[str, str], judge_id: int | None, traits: Mapping[int, Traits]
) -> set[int]:
    """Of the cases with these traits, the traffic that meets a rule's conditions."""
    slice_ = {_DIMENSION_OF[name]: value for name, value in conditions.items() if name in _DIMENSION_OF}
    case_ids = [case_id for case_id, own in traits.items() if _is_within(own, slice_)]
    if not case_ids:
        return set()
    rest = RuleFilter({name: value for name, value in conditions.items() if name not in _DIMENSION_OF})
    rest.workspace, rest.among, rest.judge_id = workspace, case_ids, judge_id or 0
    rest.is_valid()
    cases = Case.objects.filter(any_of("id", case_ids), origin=Case.Origin.TRAFFIC)
    return set(rest.filter_queryset(cases).values_list("id", flat=True))


def _is_within(traits: Traits, slice_: Mapping[str, str]) -> bool:
    if slice_.get("lineage") in (NONE, ANY):
        others = {name: value for name, value in slice_.items() if name != "lineage"}
        return bool(traits.lineages) == (slice_["lineage"] == ANY) and traits.within(others)
    return traits.within(slice_)
