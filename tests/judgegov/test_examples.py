import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from judgegov.base.access.tokens import create_token
from tests import builders as b

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.django_db(transaction=True)
def test_the_pipeline_publishes_only_what_was_decided_as_passing(live_server, tmp_path):
    ws = b.workspace(slug="w", raters=1)
    pipeline = b.member(ws, "pipeline")
    environment = os.environ | {
        "JUDGEGOV_API": f"{live_server.url}/api/v1/workspaces/w/",
        "JUDGEGOV_TOKEN": create_token(actor=pipeline, user=pipeline.user, name="example"),
    }
    records = [b.record("good"), b.record("bad", "fail"), b.record("hard", hard_types=["x"])]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, records)))

    def run(example, *arguments):
        command = [sys.executable, EXAMPLES / example, *arguments]
        return subprocess.check_output(command, env=environment, cwd=tmp_path, text=True).splitlines()

    assert run("pipeline.py", "cases.jsonl") == ["publish good", "reject bad", "hold hard hard_type"]
    b.rate_next(b.member(ws, "reviewer"), ws, "pass")
    assert run("pipeline.py", "cases.jsonl")[2] == "publish hard"
