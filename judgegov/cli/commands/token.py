from datetime import timedelta

import click
from django.utils import timezone

from judgegov.base.access.actions import find_user
from judgegov.base.access.roles import OPERATOR
from judgegov.base.access.tokens import create_token


@click.group("token")
def command() -> None:
    """Create API tokens."""


@command.command()
@click.argument("name")
@click.option("--days", type=click.IntRange(1, 3650), help="Let it expire after this many days.")
def create(name: str, days: int | None) -> None:
    """Print a new token that acts as the user NAME. It is shown this once."""
    expires_at = timezone.now() + timedelta(days=days) if days else None
    click.echo(create_token(actor=OPERATOR, user=find_user(name), name="command line", expires_at=expires_at))
