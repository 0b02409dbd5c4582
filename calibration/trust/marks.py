"""What the overview's charts show beside traffic: changes that may explain a trend, and stress results."""

from datetime import date, datetime, timedelta
from typing import Literal

from django.utils import timezone
from pydantic import BaseModel

from calibration.gold.models import GoldSet
from calibration.governance import monitors
from calibration.runs.models import COMPARED
from calibration.runs.queries import calibrations_of
from calibration.stats.rates import Rate
from calibration.trust.models import ClosedSlice
from calibration.trust.policy import TrustPolicy
from calibration.trust.trends import HISTORY_DAYS
from judgegov.base.access.models import Workspace
from judgegov.base.policies.models import PolicyVersion
from review.cases.slices import name_of
from review.routing.policy import RoutingPolicy

MOST_STRESS_RESULTS = 30


class Mark(BaseModel):
    at: datetime
    kind: Literal["cutover", "suspension", "restart", "closure", "policy"]
    text: str


class StressResult(BaseModel):
    calibration: int
    day: date
    judge: str
    gold_set: str
    agreement: Rate


def marks_of(workspace: Workspace) -> list[Mark]:
    marks = [
        Mark.model_validate({"at": each.at, "kind": each.kind, "text": each.label})
        for each in monitors.marks(workspace)
    ]
    marks += [
        Mark(at=at, kind="closure", text=f"“{name_of(slice_)}” closed to the judge")
        for at, slice_ in ClosedSlice.objects.filter(workspace=workspace).values_list(
            "created_at", "scope_entry__slice"
        )
    ]
    titles = {policy.area: policy.title for policy in (RoutingPolicy, TrustPolicy)}
    revisions = PolicyVersion.objects.filter(workspace=workspace, area__in=titles)
    marks += [
        Mark(at=each.created_at, kind="policy", text=f"{titles[each.area]} policy, version {each.version}")
        for each in revisions.exclude(area=RoutingPolicy.area, version=1)
    ]
    return sorted(marks, key=lambda mark: mark.at)


def stress_results(workspace: Workspace) -> list[StressResult]:
    """The calibrations on stress sets of the judges that have held a grant."""
    found = (
        calibrations_of(workspace)
        .exclude(mode=COMPARED)
        .filter(
            gold_version__gold_set__purpose=GoldSet.Purpose.STRESS,
            created_at__gte=timezone.now() - timedelta(HISTORY_DAYS),
        )
    )
    return [
        StressResult(
            calibration=each.pk,
            day=timezone.localdate(each.created_at),
            judge=each.judge.name,
            gold_set=each.gold_version.gold_set.name,
            agreement=each.agreement,
        )
        for each in found.filter(judge__in=workspace.grants.values("judge"))[:MOST_STRESS_RESULTS]
    ]
