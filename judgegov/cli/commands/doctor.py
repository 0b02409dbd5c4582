from dataclasses import asdict

import click

from judgegov.base.errors import Refused
from judgegov.cli.output import json_option, show
from judgegov.runtime.diagnosis import examine

OPENS_DATABASE_ITSELF = True


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Say what is wrong with this installation and how to mend it. Exits 1 on a problem."""
    findings = examine()
    problems = [finding.check for finding in findings if finding.state == "problem"]
    lines = []
    for finding in findings:
        lines.append(f"{finding.state:<8} {finding.check:<11} {finding.found}")
        if finding.remedy:
            lines.append(f"{'':<21}{finding.remedy}")
    result = {"healthy": not problems, "findings": [asdict(finding) for finding in findings]}
    show(result, as_json=as_json, text="\n".join(lines))
    if problems:
        raise Refused(f"These need mending: {', '.join(problems)}.")
