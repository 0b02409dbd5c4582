import click

from calibration.governance.build_gate import BuildGate, check_gate
from judgegov.base.access.roles import OPERATOR, get_workspace
from judgegov.base.errors import Refused
from judgegov.cli.output import json_option, show
from judgegov.cli.remote import ask, url_option
from judgegov.runtime import database

OPENS_DATABASE_ITSELF = True


@click.command()
@click.option("--workspace", required=True, metavar="W")
@click.option("--judge", default="", metavar="J", help="Default: the live judge.")
@click.option("--gold", default="", metavar="SET", help="Default: every gold set that the policy asks for.")
@url_option
@json_option
def command(workspace: str, judge: str, gold: str, url: str, as_json: bool) -> None:
    """For CI: exit 1 if the judge is suspended, or the judge has not passed its gate."""
    if url:
        gate = ask(url, workspace, "gate/", {"judge": judge, "gold": gold}, BuildGate)
    else:
        with database.ready():
            gate = check_gate(get_workspace(OPERATOR, workspace), judge, gold)
    if gate.passed or as_json:
        show(gate.model_dump(), as_json=as_json, text=f"{gate.judge} passes its gate.")
    if not gate.passed:
        raise Refused(gate.problems[0], details=gate.problems[1:])
