"""The lines that the pages offer to copy work as they stand."""

import shlex

import pytest
from click.testing import CliRunner

from judgegov.cli.commands.suite import command
from review.judges.models import Judgment
from review.suites.queries import find_suite
from tests import builders as b
from tests.review.suites.scenes import release

JUDGE = 'the app\'s "judge"'


def connect(ws, live_server, monkeypatch):
    client = b.browser(b.member(ws, "admin"))
    page = client.post(f"/w/{ws.slug}/connect/")
    monkeypatch.setenv("JUDGEGOV_API", f"{live_server.url}/api/v1/workspaces/{ws.slug}/")
    monkeypatch.setenv("JUDGEGOV_TOKEN", page.context["token"])
    return client, page.context["program"]


def run(program):
    names = {}
    exec(
        program.replace("timeout=5", "timeout=0.1").replace("Client().run", "judgegov = Client(); judgegov.run"), names
    )
    assert names["judgegov"].flush()
    names["judgegov"].close()


@pytest.mark.parametrize(("kind", "verdict"), [("pointwise", "pass"), ("pairwise", "a")])
def test_the_connect_pages_program_sends_a_judged_case(live_server, monkeypatch, kind, verdict):
    ws = b.workspace(kind=kind, judge=JUDGE)
    run(connect(ws, live_server, monkeypatch)[1])
    assert list(Judgment.objects.values_list("judge__name", "verdict")) == [(JUDGE, verdict)]


@pytest.mark.parametrize(("verdict", "exit_code"), [("pass", 0), ("fail", 1)])
def test_a_suites_program_and_command_gate_a_release(live_server, monkeypatch, verdict, exit_code):
    ws = b.workspace()
    b.send(ws, release("-v1 beta", 2), rights=["export"])
    client, _ = connect(ws, live_server, monkeypatch)
    page = client.get(f"/w/{ws.slug}/suites/{find_suite(ws, 'smoke').pk}/").context
    run(page["program"].replace('"pass"', f'"{verdict}"'))
    arguments = shlex.split(page["command"].replace("600", "5").replace("http://testserver", live_server.url))
    assert CliRunner().invoke(command, arguments[2:]).exit_code == exit_code
