from collections.abc import Iterator

import click

from calibration.trust.report import TrustReport, report
from calibration.trust.summary import refresh
from judgegov.base.access.models import Workspace
from judgegov.base.ui.templatetags.ui import percent
from judgegov.cli.options import workspace_option
from judgegov.cli.output import json_option, show
from review.routing.actions import route_due


@click.command("report")
@workspace_option
@json_option
def command(workspace: Workspace, as_json: bool) -> None:
    """Say where the judge can be trusted, and what share of answers people would have passed."""
    route_due(workspace)
    found = report(workspace, refresh(workspace))
    show(found.model_dump(mode="json"), as_json=as_json, text="\n".join(_lines(found, workspace)))


def _lines(found: TrustReport, workspace: Workspace) -> Iterator[str]:
    yield from (found.statement.headline, found.statement.detail, "")
    yield "Win rate of answer A (`judgegov rank` ranks the models)" if workspace.is_pairwise else "Pass rate"
    for each in (found.pass_rates.overall, *(() if workspace.is_pairwise else found.pass_rates.generators)):
        true = each.true
        corrected = f"{percent(true.value)} ({percent(true.low)} to {percent(true.high)})"
        corrected = corrected if true.labelled else "not estimable"
        raw = f"{percent(each.judge.value)} ({each.judge.count}/{each.judge.n})"
        yield f"  {each.generator or 'overall':<40} true {corrected:<26} judge {raw}"
    if any(row.false_passes.n or row.judge != found.judge for row in found.criteria.values()):
        yield "\nCriteria"
        for key, own in found.criteria.items():
            missed = f"missed {own.false_passes.count}/{own.false_passes.n} failures"
            yield f"  {key:<20} {own.judge or 'no judge':<24} {own.state:<11} {missed}"
    if found.trust_map.slices:
        yield "\nSlices"
    for row in found.trust_map.slices:
        state = "over limit" if row.state == "failing" and not row.closed else row.state
        needs = f", needs {row.audits_needed} more clean audits" if row.state == "collecting" else ""
        yield f"  {row.name:<40} {state:<11} {row.errors.count}/{row.errors.n} wrong{needs}"
    if found.next_steps:
        yield "\nNext"
    yield from (f"  {step.text}" for step in found.next_steps)
