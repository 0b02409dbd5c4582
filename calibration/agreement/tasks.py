from datetime import timedelta

from django.utils import timezone

from calibration.agreement.actions import open_tasks
from calibration.agreement.checks import mix_in_checks
from calibration.agreement.models import ConsensusScan, KnownAnswer
from judgegov.access.models import Workspace
from judgegov.jobs import job

# Measuring costs time in proportion to the ratings, so a large workspace is measured less often.
REST_PER_RATING = timedelta(milliseconds=2)


@job(every=timedelta(minutes=1), queue="long")
def watch_consensus() -> None:
    scans = {scan.workspace_id: scan for scan in ConsensusScan.objects.all()}
    for workspace in Workspace.objects.all():
        scan = scans.get(workspace.pk)
        if scan is None or timezone.now() - scan.scanned_at >= scan.ratings * REST_PER_RATING:
            open_tasks(workspace)


@job(every=timedelta(seconds=30))
def check_raters() -> None:
    for workspace in Workspace.objects.filter(pk__in=KnownAnswer.objects.values("workspace")):
        mix_in_checks(workspace)
