"""What surrounds every page: the navigation and the banners."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import SimpleLazyObject
from django.utils.module_loading import import_string

from judgegov.base.access.models import Membership, User, Workspace
from judgegov.base.access.roles import Ability, Actor, Channel, can
from judgegov.base.composed import composed_once

NAVIGATION = {
    "": [
        ("Overview", "overview", Ability.READ),
        ("Quality", "quality", Ability.READ),
        ("Suites", "suites", Ability.READ),
    ],
    "Review cases": [
        ("Start reviewing", "rate", Ability.RATE),
        ("Adjudicate", "adjudications", Ability.ADJUDICATE),
        ("My ratings", "my-ratings", Ability.RATE),
        ("Cases", "cases", Ability.READ),
        ("Queue", "queue", Ability.READ),
    ],
    "Check and improve": [
        ("Check my judge", "check", Ability.READ),
        ("Judges", "judges", Ability.READ),
        ("Calibrations", "calibrations", Ability.READ),
        ("Gold sets", "gold-sets", Ability.READ),
        ("Criteria", "criteria", Ability.MEMBER),
    ],
    "Let it decide": [
        ("Trust map", "trust-map", Ability.READ),
        ("Compare releases", "releases", Ability.READ),
        ("Governance", "governance", Ability.READ),
        ("Evidence", "timeline", Ability.READ),
    ],
    "Data in and out": [
        ("Connect", "connect", Ability.READ),
        ("Import", "uploads", Ability.MANAGE),
        ("Export", "exports", Ability.MANAGE),
        ("Webhooks", "webhooks", Ability.ADMINISTER),
        ("Privacy", "privacy", Ability.READ),
    ],
    "Run the team": [
        ("Members", "members", Ability.READ),
        ("Agreement", "agreement", Ability.READ),
        ("Capacity", "capacity", Ability.READ),
        ("Policies", "policies", Ability.READ),
    ],
}
# Entries and headings that fit in a window 720 pixels high.
SIDEBAR_ROWS = 20


@composed_once
def _own_workspaces(user_id: int) -> QuerySet[Any]:
    joined = Membership.objects.filter(user=user_id).values("content_object")
    return Workspace.objects.filter(pk__in=joined).only("slug", "name").order_by("name")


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
            "nav": SimpleLazyObject(lambda: _navigation(actor, workspace, request.path)),
            "banners": SimpleLazyObject(lambda: _banners(actor, workspace)),
        }
    return shell


def _banners(actor: Actor, workspace: Workspace) -> list[Banner]:
    return [banner for source in settings.BANNERS for banner in import_string(source)(actor, workspace)]


@lru_cache(maxsize=4096)
def _address(name: str, slug: str) -> str:
    return reverse(name, args=[slug])


def _navigation(actor: Actor, workspace: Workspace, path: str) -> list[dict[str, Any]]:
    groups: list[dict[str, Any]] = []
    for title, entries in NAVIGATION.items():
        items = []
        for label, name, ability in entries:
            if can(actor, ability, workspace):
                url = _address(name, workspace.slug)
                items.append({"label": label, "url": url, "current": path.startswith(url)})
        if items:
            groups.append({"label": title, "items": items})
    # The present page's group is open, and then as many from the top as fit.
    room = SIDEBAR_ROWS - sum(bool(group["label"]) for group in groups)
    for group in sorted(groups, key=lambda group: not any(item["current"] for item in group["items"])):
        room -= len(group["items"])
        group["open"] = room >= 0
    return groups
