from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from judgegov.base.access.models import User, Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, people_who_can, workspaces_for
from judgegov.base.audit.actions import record
from judgegov.base.db import any_of
from judgegov.base.inbox.models import Delivery, Notice


@transaction.atomic
def notify(
    workspace: Workspace, *, to: Ability | User, kind: str, key: object, text: str, path: str, replaces: bool = False
) -> None:
    """Tell a person, or everyone with an ability, once for each kind and key. `path` is within the workspace.

    A notice that `replaces` marks the earlier ones of its kind as read, so that reminders don't pile up.
    """
    notice, created = Notice.objects.get_or_create(
        workspace=workspace, kind=kind, key=str(key), defaults={"text": text, "path": f"/w/{workspace.slug}/{path}"}
    )
    if created:
        if replaces:
            earlier = Delivery.objects.filter(notice__workspace=workspace, notice__kind=kind, read_at=None)
            earlier.update(read_at=timezone.now())
        people = [to] if isinstance(to, User) else people_who_can(to, workspace)
        Delivery.objects.bulk_create(Delivery(notice=notice, user=user) for user in people)
        record(SYSTEM, "notice.sent", workspace, notice, kind=kind)


@transaction.atomic
def mark_read(*, actor: Actor, delivery_ids: Iterable[int] | None = None) -> int:
    """Mark these of the person's notices, or all of them, as read. Returns how many were unread."""
    unread = Delivery.objects.filter(user=actor.person, read_at=None)
    if delivery_ids is not None:
        unread = unread.filter(any_of("id", delivery_ids))
    if marked := unread.update(read_at=timezone.now()):
        record(actor, "notices.read", None, notices=marked)
    return marked


def inbox_of(actor: Actor) -> QuerySet[Delivery]:
    """Newest first. Leaving a workspace takes its notices away."""
    deliveries = Delivery.objects.filter(user=actor.person, notice__workspace__in=workspaces_for(actor))
    return deliveries.select_related("notice__workspace").order_by("-id")


def last_notified(workspace: Workspace, kind: str) -> datetime | None:
    return Notice.objects.filter(workspace=workspace, kind=kind).aggregate(last=Max("created_at"))["last"]
