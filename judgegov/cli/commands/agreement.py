import click

from calibration.agreement.actions import open_tasks
from calibration.agreement.report import SliceAgreement, agreement_report
from judgegov.base.access.models import Workspace
from judgegov.cli.options import workspace_option
from judgegov.cli.output import json_option, show


@click.command()
@workspace_option
@json_option
def command(workspace: Workspace, as_json: bool) -> None:
    """Measure how far people agree with each other."""
    open_tasks(workspace)
    report = agreement_report(workspace)
    rows = [(f"{dimension.replace('_', ' ')} {value}", figures) for dimension, value, figures in report.slices()]
    width = max(len(label) for label, _ in rows)
    lines = [f"People split on {report.cases_with_disagreement:,} of {report.cases:,} cases with two or more ratings."]
    lines += [f"  {label:{width}}  {_describe(figures)}" for label, figures in rows]
    show(report.model_dump(mode="json"), as_json=as_json, text="\n".join(lines))


def _describe(figures: SliceAgreement) -> str:
    if figures.alpha is None:
        return "alpha not estimable"
    interval = " [{:.3f}, {:.3f}]".format(*figures.interval) if figures.interval else ""
    unanimous = f"{figures.raw_agreement.count:,}/{figures.cases:,} unanimous"
    task = f" (task {figures.task} is {'open' if figures.task_open else 'closed'})" if figures.task else ""
    return f"alpha {figures.alpha:.3f}{interval}  {unanimous}  {figures.standing.replace('_', ' ')}{task}"
