"""Find every step from the product's own lists, and time one."""

import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click
import orjson
from click.testing import CliRunner
from django.conf import settings
from django.db import connection, transaction

from benchmarks.walk import errands
from benchmarks.walk.errands import Ask
from benchmarks.walk.scene import Scene
from calibration.trust.tasks import refresh_workspace
from judgegov.base.errors import Refused
from judgegov.base.tasks import declared
from judgegov.cli import command_modules, load
from judgegov.runtime import database
from review.calls.runner import finish, see_through
from tests import builders as b
from tests.judgegov.base.api.test_generated_requests import BODIES
from tests.judgegov.test_routes import listed

Work = Callable[[], object]
# It prepares what is to be timed, and cleans up afterwards.
Step = Callable[[], AbstractContextManager[Work]]
ONCE_OVER_SECONDS = 3
TESTS_BODIES = {re.sub(r"\{\w+\}", "*", name): body for name, body in BODIES.items()}
# These commands have done their work when they refuse.
CHECKS = ("gate", "audit verify")
BY_CASE_NAME = ("cases", "trails", "reveals", "reopenings", "privacy")
SAME_IDS = {
    "workspaces": "w",
    "adjudications": "adjudicate",
    "bias-audits": "bias",
    "calibration-requests": "requests",
    "case-actions": "actions",
    "gold-sets": "gold",
    "regression-audits": "audits",
    "uploads": "import",
}


class NothingToDo(Exception):
    pass


def steps(scene: Scene) -> Iterator[tuple[str, Step]]:
    """Reads come before the changes, which leave dead rows behind when they are rolled back."""
    yield "task refresh_workspace", partial(_task, partial(refresh_workspace, scene.workspace.pk))
    for each in declared():
        if each.every:
            yield f"task {each.name.rpartition('.')[2]}", partial(_task, each)
    yield from sorted(_routes(scene), key=lambda found: not found[0].startswith("GET"))
    for name in sorted(command_modules()):
        command = load(name).command
        for rest, leaf in getattr(command, "commands", {"": command}).items():
            words = f"{name} {rest}".strip()
            yield f"judgegov {words}", partial(_command, scene, leaf, words)
    for kind in settings.JOB_KINDS:
        yield f"job {kind}", partial(_job, scene, kind)


def timed(step: Step) -> float | str:
    """In milliseconds, the better of two runs; a slow step runs once. Or why it had nothing to do."""
    best = float("inf")
    try:
        for _ in range(2):
            began = _processor_seconds()
            with step() as work:
                prepared = _processor_seconds()
                work()
                ended = _processor_seconds()
            best = min(best, ended - prepared)
            if ended - began > ONCE_OVER_SECONDS:
                break
    except (NothingToDo, Refused) as refusal:
        return str(refusal)
    return 1000 * best


def _processor_seconds() -> float:
    """Here and in this connection's PostgreSQL process, so that a busy host moves it little."""
    connection.ensure_connection()
    backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
    return time.process_time() + int(backend.read_text().split()[0]) / 1e9


@contextmanager
def _rolled_back() -> Iterator[None]:
    """So that each step meets the same scene."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@contextmanager
def _task(work: Work) -> Iterator[Work]:
    """What a task does is kept, as a worker would have it."""
    yield work


def _routes(scene: Scene) -> Iterator[tuple[str, Step]]:
    people = {who: scene.actor(who) for who in ("owner", "reviewer")}
    clients = {
        (who, kind): client(actor)
        for who, actor in people.items()
        for kind, client in (("API", b.api), ("page", b.browser))
    }
    for route, rules in listed().items():
        kind, rest = "API" if route.startswith("/api/v1/") else "page", route.partition("<slug:workspace>/")
        path = re.sub("<[^>]+>", "*", rest[2] if rest[1] else route)
        for method, ability in rules.items():
            if method != "GET" and kind == "page":  # A page's form calls the same action as its route.
                continue
            name, client = f"{method} {path} ({kind})", clients["reviewer" if ability == "rate" else "owner", kind]
            usual = Ask(body=TESTS_BODIES.get(f"{method} {path}", {}))
            send = partial(_request, scene, client, method, route)
            yield name, partial(send, errands.ROUTES.get(name, usual))
            for variant, ask in errands.VARIANTS.get(name, {}).items():
                yield f"{name}, {variant}", partial(send, ask)


@contextmanager
def _request(scene: Scene, client: Any, method: str, route: str, errand: errands.Errand) -> Iterator[Work]:
    def send() -> None:
        response = client.generic(method, path, body, "application/json", query_params=ask.query, headers=ask.headers)
        for _ in response.streaming_content if response.streaming else ():
            pass
        if response.status_code >= 400:
            said = response.text[:300] if "json" in response["Content-Type"] else ""
            raise NothingToDo(f"{response.status_code} {said}")

    def filled(found: re.Match[str]) -> str:
        return f"{found[1]}/{ask.ids.get(found[1]) or _id(scene, found[1], route.startswith('/api/'))}"

    with nullcontext() if method == "GET" and isinstance(errand, Ask) else _rolled_back():
        ask = errand if isinstance(errand, Ask) else errand(scene)
        path, body = re.sub(r"([\w-]+)/<[^>]+>", filled, route), b"" if method == "GET" else orjson.dumps(ask.body)
        yield send


def _id(scene: Scene, word: str, is_api: bool) -> object:
    if is_api and word in BY_CASE_NAME:
        return errands.A_CHAT
    if is_api and word in ("members", "suites"):
        return scene.actor("reviewer").person.username if word == "members" else scene.suite.name
    return scene.ids.get(SAME_IDS.get(word, word), 1)


@contextmanager
def _command(scene: Scene, command: click.Command, name: str) -> Iterator[Work]:
    def run() -> None:
        with patch.object(database, "disconnect"):  # Some commands would close the connection that is timed.
            result = CliRunner().invoke(command, arguments)
        if not isinstance(result.exception, (SystemExit | Refused if name in CHECKS else SystemExit) | None):
            raise NothingToDo(repr(result.exception))
        if result.stderr.startswith(("Usage:", "Error:")):
            raise NothingToDo(result.stderr.splitlines()[-1])

    with tempfile.TemporaryDirectory() as folder, chdir(folder), _rolled_back():
        errand = errands.COMMANDS.get(name, "")
        arguments = (errand if isinstance(errand, str) else errand(scene)).split()
        if any("--workspace" in each.opts for each in command.params):
            arguments += ["--workspace", scene.workspace.slug]
        yield run


@contextmanager
def _job(scene: Scene, kind: str) -> Iterator[Work]:
    if kind not in errands.JOBS:
        raise NothingToDo("Nothing starts it.")
    with _rolled_back():
        job = errands.JOBS[kind](scene)
        if not scene.workspace.jobs.get(pk=job.pk).is_active:
            raise NothingToDo("It ended within its request.")
        yield partial(finish, job.batch) if kind == "calls" else partial(see_through, job)
