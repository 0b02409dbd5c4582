import logging
from datetime import timedelta

from django.utils import timezone

from calibration.quality.models import Watch
from calibration.quality.watching import watch
from calibration.trust.tasks import REST
from judgegov.base.access.models import Workspace
from judgegov.base.tasks import task

logger = logging.getLogger(__name__)


@task(every=timedelta(seconds=30), queue="long")
def watch_for_falls() -> None:
    searches = Watch.objects.in_bulk()
    for workspace in Workspace.objects.all():
        last = searches.get(workspace.pk)
        if last and last.searched_at and abs(timezone.now() - last.searched_at).total_seconds() < last.seconds * REST:
            continue
        try:
            watch(workspace)
        except Exception:  # One workspace's trouble must not leave the others unwatched.
            logger.exception("%s could not be searched for falls", workspace.slug)
