"""A chat with a tool call, set up by environment variables alone. It prints its trace's id."""

import sys

import openai
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

if sys.argv[1] == "openinference":
    from openinference.instrumentation.openai import OpenAIInstrumentor
else:
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor

spans, logs = TracerProvider(), LoggerProvider()
spans.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
OpenAIInstrumentor().instrument(tracer_provider=spans, logger_provider=logs)
client = openai.OpenAI()
messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Weather in Oslo?"}]
with spans.get_tracer("web").start_as_current_span("POST /chat") as root:
    asked = client.chat.completions.create(model="m", messages=messages).choices[0].message
    messages += [asked, {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": "4 degrees"}]
    client.chat.completions.create(model="m", messages=messages)
logs.force_flush()
print(f"{root.get_span_context().trace_id:032x}", flush=True)

input()  # The judge runs afterwards.
score = {"gen_ai.evaluation.name": "live", "gen_ai.evaluation.score.label": "pass"}
logs.get_logger("judge").emit(
    event_name="gen_ai.evaluation.result", attributes=score, context=trace.set_span_in_context(root)
)
