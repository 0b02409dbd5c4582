from pathlib import Path

import click

from judgegov.audit.verification import verify
from judgegov.cli.output import json_option, progress, show
from judgegov.errors import Refused
from judgegov.runtime import backups, database

OPENS_DATABASE_ITSELF = True


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def command(file: Path, as_json: bool) -> None:
    """Fill an empty installation from a backup, apply retention again, and verify the audit chain."""
    with database.running():
        progress(f"Restoring {file}")
        erased = backups.restore(file.absolute())
        chain = verify()
    if chain.problems:
        raise Refused("The backup was restored, but its audit chain does not verify.", details=chain.problems[:20])
    text = f"Restored. Cases erased as past their retention: {erased}. The chain of {chain.events} events verifies."
    show({"erased": erased, "events": chain.events}, as_json=as_json, text=text)
