from datetime import timedelta

from judgegov.base.jobs import job, wake
from judgegov.transfer import upload_runs
from review.uploads.actions import discard_abandoned


@job(queue="long")
def run_upload(upload_id: int) -> None:
    upload_runs.run(upload_id)


@job(every=timedelta(seconds=30))
def sweep_uploads() -> None:
    discard_abandoned()
    for upload_id in upload_runs.waiting().values_list("pk", flat=True):
        wake(run_upload, upload_id)
