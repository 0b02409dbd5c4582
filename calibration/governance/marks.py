"""The moments that charts over time mark."""

from datetime import datetime
from typing import NamedTuple

from calibration.governance.models import Cutover
from judgegov.base.access.models import Workspace
from review.judges.models import Suspension


class Mark(NamedTuple):
    at: datetime
    kind: str
    label: str


def marks(workspace: Workspace) -> list[Mark]:
    """Cutovers, suspensions and restarts, oldest first."""
    found = [
        Mark(at, "cutover", "Rollback" if kind == Cutover.Kind.ROLLBACK else "Cutover")
        for at, kind in Cutover.objects.filter(workspace=workspace).values_list("created_at", "kind")
    ]
    for began, lifted in Suspension.objects.filter(workspace=workspace).values_list("created_at", "lifted_at"):
        found.append(Mark(began, "suspension", "Suspended"))
        if lifted:
            found.append(Mark(lifted, "restart", "Restart"))
    return sorted(found)
