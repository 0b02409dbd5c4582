"""Have judges that were just assigned or seated count for the cases that have already come.

It goes a few cases at a time, after the change has committed, so live posts and ratings go on. Until its turn, a case
lacks the new verdict, and stays with people.
"""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.db import any_of
from judgegov.base.jobs.actions import add_job
from judgegov.base.jobs.models import ACTIVE, Job
from judgegov.base.jobs.tasks import Work, finish_here, wake_job
from review.cases.models import Case
from review.cases.queries import lock_cases
from review.judges.models import Judge, JudgeState
from review.judges.queries import judges_of
from review.judges.storing import HeldJudges, catch_up_on, read_again
from review.routing.actions import SMALL_BATCH, mark_due, route_due
from review.routing.models import Routing
from review.routing.rerouting import route_anew

KIND = "earlier_cases"
# A page leaves more than this to a worker.
MOST_AT_ONCE = 1000


def plan_for_earlier_cases(actor: Actor, workspace: Workspace, judges: Sequence[Judge]) -> Job | None:
    """Call it in the transaction that changes these judges, so that a crash afterwards only delays the work."""
    if not (total := Case.objects.filter(workspace=workspace).count()):
        return None
    title, arguments = "Applying the judges to earlier cases", {"judges": [each.pk for each in judges]}
    return add_job(actor, workspace, KIND, title, total=total, arguments=arguments)


def carry_out(job: Job | None, *, may_wait: bool = False) -> None:
    if job and may_wait and job.total > MOST_AT_ONCE:
        wake_job(job)
    elif job:
        finish_here(job)


def under_way(workspace: Workspace) -> QuerySet[Job]:
    return workspace.jobs.filter(kind=KIND, state__in=ACTIVE).order_by("id")


def was_left_undone(workspace: Workspace) -> bool:
    last = workspace.jobs.filter(kind=KIND).order_by("id").last()
    return last is not None and not (last.is_active or last.finished_at)


class ApplyingToEarlierCases(Work):
    def run(self) -> None:
        workspace, changed = self.job.workspace, self.job.arguments["judges"]
        case_ids = list(Case.objects.filter(workspace=workspace).order_by("pk").values_list("pk", flat=True))
        for start in range(self.job.done, len(case_ids), SMALL_BATCH):
            batch = case_ids[start : start + SMALL_BATCH]
            route_due(workspace, _judge_anew(workspace, changed, batch))
            route_anew(self.job.actor, workspace, batch)
            self.checkpoint(done=start + len(batch), total=len(case_ids))


@transaction.atomic
def _judge_anew(workspace: Workspace, changed: Sequence[int], case_ids: Sequence[int]) -> list[int]:
    """Returns the cases that a judge has decided without a verdict that can now be read, for routing to look at."""
    lock_cases(case_ids)
    named = list(judges_of(workspace).filter(pk__in=changed))
    above = {*Judge.objects.built_on(changed), *(judge for judge in named if judge.kind == Judge.TEAM)}
    held = HeldJudges(judge.pk for judge in (*named, *above))
    read = {case for judge in named if judge.kind != Judge.TEAM for case in read_again(held[judge], case_ids)}
    for judge in sorted(above, key=lambda each: each.pk):  # Each comes after its parts.
        if judge.state.mode != JudgeState.Mode.RETIRED:
            catch_up_on(held[judge], case_ids, again=read)
    decided = Routing.objects.filter(any_of("case_id", read), decision__grant__isnull=False)
    mark_due(workspace.pk, doubtful := list(decided.values_list("pk", flat=True)) if read else [])
    return doubtful
