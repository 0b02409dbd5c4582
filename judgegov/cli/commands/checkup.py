import click

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.checkup.actions import make_report
from judgegov.checkup.api import CheckedJudge, report_of
from judgegov.checkup.queries import find_checkup
from judgegov.cli.options import workspace_option
from judgegov.cli.output import json_option, show


@click.command("checkup")
@workspace_option
@json_option
def command(workspace: Workspace, as_json: bool) -> None:
    """Report on each judge of a workspace that began with Check my judge, from its labels so far."""
    make_report(actor=OPERATOR, checkup=find_checkup(workspace))
    found = report_of(find_checkup(workspace))
    lines = [found.headline, *found.reasons, "", *map(_line, found.judges)]
    show(found.model_dump(mode="json"), as_json=as_json, text="\n".join(lines))


def _line(row: CheckedJudge) -> str:
    rates = {"false passes": row.false_passes, "false fails": row.false_fails, "agreement": row.agreement}
    figures = ", ".join(f"{title} {each.count}/{each.n}" for title, each in rates.items() if each)
    return f"  {row.judge:<28} {row.outcome or '':<22} {figures or 'no labels'}"
