"""Tasks that do nothing, so that each worker leaves a recent `JobStatus`."""

from datetime import timedelta

from judgegov.base.tasks import task

PULSE = timedelta(seconds=20)


@task(every=PULSE, queue="short")
def pulse_short() -> None:
    pass


@task(every=PULSE, queue="long")
def pulse_long() -> None:
    pass
