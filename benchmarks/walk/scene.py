"""The workspace that the walk times: one of everything, and many long chats."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from time import time
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection

from benchmarks.timing import say
from benchmarks.walk.texts import chats
from calibration.trust.tasks import refresh_workspace
from judgegov.base.access.models import User, Workspace
from judgegov.base.access.roles import Actor, Channel
from judgegov.webhooks.models import Webhook
from review.cases.models import Case
from review.cases.search.tasks import index_words
from review.judges.models import Judge
from review.judges.queries import find_judge
from review.notes.suggesting import INSTRUCTIONS
from review.privacy.clearing import scan_next
from review.routing.policy import RoutingPolicy
from tests import builders as b
from tests.browser.test_every_page import history
from tests.calibration.trust import scenes
from tests.vendor import Raw, Shown, Vendor


class Scene:
    """`ids` holds what follows each word of a path."""

    def __init__(self, ids: dict[str, Any]) -> None:
        self.ids, self.workspace = ids, Workspace.objects.get(slug=ids["w"])
        self.chats = Case.objects.filter(workspace=self.workspace, external_id__startswith="chat-").order_by("pk")
        self.size = self.chats.count()
        self.suite = self.workspace.suites.earliest("id")

    def actor(self, who: str = "owner") -> Actor:
        return Actor(User.objects.get(pk=self.ids[who]), Channel.BROWSER, recently_authenticated=True)

    def judge(self, name: str) -> Judge:
        return find_judge(self.workspace, name)


@contextmanager
def scene_of(size: int) -> Iterator[Scene]:
    """The one that this installation already holds, or else a new one."""
    kept = settings.HOME / "scene.json"
    if not kept.exists():
        with Vendor(answer) as vendor:
            kept.write_text(json.dumps(_build(size, vendor)))
        _catch_up()
    b._numbers = count(int(time()))  # The builders' names must differ from those of an earlier run.
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    scene = Scene(json.loads(kept.read_text()))
    with Vendor(answer, port=urlsplit(scene.judge("called").base_url).port):
        yield scene


def answer(shown: Shown) -> object:
    if shown.system.startswith("You improve"):
        return Raw("```\nBe strict.\n```")
    return Raw('{"groups": [{"name": "Curt", "notes": [1, 2]}]}') if shown.system == INSTRUCTIONS else "pass"


def _build(size: int, vendor: Vendor) -> dict[str, Any]:
    owner, reviewer, ids = history(vendor)
    workspace = Workspace.objects.get(slug=ids["w"])
    workspace.suspensions.update(lifted_at=datetime.now(UTC))
    b.activate(workspace.judges.live())
    b.set_policy(workspace, RoutingPolicy, audit_rate=0.05)
    Webhook.objects.update(paused=True)
    b.send(workspace, chats(0, size), rights=["gold", "export"], basis="Made up")
    say(f"{size:,} cases are imported")
    others = Case.objects.exclude(external_id__startswith="chat-").values("external_id")
    scenes.answer(workspace, lambda name: name.split("-")[1], leave=others, most=size // 10)
    return ids | {"owner": owner.user.pk, "reviewer": reviewer.user.pk}


def _catch_up() -> None:
    """What the workers would do after the import."""
    for workspace in Workspace.objects.all():
        while scan_next(workspace):
            pass
        refresh_workspace(workspace.pk)
    say("The text is scanned")
    while index_words():
        pass
    say("The search index is whole")
