"""Options that many commands share."""

import click

from judgegov.base.access.roles import OPERATOR, get_workspace

workspace_option = click.option(
    "--workspace",
    required=True,
    metavar="W",
    callback=lambda context, option, slug: get_workspace(OPERATOR, slug),
    help="The workspace's short name.",
)


def column_mapping(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as COLUMN=FIELD")
    return {column.strip(): field.strip() for column, _, field in (pair.rpartition("=") for pair in pairs)}
