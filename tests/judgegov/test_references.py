import re
from pathlib import Path

import click

from judgegov import cli

ROOT = Path(__file__).parents[2]
NAME = re.compile(r"JUDGEGOV_[A-Z_]+")


def test_the_reference_lists_exactly_the_settings_that_are_read():
    sources = [path for package in ("judgegov", "review", "calibration") for path in (ROOT / package).rglob("*.py")]
    read = {name for path in sources for name in NAME.findall(path.read_text())}
    documented = set(NAME.findall((ROOT / "docs/settings.md").read_text().partition("## Tests")[0]))
    assert read == documented


def leaves(path, command):
    if not isinstance(command, click.Group):
        return {path: command}
    return {
        name: leaf for key, inner in command.commands.items() for name, leaf in leaves(f"{path} {key}", inner).items()
    }


def test_the_reference_lists_exactly_the_commands_and_their_options():
    offered = {
        name: {flag for option in command.params for flag in option.opts + option.secondary_opts if flag[:2] == "--"}
        for module in cli.command_modules()
        for name, command in leaves(module, cli.load(module).command).items()
    }
    usages = re.findall(
        r"^judgegov ([a-z]+(?: [a-z]+)?)(.*(?:\n    .*)*)", (ROOT / "docs/commands.md").read_text(), re.M
    )
    assert {name: set(re.findall(r"--[a-z-]+", rest)) for name, rest in usages} == offered
