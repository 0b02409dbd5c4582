"""Suites from a CI job: the client and the command, against a real server."""

import asyncio
import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from judgegov_client import ApiError, Client

from judgegov.base.access.roles import OPERATOR
from judgegov.base.access.tokens import create_token
from review.cases.parsing import RawRow
from review.suites.actions import add_records
from tests import builders as b
from tests.review.suites.scenes import release

pytestmark = pytest.mark.django_db(transaction=True)
ROOT = Path(__file__).parents[2]
APP = """
import os

def answer(question):
    if os.environ["GIT_SHA"] == "broken" and question == "Question 3":
        raise KeyError("prompt")
    return {"answer": question.upper(), "judgments": [{"judge": "live", "verdict": "pass"}]}
"""
NO_DJANGO = """
import atexit, sys
from judgegov.cli import main
atexit.register(lambda: {"django", "pydantic"} & sys.modules.keys() and print("loaded too much"))
main()
"""


@pytest.fixture
def ws(live_server, monkeypatch):
    pipeline = b.member(ws := b.workspace(slug="w"), "pipeline")
    monkeypatch.setenv("JUDGEGOV_API", f"{live_server.url}/api/v1/workspaces/w")
    monkeypatch.setenv("JUDGEGOV_TOKEN", create_token(actor=OPERATOR, user=pipeline.user, name="ci"))
    return ws


def add(ws, count, **fields):
    rows = [RawRow(str(number), {"input": f"Question {number}", **fields}) for number in range(count)]
    add_records(actor=OPERATOR, workspace=ws, name="support", rows=rows)


def test_the_manuals_pytest_example_passes_and_fails(ws, tmp_path, monkeypatch):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/suites.md").read_text(), re.S)[1]
    assert len(example.splitlines()) <= 10
    (tmp_path / "test_app.py").write_text(example)
    (tmp_path / "my_app.py").write_text(APP)
    add(ws, 5)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    runs = []
    for sha in ("main", "same", "broken"):
        monkeypatch.setenv("GIT_SHA", sha)
        runs.append(subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True))
    assert [run.returncode for run in runs] == [0, 0, 1]
    assert re.search(r"regressed +broken-\S+ +Question 3", runs[2].stdout)


def test_functions_run_together_with_their_sources_and_nothing_unjudged_passes(ws, capsys):
    add(ws, 4, context="A source")
    together = threading.Barrier(4)

    def before(question, context):
        together.wait(10)
        return {"answer": context, "judgments": [{"judge": "live", "verdict": "pass"}]}

    async def after(question):
        await asyncio.sleep(0)
        return {"Question 0": None, "Question 1": "Something new"}.get(question, "A source")

    with Client() as client:
        client.run_suite("support", before, release="1.0")
        ids = client.run_suite("support", after, release="2.0")
        found = client.check_suite("support", "1.0", "2.0", allow=1, wait=0.2)
        assert (bool(found), found.regressed, found.waiting, found.unchanged) == (False, ids[:1], ids[1:2], 2)
        assert client.decision(ids[2]).approved
        with pytest.raises(ApiError, match="stored"):
            client.run_suite("support", lambda question: {"answer": "A", "colour": "red"}, release="3.0")
    assert "support: 4 of 4 answered, 1 failed" in capsys.readouterr().err


def test_the_command_exits_0_1_or_3_on_a_hundred_inputs_without_loading_django(ws, live_server, tmp_path):
    unjudged = release("unjudged", 100, broken=100, verdict=None, answer="New")
    b.send(ws, release("v1", 100) + release("same", 100) + release("half", 100, broken=50) + unjudged, public="made up")

    def run(*arguments):
        command = [sys.executable, "-c", NO_DJANGO, *arguments, "--workspace", "w", "--url", live_server.url]
        done = subprocess.run(command, capture_output=True, text=True)
        assert "loaded too much" not in done.stdout
        return done

    runs = [run("suite", "check", "smoke", "v1", name, "--json") for name in ("same", "half", "unjudged", "typo")]
    assert [each.returncode for each in runs] == [0, 1, 3, 2]
    same, half, unjudged = (json.loads(each.stdout) for each in runs[:3])
    assert (same["unchanged"], half["regressed"]) == (100, [f"half-{number}" for number in range(50)])
    assert len(unjudged["waiting"]) == 100
    printed = run("suite", "check", "smoke", "v1", "half", "--markdown", tmp_path / "summary.md").stdout
    assert printed.count("Question") == (tmp_path / "summary.md").read_text().count("Question") == 50
    assert json.loads(run("gate", "--json").stdout)["passed"] is False
