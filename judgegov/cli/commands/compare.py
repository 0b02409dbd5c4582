from typing import Any

import click

from calibration.releases.actions import COMPARED_BY, ReleaseComparison, ReleasePair, compare_releases
from judgegov.base.access.roles import OPERATOR, get_workspace
from judgegov.cli.filters import answer_filters, checked
from judgegov.cli.output import json_option, show
from judgegov.cli.remote import ask, url_option
from judgegov.runtime import database

OPENS_DATABASE_ITSELF = True


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--workspace", required=True, metavar="W")
@click.option("--by", type=click.Choice(COMPARED_BY), default="release", show_default=True, help="What A and B name.")
@click.option("--margin", type=float, default=0.03, show_default=True, help="B may be this much below A.")
@answer_filters
@url_option
@json_option
def command(workspace: str, url: str, as_json: bool, **asked: Any) -> None:
    """Is release or model B better than A? Exit 1 unless it is shown to be better or not worse."""
    pair = checked(ReleasePair, **asked)
    if url:
        result = ask(url, workspace, "compare/", pair.model_dump(mode="json", exclude_none=True), ReleaseComparison)
    else:
        with database.ready():
            result = compare_releases(actor=OPERATOR, workspace=get_workspace(OPERATOR, workspace), pair=pair)
    show(result.model_dump(mode="json"), as_json=as_json, text=f"{result.conclusion} {result.next_step}".strip())
    if not result.passed:
        click.get_current_context().exit(1)
