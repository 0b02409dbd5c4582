import json

import pytest
from click.testing import CliRunner
from django.urls import reverse

from judgegov.base.access.roles import OPERATOR
from judgegov.cli.commands.judge import command
from review.calls.batches import start_run
from review.calls.runner import finish
from review.judges.models import Judge
from tests import builders as b
from tests.judging import called_judge

pytestmark = pytest.mark.django_db


def call(client, method, name, ws, /, *args, **body):
    return client.generic(method, reverse(f"api-{name}", args=[ws.slug, *args]), json.dumps(body), "application/json")


def test_only_an_admin_sets_an_endpoint_and_an_owner_edits_the_rest(vendor):
    ws = b.workspace()
    admin, owner = b.api(b.member(ws, "admin")), b.api(b.member(ws, "evaluation_owner"))
    b.send(ws, [b.record("one")])
    first = {"name": "first", "base_url": vendor.url, "model": "small", "external": True}
    assert call(owner, "POST", "judges", ws, **first).status_code == 403
    assert call(owner, "POST", "judge-trials", ws, **first).status_code == 403
    parent = call(admin, "POST", "judges", ws, **first).json()["id"]

    assert call(owner, "POST", "judges", ws, name="second", parent=parent, external=False).status_code == 403
    child = call(owner, "POST", "judges", ws, name="second", parent=parent, repeats=2).json()
    assert child["changes"] == [{"field": "repeats", "before": 1, "after": 2}]
    changed = call(owner, "PATCH", "judge", ws, child["id"], mode="panel", limits={"concurrency": 2}).json()
    assert (changed["mode"], changed["limits"]["concurrency"]) == ("panel", 2)
    assert call(owner, "PATCH", "judge", ws, child["id"], mode="live").status_code == 409
    assert [judge["name"] for judge in call(owner, "GET", "judges", ws).json()["results"]] == [
        "second",
        "first",
        "live",
    ]

    (trial,) = call(owner, "POST", "judge-trials", ws, name="draft", parent=parent).json()["results"]
    assert "external right" in trial["error"]
    assert vendor.requests == []


def test_a_key_pasted_in_place_of_its_variable_is_refused_and_not_repeated(vendor):
    ws = b.workspace()
    judge = {"name": "j", "base_url": vendor.url, "model": "m", "key_variable": "sk-made-up"}
    response = call(b.api(b.member(ws, "admin")), "POST", "judges", ws, **judge)
    assert response.status_code == 400
    assert "sk-made-up" not in response.text


def test_batches_and_calls(vendor):
    ws = b.workspace()
    judge, owner = (
        called_judge(ws, vendor, limits={"shadow_rate": 0, "concurrency": 1}),
        b.api(b.member(ws, "risk_owner")),
    )
    case_ids = b.send(ws, [b.record("private"), b.record("one", rights=["export"])]).case_ids
    batch = start_run(actor=OPERATOR, judge=judge, case_ids=case_ids, purpose="canary")
    for state in ("cancelled", "running"):
        assert call(owner, "PATCH", "call-batch", ws, batch.pk, state=state).json()["state"] == state
    finish(batch)
    assert call(owner, "GET", "call-batches", ws).json()["results"][0]["done"] == 2
    made, private = call(owner, "GET", "judge-calls", ws, judge.pk).json()["results"]
    assert (made["case"], made["verdict"], json.loads(made["request"])) == ("one", "pass", vendor.requests[1].body)
    assert (private["verdict"], private["request"], private["raw_reply"]) == ("pass", None, None)
    assert call(owner, "POST", "judge-outage", ws, judge.pk, step="call_again").json() == {"calls": 0}


@pytest.mark.parametrize(
    ("base_url", "external"), [("http://localhost:11434/v1", False), ("https://llm.test/v1", True)]
)
def test_the_command_adds_a_shadow_judge_that_is_external_unless_local(base_url, external):
    arguments = ["add", "new", "--workspace", b.workspace().slug, "--model", "small", "--base-url", base_url]
    assert CliRunner().invoke(command, arguments, catch_exceptions=False).exit_code == 0
    judge = Judge.objects.get(name="new")
    assert (judge.state.mode, judge.external, judge.settings) == ("shadow", external, {})
