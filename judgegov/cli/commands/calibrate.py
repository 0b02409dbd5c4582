import click

from calibration.gold.queries import find_version
from calibration.runs.actions import calibrate
from calibration.runs.display import rates_of
from calibration.runs.models import Calibration
from calibration.runs.wording import ALWAYS, TITLES, describe, title_of
from calibration.runs.wording import as_json as summary_of
from calibration.stats.chance import against_chance
from calibration.stats.effects import Effect
from calibration.stats.gates import Check
from calibration.stats.rates import Rate
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.cli.options import workspace_option
from judgegov.cli.output import json_option, progress, show
from review.authority.state import Authority
from review.judges.queries import find_judge
from review.routing.waiting import decide_waiting


@click.command()
@workspace_option
@click.option("--judge", required=True, metavar="J", help="The judge to score.")
@click.option("--gold", required=True, metavar="SET", help="The gold set. Its latest version is used.")
@click.option("--baseline", metavar="J", help="Compare it with this judge. Only the live one can be replaced.")
@json_option
def command(workspace: Workspace, judge: str, gold: str, baseline: str | None, as_json: bool) -> None:
    """Score a judge on a gold set, and compare it with the live judge. Missing judgments are called for first."""
    scored, version = find_judge(workspace, judge), find_version(workspace, gold)
    before, other = Authority(workspace).state, find_judge(workspace, baseline) if baseline else None
    calibration = calibrate(actor=OPERATOR, judge=scored, version=version, baseline=other, report=progress)
    show(summary_of(calibration), as_json=as_json, text=_as_text(calibration))
    if (after := Authority(workspace).state) != before:
        progress(f"Deciding alone in {workspace} was {before} and is now {after}.")
        if decided := decide_waiting(workspace):
            progress(f"The judge decided {decided:,} cases that were waiting.")


def _figure(rate: Rate) -> str:
    if not rate.n:
        return "not estimable"
    return f"{rate.value:.1%}  {rate.count:,}/{rate.n:,}  95% interval {rate.low:.1%} to {rate.high:.1%}"


def _effect(found: Effect, style: str) -> str:
    if found.value is None:
        return "not estimable"
    return f"{found.value:{style}}  95% interval {found.low:{style}} to {found.high:{style}}"


def _as_text(calibration: Calibration) -> str:
    summary, figures = calibration.summary, calibration.figures
    rows = [(TITLES[name], _figure(rate)) for name, rate in rates_of(figures).items()]
    chance = against_chance(calibration.observations(), pairwise=calibration.workspace.is_pairwise)
    rows += [("Kappa", _effect(chance.kappa, ".2f")), ("Balanced accuracy", _effect(chance.balanced_accuracy, ".1%"))]
    rows += [(ALWAYS[verdict], _figure(rate)) for verdict, rate in chance.always.items()]
    checks = map(Check.from_json, summary["bounds"])
    return "\n".join(
        [
            f"{calibration.judge} ({calibration.mode}) on {calibration.gold_version}, {figures.size:,} cases scored",
            summary["conclusion"],
            "",
            *(f"  {title:<24}{figure}" for title, figure in rows),
            "",
            *(f"  {check.result.split('_')[0]:<14}{title_of(check)}: {describe(check)}" for check in checks),
        ]
    )
