from datetime import timedelta

from judgegov.base.jobs import job
from judgegov.webhooks import delivery, feed


@job(every=timedelta(seconds=5))
def deliver() -> None:
    feed.collect()
    delivery.send_due()


@job(every=timedelta(days=1))
def prune_log() -> None:
    delivery.prune_log()
