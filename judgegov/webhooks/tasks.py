from datetime import timedelta

from judgegov.base.tasks import task
from judgegov.webhooks import delivery, feed


@task(every=timedelta(seconds=5))
def deliver() -> None:
    feed.collect()
    delivery.send_due()


@task(every=timedelta(days=1))
def prune_log() -> None:
    delivery.prune_log()
