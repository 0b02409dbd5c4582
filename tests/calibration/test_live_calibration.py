"""`calibrate` on judges that are called: a replayed one, and on request a real one."""

import json
import os
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import httpx
import pytest
from click.testing import CliRunner

from judgegov.cli.commands.calibrate import command as calibrate
from judgegov.cli.commands.judge import command as judge_command
from review.calls.models import Call
from review.criteria.table import build_table
from tests import builders as b
from tests.calibration.gold.scenes import gold
from tests.judging import assert_published_figures, called_judge, unjudged
from tests.processes import free_port, wait_for
from tests.vendor import Replay, Vendor

pytestmark = pytest.mark.django_db


def calibrated(ws, records):
    gold(ws, unjudged(*records), public="LLMBar")
    arguments = ["--workspace", ws.slug, "--judge", "called", "--gold", "set", "--json"]
    return json.loads(CliRunner().invoke(calibrate, arguments, catch_exceptions=False).stdout)


def test_a_replayed_judge_gives_the_published_figures_with_its_unreadable_replies(shared_data):
    ws, records = b.workspace("pairwise"), b.read_jsonl(shared_data / "llmbar-natural.jsonl")
    with Vendor(Replay(records, "palm2")) as vendor:
        called_judge(ws, vendor, provider="anthropic", limits={"concurrency": 64})
        figures = calibrated(ws, records)
    assert_published_figures(figures, shared_data, "llmbar-natural", "palm2")
    assert figures["no_verdict"] > 0
    assert len(vendor.requests) == 200


@pytest.fixture
def llama_server():
    """Needs `llama-server` on the PATH, and JUDGEGOV_TEST_GGUF naming SmolLM2-135M-Instruct as a GGUF file."""
    port = free_port()
    options = f"--alias smollm2 --host 127.0.0.1 --port {port} -c 4096 -n 200 -t 1 -np 1 --no-webui --log-disable"
    server = subprocess.Popen(["llama-server", "-m", os.environ["JUDGEGOV_TEST_GGUF"], *options.split()])

    def ready():
        assert server.poll() is None, "llama-server ended"
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    try:
        wait_for(ready, what="llama-server")
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
    finally:
        server.kill()
        server.wait()


@pytest.mark.real_model
def test_a_real_small_model_gives_verdicts_and_fails_the_gate(llama_server, shared_data):
    criterion = {"key": "instruction_following", "description": "It does exactly what was asked.", "pass_mark": 3}
    ws = b.workspace("pairwise", table=build_table({"criteria": [criterion]}))
    records = b.read_jsonl(shared_data / "llmbar-natural.jsonl")
    shortest = sorted(records, key=lambda each: len(each["input"] + each["answer_a"] + each["answer_b"]))[:6]
    settings, limits = {"temperature": 0, "max_tokens": 200}, {"concurrency": 1, "timeout_seconds": 600}
    called_judge(ws, llama_server, model="smollm2", settings=settings, limits=limits)
    figures = calibrated(ws, shortest)

    assert (figures["decision"], figures["checks"]["thresholds"]) == ("reject", "fail")
    assert Call.objects.exclude(verdict="").count() >= 6
    assert set(Call.objects.values_list("served_model", flat=True)) == {"smollm2"}
    assert not Call.objects.filter(output_tokens=0).exists()


@pytest.mark.real_model
def test_a_real_small_model_is_searched_to_the_end_within_its_budget(llama_server, shared_data):
    criterion = {"key": "instruction_following", "description": "It does exactly what was asked.", "pass_mark": 3}
    ws = b.workspace("pairwise", table=build_table({"criteria": [criterion]}))
    records = b.read_jsonl(shared_data / "llmbar-natural.jsonl")
    gold(
        ws,
        unjudged(*sorted(records, key=lambda each: len(each["input"] + each["answer_a"] + each["answer_b"]))[:28]),
        public="LLMBar",
    )
    settings, limits = {"temperature": 0, "max_tokens": 200}, {"concurrency": 1, "timeout_seconds": 600}
    called_judge(ws, llama_server, model="smollm2", settings=settings, limits=limits, both_orders=False)
    arguments = ["improve", "called", "--workspace", ws.slug, "--gold", "set", "--max-calls", "70", "--json"]
    found = json.loads(CliRunner().invoke(judge_command, arguments, catch_exceptions=False).stdout)
    print(found)
    assert (found["state"], found["proven"]) == ("finished", False)
    assert found["tried"] > 0
    assert found["calls"] <= 70
