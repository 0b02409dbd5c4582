"""What surrounds every page: the navigation and the banners."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db.models import Count, QuerySet
from django.db.models.functions import Lower
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject
from django.utils.module_loading import import_string

from judgegov.base.access.models import Membership, User, Workspace
from judgegov.base.access.roles import Ability, Actor, Channel, can
from judgegov.base.composed import composed_once


@composed_once
def _own_workspaces(user_id: int) -> QuerySet[Any]:
    joined = Membership.objects.filter(user=user_id).values("content_object")
    return Workspace.objects.filter(pk__in=joined).only("slug", "name").order_by(Lower("name"))


@composed_once
def _unread(user_id: int) -> QuerySet[Any]:
    unread = Count("deliveries")
    return (
        User.objects.filter(pk=user_id, deliveries__read_at=None).values_list("pk").annotate(n=unread).values_list("n")
    )


@dataclass
class Banner:
    tone: str
    text: str
    url: str = ""
    link: str = ""


def context(request: HttpRequest) -> dict[str, Any]:
    """Everything is lazy, so a fragment that shows none of it costs no query."""
    user = getattr(request, "user", None)
    if user is None or not user.is_authenticated:
        return {}
    actor = getattr(request, "actor", None) or Actor(user, Channel.BROWSER)
    shell: dict[str, Any] = {
        "workspaces": SimpleLazyObject(lambda: _own_workspaces(user.pk)),
        "unread_notices": SimpleLazyObject(lambda: sum(count for (count,) in _unread(user.pk))),
    }
    if workspace := getattr(request, "workspace", None):
        shell |= {
            "workspace": workspace,
            "can": {ability.value: can(actor, ability, workspace) for ability in Ability},
            "banners": SimpleLazyObject(lambda: _banners(actor, workspace)),
        }
    return shell


def _banners(actor: Actor, workspace: Workspace) -> list[Banner]:
    return [banner for source in settings.BANNERS for banner in import_string(source)(actor, workspace)]
