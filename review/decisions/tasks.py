from datetime import timedelta

from judgegov.access.models import Workspace
from judgegov.jobs import job
from review.decisions.models import Due
from review.decisions.routing import route_due


@job(every=timedelta(seconds=15))
def route_all_due() -> None:
    for workspace in Workspace.objects.filter(pk__in=Due.objects.values("workspace")):
        route_due(workspace)
