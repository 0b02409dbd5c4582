"""For commands, which finish their work before they return: make the calls here, or watch the worker that does."""

import time
from collections.abc import Callable

from django.db.models import QuerySet

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from review.calls.models import OPEN, Batch, Call
from review.calls.queries import failures_among
from review.calls.runner import POLL_SECONDS, serve
from review.judges.models import Judge
from review.judges.queries import judges_of

REPORT_SECONDS = 2
Report = Callable[[str], None]


def finish(batch: Batch | None, report: Report | None = None) -> None:
    """Return when the batch is finished. `report` gets lines of progress, and why calls gave no verdict."""
    if batch is None:
        return
    _see_through(batch.judge, batch.calls.all(), report)
    batch.refresh_from_db()
    if batch.run:
        batch.run.refresh_from_db()
    if not batch.finished_at:
        cause = "it reached its daily spend limit" if batch.stopped_for == Batch.Stop.SPEND_LIMIT else "cancelled"
        raise Refused(f"The calls to {batch.judge.name} stopped ({cause}). What it has judged is kept.")


def finish_traffic(workspace: Workspace, case_ids: list[int], report: Report | None = None) -> None:
    """Return when these new cases are judged and routed."""
    for judge in judges_of(workspace).exclude(provider=Judge.Provider.RECORDED):
        calls = Call.objects.filter(any_of("case_id", case_ids), judge=judge, batch=None)
        if calls.filter(state__in=OPEN).exists():
            _see_through(judge, calls, report)


def _see_through(judge: Judge, calls: QuerySet[Call], report: Report | None) -> None:
    left, total = calls.filter(state__in=OPEN), calls.count()
    checked_at = reported_at = time.monotonic()

    def done() -> bool:
        nonlocal checked_at, reported_at
        now = time.monotonic()
        if now < checked_at + POLL_SECONDS:
            return False
        checked_at = now
        if report and now > reported_at + REPORT_SECONDS:
            reported_at = now
            report(f"{judge.name}: {total - left.count():,} of {total:,} calls")
        return not left.exists()

    while left.exists():
        serve(judge, until=done)
        if left.exists() and not done():
            time.sleep(POLL_SECONDS)
    if report:
        for _, detail, count in failures_among(calls):
            report(f"{judge.name}: no verdict from {count:,} of {total:,} calls. {detail}")
