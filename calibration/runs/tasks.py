from datetime import timedelta

from calibration.runs.actions import complete
from calibration.runs.queries import waiting_requests
from judgegov.base.tasks import task
from review.calls.models import Batch


@task(every=timedelta(seconds=30))
def complete_calibrations(_finished_batch: int | None = None) -> None:
    for request in waiting_requests().exclude(batches__in=Batch.objects.filter(finished_at=None)):
        complete(request)
