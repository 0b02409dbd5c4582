from typing import Any, TextIO

import click
from pydantic import ValidationError

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from judgegov.cli.options import workspace_option
from judgegov.cli.output import json_option, show
from review.calls.actions import create_judge
from review.calls.definitions import CallLimits, JudgeDefinition
from review.calls.settings import JudgeSettings


@click.group()
def command() -> None:
    """Add judges that judgegov calls."""


@command.command()
@click.argument("name")
@workspace_option
@click.option("--model", required=True, help="The model to ask for.")
@click.option("--base-url", required=True, help="Such as http://localhost:11434/v1.")
@click.option("--provider", type=click.Choice(["openai", "anthropic"]), default="openai", help="The protocol.")
@click.option("--key-variable", default="", help="The environment variable that holds the key.")
@click.option(
    "--external/--internal", default=None, help="Whether text leaves your organisation. Default: unless on loopback."
)
@click.option("--lineage", default="", help="Default: looked up from the model's name.")
@click.option("--prompt", type=click.File(encoding="utf-8-sig"), help="A file with instructions of your own.")
@click.option("--temperature", type=float)
@click.option("--max-tokens", type=int)
@click.option("--repeats", type=int, default=1, help="Calls in each order.")
@click.option("--concurrency", type=int, help="Calls in flight at most. Default: 8.")
@click.option("--timeout", "timeout_seconds", type=float, help="Seconds to wait for a reply. Default: 60.")
@json_option
def add(*, workspace: Workspace, prompt: TextIO | None, as_json: bool, **options: Any) -> None:
    """Add a judge in shadow."""

    def take(*names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := options.pop(name)) is not None}

    try:
        settings = JudgeSettings(**take("temperature", "max_tokens"))
        limits = CallLimits(**take("concurrency", "timeout_seconds"))
        definition = JudgeDefinition(**options, prompt=prompt.read() if prompt else "", settings=settings)
    except ValidationError as error:
        problem = error.errors()[0]
        raise Refused(f"{problem['loc'][0]}: {problem['msg']}.") from None
    except UnicodeDecodeError:
        raise Refused("The prompt file is not UTF-8 text.") from None
    judge = create_judge(actor=OPERATOR, workspace=workspace, definition=definition, limits=limits)
    text = f"Added {judge.name} in shadow. It grades {limits.shadow_rate:.0%} of new traffic and decides nothing."
    if judge.external:
        text += " It is external, so it gets only cases with the external right."
    show({"id": judge.pk, "name": judge.name, "mode": "shadow", "external": judge.external}, as_json=as_json, text=text)
