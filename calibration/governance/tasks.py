import logging
from collections.abc import Callable
from datetime import timedelta

from calibration.governance.monitors import check_overturns
from calibration.governance.upkeep import advance_workspace, send_warnings, start_what_is_due
from judgegov.base.access.models import Workspace
from judgegov.base.tasks import task

logger = logging.getLogger(__name__)


@task(every=timedelta(seconds=15))
def keep_watch() -> None:
    _everywhere(advance_workspace, start_what_is_due)


@task(every=timedelta(minutes=30))
def check_and_warn() -> None:
    _everywhere(check_overturns, send_warnings)


def _everywhere(*steps: Callable[[Workspace], None]) -> None:
    for workspace in Workspace.objects.order_by("id"):
        for step in steps:
            try:
                step(workspace)
            except Exception:  # A fault in one workspace must not leave the others' judges unwatched.
                logger.exception("%s failed in workspace %s", step.__name__, workspace.pk)
