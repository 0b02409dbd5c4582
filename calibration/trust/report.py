"""Everything that the overview and the trust map say, for programs."""

from datetime import datetime

from pydantic import BaseModel, Field

from calibration.trust.criteria import CriterionRow
from calibration.trust.marks import Mark, StressResult
from calibration.trust.outlook import Earning
from calibration.trust.statement import NextStep, TrustStatement, next_steps, statement
from calibration.trust.summary import TrustFigures
from calibration.trust.trends import PassRates, Trends
from calibration.trust.trust_map import TrustMap
from judgegov.base.access.models import Workspace
from review.authority.state import Authority


class TrustReport(BaseModel):
    as_of: datetime
    judge: str | None
    auto_pass: str
    statement: TrustStatement
    next_steps: list[NextStep]
    judge_pass_rate: float | None = Field(description="For pairs, how often answer A wins.")
    true_pass_rate: float | None
    intervals: dict[str, list[float]] = Field(description="[low, high] for each of the two that can be estimated.")
    certified: list[dict[str, str]]
    failing: list[dict[str, str]] = Field(description="The slices that were closed to the judge.")
    earning: Earning = Field(description="The step that the judge stands on, and what the next one takes.")
    criteria: dict[str, CriterionRow] = Field(description="By key: who judges each, and whether it is proven.")
    automation_has_not_improved: bool
    trust_map: TrustMap
    pass_rates: PassRates
    trends: Trends
    marks: list[Mark]
    stress: list[StressResult]


def report(workspace: Workspace, figures: TrustFigures) -> TrustReport:
    authority = Authority(workspace)
    raw, true = figures.pass_rates.overall.judge, figures.pass_rates.overall.true
    bounds = {"judge_pass_rate": (raw.low, raw.high), "true_pass_rate": (true.low, true.high)}
    return TrustReport(
        as_of=figures.as_of,
        judge=authority.judge.name if authority.judge else None,
        auto_pass=authority.state,
        statement=statement(figures, authority),
        next_steps=next_steps(workspace, figures, authority),
        judge_pass_rate=raw.value,
        true_pass_rate=true.value,
        intervals={name: [low, high] for name, (low, high) in bounds.items() if low is not None and high is not None},
        certified=[*(each.slice for each in figures.map.in_state("certified")), *_step_of(figures)],
        failing=[each.slice for each in figures.map.in_state("failing") if each.closed],
        earning=figures.earning,
        criteria=figures.criteria,
        automation_has_not_improved=figures.trends.automation_has_not_improved,
        trust_map=figures.map,
        pass_rates=figures.pass_rates,
        trends=figures.trends,
        marks=figures.marks,
        stress=figures.stress,
    )


def _step_of(figures: TrustFigures) -> list[dict[str, str]]:
    outlook = figures.earning.main
    return [outlook.slice] if outlook and outlook.slice else []
