import click

from calibration.gold.admission import admit, ensure_set
from calibration.gold.disputes import settle_disputes
from calibration.gold.models import GoldSet
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.cli.options import workspace_option
from judgegov.cli.output import json_option, progress, show
from review.routing.widening import widen_sample

LISTED = 20


@click.group()
def command() -> None:
    """Build gold sets."""


@command.command("admit")
@workspace_option
@click.option("--gold", "name", required=True, metavar="SET", help="The set, which is made if there is none.")
@click.option(
    "--purpose", required=True, type=click.Choice(GoldSet.Purpose.values), help="A random sample, or chosen cases."
)
@click.option(
    "--draw",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="SHARE",
    help="First widen the random sample to this share of the cases so far; 1 draws them all.",
)
@json_option
def admit_command(workspace: Workspace, name: str, purpose: str, draw: float | None, as_json: bool) -> None:
    """Admit the resolved cases that pass every check, as a new frozen version."""
    gold_set = ensure_set(actor=OPERATOR, workspace=workspace, name=name, purpose=purpose)
    if draw:
        widen_sample(actor=OPERATOR, workspace=workspace, probability=draw)
    settle_disputes(workspace)
    result = admit(actor=OPERATOR, gold_set=gold_set)
    lines = [f"Admitted {result.admitted:,}." + (f" {result.version} holds {result.size:,}." if result.version else "")]
    lines += [f"  {each['id']}: {each['cause']}" for each in result.refusals[:LISTED]]
    if (unlisted := sum(result.refused.values()) - LISTED) > 0:
        lines.append(f"  and {unlisted:,} more, which the set's inbox lists")
    show(result.as_json(), as_json=as_json, text="\n".join(lines))
    for line in result.advice():
        progress(line)
