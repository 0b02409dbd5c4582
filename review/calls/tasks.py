import time
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from judgegov.base.access.roles import SYSTEM
from judgegov.base.jobs.actions import resume_job
from judgegov.base.jobs.models import State
from judgegov.base.jobs.tasks import TURN_SECONDS
from judgegov.base.tasks import task, wake
from review.calls.models import OPEN, Batch, Call, Limits
from review.calls.queries import limits_of, spending_today
from review.calls.runner import LONGEST_IDLE, serve
from review.judges.models import Judge


@task(queue="long")
def serve_judge(judge_id: int) -> None:
    ends = time.monotonic() + TURN_SECONDS
    judge = _judges_with_calls_due().filter(pk=judge_id).select_related("workspace", "criteria").first()
    # Look again after letting go: a wake-up that came meanwhile found the judge taken.
    if judge and serve(judge, lambda: time.monotonic() > ends) and _judges_with_calls_due().filter(pk=judge_id):
        wake(serve_judge, judge_id)


@task(every=timedelta(seconds=5))
def wake_judges() -> None:
    for judge_id in _judges_with_calls_due().values_list("pk", flat=True):
        wake(serve_judge, judge_id)


@task(every=timedelta(minutes=1))
def resume_within_budget() -> None:
    """A new day, or a higher limit, lets the batches go on that the spend limit stopped."""
    for batch in Batch.objects.filter(job__state=State.STOPPED).select_related("judge"):
        if spending_today(batch.judge).calls_left(limits_of(batch.judge)):
            resume_job(actor=SYSTEM, job=batch.job)


def _judges_with_calls_due() -> QuerySet[Judge]:
    now = timezone.now()
    due = Call.objects.filter(judge=OuterRef("pk"), state__in=OPEN, due_at__lte=now)
    held = Limits.objects.filter(judge=OuterRef("pk"), next_call_at__gt=now + LONGEST_IDLE)
    return Judge.objects.filter(Exists(due), ~Exists(held))
