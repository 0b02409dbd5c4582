from pathlib import Path

import click

from judgegov.base.audit.verification import verify
from judgegov.base.errors import Refused
from judgegov.cli.output import json_option, progress, show
from judgegov.runtime import backups, database

OPENS_DATABASE_ITSELF = True
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=FILE)
@click.option("--erasures", multiple=True, type=FILE, help="The erasures.jsonl of an earlier host; may be repeated.")
@json_option
def command(file: Path, erasures: tuple[Path, ...], as_json: bool) -> None:
    """Fill an empty installation from a backup, apply retention and erasures again, and verify the audit chain."""
    with database.running():
        progress(f"Restoring {file}")
        restored = backups.restore(file.absolute(), erasures)
        chain = verify()
    if chain.problems:
        raise Refused("The backup was restored, but its audit chain does not verify.", details=chain.problems[:20])
    suspended, repeated, holds, expired, cleared, withdrawn, recalled, shut_out = restored
    lines = [
        f"Restored. The chain of {chain.events} events verifies.",
        f"Cases erased as past their retention: {expired}.",
        f"Cases erased again, as requested since the backup: {repeated.erased}.",
        f"Legal holds placed again, as placed since the backup: {holds}.",
        f"Cases whose redactions were repeated: {cleared}.",
        f"Cases whose rights were withdrawn again: {withdrawn}.",
        f"Cases sent to people, since their decision was recalled or overturned: {recalled}.",
        *shut_out,
    ]
    if suspended:
        lines.append(f"Suspended, since their judge was stopped after the backup: {', '.join(suspended)}.")
    if repeated.held:
        lines.append(f"Cases not erased again, because the backup has them under a legal hold: {repeated.held}.")
    if not erasures:
        lines.append("No --erasures file was given: what was erased, withdrawn or stopped on another host may be back.")
    result = {"erased": expired, "erased_again": repeated.erased, "held": repeated.held, "events": chain.events}
    result |= {"redacted_again": cleared, "withdrawn_again": withdrawn, "recalled_again": recalled}
    show(
        result | {"holds_again": holds, "suspended": suspended, "shut_out": shut_out},
        as_json=as_json,
        text="\n".join(lines),
    )
