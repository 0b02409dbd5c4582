"""Run judgegov and Label Studio on the same work, one after the other, and print each ratio."""

import os
import tempfile
from pathlib import Path

import click
import psycopg

from benchmarks.ours import Ours
from benchmarks.peer import Peer
from benchmarks.timing import say
from benchmarks.work import Work
from judgegov.runtime.home import DATABASE_NAME, DATABASE_ROLE
from judgegov.runtime.postgres import Cluster

Figures = dict[str, float]
AGAINST_PEER = [
    ("import", "Import", "cases/s", 4),
    ("rate_api", "Claim + submit, API", "ms", 8),
    ("rate_page", "Claim + submit, rating page", "ms", 8),
    ("eight", "Eight reviewers", "labels/s", 12),
    ("list", "Filtered list of 30", "ms", 8),
    ("search", "Text search", "ms", 8),
    ("export", "Export", "cases/s", 20),
]
AT_SCALE = [
    ("rate_api", "Claim + submit, API"),
    ("rate_page", "Claim + submit, rating page"),
    ("rate_alone", "Claim + submit alone; once grown, far ahead of the others"),
    ("list", "Filtered list of 30"),
    ("search", "Text search"),
    ("slowest_search", "The slowest of the searches"),
    ("queue", "Queue page"),
    ("overview", "Overview"),
]
MAX_SLOWDOWN = 1.5


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--judge", default="gpt-4-rules", help="Whose verdicts to take from FILES (pairs, as JSON Lines).")
@click.option("--peer", type=click.Path(exists=True, path_type=Path), help="A venv with label-studio and gunicorn.")
@click.option("--cases", default=100_000, show_default=True)
@click.option("--grow-to", default=0, help="Then grow judgegov to this many cases, and measure it again.")
@click.option("--ahead", default=10_000, show_default=True, help="Cases that one reviewer rates first, once grown.")
@click.option("--seconds", "duration", default=20, show_default=True, help="How long eight reviewers work.")
def main(files: list[Path], judge: str, peer: Path | None, cases: int, grow_to: int, ahead: int, duration: int) -> None:
    work = Work.from_files(files, judge) if files else Work.generated()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(JUDGEGOV_HOME=str(folder / "home"), DJANGO_SETTINGS_MODULE="judgegov.settings")
        cluster = Cluster(folder / "home")
        with cluster.in_use(), _connect(cluster, DATABASE_NAME) as database:
            theirs: Figures = {}
            if peer:
                database.execute("CREATE DATABASE peer")
                with (
                    _connect(cluster, "peer") as own,
                    (studio := Peer(peer.absolute(), folder / "peer", work, own)).running(),
                ):
                    theirs = studio.measure(cases, duration)
                database.execute("DROP DATABASE peer WITH (FORCE)")
                say(f"Label Studio: {theirs}")
            product = Ours(cluster.folder, work, database)
            with product.running():
                ours = product.grow_to(cases) | product.settle() | product.latencies()
                ours |= product.run_ahead(0) | product.eight_reviewers(duration) | product.export()
                _print_against_peer(cases, ours, theirs)
                if grow_to:
                    grown = product.grow_to(grow_to) | product.settle() | product.latencies()
                    say(f"At {grow_to:,}: {grown}")
                    _print_at_scale(cases, ours, grow_to, grown | product.run_ahead(ahead) | product.export())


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
