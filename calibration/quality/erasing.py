"""A fall loses the name of its domain or release once erasure has replaced that name as personal data."""

from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Replace

from calibration.quality.models import Fall
from judgegov.base.access.models import Workspace
from judgegov.base.inbox.models import Notice
from review.cases.models import Case

ERASED = "erased"


@transaction.atomic
def forget_erased_names(workspace: Workspace) -> None:
    """Erasure replaces a name in all its cases at once, so it is one that no case has."""
    falls = list(workspace.falls.select_for_update().order_by("pk"))
    domains = _gone(workspace, "domain", {fall.where.domain for fall in falls})
    named = {name for fall in falls for name in (fall.where.release, *fall.earlier_releases)}
    gone = {"domain": domains, "release": _gone(workspace, "release", named)}
    for fall in falls:
        told, earlier = fall.subject, fall.earlier_releases
        fall.slice = {field: ERASED if name in gone.get(field, ()) else name for field, name in fall.slice.items()}
        fall.earlier_releases = [ERASED if name in gone["release"] else name for name in earlier]
        if (fall.subject, fall.earlier_releases) != (told, earlier):
            fall.save(update_fields=["slice", "earlier_releases"])
        if fall.subject != told:
            _take_back(fall, told)


def _gone(workspace: Workspace, field: str, names: set[str | None]) -> set[str]:
    cases = Case.objects.filter(workspace=workspace)
    return {name for name in names if name and name != ERASED and not cases.filter(**{field: name}).exists()}


def _take_back(fall: Fall, told: str) -> None:
    notices = Notice.objects.filter(workspace=fall.workspace, kind__startswith="quality_", key=str(fall.pk))
    notices.update(text=Replace("text", Value(told), Value(fall.subject)))
    for webhook in fall.workspace.webhooks.all():
        webhook.messages.filter(summary__startswith=f"{told} ").delete()
