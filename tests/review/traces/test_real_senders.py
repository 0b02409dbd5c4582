import os
import subprocess
import sys
from pathlib import Path

import pytest

from judgegov.base.access.tokens import create_token
from review.cases.content import plain
from review.cases.models import Case, CaseText
from review.imports.policy import IntakePolicy
from review.traces.tasks import close_ended_traces
from tests import builders as b
from tests.chat_model import chat_model

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


@pytest.fixture
def model_url():
    with chat_model() as url:
        yield url


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("sender", "variables"),
    [
        ("openinference", {"OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}),
        ("genai", {"OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental", CAPTURE: "span_only"}),
        ("genai in log events", {CAPTURE: "true"}),
    ],
)
def test_a_chat_with_a_tool_call_is_one_case_and_a_later_score_decides_it(live_server, model_url, sender, variables):
    pipeline = b.member(ws := b.workspace(slug="w"), "pipeline")
    b.set_policy(ws, IntakePolicy, quiet_seconds=0)
    token = create_token(actor=pipeline, user=pipeline.user, name="app")
    environment = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"{live_server.url}/api/v1/workspaces/w/otlp",
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{token}",
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=bot,service.version=2.1",
        "OPENAI_BASE_URL": model_url,
        "OPENAI_API_KEY": "none",
    }
    command = [sys.executable, Path(__file__).with_name("instrumented_app.py"), sender]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | environment | variables, **pipes) as app:
        trace_id = app.stdout.readline().strip()
        close_ended_traces()
        case, text = Case.objects.get(), CaseText.objects.get()
        assert b.decision(ws, trace_id) is None
        app.communicate("\n", timeout=60)

    assert (case.release, case.model_a, case.is_partial, text.metadata) == ("2.1", "m-2026", False, {"service": "bot"})
    assert [(each["role"], plain([each])) for each in text.input + text.answer_a] == [
        ("system", "Be brief."),
        ("user", "Weather in Oslo?"),
        ("assistant", 'weather {"city":"Oslo"}'),
        ("tool", "4 degrees"),
        ("assistant", "It is 4 degrees."),
    ]
    assert text.answer_a[1]["tool_call_id"] == text.answer_a[0]["tool_calls"][0]["id"] == "c1"
    assert b.decision(ws, trace_id) == ("pass", "judge")
