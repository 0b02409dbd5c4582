"""The commands that the manual shows."""

import re
import shlex
from contextlib import chdir, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from click.testing import CliRunner

from judgegov.cli import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_in(page):
    """Each as its words after `judgegov`. Usage lines, which hold [optional parts], are no examples."""
    blocks = "".join(re.findall(r"```\w*\n(.*?)```", page.read_text(), re.DOTALL)).replace("\\\n", " ")
    lines = re.findall(r"^ *(?:\w+=\S+ )*judgegov (.+)$", blocks, re.MULTILINE) if page.name != "commands.md" else []
    return [shlex.split(line, comments=True) for line in lines if " [" not in line]


def run(words):
    """In this process, since each start of the command takes seconds. Returns what it printed."""
    with patch("judgegov.runtime.database.ready", nullcontext):
        done = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert done.exit_code == 0 or words[0] == "compare", (words, done.output)
    return done.stdout


def run_on_the_demo(*names):
    """Returns what each page's commands printed."""
    printed = {}
    with TemporaryDirectory() as folder, chdir(folder):
        for name in names:
            for words in commands_in(ROOT / "docs" / f"{name}.md"):
                if "--url" not in words and words[:2] != ["judge", "improve"]:  # These need another server.
                    printed[name] = printed.get(name, "") + run(words)
    return printed
