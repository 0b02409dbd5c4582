from collections.abc import Iterator
from typing import Any, get_args

import click

from calibration.quality.rates import Grouping, QualityQuery
from calibration.quality.report import QualityReport, quality_report
from judgegov.base.access.roles import OPERATOR, get_workspace
from judgegov.base.ui.templatetags.ui import percent
from judgegov.cli.filters import answer_filters, checked
from judgegov.cli.output import json_option, show
from judgegov.cli.remote import ask, url_option
from judgegov.runtime import database
from review.routing.actions import route_due

OPENS_DATABASE_ITSELF = True


@click.command()
@click.option("--workspace", required=True, metavar="W")
@click.option("--by", type=click.Choice(get_args(Grouping)), multiple=True, help="Once or twice.  [default: week]")
@answer_filters
@url_option
@json_option
def command(workspace: str, by: tuple[str, ...], url: str, as_json: bool, **filters: Any) -> None:
    """Say how many of the app's answers people would pass, and where that has fallen."""
    if len(by) > 2:
        raise click.UsageError("Give --by at most twice, and narrow the rest with filters such as --domain.")
    query = checked(QualityQuery, **dict(zip(("by", "then_by"), by, strict=False)), **filters)
    if url:
        found = ask(url, workspace, "quality/", query.model_dump(mode="json", exclude_none=True), QualityReport)
    else:
        with database.ready():
            route_due(own := get_workspace(OPERATOR, workspace))
            found = quality_report(actor=OPERATOR, workspace=own, query=query)
    show(found.model_dump(mode="json"), as_json=as_json, text="\n".join(_lines(found)))


def _lines(found: QualityReport) -> Iterator[str]:
    yield from (fall.text for fall in found.falls)
    yield found.conclusion
    for each in found.groups:
        name, (low, high) = ", ".join(value or "none" for value in each.slice.values()), each.interval
        people = f"{percent(each.pass_rate)} ({percent(low)} to {percent(high)})" if each.labels else "no label yet"
        yield f"  {name:<36} people {people:<26} judge {percent(each.judge_pass_rate)} of {each.judge.n:,}"
    if found.groups_left_out:
        yield f"  and {found.groups_left_out:,} smaller groups"
