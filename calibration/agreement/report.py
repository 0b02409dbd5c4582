"""The agreement report, as the command prints it and the API returns it."""

from pydantic import BaseModel, Field

from calibration.agreement.models import Dimension
from calibration.agreement.queries import (
    OVERALL,
    PairAgreement,
    RaterFigures,
    latest_tasks,
    measure_slices,
    rater_pairs,
    rater_records,
    verdict_panels,
)
from calibration.stats.agreement import RESAMPLES, Standing
from calibration.stats.rates import Rate, rate
from judgegov.base.access.models import Workspace


class SliceAgreement(BaseModel):
    alpha: float | None = Field(description="Krippendorff's: nominal for verdicts, ordinal for scores.")
    interval: tuple[float, float] | None = Field(description="95%, by bootstrap over cases.")
    standing: Standing
    low_consensus: bool
    task: int | None = Field(description="The slice's latest review task.")
    task_open: bool
    cases: int = Field(description="With two or more ratings.")
    cases_with_disagreement: int
    raw_agreement: Rate = Field(description="Cases on which all raters gave the same value.")
    prevalence: dict[str, int] = Field(description="Ratings by value.")


class AgreementReport(SliceAgreement):
    criteria: dict[str, SliceAgreement]
    domains: dict[str, SliceAgreement]
    hard_types: dict[str, SliceAgreement]
    pairs: list[PairAgreement]
    raters: list[RaterFigures]

    def slices(self) -> list[tuple[str, str, SliceAgreement]]:
        """(dimension, value, figures), beginning with all verdicts."""
        groups = {
            Dimension.CRITERION: self.criteria,
            Dimension.DOMAIN: self.domains,
            Dimension.HARD_TYPE: self.hard_types,
        }
        parts = [(dimension.value, *item) for dimension, group in groups.items() for item in group.items()]
        return [(*OVERALL, self), *parts]


def agreement_report(workspace: Workspace, *, resamples: int = RESAMPLES) -> AgreementReport:
    panels, tasks = verdict_panels(workspace), latest_tasks(workspace)
    slices: dict[str, dict[str, SliceAgreement]] = {dimension: {} for dimension in Dimension.values}
    for (dimension, value), measured in measure_slices(workspace, panels=panels, resamples=resamples).items():
        task = tasks.get((dimension, value))
        slices[dimension][value] = SliceAgreement(
            alpha=measured.alpha,
            interval=None if measured.low is None or measured.high is None else (measured.low, measured.high),
            standing=measured.standing(),
            low_consensus=measured.standing() == "low_consensus",
            task=task.pk if task else None,
            task_open=bool(task and task.closed_at is None),
            cases=measured.cases,
            cases_with_disagreement=measured.split,
            raw_agreement=rate(measured.unanimous, measured.cases),
            prevalence={f"{each:g}" if isinstance(each, float) else each: count for each, count in measured.prevalence},
        )
    return AgreementReport(
        **dict(slices[Dimension.OVERALL][""]),
        criteria=slices[Dimension.CRITERION],
        domains=slices[Dimension.DOMAIN],
        hard_types=slices[Dimension.HARD_TYPE],
        pairs=rater_pairs(panels),
        raters=rater_records(workspace),
    )
