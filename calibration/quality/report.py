"""What the quality page, route and command say."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from calibration.quality.models import Fall
from calibration.quality.rates import MOST_GROUPS, QualityGroup, QualityQuery, QualityRate, rates
from calibration.quality.watching import watch
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.errors import Refused
from judgegov.base.ui.templatetags.ui import percent
from review.browse.filters import NONE
from review.cases.models import Case
from review.labels.blindness import masked


class QualityFall(BaseModel):
    id: int
    slice: dict[str, str] = Field(description="Any of `domain`, `release` and `criterion`. Empty: the whole app.")
    since: date
    state: Literal["suspected", "confirmed", "cleared", "over", "dismissed"]
    text: str
    judge_before: float
    judge_after: float
    before: float | None = Field(description="The pass rate as people would give it, when they last checked.")
    after: float | None
    interval: list[float] | None = Field(description="Of after minus before.")
    labels: int
    waiting: int = Field(description="Cases of its sample that are still in the queue.")
    criterion: str | None = Field(description="The one whose failures rose most, once it is confirmed.")
    examples: list[str] = Field(description="The ids of some cases that people failed.")
    confirmed_at: datetime | None
    ended_at: datetime | None


class QualityReport(BaseModel):
    overall: QualityRate
    groups: list[QualityGroup]
    groups_left_out: int = Field(description=f"Only the {MOST_GROUPS:,} largest are given.")
    falls: list[QualityFall] = Field(description="Those that are open, unless the filters rule them out.")

    @property
    def conclusion(self) -> str:
        found, (low, high) = self.overall, self.overall.interval
        if not found.cases:
            return "There are no such cases."
        judge = f"The judge passes {percent(found.judge_pass_rate, 0)}." if found.judge.n else ""
        if found.pass_rate is None:
            return f"People have yet to label a random sample of these answers. {judge}".strip()
        people = f"{percent(found.pass_rate, 0)} of these answers ({percent(low, 0)} to {percent(high, 0)})"
        return f"People would pass {people}. {judge}".strip()


def quality_report(*, actor: Actor, workspace: Workspace, query: QualityQuery, afresh: bool = True) -> QualityReport:
    require(actor, Ability.READ_DECISIONS, workspace)
    if workspace.is_pairwise:
        raise Refused("Pairs have no pass rate. Rank their models instead.")
    if afresh:
        watch(workspace)
    overall, groups, left_out = rates(workspace, query)
    falls = [described(actor, fall) for fall in falls_within(workspace, query)]
    return QualityReport(overall=overall, groups=groups, groups_left_out=left_out, falls=falls)


def falls_within(workspace: Workspace, query: QualityQuery) -> list[Fall]:
    return [
        fall
        for fall in workspace.falls.open()
        if all(getattr(query, name) in (None, value or NONE) for name, value in fall.slice.items())
    ]


def examples_of(actor: Actor, fall: Fall) -> list[Case]:
    """Naming a case tells its verdict, so one that this person may yet rate is left out."""
    cases = Case.objects.filter(pk__in=fall.examples, sealed=False, erased_at=None)
    return list(cases.exclude(masked(actor, fall.workspace)).order_by("-id"))


def described(actor: Actor, fall: Fall) -> QualityFall:
    own = {
        "text": f"{fall.headline} {fall.detail}",
        "before": fall.people_before,
        "after": fall.people_after,
        "criterion": fall.criterion or None,
        "examples": [case.external_id for case in examples_of(actor, fall)],
    }
    return QualityFall.model_validate(vars(fall) | own)
