from datetime import timedelta

from judgegov.base.access.models import Workspace
from judgegov.base.jobs import job
from review.queue.actions import free_stranded_seats, raise_breached
from review.queue.alerts import send_alerts


@job(every=timedelta(minutes=1))
def watch_deadlines() -> None:
    for workspace in Workspace.objects.all():
        raise_breached(workspace)
        free_stranded_seats(workspace)
        send_alerts(workspace)
