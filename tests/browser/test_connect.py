"""docs/connect.md, step by step: the page's own lines and the guide's own program."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from review.imports.policy import IntakePolicy
from review.traces.tasks import close_ended_traces
from tests import builders as b
from tests.browser.workbench import open_workbench, submit
from tests.chat_model import chat_model
from tests.spans import chat, of_spans

pytestmark = pytest.mark.browser
GUIDE = Path(__file__).parents[2] / "docs" / "connect.md"


def test_the_guide_leads_to_a_first_reviewed_trace(page, sign_in, assert_accessible):
    ws = b.workspace(slug="support", judge="my-judge", provisional=False, raters=1)
    sign_in(b.member(ws, "admin", "reviewer", name="me").user)
    page.goto("/w/support/connect/")
    expect(page.get_by_text("Waiting for your first case")).to_be_visible()
    page.get_by_role("button", name="Make a token").click()
    expect(page.get_by_text("it is shown this once")).to_be_visible()
    page.get_by_text("With OpenTelemetry").click()
    variables = dict(re.findall(r"^export (\w+)=(.*)", page.inner_text("#variables"), re.M))
    program = re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.S)[1]
    with chat_model() as url:
        environment = os.environ | variables | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"}
        trace_id = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).strip()
    expect(page.get_by_text("Your first trace is arriving")).to_be_visible(timeout=20_000)

    _, url, _, bearer, _, kind, _, body = shlex.split(page.inner_text("#score").replace("\\\n", ""))
    headers = dict(each.split(": ") for each in (bearer, kind))
    httpx.post(url, headers=headers, content=body.replace("TRACE_ID", trace_id), timeout=60).raise_for_status()
    without_text = of_spans(chat(1, 1, turns=()))
    httpx.post(f"{variables['OTEL_EXPORTER_OTLP_ENDPOINT']}/v1/traces", headers=headers, json=without_text, timeout=60)
    b.set_policy(ws, IntakePolicy, quiet_seconds=0)
    close_ended_traces()
    expect(page.get_by_text("Traces are arriving")).to_be_visible(timeout=20_000)
    expect(page.get_by_text("Turn message capture on")).to_be_visible()
    assert_accessible()

    open_workbench(page, "/w/support/rate/")
    expect(page.get_by_text("Yes, within 30 days.").first).to_be_visible()
    page.keyboard.type("55555")
    submit(page)
    assert (b.reasons(ws, trace_id), b.decision(ws, trace_id)) == (["no_authority"], ("pass", "people"))
