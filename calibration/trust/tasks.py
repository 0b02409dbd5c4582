import logging
from datetime import timedelta

from django.utils import timezone

from calibration.trust.lineages import adopt_changed_lineages
from calibration.trust.models import Summary
from calibration.trust.summary import act_on_audits, close_at_once, is_stale, refresh
from calibration.trust.tallies import is_small
from judgegov.base.access.models import Workspace
from judgegov.base.jobs import job

logger = logging.getLogger(__name__)

# A busy workspace rests this many times as long as its last refresh took, so that refreshing never hogs the database.
REST = 20


@job(every=timedelta(seconds=30), queue="long")
def refresh_stale() -> None:
    summaries = Summary.objects.defer("figures", "traffic").in_bulk()
    for workspace in Workspace.objects.all():
        summary = summaries.get(workspace.pk)
        if summary is None or (_has_rested(summary) and is_stale(summary)):
            try:
                refresh(workspace)
            except Exception:  # One workspace's trouble must not leave the failing slices of the others open.
                logger.exception("The trust figures of %s could not be refreshed", workspace.slug)


@job(every=timedelta(days=1), queue="long")
def check_lineages() -> None:
    for workspace in Workspace.objects.all():
        adopt_changed_lineages(workspace)


def _has_rested(summary: Summary) -> bool:
    rest = timedelta(seconds=summary.seconds * REST)
    return summary.refreshed_at is None or abs(timezone.now() - summary.refreshed_at) >= rest


@job(queue="long")
def refresh_workspace(workspace_id: int) -> None:
    refresh(Workspace.objects.get(pk=workspace_id))


@job()
def act_on_review(workspace_id: int) -> None:
    """On a workspace's first days, each review may be the one that frees people of the rest. A large one can wait."""
    workspace = Workspace.objects.get(pk=workspace_id)
    if is_small(workspace):
        act_on_audits(workspace)


@job(queue="long")
def act_on_overturn(workspace_id: int) -> None:
    """An audit that overturns the judge may be the one that shows a slice failing."""
    close_at_once(Workspace.objects.get(pk=workspace_id))
