from contextlib import suppress
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base.db import Lock, sole_turn
from judgegov.base.errors import Refused
from judgegov.base.tasks import task, wake
from review.sync.models import Sync
from review.sync.running import run

TURN_SECONDS = 120


def _due() -> QuerySet[Sync]:
    return Sync.objects.filter(paused=False, next_at__lte=timezone.now())


@task(every=timedelta(seconds=30))
def wake_due_syncs() -> None:
    for sync_id in _due().values_list("pk", flat=True):
        wake(run_sync, sync_id)


@task(queue="long")
def run_sync(sync_id: int) -> None:
    with sole_turn(Lock.SYNC, sync_id) as is_mine, suppress(Refused):  # The sync keeps the refusal, for its page.
        if is_mine and (sync := _due().filter(pk=sync_id).select_related("workspace").first()):
            run(sync, seconds=TURN_SECONDS)
