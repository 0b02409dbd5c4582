import os
from urllib.parse import quote

import click

from calibration.governance.build_gate import BuildGate, check_gate
from judgegov.base.access.roles import OPERATOR, get_workspace
from judgegov.base.errors import Refused
from judgegov.cli.output import json_option, show
from judgegov.runtime import database

OPENS_DATABASE_ITSELF = True
TOKEN_VARIABLE = "JUDGEGOV_TOKEN"
TIMEOUT_SECONDS = 60


@click.command()
@click.option("--workspace", required=True, metavar="W")
@click.option("--judge", default="", metavar="J", help="Default: the live judge.")
@click.option("--gold", default="", metavar="SET", help="Default: every gold set that the policy asks for.")
@click.option("--url", default="", help=f"Ask this server, with the token in {TOKEN_VARIABLE}, and open no database.")
@json_option
def command(workspace: str, judge: str, gold: str, url: str, as_json: bool) -> None:
    """For CI: exit 1 if auto-pass is suspended, or the judge has not passed its gate."""
    if url:
        gate = _ask(url, workspace, {"judge": judge, "gold": gold})
    else:
        with database.ready():
            gate = check_gate(get_workspace(OPERATOR, workspace), judge, gold)
    if gate.passed or as_json:
        show(gate.model_dump(), as_json=as_json, text=f"{gate.judge} passes its gate.")
    if not gate.passed:
        raise Refused(gate.problems[0], details=gate.problems[1:])


def _ask(url: str, workspace: str, query: dict[str, str]) -> BuildGate:
    import httpx

    if not (token := os.environ.get(TOKEN_VARIABLE, "").strip()):
        raise Refused(f"Put an API token in {TOKEN_VARIABLE}; the pipeline role is enough.")
    route = f"{url.rstrip('/')}/api/v1/workspaces/{quote(workspace, safe='')}/gate/"
    try:
        reply = httpx.get(route, params=query, headers={"Authorization": f"Bearer {token}"}, timeout=TIMEOUT_SECONDS)
        if reply.is_success:
            return BuildGate.model_validate(reply.json())
        raise Refused(f"{url} answered {reply.status_code}: {reply.json()['error']['message']}")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Refused(f"{url} could not be asked ({type(error).__name__}).") from error
    except (ValueError, KeyError, TypeError) as error:
        raise Refused(f"{url} did not answer as judgegov does.") from error
