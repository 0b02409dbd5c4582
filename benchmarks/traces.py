"""Traces of three spans by OTLP, from the first request until all can be read, against MLflow.

uv run python -m benchmarks.traces [--peer VENV]
"""

import json
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import click
import httpx
import psycopg
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.live_traffic import TEXT, running
from benchmarks.timing import client, free_port, say, seconds, serving
from judgegov.runtime.home import DATABASE_NAME, DATABASE_ROLE
from judgegov.runtime.postgres import Cluster
from tests.review.sync.mlflow_scene import experiment_named

# A request holds 510 spans; OpenTelemetry's exporters send at most 512.
TRACES_A_REQUEST, SENDERS, TARGET = 170, 2, 5
WARM_UP = 20  # MLflow's workers import much on their first requests.
PROTOBUF = {"Content-Type": "application/x-protobuf"}
# It would otherwise report its use, and fetch the prices of models.
OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


def request_of(traces: int) -> bytes:
    """A trace is a web span over a retrieval and a model call. No two have the same text."""
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for _ in range(traces):
        trace_id, now = secrets.token_bytes(16), time.time_ns()
        text = f"{trace_id.hex()} {TEXT}"
        question, answer = (
            json.dumps([{"role": role, "parts": [{"type": "text", "content": f"{role}: {text}"}]}])
            for role in ("user", "assistant")
        )
        sources = json.dumps([{"id": "1", "content": text}])
        steps = {
            "POST /ask": {},
            "retrieve": {"operation.name": "retrieval", "retrieval.documents": sources},
            "chat": {"operation.name": "chat", "input.messages": question, "output.messages": answer},
        }
        root = secrets.token_bytes(8)
        for place, (name, attributes) in enumerate(steps.items()):
            span = spans.add(name=name, trace_id=trace_id, span_id=secrets.token_bytes(8) if place else root)
            span.parent_span_id = root if place else b""
            span.start_time_unix_nano, span.end_time_unix_nano = now + place, now + 10**8
            for key, value in attributes.items():
                span.attributes.add(key=f"gen_ai.{key}").value.string_value = value
    return request.SerializeToString()


def until_readable(name: str, send: Callable[[bytes], object], stored: Callable[[], int], traces: int) -> float:
    """Returns traces a second. The requests are made before the clock starts."""
    requests = [request_of(min(TRACES_A_REQUEST, traces - start)) for start in range(0, traces, TRACES_A_REQUEST)]
    accepted = seconds(lambda: _send_all(send, requests))
    took = accepted + seconds(lambda: _wait_for(stored, traces))
    click.echo(f"{name}: {traces:,} traces accepted in {accepted:.1f} s, and readable after {took:.1f} s")
    return traces / took


def _send_all(send: Callable[[bytes], object], requests: Sequence[bytes]) -> None:
    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(send, requests))


def _wait_for(stored: Callable[[], int], traces: int) -> None:
    found, grew_at = 0, time.monotonic()
    while (now := stored()) < traces:
        if now > found:
            found, grew_at = now, time.monotonic()
        elif time.monotonic() > grew_at + 120:
            raise RuntimeError(f"Only {found:,} of {traces:,} traces arrived.")
        time.sleep(0.25)


def ours(traces: int) -> float:
    with running(None) as product, product.site.connect() as database:
        sender, before = product.senders[0], product.processor_seconds()
        rate = until_readable(
            "judgegov",
            lambda body: sender.post("otlp/v1/traces", content=body, headers=PROTOBUF),
            lambda: database.execute("SELECT count(*) FROM cases_case").fetchone()[0],
            traces,
        )
        click.echo(f"  {1000 * (product.processor_seconds() - before) / traces:.2f} ms of processor time a trace")
        if product.site.sql("SELECT 1 FROM cases_case WHERE is_partial"):
            raise RuntimeError("A trace was not read whole.")
    return rate


@contextmanager
def mlflow(venv: Path, folder: Path) -> Iterator[tuple[httpx.Client, psycopg.Connection]]:
    cluster, port = Cluster(folder / "home"), free_port()
    store = f"postgresql+psycopg2://{DATABASE_ROLE}@/{DATABASE_NAME}?host={cluster.sockets}"
    command = [venv / "bin/mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 2]
    command += ["--backend-store-uri", store, "--artifacts-destination", folder / "artifacts"]
    # Its runners of scorers take no part in storing traces, and would only take processor time from it.
    environment = OFFLINE | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (
        cluster.in_use(),
        serving(command, environment, f"http://127.0.0.1:{port}/health"),
        psycopg.connect(host=str(cluster.sockets), user=DATABASE_ROLE, dbname=DATABASE_NAME, autocommit=True) as own,
    ):
        yield client(f"http://127.0.0.1:{port}"), own


def theirs(venv: Path, traces: int) -> float:
    with tempfile.TemporaryDirectory() as folder, mlflow(venv, Path(folder)) as (server, database):
        headers = PROTOBUF | {"x-mlflow-experiment-id": experiment_named(server, "speed")}

        def send(body: bytes) -> None:
            server.post("/v1/traces", content=body, headers=headers)

        def stored() -> int:
            [(spans,)] = database.execute("SELECT count(*) FROM spans")
            return spans // 3 - WARM_UP

        _send_all(send, [request_of(1) for _ in range(WARM_UP)])
        return until_readable("MLflow", send, stored, traces)


@click.command()
@click.option("--traces", default=60_000, show_default=True)
@click.option("--peer", type=click.Path(exists=True, path_type=Path), help="A virtual environment with MLflow.")
@click.option("--peer-traces", type=int, help="Measure MLflow's rate on this many. Default: as many as ours.")
def main(traces: int, peer: Path | None, peer_traces: int | None) -> None:
    rate = ours(traces)
    click.echo(f"judgegov: {rate:,.0f} traces a second")
    if peer:
        say("Starting MLflow")
        other = theirs(peer.absolute(), peer_traces or traces)
        click.echo(f"MLflow: {other:,.0f} traces a second. The ratio is {rate / other:.1f}x; the target is {TARGET}x.")


if __name__ == "__main__":
    main()
