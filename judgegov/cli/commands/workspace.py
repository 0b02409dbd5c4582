from typing import TextIO

import click

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR, workspaces_for
from judgegov.base.errors import Refused
from judgegov.workspaces.actions import create_workspace
from review.criteria.starters import STARTERS
from review.criteria.table import parse_table
from review.routing.policy import RoutingPolicy


@click.group("workspace")
def command() -> None:
    """Create and list workspaces."""


@command.command()
@click.argument("slug", metavar="W")
@click.option("--kind", required=True, type=click.Choice(Workspace.Kind.values), help="Single answers, or pairs.")
@click.option("--judge", default="", metavar="J", help="The live judge, as your records name it.")
@click.option("--judge-for", multiple=True, metavar="KEY=JUDGE", help="The judge for one criterion. Repeat it.")
@click.option("--criteria", type=click.File(encoding="utf-8-sig"), help="A criteria table in YAML or JSON.")
@click.option(
    "--starter", type=click.Choice([each.key for each in STARTERS]), default="general", help="Ready criteria."
)
@click.option("--raters", type=click.IntRange(1, 20), default=2, show_default=True, help="People who rate each case.")
@click.option("--provisional", is_flag=True, help="Trust the judge for 30 days with no evidence. This is recorded.")
@click.option("--watch-only", is_flag=True, help="People get the random sample, and other cases stay undecided.")
def create(
    slug: str,
    kind: str,
    judge: str,
    judge_for: tuple[str, ...],
    criteria: TextIO | None,
    starter: str,
    raters: int,
    provisional: bool,
    watch_only: bool,
) -> None:
    """Create a workspace. Its first judge decides nothing until reviews or a gold set show that it may."""
    try:
        table = parse_table(criteria.read()) if criteria else None
    except UnicodeDecodeError as error:
        raise Refused("The criteria file is not UTF-8 text. Save it as UTF-8.") from error
    seats = {key.strip(): name.strip() for key, _, name in (each.partition("=") for each in judge_for)}
    if len(seats) < len(judge_for) or not all([*seats, *seats.values()]):
        raise Refused("Give --judge-for once for each criterion, as KEY=JUDGE.")
    policy = RoutingPolicy(raters=raters, watch_only=watch_only)
    create_workspace(
        actor=OPERATOR,
        slug=slug,
        kind=kind,
        judge=judge,
        judge_for=seats,
        provisional=provisional,
        table=table,
        starter=starter,
        policy=policy,
    )
    click.echo(f"Created {slug}. Next: judgegov import FILE --workspace {slug}")


@command.command("list")
def list_() -> None:
    """Print each workspace's short name and kind."""
    for workspace in workspaces_for(OPERATOR):
        click.echo(f"{workspace.slug}\t{workspace.kind}")
