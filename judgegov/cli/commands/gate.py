import click

from judgegov.base.errors import Refused
from judgegov.cli.output import json_option, show
from judgegov.cli.remote import fields, local_workspace, request, url_option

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
        shape = fields("passed", "judge", "problems")
        gate = request(url, workspace, "GET", "gate/", shape, params={"judge": judge, "gold": gold})
    else:
        with local_workspace(workspace) as found:
            from calibration.governance.build_gate import check_gate

            gate = check_gate(found, judge, gold).model_dump()
    if gate["passed"] or as_json:
        show(gate, as_json=as_json, text=f"{gate['judge']} passes its gate.")
    if not gate["passed"]:
        raise Refused(gate["problems"][0], details=gate["problems"][1:])
