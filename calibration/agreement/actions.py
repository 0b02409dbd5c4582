"""Open and close the tasks that low consensus calls for."""

from datetime import datetime
from functools import cache

from django.db import transaction
from django.utils import timezone

from calibration.agreement.models import ConsensusScan, ConsensusTask
from calibration.agreement.queries import SliceKey, latest_tasks, measure_slices, original_ratings
from calibration.stats.agreement import Agreement
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Conflict, NotFound, Refused
from judgegov.base.inbox.actions import notify

MAX_FINDING = 5000


def open_tasks(workspace: Workspace) -> list[ConsensusTask]:
    """Open a task for each slice that has become low-consensus. Cheap when no rating has come since the last call."""
    ratings = original_ratings(workspace).count()
    if not ratings or ConsensusScan.objects.filter(workspace=workspace, ratings=ratings).exists():
        return []

    @cache
    def measured(since: datetime | None) -> dict[SliceKey, Agreement]:
        return measure_slices(workspace, since=since, resamples=0)

    earlier, opened = latest_tasks(workspace), []
    for key in measured(None):
        last = earlier.get(key)
        if last and last.closed_at is None:
            continue
        # A closed task has dealt with the ratings before it.
        agreement = measured(last.closed_at if last else None).get(key, Agreement())
        if agreement.standing() == "low_consensus" and (task := _open_task(workspace, key, agreement)):
            opened.append(task)
    ConsensusScan.objects.update_or_create(
        workspace=workspace, defaults={"ratings": ratings, "scanned_at": timezone.now()}
    )
    return opened


@transaction.atomic
def _open_task(workspace: Workspace, key: SliceKey, agreement: Agreement) -> ConsensusTask | None:
    assert agreement.alpha is not None
    task, created = ConsensusTask.objects.get_or_create(
        workspace=workspace,
        dimension=key[0],
        value=key[1],
        closed_at=None,
        defaults={"alpha": agreement.alpha, "cases": agreement.cases},
    )
    if not created:
        return None
    record(SYSTEM, "consensus_task.opened", workspace, task, dimension=task.dimension, alpha=task.alpha)
    text = f"People agree too little on {task.label} (alpha {task.alpha:.3f}). Review the criteria and labels."
    notify(
        workspace, to=Ability.GOVERN, kind="low_consensus", key=task.pk, text=text, path=f"agreement/tasks/{task.pk}/"
    )
    return task


@transaction.atomic
def close_task(*, actor: Actor, workspace: Workspace, task_id: int, finding: str) -> ConsensusTask:
    require(actor, Ability.GOVERN, workspace)
    task = ConsensusTask.objects.select_for_update().filter(workspace=workspace, pk=task_id).first()
    if task is None:
        raise NotFound("There is no such task.")
    if task.closed_at:
        raise Conflict("This task is already closed.")
    if not 0 < len(finding.strip()) <= MAX_FINDING:
        raise Refused(f"Say what the review found, in at most {MAX_FINDING:,} characters.", field="finding")
    task.closed_at, task.closed_by, task.finding = timezone.now(), actor.user, finding.strip()
    task.save()
    record(actor, "consensus_task.closed", workspace, task, dimension=task.dimension)
    return task
