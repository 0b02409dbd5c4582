import io

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest as Request

from review.traces import otlp
from review.traces.conventions import part_of_span
from review.traces.pieces import Arrivals
from tests.capped import run_capped


def request(spans, name="", **found):
    def pairs(values):
        return [{"key": key, "value": {"string_value": value}} for key, value in values.items()]

    ids = ({"trace_id": at.to_bytes(16), "span_id": at.to_bytes(8)} for at in range(1, spans + 1))
    scope = {"spans": [each | {"attributes": pairs(found)} for each in ids]}
    sender = {"resource": {"attributes": pairs({"service.name": name})}, "scope_spans": [scope]}
    return Request(resource_spans=[sender]).SerializeToString()


def swelling():
    """Bodies that are small beside what they could become."""
    yield otlp.PROTOBUF, request(2000, "x" * 100_000)
    yield otlp.PROTOBUF, request(20_000, "x" * 10_000_000)
    empty_messages = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": "[" + "{}," * 10_000_000 + "{}]"}
    yield otlp.PROTOBUF, request(1, **empty_messages)
    yield otlp.PROTOBUF, request(otlp.MOST_RECORDS + 1)
    yield otlp.PROTOBUF, b"\n\x00" * 15_000_000
    yield otlp.JSON, b'{"resourceSpans": [' + b"{}," * 10_000_000 + b"{}]}"


def stored_sizes(_rounds):
    sizes = []
    for media_type, body in swelling():
        arrivals = Arrivals()
        try:
            for span in otlp.spans_in(otlp.decode(io.BytesIO(body), media_type, "", Request)):
                arrivals.add(span.trace_id, part_of_span(span))
        except otlp.TooLarge:
            sizes.append("refused")
        else:
            held = (text for trace in arrivals.traces.values() for text in (*trace.parts, *trace.texts.values()))
            sizes.append("small" if sum(map(len, held)) < 10e6 else "large")
    return " ".join(sizes)


@pytest.mark.processes
def test_memory_follows_the_request():
    sizes = run_capped(stored_sizes, 1).split()
    assert sizes == ["small"] * 3 + ["refused"] * 3
