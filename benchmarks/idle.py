"""What a whole installation takes while nobody uses it. Linux only, since it reads each process's share of memory.

    uv run python -m benchmarks.idle

`judgegov serve` gets its cases through the API, shows a few pages and finishes its background work. Then it is left
alone, with a sync that asks the tests' stand-in for Langfuse on its usual schedule. Memory is the sum of PSS, which
divides a shared page among the processes that map it. It is taken again after a restart, since PostgreSQL keeps in its
cache all that the import wrote.
"""

import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click
import psutil
import psycopg

from benchmarks.ours import REVIEWERS, Ours
from benchmarks.timing import say
from benchmarks.work import Work
from judgegov.runtime.home import DATABASE_NAME, DATABASE_ROLE
from judgegov.runtime.postgres import Cluster
from tests.review.sync import mlflow_scene, stand_ins

TARGET_PERCENT, TARGET_MEGABYTES = 3, 400
FIRST_SWEEPS_SECONDS = 10
SYNCED_TRACES = 100
SCAN = """
from judgegov.base.access.models import Workspace
from review.privacy.clearing import scan_next
for workspace in Workspace.objects.all():
    while scan_next(workspace): pass
"""


@click.command()
@click.option("--cases", default=20_000, show_default=True)
@click.option("--seconds", "duration", default=130, show_default=True, help="A sync runs every two minutes.")
def main(cases: int, duration: int) -> None:
    REVIEWERS.clear()  # Nobody rates here, and each account takes two commands to make.
    os.environ.update(TOOL_KEY=stand_ins.KEY, JUDGEGOV_JUDGE_KEYS="TOOL_KEY@127.0.0.1")
    with tempfile.TemporaryDirectory() as folder, stand_ins.Langfuse(4) as tool:
        cluster = Cluster(Path(folder) / "home")
        with cluster.in_use():
            database = psycopg.connect(
                host=str(cluster.sockets), user=DATABASE_ROLE, dbname=DATABASE_NAME, autocommit=True
            )
            product = Ours(cluster.folder, Work.generated(), database)
            with product.running():
                product._command("workspace", "create", "shop", "--kind", "pointwise")
                for number in range(SYNCED_TRACES):
                    tool.add(number, **mlflow_scene.scores_of(number))
                source = ("--tool", "langfuse", "--url", tool.url, "--key-variable", "TOOL_KEY")
                product._command("sync", "add", "tool", "--workspace", "shop", "--push", *source)
                product._command("sync", "run", "tool", "--workspace", "shop")
                product.grow_to(cases)
                product._command("shell", "--no-imports", "-c", SCAN)  # A worker would spread it over minutes.
                product.settle()
                database.close()
                roots = _left_alone(product, cluster)
                before = [_processor_seconds(root) for root in roots]
                time.sleep(duration)
                percents = [
                    100 * (_processor_seconds(root) - at) / duration for root, at in zip(roots, before, strict=True)
                ]
                imported = [_megabytes(root) for root in roots]
        with cluster.in_use(), product.running():
            roots = _left_alone(product, cluster)
            time.sleep(FIRST_SWEEPS_SECONDS)
            restarted = [_megabytes(root) for root in roots]
    click.echo(f"| Idle with {cases:,} cases | judgegov | PostgreSQL | In all | Target |\n|---|--:|--:|--:|---|")
    _print_row("Processor (% of a core)", percents, TARGET_PERCENT, 1)
    _print_row("Memory after their import (MB)", imported, TARGET_MEGABYTES, 0)
    _print_row("Memory after a restart (MB)", restarted, TARGET_MEGABYTES, 0)
    click.echo(f"\nProcessor time over {duration} s; {os.cpu_count()} cores.")


def _left_alone(product: Ours, cluster: Cluster) -> list[psutil.Process]:
    """The supervisor and PostgreSQL, after a last look at a few pages."""
    for route in ("overview/", "cases/", "queue/"):
        product.page(route)()
    say("Leaving it alone")
    server = cluster.server()
    assert server
    return [psutil.Process(product.pid), server]


def _print_row(title: str, shares: Sequence[float], target: int, digits: int) -> None:
    figures = " | ".join(f"{value:.{digits}f}" for value in (*shares, sum(shares)))
    click.echo(f"| {title} | {figures} | {target}, {'met' if sum(shares) < target else 'missed'} |")


def _family(root: psutil.Process) -> Sequence[psutil.Process]:
    return [root, *root.children(recursive=True)]


def _processor_seconds(root: psutil.Process) -> float:
    """A process that has ended, such as a closed connection's, is counted in its parent's time."""
    total = 0.0
    for each in _family(root):
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


def _megabytes(root: psutil.Process) -> float:
    total = 0
    for each in _family(root):
        with suppress(psutil.NoSuchProcess):
            total += each.memory_full_info().pss
    return total / 2**20


if __name__ == "__main__":
    main()
