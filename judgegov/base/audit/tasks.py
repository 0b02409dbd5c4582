from datetime import timedelta

from judgegov.base.audit.actions import seal
from judgegov.base.tasks import task


@task(every=timedelta(seconds=5))
def seal_events() -> None:
    seal()
