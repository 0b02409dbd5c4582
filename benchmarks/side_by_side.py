"""Run judgegov and Label Studio on the same work, one after the other, and print each ratio."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click
import psycopg

from benchmarks.ours import Ours, latencies
from benchmarks.peer import Peer
from benchmarks.timing import ratings_ms, say
from benchmarks.work import Work
from judgegov.runtime.home import DATABASE_NAME, DATABASE_ROLE
from judgegov.runtime.postgres import Cluster

Figures = dict[str, float]
AGAINST_PEER = [
    ("import", "Import", "cases/s", 8),
    ("rate_api", "Claim + submit, API", "ms", 20),
    ("rate_page", "Claim + submit, rating page", "ms", 20),
    ("eight", "Eight reviewers", "labels/s", 25),
    ("list", "Filtered list of 30", "ms", 25),
    ("search", "Text search", "ms", 25),
    ("export", "Export", "cases/s", 30),
]
AT_SCALE = [
    ("rate_api", "Claim + submit, API"),
    ("rate_page", "Claim + submit, rating page"),
    ("rate_alone", "Claim + submit alone; in the larger, far ahead of the others"),
    ("list", "Filtered list of 30"),
    ("search", "Text search"),
    ("slowest_search", "The slowest of the searches"),
    ("queue", "Queue page"),
    ("overview", "Overview"),
    ("trust_map", "Trust map"),
    ("audit_plan", "Audit plan"),
]
MAX_SLOWDOWN = 1.2


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--judge", default="gpt-4-rules", help="Whose verdicts to take from FILES (pairs, as JSON Lines).")
@click.option("--peer", type=click.Path(exists=True, path_type=Path), help="A venv with label-studio and gunicorn.")
@click.option("--cases", default=100_000, show_default=True)
@click.option("--grow-to", default=0, help="Then compare judgegov with a second one of this many cases.")
@click.option("--ahead", default=10_000, show_default=True, help="Cases that one reviewer rates first, in the larger.")
@click.option("--seconds", "duration", default=20, show_default=True, help="How long eight reviewers work.")
def main(files: list[Path], judge: str, peer: Path | None, cases: int, grow_to: int, ahead: int, duration: int) -> None:
    work = Work.from_files(files, judge) if files else Work.generated()
    with tempfile.TemporaryDirectory() as name, ExitStack() as running:
        folder = Path(name)
        os.environ.update(JUDGEGOV_HOME=str(folder / "home"), DJANGO_SETTINGS_MODULE="judgegov.settings")
        cluster = Cluster(folder / "home")
        running.enter_context(cluster.in_use())
        theirs = _measure_peer(peer, folder / "peer", cluster, work, cases, duration) if peer else {}
        with _judgegov(Cluster(folder / "busy"), work) as busy:
            _print_after_import(busy, cases)
        small = running.enter_context(_judgegov(cluster, work))
        ours = small.grow_to(cases) | small.settle() | latencies(small)[0]
        _print_against_peer(cases, ours | small.eight_reviewers(duration) | small.export(), theirs)
        if grow_to:
            large = running.enter_context(_judgegov(Cluster(folder / "large"), work))
            grown = large.grow_to(grow_to) | large.settle()
            before, after = latencies(small, large)
            large.run_ahead(ahead)
            before["rate_alone"], after["rate_alone"] = ratings_ms([small.api_raters(1), large.api_raters(1)], 100)
            _print_at_scale(cases, before, grow_to, grown | after | large.export())


def _measure_peer(venv: Path, folder: Path, cluster: Cluster, work: Work, cases: int, duration: int) -> Figures:
    with _connect(cluster, DATABASE_NAME) as database:
        database.execute("CREATE DATABASE peer")
        with _connect(cluster, "peer") as own, (studio := Peer(venv.absolute(), folder, work, own)).running():
            figures = studio.measure(cases, duration)
        database.execute("DROP DATABASE peer WITH (FORCE)")
    say(f"Label Studio: {figures}")
    return figures


@contextmanager
def _judgegov(cluster: Cluster, work: Work) -> Iterator[Ours]:
    with (
        cluster.in_use(),
        _connect(cluster, DATABASE_NAME) as database,
        (product := Ours(cluster.folder, work, database)).running(),
    ):
        yield product


def _connect(cluster: Cluster, name: str) -> psycopg.Connection:
    return psycopg.connect(host=str(cluster.sockets), user=DATABASE_ROLE, dbname=name, autocommit=True)


def _print_against_peer(cases: int, ours: Figures, theirs: Figures) -> None:
    click.echo(f"| At {cases:,} cases | judgegov | Label Studio | Ratio | Target |\n|---|--:|--:|--:|---|")
    for key, title, unit, target in AGAINST_PEER:
        compared = f"| | {target}x"
        if theirs:
            ratio = theirs[key] / ours[key] if unit == "ms" else ours[key] / theirs[key]
            compared = f"{theirs[key]:,.1f} | {ratio:.1f}x | {target}x, {'met' if ratio >= target else 'missed'}"
        click.echo(f"| {title} ({unit}) | {ours[key]:,.1f} | {compared} |")
    _print_footing(ours)


def _print_after_import(product: Ours, cases: int) -> None:
    product.grow_to(cases // 10)
    product.settle()
    [at_rest] = ratings_ms([product.api_raters(2)], 500)
    product.grow_to(cases)
    [at_once] = ratings_ms([product.api_raters(2)], 500)
    click.echo(
        f"Claim + submit takes {at_rest:.1f} ms at rest with {cases // 10:,} cases, and {at_once:.1f} ms just after"
        f" an import up to {cases:,}: {at_once / at_rest:.2f}x, against a target of {MAX_SLOWDOWN}x.\n"
    )


def _print_at_scale(cases: int, before: Figures, grown_to: int, after: Figures) -> None:
    click.echo(f"| judgegov (ms) | At {cases:,} | At {grown_to:,} | Slowdown | Target |\n|---|--:|--:|--:|---|")
    for key, title in AT_SCALE:
        slowdown = after[key] / before[key]
        verdict = f"{MAX_SLOWDOWN}x, {'met' if slowdown <= MAX_SLOWDOWN else 'missed'}"
        click.echo(f"| {title} | {before[key]:.1f} | {after[key]:.1f} | {slowdown:.2f}x | {verdict} |")
    _print_footing(after)


def _print_footing(figures: Figures) -> None:
    click.echo(
        f"\nImport ran at {figures['import']:,.0f} cases/s and left the largest web process at"
        f" {figures['import_megabytes']:.0f} MB; the search index was complete {figures['indexing_seconds']:.0f} s"
        f" later. Export ran at {figures['export']:,.0f} cases/s in {figures['export_megabytes']:.0f} MB.\n"
    )


if __name__ == "__main__":
    main()
