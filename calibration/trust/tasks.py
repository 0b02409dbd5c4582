from datetime import timedelta

from django.utils import timezone

from calibration.governance.recalls import advance_recalls
from calibration.trust.closing import recall_closed
from calibration.trust.lineages import adopt_changed_lineages
from calibration.trust.models import Changed, Summary, Total, Unrecalled
from calibration.trust.summary import act_on_audits, close_at_once, is_stale, refresh
from calibration.trust.traffic import is_small
from judgegov.base.access.models import Workspace
from judgegov.base.tasks import task, wake

# A busy workspace rests this many times as long as its last refresh took, so that refreshing never hogs the database.
REST = 20


@task(every=timedelta(seconds=30), queue="long")
def refresh_stale() -> None:
    summaries = Summary.objects.defer("figures", "weekly").in_bulk()
    for workspace in Workspace.objects.all():
        if _is_due(summaries.get(workspace.pk)):
            wake(refresh_if_stale, workspace.pk)  # Each by itself, so that a large backlog holds up no other.


@task(queue="long", merges=True)
def refresh_if_stale(workspace_id: int) -> None:
    if _is_due(Summary.objects.defer("figures", "weekly").filter(workspace=workspace_id).first()):
        refresh(Workspace.objects.get(pk=workspace_id))


@task(every=timedelta(days=1), queue="long")
def check_lineages() -> None:
    for workspace in Workspace.objects.all():
        adopt_changed_lineages(workspace)


def _is_due(summary: Summary | None) -> bool:
    return summary is None or (_has_rested(summary) and is_stale(summary))


def _has_rested(summary: Summary) -> bool:
    rest = timedelta(seconds=summary.seconds * REST)
    return summary.refreshed_at is None or abs(timezone.now() - summary.refreshed_at) >= rest


@task(queue="long", merges=True)
def refresh_workspace(workspace_id: int) -> None:
    refresh(Workspace.objects.get(pk=workspace_id))


@task(merges=True)
def act_on_review(workspace_id: int) -> None:
    """On a workspace's first days, each review may be the one that frees people of the rest. A large one can wait."""
    workspace = Workspace.objects.get(pk=workspace_id)
    if is_small(workspace):
        act_on_audits(workspace)


# On the short queue, since judges' calls can fill the long one for minutes. Being periodic, it takes at most two
# threads for a workspace, however many audits wake it.
@task(every=timedelta(seconds=15))
def act_on_overturn(workspace_id: int | None = None) -> None:
    """An audit that overturns the judge may be the one that shows a slice failing. The sweep finds other changes."""
    if workspace_id is None:
        uncounted, untested = Changed.objects.values_list("workspace"), Total.objects.filter(untested=True)
        unrecalled = Unrecalled.objects.values_list("closing__workspace")
        for (each,) in uncounted.union(untested.values_list("workspace"), unrecalled):
            wake(act_on_overturn, each)
        return
    close_at_once(Workspace.objects.get(pk=workspace_id))
    if Unrecalled.objects.filter(closing__workspace=workspace_id).exists():
        wake(recall_approvals, workspace_id)


@task()
def recall_approvals(workspace_id: int) -> None:
    workspace = Workspace.objects.get(pk=workspace_id)
    if recall_closed(workspace):
        advance_recalls(workspace)
