from datetime import timedelta

from judgegov.audit.actions import seal
from judgegov.jobs import job


@job(every=timedelta(seconds=5))
def seal_events() -> None:
    seal()
