from typing import Any

from django.db import transaction

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Conflict
from judgegov.base.jobs.models import ACTIVE, Job, State
from judgegov.base.jobs.tasks import wake_job, work_of

CANCELLABLE = (*ACTIVE, State.STOPPED)


def start_job(actor: Actor, workspace: Workspace, kind: str, title: str, **fields: Any) -> Job:
    """For a feature's action, which authorises it and records the event."""
    wake_job(job := add_job(actor, workspace, kind, title, **fields))
    return job


def add_job(actor: Actor, workspace: Workspace, kind: str, title: str, **fields: Any) -> Job:
    """Like `start_job`, for a caller that may do the work itself. If it dies first, the sweep finds the job."""
    return workspace.jobs.create(kind=kind, title=title, created_by=actor.user, channel=actor.channel, **fields)


def cancellable(job: Job) -> list[Job]:
    return [each for each in job.family() if each.is_active or (each.state == State.STOPPED and resumable(each))]


def resumable(job: Job) -> list[Job]:
    """A job that has ended for good keeps its children from going on."""
    own = [job] if job.state in work_of(job).resumes_from else []
    children = job.children.unfinished() if own or job.is_active else []
    return own + [each for child in children for each in resumable(child)]


@transaction.atomic
def cancel_job(*, actor: Actor, job: Job) -> None:
    """With the jobs that it waits for. What they have done is kept."""
    require(actor, Ability.MANAGE, job.workspace)
    job.refresh_from_db(from_queryset=Job.objects.select_for_update(no_key=True))  # It starts no child meanwhile.
    if not (found := cancellable(job)):
        raise Conflict("It has ended already.")
    for each in reversed(found):
        work_of(each).on_change(State.CANCELLED, actor)
        each.move(CANCELLABLE, State.CANCELLED)
    record(actor, "job.cancelled", job.workspace, job, kind=job.kind)


@transaction.atomic
def resume_job(*, actor: Actor, job: Job) -> None:
    require(actor, Ability.MANAGE, job.workspace)
    job.refresh_from_db(from_queryset=Job.objects.select_for_update(no_key=True))
    if not (found := resumable(job)):
        raise Conflict("Only a job that has stopped can be resumed.")
    for each in reversed(found):
        work = work_of(each)
        work.on_change(State.QUEUED, actor)
        each.move(work.resumes_from, State.QUEUED)
        wake_job(each)
    record(actor, "job.resumed", job.workspace, job, kind=job.kind)
