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
