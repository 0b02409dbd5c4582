import httpx
import pytest

from tests.processes import Installation, kill, wait_for
from tests.spans import chat, evaluation, of_events, of_spans, span, trace_id

pytestmark = pytest.mark.processes


def test_acknowledged_spans_and_scores_survive_a_kill_of_the_server_and_its_database(tmp_path):
    site = Installation(tmp_path)
    with site.serve() as server:
        token = site.python("""
            from review.imports.policy import IntakePolicy
            app = b.member(ws := b.workspace(slug="w"), "pipeline")
            b.set_policy(ws, IntakePolicy, quiet_seconds=0)
            print(b.create_token(actor=app, user=app.user, name="app"))
        """)
        headers = {"Authorization": f"Bearer {token.strip()}"}
        with httpx.Client(base_url=f"{server.url}/api/v1/workspaces/w/", headers=headers, timeout=60) as api:
            assert api.post("otlp/v1/traces", json=of_spans(chat(1, 2, 1))).json() == {}
            assert api.post("otlp/v1/logs", json=of_events(evaluation(1, label="pass"))).json() == {}
            kill(server.child("web"))
            kill(site.cluster.server())
            wait_for(lambda: "PostgreSQL died and was started again" in server.output)
            root = httpx.Request("POST", "/", json=of_spans(span(1, 1))).read()
            chunked = {"headers": {"Content-Type": "application/json", "Connection": "close"}}
            wait_for(lambda: api.post("otlp/v1/traces", content=iter([root]), **chunked).is_success)
            wait_for(lambda: api.get(f"cases/{trace_id(1)}/").json().get("outcome") == "pass")
