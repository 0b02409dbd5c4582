from datetime import timedelta

from django.utils import timezone

from calibration.agreement.actions import open_tasks
from calibration.agreement.checks import mix_in_checks
from calibration.agreement.models import ConsensusScan, KnownAnswer
from judgegov.base.access.models import Workspace
from judgegov.base.audit.activity import last_event
from judgegov.base.tasks import task
from review.labels.models import RaterHold

# Measuring costs time in proportion to the ratings, so a large workspace is measured less often.
REST_PER_RATING = timedelta(milliseconds=2)


@task(every=timedelta(minutes=1), queue="long")
def watch_consensus() -> None:
    scans = {scan.workspace_id: scan for scan in ConsensusScan.objects.all()}
    for workspace in Workspace.objects.all():
        scan = scans.get(workspace.pk)
        if scan and timezone.now() - scan.scanned_at < scan.ratings * REST_PER_RATING:
            continue
        latest = last_event(workspace.pk)
        if scan is None or scan.last_event != latest:
            open_tasks(workspace)
            ConsensusScan.objects.filter(workspace=workspace).update(last_event=latest)


@task(every=timedelta(seconds=30))
def check_raters() -> None:
    checked = KnownAnswer.objects.values("workspace").union(RaterHold.objects.values("workspace"))
    for workspace in Workspace.objects.filter(pk__in=checked):
        mix_in_checks(workspace)
