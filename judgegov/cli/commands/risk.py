import click

from calibration.risk.actions import adopt_risk_rule, find_risk_rule, fit_risk_rule, report_of
from calibration.risk.report import MOST_ADVISERS, RiskRequest
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.cli.options import workspace_option
from judgegov.cli.output import json_option, show


@click.group()
def command() -> None:
    """Send people the verdicts that are probably wrong."""


@command.command("fit")
@workspace_option
@click.option("--gold", metavar="SET", help="An unsealed gold set to fit on, in place of labelled traffic.")
@click.option("--adviser", "advisers", metavar="J", multiple=True, help="Another judge to consult. Default: all.")
@json_option
def fit_command(workspace: Workspace, gold: str | None, advisers: tuple[str, ...], as_json: bool) -> None:
    """Learn from labels which of the live judge's verdicts are risky. Nothing changes until you adopt the rule."""
    if len(advisers) > MOST_ADVISERS:
        raise click.BadParameter(f"name at most {MOST_ADVISERS} judges", param_hint="--adviser")
    request = RiskRequest.model_construct(gold=gold, advisers=list(advisers) or None)
    report = report_of(fit_risk_rule(actor=OPERATOR, workspace=workspace, request=request))
    lines = [report.conclusion, *(f"  {each}" for each in report.advice)]
    if report.rule:
        lines += ["A verdict is risky when:", *(f"  {cause}" for cause in report.causes)]
        if cheaper := report.cheaper:
            lines.append(f"Nearly as good ({cheaper.share:.0%}): {', '.join(cheaper.advisers) or 'no adviser at all'}.")
        lines.append(
            f"To put it in force: judgegov risk adopt {report.id} --workspace {workspace.slug} --replace-rules"
        )
    show(report.model_dump(mode="json"), as_json=as_json, text="\n".join(lines))


@command.command("adopt")
@click.argument("rule_id", metavar="ID", type=click.IntRange(1, 2**62))
@workspace_option
@click.option("--replace-rules", is_flag=True, help="Also switch off the optional routing rules.")
@json_option
def adopt_command(rule_id: int, workspace: Workspace, replace_rules: bool, as_json: bool) -> None:
    """Put a fitted rule in force, as a new version of the routing policy."""
    rule = find_risk_rule(workspace, rule_id)
    version = adopt_risk_rule(actor=OPERATOR, rule=rule, replace_optional_rules=replace_rules)
    show({"policy_version": version}, as_json=as_json, text=f"Routing policy {version} is in force.")
