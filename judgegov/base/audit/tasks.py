from datetime import timedelta

from judgegov.base.audit.actions import seal
from judgegov.base.jobs import job


@job(every=timedelta(seconds=5))
def seal_events() -> None:
    seal()
