"""The pass rate as people would give it, beside the judge's own, for any grouping of any part of the traffic."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, Self

from django.db.models import DateField
from django.db.models.functions import TruncWeek
from pydantic import BaseModel, Field, model_validator

from calibration.quality.scope import COLUMNS, AnswerFilter, Said, said_of
from calibration.stats.rates import Rate
from calibration.trust.trends import corrected
from judgegov.base.access.models import Workspace
from review.criteria.queries import current_criteria

Grouping = Literal["week", "release", "domain", "criterion", "model"]
MOST_GROUPS = 1000


class QualityQuery(AnswerFilter):
    by: Grouping = "week"
    then_by: Grouping | None = Field(None, description="A second grouping, within the first.")

    @model_validator(mode="after")
    def _two_groupings(self) -> Self:
        if self.by == self.then_by:
            self.then_by = None
        return self

    @property
    def groupings(self) -> list[Grouping]:
        return [self.by, self.then_by] if self.then_by else [self.by]


class QualityRate(BaseModel):
    pass_rate: float | None = Field(description="As people would give it. Null without labels.")
    interval: tuple[float, float]
    judge_pass_rate: float | None
    judge: Rate = Field(description="The judge's own rate, with its counts.")
    cases: int
    labels: int = Field(description="Those that count: of the random sample, or where nearly all cases have one.")
    backlog: float = Field(description="The share of the cases that no label speaks for yet.")

    @property
    def people(self) -> dict[str, float | None]:
        """As pages show a rate."""
        return {"value": self.pass_rate, "n": self.labels, "low": self.interval[0], "high": self.interval[1]}


class QualityGroup(QualityRate):
    value: str = Field(description="Of `by`. A week is named by its Monday.")
    slice: dict[str, str] = Field(description="Of `by` and `then_by`.")


def rate_of(said: Sequence[Said]) -> QualityRate:
    found = corrected(None, [(each.group, "pass", each.cases) for each in said])
    true = found.true
    return QualityRate(
        pass_rate=true.value,
        interval=(true.low or 0.0, 1.0 if true.high is None else true.high),
        judge_pass_rate=found.judge.value,
        judge=found.judge,
        cases=true.cases,
        labels=true.labelled,
        backlog=true.backlog,
    )


def rates(workspace: Workspace, query: QualityQuery) -> tuple[QualityRate, list[QualityGroup], int]:
    """Of all that the query selects, of its largest groups in the order of their names, and how many are left out."""
    routings = query.routings(workspace).annotate(week=TruncWeek("day", output_field=DateField()))
    named: list[str] = [name for name in query.groupings if name != "criterion"]
    columns = [name if name == "week" else f"case__{COLUMNS[name]}" for name in named]
    everything = said = said_of(routings, columns, query.criteria(workspace))
    if "criterion" in query.groupings and query.criterion is None:
        said = said_of(routings, columns, current_criteria(workspace).table.criteria)
    grouped: dict[tuple[str, ...], list[Said]] = defaultdict(list)
    for each in said:
        values: dict[str, str] = {"criterion": each.criterion, **dict(zip(named, map(str, each.columns), strict=True))}
        grouped[tuple(values[name] for name in query.groupings)].append(each)
    largest = sorted(grouped, key=lambda key: -sum(each.cases for each in grouped[key]))[:MOST_GROUPS]
    groups = [
        QualityGroup(value=key[0], slice=dict(zip(query.groupings, key, strict=True)), **dict(rate_of(grouped[key])))
        for key in sorted(largest)
    ]
    return rate_of(everything), groups, len(grouped) - len(groups)
