"""The slowest live post and rating while each large job runs, against calm ones.

    uv run python -m benchmarks.stalls --cases 10000

A whole `judgegov serve` runs. Another process posts one case at a time and rates, over HTTP, and watches what waits
for a lock in PostgreSQL. This process starts each job as a request would, and then waits for the workers to end it.
"""

import logging
import multiprocessing
import os
import random
import statistics
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import django
import psycopg

from benchmarks.timing import Step, client, say, seconds
from benchmarks.walk import JUDGES, chats
from tests.processes import Installation, wait_for

TARGET = 20
WARMING_UP = "Warming up"
CALM_SECONDS, PAUSE_SECONDS = 5, 0.05
LABELS = 600  # Enough to certify a judge that never errs, and to fit steps for one that does.
FAULT = "This answer is wrong."  # How the live rater knows a case that fails.
# Workers also wait for their turn at a task, under locks that no post or rating takes.
LONGEST_WAIT = """
    SELECT coalesce(extract(epoch FROM max(now() - query_start)), 0)::float FROM pg_stat_activity
    WHERE wait_event_type = 'Lock' AND query NOT LIKE 'SELECT pg_advisory_lock(%'"""


class Live(NamedTuple):
    """How the live traffic reaches a workspace."""

    url: str
    sender: str
    rater: str
    database: str


class Seen(NamedTuple):
    """In seconds."""

    posts: list[float]
    ratings: list[float]
    lock_wait: float


def truth(case_id: str) -> str:
    return case_id.split("-")[1]


def marked_chats(count: int) -> Iterator[dict[str, Any]]:
    for chat in chats(0, count):
        chat["messages"][-1]["content"] += FAULT * (truth(chat["id"]) == "fail")
        yield chat


def short_case(
    kind: str = "live", verdict: str = "pass", judged: str = "pass", confidence: float = 0.9, **fields: Any
) -> dict[str, Any]:
    judgments = [{"judge": judge, "verdict": judged, "confidence": confidence} for judge in JUDGES]
    name, answer = f"{kind}-{verdict}-{uuid.uuid4().hex}", FAULT if verdict == "fail" else "At nine."
    return {"id": name, "input": name, "answer": answer, "judgments": judgments, **fields}


def doubtful_cases(count: int) -> Iterator[dict[str, Any]]:
    """People overturn half of the passes that the judges were least sure of, so only steps can be proven."""
    chance = random.Random(0)
    for number in range(count):
        judged, confidence = "pass" if number % 5 else "fail", chance.uniform(0.5, 1)
        yield short_case("doubtful", "fail" if confidence < 0.65 and number % 2 else judged, judged, confidence)


def watch(live: Live, started: Any, ended: Any) -> Seen:
    """Runs in a process of its own, so that the job does not share its interpreter."""
    sender, rater = (client(live.url, headers={"Authorization": f"Bearer {key}"}) for key in (live.sender, live.rater))

    def post() -> float:
        needs_people = random.random() < 0.8  # So that the rater always has work.
        return seconds(partial(sender.post, "cases/", json=[short_case(hard_types=["long"] * needs_people)]))

    def rate() -> float | None:
        began = time.perf_counter()
        if (claim := rater.post("assignments/")).status_code == 204:
            return None
        try:
            answer = {"verdict": "fail", "criteria": ["factuality"]} if FAULT in claim.text else {"verdict": "pass"}
            rater.post(f"assignments/{claim.json()['id']}/rating/", json=answer)
        except RuntimeError as error:
            if ": 409 " not in str(error):  # The job may have closed the review.
                raise
        return time.perf_counter() - began

    def repeat(step: Step) -> list[Any]:
        found = []
        while not ended.is_set():
            found.append(step())
            time.sleep(PAUSE_SECONDS)
        return [each for each in found if each is not None]

    with sender, rater, psycopg.connect(live.database, autocommit=True) as database, ThreadPoolExecutor() as threads:
        started.set()
        posts, ratings, waits = threads.map(repeat, [post, rate, lambda: database.execute(LONGEST_WAIT).fetchone()])
    return Seen(posts, ratings, max(waits)[0])


def jobs(cases: int) -> Iterator[tuple[str, Any, Step]]:
    """Each job's name, workspace and start. What lies between them sets the scene, and is not measured."""
    from calibration.governance.recalls import recall
    from calibration.trust.summary import refresh
    from review.routing.lowering import lower_open_reviews
    from review.routing.models import Decision
    from review.routing.policy import RoutingPolicy
    from review.routing.widening import ask_for_wider_sample
    from review.teams.actions import Assignment, assign
    from tests import builders as b
    from tests.calibration.trust import scenes

    ws = b.workspace(provisional=False, raters=2, audit_rate=0.05)
    b.send(ws, [short_case() for _ in range(100)])
    yield WARMING_UP, ws, partial(time.sleep, CALM_SECONDS)
    yield "Calm", ws, partial(time.sleep, CALM_SECONDS)
    yield "An import", ws, partial(b.send, ws, marked_chats(cases))
    b.set_policy(ws, RoutingPolicy, raters=1)
    yield "Fewer raters", ws, partial(lower_open_reviews, actor=b.OPERATOR, workspace=ws)
    scenes.answer(ws, truth, most=LABELS)
    yield "Earning authority, and deciding the backlog", ws, partial(refresh, ws)
    say(f"The judge decided {Decision.objects.exclude(grant=None).count():,} cases")
    yield "Widening the sample", ws, partial(ask_for_wider_sample, actor=b.OPERATOR, workspace=ws, probability=0.2)
    yield "A recall", ws, partial(recall, actor=b.OPERATOR, judge=ws.judges.live(), reason="A benchmark")
    yield from _sync(b.workspace(provisional=False), cases // 40)

    ws = b.workspace(provisional=False, raters=1, audit_rate=0.05)
    b.send(ws, doubtful_cases(cases // 2))
    scenes.answer(ws, truth, most=LABELS)
    yield "Fitting steps", ws, partial(refresh, ws)
    say(f"Sets of steps that were fitted: {ws.ladders.filter(is_placed=True).count()}")

    ws = b.workspace(judge="", provisional=False)
    b.send(ws, (short_case() for _ in range(cases // 2)))
    criteria = ("factuality", "grounding", "safety", "fluency")
    seats = [Assignment(judge=judge, criterion=key) for judge, key in zip(JUDGES, criteria, strict=True)]
    yield "Assigning a team", ws, partial(assign, actor=b.OPERATOR, workspace=ws, assignments=seats, may_wait=True)


def _sync(workspace: Any, traces: int) -> Iterator[tuple[str, Any, Step]]:
    from review.cases.models import Case
    from review.sync.actions import add_sync, ask_for_run, delete_sync
    from review.sync.inputs import NewSync
    from tests import builders as b
    from tests.review.sync import mlflow_scene, stand_ins

    with stand_ins.Langfuse(4) as tool:
        for number in range(traces):
            tool.add(number, **mlflow_scene.scores_of(number))

        def pull() -> None:
            new = NewSync(name="tool", tool="langfuse", url=tool.url, key_variable="TOOL_KEY")
            sync = add_sync(actor=b.OPERATOR, workspace=workspace, new=new)
            ask_for_run(actor=b.OPERATOR, sync=sync)
            pulled = Case.objects.filter(workspace=workspace).exclude(external_id__startswith="live-")
            wait_for(lambda: pulled.count() == traces, 120, "the sync")
            delete_sync(actor=b.OPERATOR, sync=sync)

        yield "A sync", workspace, pull


def measure(site: Installation, url: str, cases: int) -> Iterator[tuple[str, float, float, Seen]]:
    from judgegov.base.jobs.models import ACTIVE, Job
    from tests import builders as b

    def token(workspace: Any, role: str) -> str:
        member = b.member(workspace, role)
        return b.create_token(actor=member, user=member.user, name=role)

    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(1, spawn) as watcher:
        for name, workspace, start in jobs(cases):
            say(name)
            api, started, ended = f"{url}/api/v1/workspaces/{workspace.slug}/", manager.Event(), manager.Event()
            live = Live(api, token(workspace, "pipeline"), token(workspace, "reviewer"), site.database_url)
            watching = watcher.submit(watch, live, started, ended)
            started.wait(60)
            began = time.perf_counter()
            try:
                answered = seconds(start)
                wait_for(lambda: not Job.objects.filter(state__in=ACTIVE).exists(), 1800, "the jobs")
            finally:
                ended.set()
            yield name, answered, time.perf_counter() - began, watching.result()


@click.command()
@click.option(
    "--cases",
    default=10_000,
    show_default=True,
    help="Steps and a team get half as many short ones, and a sync a fortieth.",
)
def main(cases: int) -> None:
    from tests.review.sync.stand_ins import KEY

    with (
        tempfile.TemporaryDirectory() as folder,
        Installation(Path(folder), TOOL_KEY=KEY, JUDGEGOV_JUDGE_KEYS="TOOL_KEY@127.0.0.1") as site,
        site.serve() as server,
    ):
        os.environ.update(site.environment, DJANGO_SETTINGS_MODULE="judgegov.settings")
        django.setup()
        logging.disable(logging.WARNING)
        rows = [row for row in measure(site, server.url, cases) if row[0] != WARMING_UP]
    report(rows)


def report(rows: list[tuple[str, float, float, Seen]]) -> None:
    calm = rows[0][-1]
    post, rating = statistics.median(calm.posts), statistics.median(calm.ratings)
    click.echo(f"A calm post takes {1000 * post:.0f} ms and a calm claim and rating {1000 * rating:.0f} ms.\n")
    click.echo("| During | Started in | Ended in | Slowest post | Slowest rating | Longest wait for a lock | Target |")
    click.echo("|---|--:|--:|--:|--:|--:|---|")
    for name, answered, took, seen in rows:
        times = max(seen.posts) / post, max(seen.ratings) / rating
        click.echo(
            f"| {name} | {answered:.1f} s | {took:.1f} s | {times[0]:.0f}x | {times[1]:.0f}x | {seen.lock_wait:.2f} s"
            f" | {'met' if max(times) <= TARGET else 'missed'} |"
        )


if __name__ == "__main__":
    main()
