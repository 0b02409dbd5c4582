from datetime import datetime
from typing import BinaryIO

import click

from calibration.evidence.checking import check_pack
from calibration.evidence.packing import write_pack
from judgegov.base.access.roles import OPERATOR, get_workspace
from judgegov.base.audit.verification import Checkpoint
from judgegov.cli.commands.audit import checkpoint_option, report_problems
from judgegov.cli.output import json_option, show
from judgegov.runtime import database
from review.judges.queries import find_judge

OPENS_DATABASE_ITSELF = True
DAY = click.DateTime(["%Y-%m-%d"])


@click.group()
def command() -> None:
    """Make an evidence pack for a judge, or verify one."""


@command.command()
@click.option("--workspace", required=True, metavar="W")
@click.option("--judge", required=True, metavar="J", help="The judge to report on.")
@click.option("--since", type=DAY, help="The period's first day.")
@click.option("--until", type=DAY, help="The period's last day.")
@click.option("--output", required=True, type=click.File("wb", lazy=True), help="The zip file to write.")
def pack(workspace: str, judge: str, since: datetime | None, until: datetime | None, output: BinaryIO) -> None:
    """Write a printable report with the records and the stretch of the audit chain behind it."""
    with database.ready():
        found = find_judge(get_workspace(OPERATOR, workspace), judge)
        first, last = (moment.date() if moment else None for moment in (since, until))
        write_pack(actor=OPERATOR, judge=found, since=first, until=last, output=output)


@command.command()
@click.argument("file", type=click.File("rb"))
@checkpoint_option
@json_option
def verify(file: BinaryIO, checkpoints: list[Checkpoint], as_json: bool) -> None:
    """Check that a pack is as it was exported. Needs no database. Exits 1 if it is not."""
    found = check_pack(file, checkpoints)
    result = {"intact": not found.problems, "events": found.events, "problems": found.problems}
    report_problems("The pack is not intact", result, as_json=as_json)
    text = (
        f"The pack is intact: its files and {found.events:,} events lead to link {found.end.seq}, {found.end.digest}.\n"
        "To tie it to the installation, give its checkpoint.json to `judgegov audit verify --checkpoint`."
    )
    show(result | {"checkpoint": found.end.model_dump()}, as_json=as_json, text=text)
