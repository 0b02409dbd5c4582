"""Time every page, route, task, job and command at two sizes, and list the slowest first.

    uv run python -m benchmarks.walk [--keep FOLDER] [--only PATTERN]

`steps` finds them from their lists, `errands` gives them something to do in the `scene`, and `untimed` says why some
get nothing. It exits with 1 if any other could not be timed, so a new one can't be left out.
"""

import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click

from benchmarks.walk.one_size import PLAIN_LIST, Timings, walk
from benchmarks.walk.untimed import UNTIMED

MOST_LISTS, MOST_GROWTH = 10, 1.5


def report(small: Timings, large: Timings, shown: int) -> None:
    found = {
        name: (before, after)
        for name, after in large.items()
        if isinstance(after, float) and isinstance(before := small[name], float)
    }
    plain = found[PLAIN_LIST][1]
    click.echo(f"{len(found)} timed. A plain list of cases takes {plain:.0f} ms.\n\n   small    large  growth  lists")
    for name, (before, after) in sorted(found.items(), key=lambda item: -item[1][1])[:shown]:
        click.echo(f"{before:8.0f} {after:8.0f} {after / before:7.1f} {after / plain:6.1f}  {name}")
    reads = [own for name, own in found.items() if name.startswith("GET")]
    slow = sum(after > MOST_LISTS * plain for _, after in reads)
    growing = sum(after > MOST_GROWTH * before for before, after in reads)
    click.echo(
        f"\nOf {len(reads)} pages and read routes, {slow} take over {MOST_LISTS} lists"
        f" and {growing} grow over {MOST_GROWTH} times."
    )


@click.command()
@click.option("--cases", "sizes", multiple=True, type=int, default=(5000, 50_000), show_default=True)
@click.option("--only", default="", metavar="PATTERN", help="Time the steps whose names this regular expression finds.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Keep the scenes here, to use again.")
@click.option("--shown", default=60, show_default=True)
def main(sizes: tuple[int, ...], only: str, keep: Path | None, shown: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        walks = [pool.submit(walk, (keep or Path(folder)).resolve() / str(size), size, only).result() for size in sizes]
    report(walks[0], walks[-1], shown)
    for reason in dict.fromkeys(UNTIMED.values()):
        if names := [name for name, own in UNTIMED.items() if own == reason and re.search(only, name)]:
            click.echo(f"\nNot timed. {reason}: {'; '.join(names)}")
    if refused := {name: why for own in walks for name, why in own.items() if isinstance(why, str)}:
        lines = (f"{name}: {why}" for name, why in refused.items())
        raise click.ClickException("\n".join(["Give each of these an errand, or a reason in `untimed`:", *lines]))


if __name__ == "__main__":
    main()
