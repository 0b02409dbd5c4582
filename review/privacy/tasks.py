from datetime import timedelta
from functools import partial

from judgegov.base.access.models import Workspace
from judgegov.base.audit.activity import step_by_step
from judgegov.base.tasks import task
from review.privacy.clearing import scan_next
from review.privacy.erasure import erase_expired

SCAN_SECONDS = 10


@task(every=timedelta(minutes=10), queue="long")
def apply_retention() -> int:
    return erase_expired()


@task(every=timedelta(minutes=1), queue="long")
def scan_new_text() -> None:
    for workspace in Workspace.objects.all():
        step_by_step(partial(scan_next, workspace), seconds=SCAN_SECONDS)
