from datetime import timedelta

from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.tasks import task
from review.routing.actions import route_due
from review.routing.models import Due

HEAD_START = timedelta(seconds=10)


@task(every=timedelta(seconds=15))
def route_all_due() -> None:
    """Whoever makes a case due routes it. This is for those who died first, and for waits that ended."""
    left_behind = Due.objects.ready().filter(case__received_at__lt=timezone.now() - HEAD_START)
    for workspace in Workspace.objects.filter(pk__in=left_behind.values("workspace")):
        route_due(workspace)
