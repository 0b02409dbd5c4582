import json

import pytest
from click.testing import CliRunner

from judgegov.base.audit.models import Event
from judgegov.cli.commands.sync import command
from review.sync.models import Sync
from tests import builders as b
from tests.review.sync.scenes import address_of, one_tool
from tests.review.sync.stand_ins import KEY, MLflow

pytestmark = pytest.mark.django_db
JSON = {"content_type": "application/json"}


@one_tool
def test_a_sync_is_added_only_if_it_works_and_its_key_goes_only_where_it_may(tool, monkeypatch):
    ws = b.workspace()
    api, url = b.api(b.member(ws, "admin")), f"/api/v1/workspaces/{ws.slug}/syncs/"
    monkeypatch.setenv("OTHER_KEY", "other-secret")
    unsent = [{"key_variable": "OTHER_KEY"}, {"url": tool.url.replace("127.0.0.1", "localhost")}, {"name": "a/b"}]
    unsent += [{"url": f"{tool.url}/#/experiments"}, {"mapping": {"tone": "colour"}}, {"share": 0}]
    for wrong in unsent:
        assert api.post(url, address_of(tool) | wrong, **JSON).status_code == 400
    assert KEY not in api.post(url, address_of(tool) | {"key_variable": KEY}, **JSON).text
    assert tool.requests == []
    with MLflow() as elsewhere:
        tool.fault = lambda method, path: (307, {}, {"location": elsewhere.url + path})
        assert api.post(url, address_of(tool), **JSON).status_code == 400
        assert elsewhere.requests == []
    tool.fault = lambda *_: None
    for wrong in ({"key_variable": ""}, {"project": "bank"}, {"filter": "colour"}, {"tool": "langfuse"}):
        assert api.post(url, address_of(tool) | wrong, **JSON).status_code == 400
    tool.fault = lambda *_: (200, ["something else"])
    assert api.post(url, address_of(tool), **JSON).status_code == 400
    tool.fault = lambda *_: None
    assert not Sync.objects.exists()

    trace = tool.add(0, tone=0.8)
    tool.score(0, "stars", 4, by="person")
    assert [api.post(url, address_of(tool), **JSON).status_code for _ in range(2)] == [201, 409]
    sample = api.get(f"{url}tool/sample/").json()
    assert (sample["traces"], list(sample["judges"]), sample["people"]) == ([trace], ["tone"], ["human.stars"])
    assert api.patch(f"{url}tool/", {"paused": True}, **JSON).json()["state"] == "paused"
    assert api.post(f"{url}tool/run/").status_code == 409
    assert KEY.partition(":")[2] not in str([api.get(url).json(), *Sync.objects.values(), *Event.objects.values()])
    assert api.delete(f"{url}tool/").status_code == 204
    assert api.get(url).json()["results"] == []


@one_tool
def test_the_commands_add_run_and_change_a_sync(tool):
    def sync(*arguments):
        done = CliRunner().invoke(
            command, [*arguments, "tool", "--workspace", ws.slug, "--json"], catch_exceptions=False
        )
        return json.loads(done.stdout)

    ws = b.workspace()
    tool.add(0, live="pass")
    sync(
        "add", "--tool", "mlflow", "--url", tool.url, "--project", "shop", "--key-variable", "TOOL_KEY", "--rights=gold"
    )
    assert sync("run") == {"cases": 1, "judgments": 1, "labels": 0, "pushed": 0}
    assert sync("set", "--push")["rights"] == ["gold"]
    assert sync("run") == {"cases": 0, "judgments": 0, "labels": 0, "pushed": 2}
