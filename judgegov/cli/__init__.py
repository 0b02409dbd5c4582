"""The command line: the modules in `commands/`, then Django's own commands."""

import gc
import os
import pkgutil
import signal
import sys
from importlib import import_module
from types import ModuleType

import click

from judgegov.base.errors import Refused
from judgegov.cli import commands
from judgegov.runtime import COLLECT_AFTER_OBJECTS

NEED_NO_DATABASE = {"check", "collectstatic", "diffsettings", "findstatic", "spectacular"}
NEED_NO_TABLES = {"dbshell", "makemigrations", "migrate", "showmigrations", "sqlmigrate", "squashmigrations"}
# With --url these only ask a server, so they set Django up themselves, and this module imports it late.
START_WITHOUT_DJANGO = {"gate", "suite"}
HELP_OPTIONS = ["-h", "--help"]


def command_modules() -> dict[str, str]:
    return {module.name.removesuffix("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}


def set_up_django() -> None:
    import django

    django.setup()
    gc.freeze()  # What has been imported stays, so no collection need look at it, not even the last.


def load(name: str) -> ModuleType:
    if name not in START_WITHOUT_DJANGO:
        set_up_django()
    return import_module(f"{commands.__name__}.{command_modules()[name]}")


def django_command(name: str) -> click.Command | None:
    from django.core import management

    set_up_django()
    if name not in management.get_commands():
        return None

    def run(arguments: tuple[str, ...]) -> None:
        management.execute_from_command_line(["judgegov", name, *arguments])

    return click.Command(
        name,
        callback=run,
        params=[click.Argument(["arguments"], nargs=-1, type=click.UNPROCESSED)],
        add_help_option=False,
        context_settings={"ignore_unknown_options": True},
    )


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(command_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load(cmd_name).command if cmd_name in command_modules() else django_command(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name is None or ctx.resilient_parsing or name in NEED_NO_DATABASE or set(rest) & set(HELP_OPTIONS):
            return name, command, rest
        if name not in command_modules() or not getattr(load(name), "OPENS_DATABASE_ITSELF", False):
            from judgegov.runtime import database

            ctx.with_resource(database.running() if name in NEED_NO_TABLES else database.ready())
        return name, command, rest


@click.group(cls=Commands, context_settings={"help_option_names": HELP_OPTIONS})
@click.version_option(package_name="judgegov")
def cli() -> None:
    """Audit and govern LLM judges. Start with `judgegov serve --demo`."""


def main() -> None:
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "judgegov.settings")
    # Unwind on SIGTERM as on Ctrl-C, so that a database this command started is stopped.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        cli(prog_name="judgegov")
    except Exception as error:
        if not (message := explanation_of(error)):
            raise
        sys.exit(f"Error: {message}")


def explanation_of(error: Exception) -> str:
    """Empty for a failure that nobody expected."""
    if isinstance(error, Refused):
        return "\n  ".join([error.message, *error.details])
    from django.core.exceptions import ImproperlyConfigured
    from django.db import OperationalError

    if isinstance(error, OperationalError):
        return f"the database failed: {' '.join(str(error).split())}. Try `judgegov doctor`."
    return str(error) if isinstance(error, ImproperlyConfigured) else ""
