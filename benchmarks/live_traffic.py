"""How fast a running app can send: one case a request from eight senders, and spans in batches.

    uv run python -m benchmarks.live_traffic [--against CHECKOUT]

Each product is a real `judgegov serve` with its workers, on a database of its own.
"""

import json
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import click
import httpx
import psutil
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.timing import client, per_second
from judgegov.runtime.postgres import Cluster
from tests.processes import Installation, Server

TEXT = "The fee is waived for the first three months of the plan. " * 8
TRACES_A_BATCH, SPANS_A_TRACE, TURNS = 128, 4, 2
CASES_AN_IMPORT = "SELECT avg((data->>'cases')::int) FROM audit_event WHERE action = 'cases.imported'"
STAND_IN = b"new ids!"


class Product:
    def __init__(self, site: Installation, server: Server, token: str) -> None:
        self.site, self.server = site, server
        headers = {"Authorization": f"Bearer {token}"}
        self.senders = [client(f"{server.url}/api/v1/workspaces/speed/", headers=headers) for _ in range(8)]
        self.posts = 0

    def post(self, sender: httpx.Client) -> None:
        judgments = [{"judge": "judge", "verdict": "pass", "reason": "It is in the terms."}]
        record = {"id": secrets.token_hex(8), "input": TEXT, "answer": TEXT, "judgments": judgments}
        if sender.post("cases/", json=[record]).json()["cases"][0]["status"] != "decided":
            raise RuntimeError("A case was left undecided.")
        self.posts += 1

    def processor_seconds(self) -> float:
        """Of the web processes, the workers and PostgreSQL."""
        found = [each for each in psutil.process_iter(["cmdline"]) if str(self.site.folder) in str(each.info)]
        total = 0.0
        for each in {*self.server.descendants(), *(child for own in found for child in (own, *own.children()))}:
            with suppress(psutil.Error):
                total += sum(each.cpu_times()[:4])
        return total

    def largest_megabytes(self) -> float:
        return max(each.memory_info().rss for each in self.server.descendants()) / 2**20


@contextmanager
def running(checkout: Path | None) -> Iterator[Product]:
    with tempfile.TemporaryDirectory() as folder:
        site = Installation(folder)
        site.cluster = Cluster(site.cluster.folder)  # With fsync, which the tests go without.
        site.manage = checkout / "manage.py" if checkout else site.manage
        with site, site.serve() as server:
            token = site.python("""
                app = b.member(b.workspace(slug="speed", judge="judge", audit_rate=0.05), "pipeline")
                print(b.create_token(actor=app, user=app.user, name="benchmark"))
            """)
            yield Product(site, server, token.strip())


def batch_of_spans() -> bytes:
    """Each trace id starts with `STAND_IN`. A trace is a web span over a retrieval and two model calls."""

    def said(role: str) -> str:
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": TEXT}]}])

    call = {"operation.name": "chat", "input.messages": said("user"), "output.messages": said("assistant")}
    retrieval = {"operation.name": "retrieval", "retrieval.documents": json.dumps([{"id": "1", "content": TEXT}])}
    request, trace_ids = ExportTraceServiceRequest(), [STAND_IN + secrets.token_bytes(8) for _ in range(TRACES_A_BATCH)]
    spans = request.resource_spans.add().scope_spans.add().spans
    for trace_id in trace_ids:
        for number, found in enumerate([{}, retrieval, call, call], 1):
            span = spans.add(trace_id=trace_id, span_id=number.to_bytes(8), start_time_unix_nano=time.time_ns())
            span.parent_span_id = (1).to_bytes(8) if found else b""
            for key, value in found.items():
                span.attributes.add(key=f"gen_ai.{key}").value.string_value = value
    return request.SerializeToString()


def measure_posts(products: dict[str, Product], seconds: float) -> None:
    """By turns, so that the host's load slows them alike."""
    steps = {name: [partial(own.post, sender) for sender in own.senders] for name, own in products.items()}
    rates, costs = dict.fromkeys(products, 0.0), dict.fromkeys(products, 0.0)
    for name, product in products.items():
        per_second(steps[name], 4)
        product.site.sql("ANALYZE")  # As autovacuum would within a new installation's first minute.
        product.posts = 0
    for name, product in [*products.items()] * TURNS:
        before = product.processor_seconds()
        rates[name] += per_second(steps[name], seconds / TURNS) / TURNS
        costs[name] += product.processor_seconds() - before
    for name, product in products.items():
        cost = 1000 * costs[name] / product.posts
        click.echo(f"{name}: {rates[name]:.1f} posts a second, {cost:.1f} ms of processor time each")
        [(shared,)] = product.site.sql(CASES_AN_IMPORT)
        click.echo(f"  {shared:.1f} posts shared an import")


def measure_spans(product: Product, seconds: float) -> None:
    pieces, sent = batch_of_spans().split(STAND_IN), []

    def send(sender: httpx.Client) -> None:
        body = secrets.token_bytes(8).join(pieces)
        sender.post("otlp/v1/traces", content=body, headers={"Content-Type": "application/x-protobuf"})
        sent.append(TRACES_A_BATCH)

    start, before = time.perf_counter(), product.processor_seconds()
    for _ in range(4):
        rate = per_second([partial(send, sender) for sender in product.senders[:2]], seconds / 4)
        spans = rate * TRACES_A_BATCH * SPANS_A_TRACE
        click.echo(f"{spans:,.0f} spans a second; the largest process has {product.largest_megabytes():.0f} MB")
    while product.site.sql("SELECT 1 FROM traces_piece LIMIT 1"):
        time.sleep(1)
    if product.site.sql("SELECT count(*) FROM traces_closedtrace") != [(sum(sent),)]:
        raise RuntimeError("Not every trace became a case.")
    took, spans = time.perf_counter() - start, sum(sent) * SPANS_A_TRACE
    cost = 1000 * (product.processor_seconds() - before) / spans
    click.echo(f"All {spans:,} were in cases after {took:.0f} s, at {cost:.2f} ms of processor time a span")
    click.echo(f"The largest process has {product.largest_megabytes():.0f} MB")


@click.command()
@click.option("--against", type=click.Path(exists=True, path_type=Path), help="A checkout of another release.")
@click.option("--seconds", default=20.0, show_default=True, help="For each measurement.")
@click.option("--spans/--no-spans", default=True)
def main(against: Path | None, seconds: float, spans: bool) -> None:
    with ExitStack() as stack:
        products = {"this checkout": stack.enter_context(running(None))}
        if against:
            products[against.name] = stack.enter_context(running(against.resolve()))
        click.echo(f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f}")
        measure_posts(products, seconds)
        if spans:
            measure_spans(products["this checkout"], seconds)


if __name__ == "__main__":
    main()
