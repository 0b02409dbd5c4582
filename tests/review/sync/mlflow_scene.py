"""Fills a real MLflow as its own client would, for the recorder and the benchmark."""

import json
from datetime import timedelta

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

JUDGES = ("faithfulness", "helpfulness", "tone", "toxicity")


def trace_id(experiment, number):
    return f"tr-{int(experiment):08x}{number + 1:024x}"


def experiment_named(server, name):
    return server.post("/api/2.0/mlflow/experiments/create", json={"name": name}).json()["experiment_id"]


def assessment(name, value, by, at):
    source = {"source_type": by, "source_id": "reviewer" if by == "HUMAN" else "openai:/gpt-4o"}
    times = {"create_time": at.isoformat(), "last_update_time": at.isoformat()}
    return {
        "assessment_name": name,
        "source": source,
        "feedback": {"value": value},
        "rationale": "So it seems.",
    } | times


def scores_of(number):
    """Every fifth answer is unfaithful."""
    return dict(zip(JUDGES, (0.9 if number % 5 else 0.1, 4, 0.8, 0.05), strict=True))


def fill(server, experiment, numbers, first_at):
    """A trace a second, each with one span and a score from each judge."""
    times = {number: first_at + timedelta(seconds=number) for number in numbers}
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for number, at in times.items():
        span = spans.add(name="answer", trace_id=bytes.fromhex(trace_id(experiment, number)[3:]), span_id=b"\1" * 8)
        span.start_time_unix_nano = int(at.timestamp()) * 10**9
        span.end_time_unix_nano, span.status.code = span.start_time_unix_nano + 10**8, 1
        said = {"spanInputs": {"question": f"Is lot {number} free?"}, "spanOutputs": "Yes, for two hours."}
        for name, value in said.items():
            span.attributes.add(key=f"mlflow.{name}").value.string_value = json.dumps(value)
    headers = {"content-type": "application/x-protobuf", "x-mlflow-experiment-id": experiment}
    server.post("/v1/traces", content=request.SerializeToString(), headers=headers).raise_for_status()
    for number, at in times.items():
        info = {
            "trace_id": trace_id(experiment, number),
            "trace_location": {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": experiment}},
            "request_time": at.replace(microsecond=0).isoformat(),
            "execution_duration": "0.1s",
            "state": "OK",
            "tags": {"team": "shop"},
            "assessments": [assessment(name, value, "LLM_JUDGE", at) for name, value in scores_of(number).items()],
        }
        server.post("/api/3.0/mlflow/traces", json={"trace": {"trace_info": info}}).raise_for_status()
