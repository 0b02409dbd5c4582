import sys

import click
from django.db import transaction

from judgegov.base.access.accounts import password_link
from judgegov.base.access.actions import add_user, find_user, set_roles
from judgegov.base.access.models import Role, User, Workspace
from judgegov.base.access.roles import OPERATOR, Actor
from judgegov.base.errors import Refused
from judgegov.cli.options import workspace_option
from judgegov.workspaces.actions import change_active


@click.group("user")
def command() -> None:
    """Create accounts, give them roles, and deactivate them."""


@command.command()
@click.argument("name")
@workspace_option
@click.option(
    "--role", "roles", required=True, multiple=True, type=click.Choice(Role.values), help="Repeat it for several."
)
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
@click.option("--email", default="", help="For notices and password resets.")
@transaction.atomic
def create(name: str, workspace: Workspace, roles: tuple[str, ...], password_stdin: bool, email: str) -> None:
    """Create a user with roles in a workspace. An existing user gains the roles."""
    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    if password == "":
        raise Refused("Standard input held no password.")
    known = User.objects.filter(username__iexact=name).first()
    if known and password and not known.check_password(password):
        raise Refused(f"{known.username} exists with another password. To set one: judgegov user password {name}")
    user = known or add_user(actor=OPERATOR, username=name, password=password, email=email)
    held = {*roles, *Actor(user, OPERATOR.channel).roles(workspace)}
    set_roles(actor=OPERATOR, workspace=workspace, user=user, roles=held)
    click.echo(f"{user.username} is {', '.join(sorted(held))} in {workspace.slug}.")
    if not user.has_usable_password() and held != {Role.PIPELINE}:
        click.echo(f"They can set a password at {password_link(actor=OPERATOR, user=user)}")


@command.command()
@click.argument("name")
def password(name: str) -> None:
    """Print a one-time link with which the user sets a new password."""
    click.echo(password_link(actor=OPERATOR, user=find_user(name)))


@command.command()
@click.argument("name")
def deactivate(name: str) -> None:
    """End a user's sessions, tokens and leases, and keep them from signing in."""
    change_active(actor=OPERATOR, user=find_user(name), active=False)
    click.echo(f"{name} is deactivated.")
