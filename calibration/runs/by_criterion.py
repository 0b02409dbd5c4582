"""A calibration's cases, criterion by criterion, for a team or a judge that scores every criterion itself."""

from typing import NamedTuple

from calibration.runs.models import Calibration
from calibration.stats.rates import Rate, rate
from judgegov.base.db import any_of
from review.authority.grounds import observe_on
from review.criteria.table import Criterion
from review.judges.models import Judge
from review.labels.by_criterion import CriterionLabels


class CriterionRates(NamedTuple):
    criterion: Criterion
    judge: Judge
    false_passes: Rate
    false_fails: Rate


def rates_by_criterion(calibration: Calibration) -> list[CriterionRates]:
    """Where both the judge and people scored it. A sealed set gives away nothing beyond its counted attempts."""
    judge, version = calibration.judge, calibration.gold_version
    if judge.criterion or calibration.workspace.is_pairwise or version.gold_set.is_sealed:
        return []
    scored = version.cases.filter(any_of("case_id", (row["case"] for row in calibration.observed if not row["apart"])))
    labels, rows = CriterionLabels(dict(scored.values_list("case_id", "resolution"))), []
    for criterion in judge.table.criteria:
        own = judge.members.get(criterion.key) if judge.members else judge
        if own and (seen := observe_on(own, criterion, labels.on(criterion))):
            failures = sum(each.truth == "fail" for each in seen)
            passed = rate(sum(each.missed for each in seen), failures)
            failed = rate(sum(each.false_fail for each in seen), len(seen) - failures)
            rows.append(CriterionRates(criterion, own, passed, failed))
    return rows
