import os
from importlib import import_module

import click
from django.conf import settings

from judgegov.base import tasks
from judgegov.base.access.accounts import first_admin_path
from judgegov.cli.output import progress
from judgegov.runtime import database, home
from judgegov.runtime.listener import Listener
from judgegov.runtime.supervisor import Supervisor
from judgegov.settings.services import address

OPENS_DATABASE_ITSELF = True
PARTS = {"web": ["web"], "worker": tasks.QUEUES, "beat": ["beat"]}


@click.command()
@click.option("--demo", is_flag=True, help="Add the demo workspaces and accounts.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 takes a free port.")
@click.option("--only", multiple=True, type=click.Choice(list(PARTS)), help="Run only this part; may be repeated.")
def command(demo: bool, host: str, port: int, only: tuple[str, ...]) -> None:
    """Run the site, its workers and the scheduler until Ctrl-C."""
    parts = only or PARTS
    listener = Listener(host, port) if "web" in parts else None
    if listener:
        publish_address(listener)
    processes = [name for part, names in PARTS.items() if part in parts for name in names]

    progress(f"Starting judgegov, with its data in {settings.HOME if settings.PRIVATE_DATABASE else 'DATABASE_URL'}")
    supervisor = Supervisor(processes, listener.socket if listener else None)
    with database.ready():
        if demo:
            install_demo()
        if listener:
            explain_signing_in()
        database.disconnect()
        with supervisor.running():
            if supervisor.wait_until(listener.answers if listener else lambda: True):
                where = f"at {listener.url}" if listener else f"({', '.join(parts)})"
                click.echo(f"judgegov is running {where}. Ctrl-C stops it.")
                supervisor.watch()
            progress("Stopping")


def publish_address(listener: Listener) -> None:
    """Tell this process and its children where the site is, unless the operator has."""
    home.keep_address(settings.HOME, listener.url)
    os.environ["JUDGEGOV_URL"] = os.environ.get("JUDGEGOV_URL") or listener.url
    os.environ["JUDGEGOV_ALLOWED_HOSTS"] = ",".join([*settings.ALLOWED_HOSTS, *listener.host_names()])
    for name, value in address().items():
        setattr(settings, name, value)


def install_demo() -> None:
    progress("Preparing the demo")
    accounts = import_module("judgegov.demo").install()
    width = max((len(username) for username, _ in accounts), default=0)
    click.echo("\nDemo accounts and their passwords:")
    for username, password in accounts:
        click.echo(f"  {username:<{width}}  {password}")
    click.echo("Start as demo-evaluation-owner. To bring data of your own, sign in as a site admin.")


def explain_signing_in() -> None:
    if path := first_admin_path():
        click.echo(f"\nCreate the first admin with this one-time link:\n  {settings.SITE_URL}{path}\n")
    else:
        click.echo(f"\nSign in at {settings.SITE_URL}/\n")
