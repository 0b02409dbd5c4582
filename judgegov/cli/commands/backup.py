from pathlib import Path

import click

from judgegov.cli.output import json_option, show
from judgegov.runtime import backups


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@json_option
def command(file: Path, as_json: bool) -> None:
    """Write the whole database to FILE, also while the site runs."""
    backups.back_up(file)
    size = file.stat().st_size
    text = f"Wrote {file} ({size / 1e6:.1f} MB). It holds case text, which erasure will not reach there."
    show({"file": str(file), "bytes": size}, as_json=as_json, text=text)
