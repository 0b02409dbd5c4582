"""Jump to: the pages, judges, gold sets, suites and cases that match what somebody types."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from calibration.gold.models import GoldSet
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, can
from judgegov.base.ui.navigation import Navigation, address
from judgegov.base.ui.pages import Request
from review.cases.models import Case

MOST_PAGES, MOST_OF_A_KIND = 8, 4


class Place(NamedTuple):
    label: str
    kind: str
    url: str


def jump(request: Request, workspace: Workspace) -> HttpResponse:
    typed = request.GET.get("q", "").replace("\0", "").strip()[:200]
    places = list(islice(_pages(Navigation(request.actor, workspace), typed), MOST_PAGES))
    if typed and can(request.actor, Ability.READ, workspace):
        places += _things(workspace, typed)
    return render(request, "workspaces/jump.html", {"places": places})


def _pages(navigation: Navigation, typed: str) -> Iterator[Place]:
    """Those that have it in their own name come first."""
    found, wanted = [], typed.lower().split()
    for (_, section), pages in navigation.sections.items():
        for page in pages:
            if all(word in f"{page.label} {page.words}".lower() for word in wanted):
                found.append(Place(page.label, "" if section == page.label else section, navigation.url(page)))
    yield from sorted(found, key=lambda place: typed.lower() not in place.label.lower())


def _things(workspace: Workspace, typed: str) -> Iterator[Place]:
    named = {
        ("Judge", "judge"): workspace.judges.all(),
        ("Gold set", "gold-set"): GoldSet.objects.filter(workspace=workspace),
        ("Test suite", "suite"): workspace.suites.all(),
    }
    for (kind, route), rows in named.items():
        for pk, name in rows.filter(name__icontains=typed).order_by("name").values_list("pk", "name")[:MOST_OF_A_KIND]:
            yield Place(name, kind, reverse(route, args=[workspace.slug, pk]))
    for pk in Case.objects.filter(workspace=workspace, external_id=typed, sealed=False).values_list("pk", flat=True):
        yield Place(typed, "Case", reverse("case", args=[workspace.slug, pk]))
    yield Place(f"Search cases for “{typed}”", "", f"{address('cases', workspace.slug)}?{urlencode({'q': typed})}")
