"""Jobs that do nothing, so that each worker leaves a recent `JobStatus`."""

from datetime import timedelta

from judgegov.base.jobs import job

PULSE = timedelta(seconds=20)


@job(every=PULSE, queue="short")
def pulse_short() -> None:
    pass


@job(every=PULSE, queue="long")
def pulse_long() -> None:
    pass
