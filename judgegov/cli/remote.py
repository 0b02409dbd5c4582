"""For commands that run in CI: ask a server, and open no database."""

import os
from typing import Any, TypeVar
from urllib.parse import quote

import click
from pydantic import BaseModel

from judgegov.base.errors import Refused

TOKEN_VARIABLE = "JUDGEGOV_TOKEN"
TIMEOUT_SECONDS = 60
Reply = TypeVar("Reply", bound=BaseModel)

url_option = click.option(
    "--url", default="", help=f"Ask this server, with the token in {TOKEN_VARIABLE}, and open no database."
)


def ask(url: str, workspace: str, route: str, query: dict[str, Any], shape: type[Reply]) -> Reply:
    import httpx

    if not (token := os.environ.get(TOKEN_VARIABLE, "").strip()):
        raise Refused(f"Put an API token in {TOKEN_VARIABLE}; the pipeline role is enough.")
    address = f"{url.rstrip('/')}/api/v1/workspaces/{quote(workspace, safe='')}/{route}"
    try:
        reply = httpx.get(address, params=query, headers={"Authorization": f"Bearer {token}"}, timeout=TIMEOUT_SECONDS)
        if reply.is_success:
            return shape.model_validate(reply.json())
        raise Refused(f"{url} answered {reply.status_code}: {reply.json()['error']['message']}")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Refused(f"{url} could not be asked ({type(error).__name__}).") from error
    except (ValueError, KeyError, TypeError) as error:
        raise Refused(f"{url} did not answer as judgegov does.") from error
