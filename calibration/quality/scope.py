"""Which traffic a figure is about, and what the judge and people said of it: of the whole case, or of one criterion."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Annotated, Any, NamedTuple, Self

from django.db import models
from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast, Coalesce, Concat, Least, TruncDate
from django.db.models.lookups import GreaterThanOrEqual, LessThan
from pydantic import BaseModel, ConfigDict, Field, model_validator

from calibration.trust.labels import LabelGroup, label_groups, with_labels
from judgegov.base.access.models import Workspace
from judgegov.base.errors import NotFound, Refused
from review.browse.filters import NONE
from review.cases.models import Case
from review.criteria.queries import current_criteria
from review.criteria.table import Criterion
from review.judges.models import Judgment
from review.labels.by_criterion import CriterionLabels
from review.routing.queries import traffic

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
COLUMNS = {"domain": "domain", "release": "release", "model": "model_a"}
MARKS = {"p": "pass", "f": "fail"}


class TrafficFilter(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    domain: Name | None = Field(None, description=f"`{NONE}` for cases without one.")
    release: Name | None = None
    since: date | None = Field(None, description="The first day, by the cases' `created_at`.")
    until: date | None = Field(None, description="The last day.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("the first day is after the last")
        return self

    def cases(self, workspace: Workspace) -> QuerySet[Case]:
        return traffic(workspace).annotate(day=day_of()).filter(self._matches(workspace, ""))

    def routings(self, workspace: Workspace) -> QuerySet[Any]:
        return routed(workspace).filter(self._matches(workspace, "case__"))

    def _matches(self, workspace: Workspace, prefix: str) -> Q:
        """A name that no case has is refused: a typing error must not read as a slice with nothing wrong."""
        wanted: dict[str, Any] = {"day__gte": self.since, "day__lte": self.until}
        for field, column in COLUMNS.items():
            if (asked := getattr(self, field, None)) is not None:
                wanted[prefix + column] = name = "" if asked == NONE else asked
                if not traffic(workspace).filter(**{column: name}).exists():
                    raise unknown(field, asked, names_in(workspace, field))
        return Q(**{key: value for key, value in wanted.items() if value is not None})


class AnswerFilter(TrafficFilter):
    model: Name | None = None
    criterion: Name | None = Field(None, description="The pass rate on this criterion, and not of the whole case.")

    def criteria(self, workspace: Workspace) -> list[Criterion]:
        """The one asked for, or none."""
        if self.criterion is None:
            return []
        if workspace.is_pairwise:
            raise Refused("A pair has one winner, and none for each criterion.", field="criterion")
        known = current_criteria(workspace).table.by_key
        if self.criterion not in known:
            raise NotFound(f"“{self.criterion}” is no criterion (there are: {', '.join(known)}).", field="criterion")
        return [known[self.criterion]]


def unknown(what: str, name: str, known: Sequence[str], field: str = "") -> NotFound:
    return NotFound(
        f"No case has the {what} “{name}” (there are: {', '.join(known[:12]) or 'none'}).", field=field or what
    )


def names_in(workspace: Workspace, field: str, most: int = 100) -> list[str]:
    """The domains, releases or models of the traffic, the most recently seen first."""
    named = traffic(workspace).exclude(**{COLUMNS[field]: ""}).values_list(COLUMNS[field])
    return [name for name, _ in named.annotate(last=models.Max("id")).order_by("-last")[:most]]


def day_of(prefix: str = "") -> TruncDate:
    """The case's own day, which spreads imported history over time. A sender's clock can't put it in the future."""
    return TruncDate(Least(f"{prefix}created_at", f"{prefix}received_at"))


def routed(workspace: Workspace) -> QuerySet[Any]:
    return with_labels(workspace).annotate(day=day_of("case__"))


def judges_word() -> QuerySet[Judgment]:
    """For a subquery on routings: the latest verdict of the judge that the case was routed by."""
    given = Judgment.objects.filter(case=OuterRef("case"), judge=OuterRef("judge"), run=None, verdict__isnull=False)
    return given.order_by("-id")


def judges_marks(criteria: Sequence[Criterion]) -> Any:
    """A letter for each criterion: one of `MARKS`, or a dash where the judge gave no score. Cases group by it."""
    letters = []
    for each in criteria:
        score = Cast(KeyTextTransform(each.key, "scores_a"), models.FloatField())
        failed = When(LessThan(score, each.pass_mark), then=Value("f"))
        passed = When(GreaterThanOrEqual(score, each.pass_mark), then=Value("p"))
        letters.append(models.Case(failed, passed, default=Value("-")))
    if not letters:
        return Value("")
    marks = judges_word().values_list(Concat(*letters, Value(""), output_field=models.TextField()))
    return Coalesce(Subquery(marks[:1]), Value("-" * len(letters)), output_field=models.TextField())


class Said(NamedTuple):
    columns: tuple[Any, ...]
    criterion: str  # Empty for the whole case.
    group: LabelGroup
    cases: int


def said_of(routings: QuerySet[Any], columns: Iterable[str], criteria: Sequence[Criterion] = ()) -> list[Said]:
    """The routings, grouped by these columns and by what was said: of the whole case, or else of each criterion."""
    width = len(columns := list(columns))
    if not criteria:
        rows = label_groups(routings, *columns).annotate(Count("pk"))
        return [Said(row[:width], "", LabelGroup(*row[width:-1]), row[-1]) for row in rows]
    resolution = Coalesce("decision__resolution", "audit_review__resolution", output_field=models.BigIntegerField())
    routings = routings.annotate(
        marks=judges_marks(criteria),
        labelled_case=models.Case(When(people__isnull=False, then=F("case"))),
        label=models.Case(When(people__isnull=False, then=resolution)),
    )
    rows = label_groups(routings, *columns, "marks", "labelled_case", "label").annotate(Count("pk"))
    labels = CriterionLabels({row[width + 1]: row[width + 2] for row in rows if row[width + 1]})
    found = []
    for place, criterion in enumerate(criteria):
        verdicts = labels.on(criterion)
        for row in rows:
            marks, case, _, *group, cases = row[width:]
            own = LabelGroup(*group)._replace(judge=MARKS.get(marks[place]), people=verdicts.get(case))
            found.append(Said(row[:width], criterion.key, own, cases))
    return found
