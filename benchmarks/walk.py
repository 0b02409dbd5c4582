"""Time every page, route, task and command at two sizes, and list the slowest first.

uv run python -m benchmarks.walk --cases 5000 --cases 50000

They are found from the lists of routes, tasks and commands. What this scene gives nothing to do is named at the
end, so nothing is left out unseen.
"""

import logging
import os
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import click
import django

from benchmarks.timing import say
from judgegov.runtime.postgres import Cluster

Step = Callable[[], object]
PLAIN_LIST = "GET cases/ (page)"
JUDGES = ("live", "better", "twin", "fourth")
TURNS, WORDS_A_TURN = 10, 280
QUERIES = {"compare/": "?a=r1&b=r2", "releases/": "?a=r1&b=r2", "check/": "?a=v1&b=v2"}
ONE_CHAT = {"cases": {"ids": ["chat-pass-1"]}}
LARGE_BODIES = {
    "POST erasures/": ONE_CHAT,
    "POST holds/": ONE_CHAT | {"reference": "LIT-1"},
    "POST rights/withdrawals/": ONE_CHAT | {"rights": ["gold"]},
    "POST routing/wider-sample/": {"probability": 0.1},
    "POST audit-plan/preview/": {"hours_per_week": 5},
    "POST cases/": {"input": "When?", "answer": "At nine.", "judgments": [{"judge": "live", "verdict": "pass"}]},
}
ARGUMENTS = {
    "report": [],
    "status": [],
    "agreement": [],
    "quality": ["--by", "week"],
    "gate": [],
    "compare": ["r1", "r2"],
    "suite check": ["smoke", "v1", "v2"],
    "risk fit": [],
    "export": ["--output", os.devnull],
}


class NothingToDo(Exception):
    pass


def chats(start: int, count: int) -> Iterator[dict[str, Any]]:
    """About 20 KB each, over eight weeks, in words of which few are common and most are rare."""
    chance = random.Random(start)
    words = ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 10))) for _ in range(20_000)]
    ranks = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    sentences = [" ".join(chance.choices(words, cum_weights=ranks, k=14)) + "." for _ in range(20_000)]
    for number in range(start, start + count):
        turns = [" ".join(chance.choices(sentences, k=WORDS_A_TURN // 14)) for _ in range(TURNS)]
        truth = "pass" if number % 5 else "fail"
        yield {
            "id": f"chat-{truth}-{number}",
            "messages": [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(turns)],
            "domain": chance.choice(["billing", "cards", "loans", "legal"]),
            "release": chance.choice(["r1", "r2"]),
            "hard_types": ["long"] * (number % 7 == 0),
            "created_at": (datetime.now(UTC) - timedelta(days=56 * chance.random())).isoformat(),
            "metadata": {"plan": chance.choice(["free", "team", "enterprise"])},
            "judgments": [{"judge": judge, "verdict": truth, "confidence": chance.uniform(0.5, 1)} for judge in JUDGES],
        }


class Walk:
    def __init__(self, vendor: Any) -> None:
        from judgegov.webhooks.models import Webhook
        from review.routing.policy import RoutingPolicy
        from tests import builders as b
        from tests.browser.test_every_page import history

        self.owner, self.reviewer, self.ids = history(vendor)
        self.workspace = _workspace(self.ids["w"])
        self.workspace.suspensions.update(lifted_at=datetime.now(UTC))
        b.activate(self.workspace.judges.live())
        b.set_policy(self.workspace, RoutingPolicy, audit_rate=0.05)
        Webhook.objects.update(paused=True)
        self.cases = 0

    def grow(self, size: int) -> None:
        from django.db import connection

        from review.cases.models import Case
        from tests import builders as b
        from tests.calibration.trust import scenes

        took = seconds(
            lambda: b.send(
                self.workspace, chats(self.cases, size - self.cases), rights=["gold", "export"], basis="Made up"
            )
        )
        say(f"{size:,} cases: the import took {1000 * took / (size - self.cases):.2f} ms a case")
        self.cases = size
        kept = Case.objects.exclude(external_id__startswith="chat-").values("external_id")
        scenes.answer(self.workspace, lambda name: name.split("-")[1], leave=kept, most=size // 10)
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")

    def steps(self) -> Iterator[tuple[str, Step]]:
        yield from self._tasks()
        yield from self._routes()
        yield from self._commands()

    def _tasks(self) -> Iterator[tuple[str, Step]]:
        from calibration.trust.tasks import refresh_workspace
        from judgegov.base.tasks import declared

        yield "task refresh_workspace", partial(refresh_workspace, self.workspace.pk)
        for each in declared():
            if each.every:
                yield f"task {each.name.rpartition('.')[2]}", each

    def _routes(self) -> Iterator[tuple[str, Step]]:
        from tests import builders as b
        from tests.judgegov.base.api.test_generated_requests import BODIES
        from tests.judgegov.test_routes import listed

        bodies = {re.sub(r"\{\w+\}", "*", name): body for name, body in BODIES.items()} | LARGE_BODIES
        for route, rules in listed().items():
            if "<slug:workspace>" not in route or "/test/" in route:  # A webhook's test only calls out.
                continue
            is_api, rest = route.startswith("/api/"), route.partition("<slug:workspace>/")[2]
            name = re.sub("<[^>]+>", "*", rest)
            path = re.sub(r"([\w-]+)/<[^>]+>", lambda found: f"{found[1]}/{self._id(found[1], is_api)}", route)  # noqa: B023
            query = next((text for end, text in QUERIES.items() if rest.endswith(end) and name != "check/"), "")
            for method, ability in rules.items():
                if method == "GET" or is_api:  # A page's form calls the same action as its route.
                    client = (b.api if is_api else b.browser)(self.reviewer if ability == "rate" else self.owner)
                    body = bodies.get(f"{method} {name}", {})
                    send = partial(_request, client, method, path + (query if method == "GET" else ""), body)
                    yield f"{method} {name} ({'API' if is_api else 'page'})", send

    def _id(self, word: str, is_api: bool) -> object:
        if is_api and word in ("cases", "trails", "reveals", "reopenings", "privacy"):
            return "chat-pass-1"
        if is_api and word in ("members", "suites"):
            return self.reviewer.user.username if word == "members" else self.workspace.suites.earliest("id").name
        same = {"workspaces": "w", "adjudications": "adjudicate", "assignments": "rate", "bias-audits": "bias"}
        same |= {"calibration-requests": "requests", "gold-sets": "gold", "regression-audits": "audits"}
        return self.ids.get(same.get(word, "import" if word == "uploads" else word), 1)

    def _commands(self) -> Iterator[tuple[str, Step]]:
        from judgegov.cli import command_modules, load

        for name in sorted(command_modules()):
            command = load(name).command
            for rest, leaf in getattr(command, "commands", {"": command}).items():
                yield f"judgegov {name} {rest}".strip(), partial(self._command, leaf, f"{name} {rest}".strip())

    def _command(self, command: click.Command, name: str) -> None:
        from click.testing import CliRunner

        if name not in ARGUMENTS:
            raise NothingToDo
        given = [self.workspace.suites.earliest("id").name if each == "smoke" else each for each in ARGUMENTS[name]]
        result = CliRunner().invoke(command, [*given, "--workspace", self.workspace.slug])
        if result.exit_code == 2 or not isinstance(result.exception, SystemExit | None):
            raise NothingToDo


def _workspace(slug: str) -> Any:
    from judgegov.base.access.models import Workspace

    return Workspace.objects.get(slug=slug)


def _request(client: Any, method: str, path: str, body: object) -> None:
    """A change is rolled back, so that each step meets the same scene."""
    import orjson
    from django.db import transaction

    if method == "GET":
        response = client.get(path)
        for _ in response.streaming_content if response.streaming else ():
            pass
    else:
        with transaction.atomic():
            response = client.generic(method, path, orjson.dumps(body), content_type="application/json")
            transaction.set_rollback(True)
    if response.status_code >= 400:
        raise NothingToDo


def seconds(step: Step) -> float:
    """Processor time, here and in this connection's PostgreSQL process, so that a busy host moves it little."""
    from django.db import connection

    connection.ensure_connection()
    backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")

    def now() -> float:
        return time.process_time() + int(backend.read_text().split()[0]) / 1e9

    began = now()
    step()
    return now() - began


def timed(step: Step) -> float | None:
    """In milliseconds, the better of two runs after one that may have to catch up. A slow step runs once."""
    try:
        first = seconds(step)
        return 1000 * (first if first > 3 else min(seconds(step), seconds(step)))
    except NothingToDo:
        return None


def in_sets(cases: int) -> None:
    """Work on a whole backlog, against importing it. The cases are short."""
    from review.routing.lowering import lower_open_reviews
    from review.routing.policy import RoutingPolicy
    from review.routing.waiting import decide_waiting
    from tests import builders as b

    def show(name: str, step: Step) -> None:
        click.echo(f"{name}: {1000 * seconds(step) / cases:.2f} ms a case")

    workspace = b.workspace(provisional=False, raters=2)
    show("Import", lambda: b.send(workspace, [b.record() for _ in range(cases)]))
    b.set_policy(workspace, RoutingPolicy, raters=1)
    show("Fewer raters", lambda: lower_open_reviews(actor=b.OPERATOR, workspace=workspace))
    b.activate(workspace.judges.live())
    show("Deciding the backlog", lambda: decide_waiting(workspace))


@click.command()
@click.option("--cases", "sizes", multiple=True, type=int, default=(5000, 50_000), show_default=True)
@click.option("--shown", default=40, show_default=True)
def main(sizes: tuple[int, ...], shown: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(JUDGEGOV_HOME=folder, DJANGO_SETTINGS_MODULE="judgegov.settings")
        django.setup()
        from django.conf import settings

        from judgegov.runtime import database
        from tests.vendor import Vendor

        settings.JOBS_WAKE = "ignore"
        settings.ALLOWED_HOSTS = ["testserver"]
        logging.disable(logging.WARNING)
        timings: dict[str, list[float | None]] = {}
        with Cluster(Path(folder)).in_use(), database.ready(), Vendor(lambda shown: "pass") as vendor:
            in_sets(5000)
            walk = Walk(vendor)
            for size in sizes:
                walk.grow(size)
                for name, step in walk.steps():
                    timings.setdefault(name, []).append(timed(step))
    report(timings, shown)


def report(timings: dict[str, list[float | None]], shown: int) -> None:
    found = {name: [each or 0 for each in own] for name, own in timings.items() if all(own)}
    plain = found[PLAIN_LIST][-1]
    click.echo(f"{len(found)} timed. A plain list of cases takes {plain:.0f} ms.\n\n   small    large  growth  lists")
    for name, own in sorted(found.items(), key=lambda item: -item[1][-1])[:shown]:
        click.echo(f"{own[0]:8.0f} {own[-1]:8.0f} {own[-1] / own[0]:7.1f} {own[-1] / plain:6.1f}  {name}")
    reads = [own for name, own in found.items() if name.startswith("GET")]
    slow, growing = sum(own[-1] > 10 * plain for own in reads), sum(own[-1] > 1.5 * own[0] for own in reads)
    click.echo(f"\nOf {len(reads)} pages and read routes, {slow} take over 10 lists and {growing} grow over 1.5 times.")
    click.echo(f"\nNothing to do in this scene: {'; '.join(sorted(timings.keys() - found.keys()))}")


if __name__ == "__main__":
    main()
