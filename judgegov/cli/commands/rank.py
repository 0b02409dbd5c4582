from collections.abc import Iterator
from typing import Any

import click

from calibration.quality.ranking import ModelRanking, rank_models
from calibration.quality.scope import TrafficFilter
from judgegov.base.access.roles import OPERATOR, get_workspace
from judgegov.cli.filters import checked, traffic_filters
from judgegov.cli.output import json_option, show
from judgegov.cli.remote import ask, url_option
from judgegov.runtime import database
from review.routing.actions import route_due

OPENS_DATABASE_ITSELF = True


@click.command()
@click.option("--workspace", required=True, metavar="W")
@traffic_filters
@url_option
@json_option
def command(workspace: str, url: str, as_json: bool, **filters: Any) -> None:
    """Rank the models of a pairwise workspace, as people would."""
    query = checked(TrafficFilter, **filters)
    if url:
        found = ask(url, workspace, "rank/", query.model_dump(mode="json", exclude_none=True), ModelRanking)
    else:
        with database.ready():
            route_due(own := get_workspace(OPERATOR, workspace))
            found = rank_models(actor=OPERATOR, workspace=own, query=query)
    show(found.model_dump(mode="json"), as_json=as_json, text="\n".join(_lines(found)))


def _lines(found: ModelRanking) -> Iterator[str]:
    yield found.conclusion
    for each in found.ranking:
        group, (low, high) = f"group {each.group}  " if found.groups > 1 else "", each.interval
        score = f"{each.score:+.2f} ({low:+.2f} to {high:+.2f})"
        yield f"  {group}{each.model:<36} {score}  {each.games:,} games, {each.labels:,} labelled"
