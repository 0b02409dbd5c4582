"""How judge calls scale with workers, and how close they come to the ideal of `calls in flight / latency` a second.

    uv run python -m benchmarks.judge_throughput

Each worker is a real `judgegov serve --only worker`. They judge pairs against a loopback vendor, and always have more
calls waiting. One judge is live and any others are in shadow. The rate is that of committed judgments, once the
workers have taken up all the judges that they can.

On a machine with few cores, one worker can use all that the database and the vendor leave. So in the scene where the
worker is the limit, each is paused whenever it has had more than its share of a core, as a container would be.
"""

import os
import random
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import partial
from typing import NamedTuple

import click
import psutil

from judgegov.base.db import Lock
from tests.processes import Installation, Server, kill, wait_for
from tests.vendor import Shown, Vendor

WORKERS = (1, 2, 4)
THREADS = 8  # The default of JUDGEGOV_WORKER_THREADS: a judge takes one.


class Scene(NamedTuple):
    judges: int
    concurrency: int
    latency: float  # The vendor's mean, in seconds.
    core_share: float = 1  # Of each worker.


SCENES = {
    "slow-workers": Scene(1, 32, 0.1, core_share=0.15),
    "one-judge": Scene(1, 32, 0.5),
    "many-judges": Scene(THREADS * max(WORKERS), 2, 4.0),
}
MOST_CALLS_A_SECOND = 80
SCORES = dict.fromkeys(("fluency", "instruction_following", "factuality", "grounding", "safety"), 4)
SET_UP = """
    import types
    from tests.judging import called_judge, unjudged

    ws, vendor = b.workspace("pairwise", judge=""), types.SimpleNamespace(url="{url}")
    for number in range({judges}):
        limits = {{"concurrency": {concurrency}, "shadow_rate": 1}}
        mode = "shadow" if number else "live"
        called_judge(ws, vendor, f"judge-{{number}}", mode=mode, limits=limits, model=f"model-{{number}}")
    text = "The fee is waived for the first three months of the plan. " * 15
    b.send(ws, unjudged(*(b.pair(answer_a=text, answer_b=text.upper()) for _ in range({pairs}))))
"""
SERVED = f"SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid = {Lock.SERVING:d} AND granted"


@click.command()
@click.option("--seconds", default=15.0, show_default=True, help="How long each row is measured.")
@click.option("--slower", default=1.0, show_default=True, help="Multiplies the latencies, for a slow or busy machine.")
@click.option("--scene", "names", multiple=True, type=click.Choice(list(SCENES)), default=list(SCENES))
def main(seconds: float, slower: float, names: Sequence[str]) -> None:
    scenes = [SCENES[name]._replace(latency=SCENES[name].latency * slower) for name in names]
    with redirect_stdout(sys.stderr):
        rows = [row for scene in scenes for row in _measure(scene, seconds)]
    click.echo(
        "| Judges | `concurrency` | Latency (s) | Cores a worker | Workers | Calls/s | Most that the limits allow"
        " | Processor ms a call |"
    )
    click.echo("\n".join(["|--:" * 8 + "|", *rows]))
    click.echo(f"\nProcessor time is the workers' and PostgreSQL's, sweeps included; {os.cpu_count()} cores.")


def _measure(scene: Scene, seconds: float) -> Iterator[str]:
    judges, concurrency, latency, core_share = scene
    with (
        tempfile.TemporaryDirectory() as folder,
        Vendor(partial(_reply, latency)) as vendor,
        Installation(folder) as site,
        ExitStack() as running,
    ):
        lasting = len(WORKERS) * (seconds + latency + 15)
        pairs = int(lasting * min(concurrency / latency, MOST_CALLS_A_SECOND) / 2)  # Each is judged in both orders.
        site.python(SET_UP.format(judges=judges, url=vendor.url, concurrency=concurrency, pairs=pairs))
        servers: list[Server] = []
        for workers in WORKERS:
            while len(servers) < workers:
                scheduler = () if servers else ("--only", "beat")
                servers.append(running.enter_context(site.serve("--only", "worker", *scheduler)))
                if core_share < 1:
                    running.enter_context(_held_to(core_share, wait_for(lambda: servers[-1].child("long"))))
            served = min(judges, THREADS * workers)
            callers = workers if judges == 1 else served
            wait_for(lambda callers=callers: site.sql(SERVED) == [(callers,)], what="the judges to be taken up")
            time.sleep(latency + 4)
            rate, milliseconds = _watch(site, servers, seconds)
            yield (
                f"| {judges} | {concurrency} | {latency:g} | {core_share:g} | {workers} | {rate:.1f}"
                f" | {served * concurrency / latency:g} | {milliseconds:.1f} |"
            )
        for server in servers:  # They would go on with their judges until made to stop.
            kill(psutil.Process(server.process.pid))


@contextmanager
def _held_to(core_share: float, worker: psutil.Process) -> Iterator[None]:
    ended = threading.Event()

    def hold() -> None:
        with suppress(psutil.NoSuchProcess):
            while not ended.is_set():
                began, before = time.monotonic(), sum(worker.cpu_times()[:2])
                time.sleep(0.02)
                worker.suspend()
                used = sum(worker.cpu_times()[:2]) - before
                time.sleep(max(used / core_share - (time.monotonic() - began), 0))
                worker.resume()

    holder = threading.Thread(target=hold)
    holder.start()
    try:
        yield
    finally:
        ended.set()
        holder.join()


def _watch(site: Installation, servers: Sequence[Server], seconds: float) -> tuple[float, float]:
    def totals() -> tuple[float, int, float]:
        database, spent = site.cluster.server(), 0.0
        for each in (database, *database.children(), *(each for server in servers for each in server.descendants())):
            with suppress(psutil.NoSuchProcess):
                spent += sum(each.cpu_times()[:4])
        return time.monotonic(), site.sql("SELECT count(verdict) FROM judges_judgment")[0][0], spent

    before = totals()
    time.sleep(seconds)
    took, calls, spent = (late - early for early, late in zip(before, totals(), strict=True))
    return calls / took, 1000 * spent / calls


def _reply(latency: float, shown: Shown) -> dict[str, object]:
    time.sleep(latency * random.uniform(0.5, 1.5))  # Or the answers would come in bursts, which blur a short count.
    evidence = [{"criterion": "factuality", "quote": shown.answers[0][:40]}]
    return {"evidence": evidence, "scores_a": SCORES, "scores_b": SCORES, "reason": "Even.", "verdict": "tie"}


if __name__ == "__main__":
    main()
