"""The app's pages, arranged by the questions that people come with. The sidebar, its tabs and Jump to all read this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from django.apps import apps
from django.db.models import Exists, OuterRef
from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import SimpleLazyObject

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can

MOST_ENTRIES = 10


class Page(NamedTuple):
    label: str
    name: str  # Of its route.
    ability: Ability = Ability.READ
    words: str = ""  # What else somebody might type to find it.
    once: str = ""  # A model. Until the workspace has one of its rows, the page is only under More.
    seldom: bool = False  # Always under More.


QUESTIONS: dict[str, dict[str, list[Page]]] = {
    "": {"Home": [Page("Home", "overview", words="overview")]},
    "How is my app doing?": {
        "Quality": [
            Page("Over time", "quality", words="quality pass rate fall rank models"),
            Page("Compare releases", "releases"),
            Page("Test suites", "suites", words="gate release ci regression"),
        ],
        "Cases": [
            Page("Cases", "cases", words="search explore"),
            Page("Notes", "notes", words="kinds of failure read reasons"),
            Page("Import", "uploads", Ability.MANAGE, "upload file"),
            Page("Connect", "connect", words="app traces opentelemetry token"),
            Page("Langfuse and MLflow", "syncs", words="sync pull push traces scores", once="sync.Sync"),
            Page("Export", "exports", Ability.MANAGE, "download"),
        ],
    },
    "What must I review?": {
        "Start reviewing": [Page("Start reviewing", "rate", Ability.RATE, "label rate")],
        "Queue": [
            Page("Queue", "queue", words="backlog overdue"),
            Page("Adjudicate", "adjudications", Ability.ADJUDICATE, "split disagreement"),
            Page("My ratings", "my-ratings", Ability.RATE),
            Page("Agreement", "agreement", words="raters known answers"),
            Page("Capacity", "capacity", words="hours forecast", seldom=True),
        ],
    },
    "Can I trust my judges?": {
        "Judges": [
            Page("Judges", "judges", words="team assign"),
            Page("Check my judge", "check", words="file report"),
            Page("Gold sets", "gold-sets"),
            Page("Calibrations", "calibrations", once="gold.GoldSet"),
            Page("Cascade", "cascade", words="cost cheap", seldom=True),
        ],
        "Who decides": [
            Page("Where", "trust-map", words="who decides trust map slices certificates"),
            Page("Steps", "trust-steps", words="share advisers pause", once="decisions.Ladder"),
            Page("Over time", "trust-history", words="judge charts overturned missed"),
            Page("Suspend or restart", "governance", words="governance grant fallback"),
            Page("Recalls", "recalls", once="governance.Recall"),
            Page("Evidence", "timeline", words="auditor log pack timeline"),
            Page("Regression audits", "regression-audits", seldom=True),
            Page("Drift", "drift", words="canary", seldom=True),
            Page("Audit plan", "trust-plan", seldom=True),
            Page("Try a policy", "trust-replay", words="replay", seldom=True),
            Page("Risk rule", "risk-rules", seldom=True),
        ],
    },
    "Settings": {
        "Criteria": [Page("Criteria", "criteria", Ability.MEMBER, "rubric")],
        "Limits": [Page("Limits", "limits", words="errors confidence raters advisers panel watch")],
        "Workspace": [
            Page("Members", "members", words="invite roles"),
            Page("Privacy", "privacy", words="rights retention erasure holds"),
            Page("Webhooks", "webhooks", Ability.ADMINISTER),
            Page("All settings", "policies", words="policies routing deadlines"),
        ],
    },
}


class Link(NamedTuple):
    label: str
    url: str
    current: bool = False


@lru_cache(maxsize=8192)
def address(name: str, slug: str) -> str:
    return reverse(name, args=[slug])


@dataclass
class Navigation:
    actor: Actor
    workspace: Workspace
    path: str = ""

    def __post_init__(self) -> None:
        allowed = {ability: can(self.actor, ability, self.workspace) for ability in Ability}
        self.sections = {
            (question, section): own
            for question, sections in QUESTIONS.items()
            for section, pages in sections.items()
            if (own := [page for page in pages if allowed[page.ability]])
        }
        pages = [page for own in self.sections.values() for page in own]
        self.is_flat = len(pages) <= MOST_ENTRIES  # A reviewer's few pages need no sections.
        around = (page for page in pages if self.path.startswith(self.url(page)))
        self.current = max(around, key=lambda page: len(self.url(page)), default=None)

    def url(self, page: Page) -> str:
        return address(page.name, self.workspace.slug)

    def sidebar(self) -> list[tuple[str, list[Link]]]:
        groups: dict[str, list[Link]] = {}
        for (question, section), pages in self.sections.items():
            if self.is_flat:
                groups.setdefault("", []).extend(self._links(pages))
            else:
                groups.setdefault(question, []).append(Link(section, self.url(pages[0]), self.current in pages))
        return list(groups.items())

    def tabs(self) -> tuple[list[Link], list[Link]] | None:
        """Those of the present section, and those under More."""
        pages = next((own for own in self.sections.values() if self.current in own), [])
        if self.is_flat or len(pages) < 2:
            return None
        empty = self._empty([page for page in pages if page.once])
        more = [page for page in pages if page != self.current and (page.seldom or page.name in empty)]
        return self._links([page for page in pages if page not in more]), self._links(more)

    def _links(self, pages: Sequence[Page]) -> list[Link]:
        return [Link(page.label, self.url(page), page == self.current) for page in pages]

    def _empty(self, pages: Sequence[Page]) -> set[str]:
        if not pages:
            return set()
        rows = [Exists(apps.get_model(page.once).objects.filter(workspace=OuterRef("pk"))) for page in pages]
        found = Workspace.objects.filter(pk=self.workspace.pk).values_list(*rows).get()
        return {page.name for page, has_rows in zip(pages, found, strict=True) if not has_rows}


def context(request: HttpRequest) -> dict[str, Any]:
    """Lazy, so a fragment that shows none of it costs nothing."""
    actor, workspace = getattr(request, "actor", None), getattr(request, "workspace", None)
    if not (actor and workspace):
        return {}
    return {"nav": SimpleLazyObject(lambda: Navigation(actor, workspace, request.path))}
