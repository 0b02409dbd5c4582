from datetime import datetime

from django.db.models import Max, QuerySet

from judgegov.access.models import Workspace
from judgegov.access.roles import Actor, workspaces_for
from judgegov.inbox.models import Delivery, Notice


def inbox_of(actor: Actor) -> QuerySet[Delivery]:
    """Newest first. Leaving a workspace takes its notices away."""
    deliveries = Delivery.objects.filter(user=actor.person, notice__workspace__in=workspaces_for(actor))
    return deliveries.select_related("notice__workspace").order_by("-id")


def last_notified(workspace: Workspace, kind: str) -> datetime | None:
    return Notice.objects.filter(workspace=workspace, kind=kind).aggregate(last=Max("created_at"))["last"]
