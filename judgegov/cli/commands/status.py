import click

from judgegov.base.access.models import Workspace
from judgegov.cli.options import workspace_option
from judgegov.cli.output import json_option, show
from review.routing.actions import route_due
from review.routing.queries import status


@click.command("status")
@workspace_option
@json_option
def command(workspace: Workspace, as_json: bool) -> None:
    """Count a workspace's traffic by who decided it, and the reasons for escalation."""
    route_due(workspace)  # An interrupted import may have left some, with no worker to pick them up.
    show(status(workspace), as_json=as_json)
