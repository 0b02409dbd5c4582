import json
import random
from contextlib import nullcontext

import pytest
from click.testing import CliRunner

from judgegov import cli
from review.routing import actions


@pytest.fixture(autouse=True)
def _in_this_database(db, monkeypatch):
    monkeypatch.setattr(actions, "draws", random.Random(1))
    monkeypatch.setattr("judgegov.runtime.database.ready", nullcontext)


@pytest.fixture
def run():
    def command(name, ws, *arguments):
        words = [*arguments, "--workspace", ws.slug]
        text = CliRunner().invoke(cli.load(name).command, words, catch_exceptions=False)
        assert text.stdout.strip()
        return json.loads(CliRunner().invoke(cli.load(name).command, [*words, "--json"]).stdout)

    return command
