from collections.abc import Callable
from typing import Any

import click

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.cli.filters import checked
from judgegov.cli.options import column_mapping, workspace_option
from judgegov.cli.output import json_option, progress, show
from review.sync.actions import add_sync, change_sync, delete_sync, find_sync, run_now
from review.sync.inputs import NewSync, SyncChoices
from review.sync.queries import status_of
from review.sync.reading import LeftOut
from review.sync.sources import SOURCES
from review.teams.sent import awaiting_assignment


@click.group()
def command() -> None:
    """Stay in step with Langfuse or MLflow."""


def _choices(function: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--since", metavar="DAY", help="The first day, such as 2026-03-02. Default: all traces."),
        click.option("--filter", help="Which traces to pull, such as name=support or tags.team = 'shop'."),
        click.option("--share", type=float, help="The share of traces to keep, up to 1."),
        click.option("--rights", metavar="LIST", help="Attest uses: gold,external,export,training."),
        click.option("--basis", metavar="TEXT", help="Why you hold those rights."),
        click.option(
            "--map",
            "mapping",
            multiple=True,
            metavar="SCORE=FIELD",
            callback=column_mapping,
            help="Say what a score means.",
        ),
        click.option("--push/--no-push", "pushes", default=None, help="Write verdicts and decisions back."),
        click.option("--pause/--resume", "paused", default=None, help="Of the runs on a schedule."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def _given(options: dict[str, Any]) -> dict[str, Any]:
    if options["rights"] is not None:
        options["rights"] = options["rights"].replace(",", " ").split()
    return {name: value for name, value in options.items() if value is not None}


@command.command()
@click.argument("name")
@workspace_option
@click.option("--tool", required=True, type=click.Choice(list(SOURCES)), help="Where the traces are.")
@click.option("--url", required=True, help="The tool's address.")
@click.option("--project", metavar="P", help="For MLflow, the experiment's name or id.")
@click.option("--key-variable", metavar="NAME", help="The environment variable that holds the key.")
@_choices
@json_option
def add(workspace: Workspace, as_json: bool, **options: Any) -> None:
    """Test the address and the key, and add a sync. A running server then pulls every two minutes."""
    sync = add_sync(actor=OPERATOR, workspace=workspace, new=checked(NewSync, **_given(options)))
    text = f"{sync.title} answers. To pull now: judgegov sync run {sync} --workspace {workspace.slug}"
    show(status_of(sync).model_dump(), as_json=as_json, text=text)


@command.command("set")
@click.argument("name")
@workspace_option
@_choices
@json_option
def set_command(name: str, workspace: Workspace, as_json: bool, **options: Any) -> None:
    """Change what is given, and show how the sync stands."""
    sync = find_sync(workspace, name)
    choices = checked(SyncChoices, **_given(options) | {"mapping": sync.mapping | options["mapping"]})
    show(status_of(change_sync(actor=OPERATOR, sync=sync, choices=choices)).model_dump(), as_json=as_json)


@command.command()
@click.argument("name")
@workspace_option
@json_option
def run(name: str, workspace: Workspace, as_json: bool) -> None:
    """Read all of the tool now, store what is new, and push if that is turned on."""
    counts = run_now(actor=OPERATOR, sync=(sync := find_sync(workspace, name)))
    for cause, count in status_of(sync).left_out.items():
        progress(f"{LeftOut(cause).label}: {count:,}.")
    if waiting := awaiting_assignment(workspace):
        progress(f"Say what {', '.join(waiting)} answer for, and which scores pass, with judgegov judge assign.")
    show(counts.model_dump(), as_json=as_json)


@command.command()
@click.argument("name")
@workspace_option
def delete(name: str, workspace: Workspace) -> None:
    """Delete a sync. Its cases stay."""
    delete_sync(actor=OPERATOR, sync=find_sync(workspace, name))
