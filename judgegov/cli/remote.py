"""For commands that run in CI: ask a server, and open no database."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

import click

from judgegov.base.errors import Refused
from judgegov.cli import set_up_django

if TYPE_CHECKING:
    from pydantic import BaseModel

    from judgegov.base.access.models import Workspace

#: JUDGEGOV_TOKEN: The API token with which a command that is given `--url` asks a server.
TOKEN_VARIABLE = "JUDGEGOV_TOKEN"
TIMEOUT_SECONDS = 60
Reply = TypeVar("Reply", bound="BaseModel")
Read = TypeVar("Read")

url_option = click.option(
    "--url", default="", help=f"Ask this server, with the token in {TOKEN_VARIABLE}, and open no database."
)


def ask(url: str, workspace: str, route: str, query: dict[str, Any], shape: type[Reply]) -> Reply:
    return request(url, workspace, "GET", route, shape.model_validate, params=query)


def fields(*names: str) -> Callable[[Any], dict[str, Any]]:
    """In place of a model, for commands that start without pydantic: the reply, if it has these fields."""
    return lambda reply: reply | {name: reply[name] for name in names}


def request(url: str, workspace: str, method: str, route: str, read: Callable[[Any], Read], **sent: Any) -> Read:
    import httpx

    if not (token := os.environ.get(TOKEN_VARIABLE, "").strip()):
        raise Refused(f"Put an API token in {TOKEN_VARIABLE}; the pipeline role is enough.")
    address = f"{url.rstrip('/')}/api/v1/workspaces/{quote(workspace, safe='')}/{route}"
    headers = {"Authorization": f"Bearer {token}"}
    try:
        reply = httpx.request(method, address, headers=headers, timeout=TIMEOUT_SECONDS, **sent)
        if reply.is_success:
            return read(reply.json())
        raise Refused(f"{url} answered {reply.status_code}: {reply.json()['error']['message']}")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Refused(f"{url} could not be asked ({type(error).__name__}).") from error
    except (ValueError, KeyError, TypeError) as error:
        raise Refused(f"{url} did not answer as judgegov does.") from error


@contextmanager
def local_workspace(slug: str) -> Iterator["Workspace"]:
    """Without --url. Import whatever needs Django inside it."""
    set_up_django()
    from judgegov.base.access.roles import OPERATOR, get_workspace
    from judgegov.runtime import database

    with database.ready():
        yield get_workspace(OPERATOR, slug)
