"""What a user's pipeline and CI run against a server."""

import json

from click.testing import CliRunner
from judgegov_client import Client

from calibration.governance.recalls import recall
from judgegov.base.access.tokens import create_token
from judgegov.cli.commands import gate
from tests import builders as b
from tests.calibration.governance.scenes import Scene


def test_a_pipeline_catches_up_and_its_build_fails_on_a_suspension(live_server, transactional_db, tmp_path):
    scene = Scene()
    pipeline = b.member(scene.ws, "pipeline")
    variables = {
        "JUDGEGOV_API": f"{live_server.url}/api/v1/workspaces/{scene.ws.slug}/",
        "JUDGEGOV_TOKEN": create_token(actor=pipeline, user=pipeline.user, name="ci"),
    }

    def catch_up():
        with Client(*variables.values()) as client:
            return [(each.approved, each.id, each.cause) for each in client.changes(tmp_path / "cursor.txt")]

    def build(**changed):
        arguments = ["--url", live_server.url, "--workspace", scene.ws.slug, "--json"]
        return CliRunner().invoke(gate.command, arguments, env=variables | changed)

    scene.traffic(2)
    recall(actor=scene.risk, judge=scene.judge("live"), reason="Too kind.", slice_={"outcome": "pass"})
    assert catch_up() == [(False, "case-1", "recalled")]
    scene.review()
    assert catch_up() == [(True, "case-1", "resolved")]

    scene.calibrate("live")
    assert build().exit_code == 0
    assert "answered 401" in build(JUDGEGOV_TOKEN="wrong").exception.message
    scene.suspend()
    failed = build()
    assert (failed.exit_code, json.loads(failed.stdout)["auto_pass"]) == (1, "suspended")
