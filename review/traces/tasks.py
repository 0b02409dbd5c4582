from datetime import timedelta

from judgegov.base.access.models import Workspace
from judgegov.base.tasks import task
from review.traces.closing import close_traces
from review.traces.discarding import drop_expired
from review.traces.models import Piece


@task(every=timedelta(seconds=5))
def close_ended_traces() -> None:
    for workspace in Workspace.objects.filter(pk__in=Piece.objects.values("workspace")):
        close_traces(workspace)


@task(every=timedelta(minutes=5))
def drop_expired_traces() -> None:
    drop_expired()
