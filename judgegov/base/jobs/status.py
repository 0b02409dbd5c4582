from datetime import datetime

from pydantic import BaseModel, Field

from judgegov.base.jobs.actions import cancellable, resumable
from judgegov.base.jobs.models import Job, State
from judgegov.base.jobs.tasks import work_of


class JobProgress(BaseModel):
    id: int
    kind: str
    title: str
    state: State = Field(description="`stopped` also while a job that it waits for is stopped or cancelled.")
    done: int
    total: int
    error: str = Field(description="Why it stopped.")
    can_cancel: bool
    cancel_is_final: bool = Field(description="Once cancelled, it can't be resumed.")
    can_resume: bool
    created_at: datetime
    finished_at: datetime | None


def progress_of_job(job: Job) -> JobProgress:
    """What pages and the API show of a job. Its children's work counts as its own."""
    family = job.family()
    state, error = job.state, job.error
    if job.is_active and (halted := [each for each in family if not (each.is_active or each.finished_at)]):
        state, error = State.STOPPED, halted[0].error or f"{halted[0].title} was cancelled."
    elif job.is_active and any(each.done for each in family):
        state = State.RUNNING
    return JobProgress(
        id=job.pk,
        kind=job.kind,
        title=job.title,
        state=State(state),
        done=sum(each.done for each in family),
        total=job.total or sum(each.total for each in family),
        error=error,
        can_cancel=bool(cancellable(job)),
        cancel_is_final=State.CANCELLED not in work_of(job).resumes_from,
        can_resume=bool(resumable(job)),
        created_at=job.created_at,
        finished_at=job.finished_at,
    )
