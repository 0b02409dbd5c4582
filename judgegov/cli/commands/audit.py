from typing import Any, BinaryIO

import click

from judgegov.base.audit.verification import Checkpoint, read_checkpoint, take_checkpoint, verify
from judgegov.base.errors import Refused
from judgegov.cli.output import json_option, show

SHOWN_PROBLEMS = 50

checkpoint_option = click.option(
    "--checkpoint",
    "checkpoints",
    type=click.File("rb"),
    multiple=True,
    callback=lambda _context, _option, files: [read_checkpoint(file.read(), file.name) for file in files],
    help="A checkpoint that was kept outside the database. May be repeated.",
)


def report_problems(headline: str, result: dict[str, Any], *, as_json: bool) -> None:
    if problems := result["problems"]:
        if as_json:
            show(result, as_json=True)
        raise Refused(f"{headline}: {problems[0]}.", details=problems[1:SHOWN_PROBLEMS])


@click.group()
def command() -> None:
    """Check the audit chain, and take checkpoints of it."""


@command.command("verify")
@checkpoint_option
@json_option
def verify_chain(checkpoints: list[Checkpoint], as_json: bool) -> None:
    """Look for changed or missing events, decisions and ratings. Exits 1 if it finds any."""
    found = verify(checkpoints)
    result = {"intact": not found.problems, "events": found.events, "problems": found.problems}
    report_problems("The audit chain is broken", result, as_json=as_json)
    extent = "It matches each checkpoint." if checkpoints else "To find a cut tail too, give a --checkpoint."
    show(result, as_json=as_json, text=f"The audit chain is intact: {found.events:,} events. {extent}")


@command.command()
@click.option("--output", type=click.File("wb"), default="-", help="A file to write it to.")
def checkpoint(output: BinaryIO) -> None:
    """Print the chain's present end. Keep it where the database's operators can't change it."""
    output.write(f"{take_checkpoint().model_dump_json()}\n".encode())
