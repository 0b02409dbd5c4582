from django.db import transaction

from judgegov.access.models import Workspace
from judgegov.access.roles import SYSTEM, Ability, people_who_can
from judgegov.audit.actions import record
from judgegov.inbox.models import Delivery, Notice


@transaction.atomic
def notify(workspace: Workspace, *, to: Ability, kind: str, key: object, text: str, path: str) -> None:
    """Tell everyone with an ability, once for each kind and key. `path` is relative to the workspace's pages."""
    notice, created = Notice.objects.get_or_create(
        workspace=workspace, kind=kind, key=str(key), defaults={"text": text, "path": f"/w/{workspace.slug}/{path}"}
    )
    if created:
        Delivery.objects.bulk_create(Delivery(notice=notice, user=user) for user in people_who_can(to, workspace))
        record(SYSTEM, "notice.sent", workspace, notice, kind=kind)
