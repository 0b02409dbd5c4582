"""What every app here shares."""

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

INSTRUCTIONS, QUESTION = "Be brief.", "Weather in Oslo?"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "weather", "description": "The weather now.", "parameters": SCHEMA}}]


def weather(city: str) -> str:
    """The weather now."""
    return "4 degrees"


def tracing():
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider


def chat(create, tool=weather, model="m", **options):
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": QUESTION}]
    asked = create(model=model, messages=messages, tools=TOOLS, **options).choices[0].message
    result = {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": tool("Oslo")}
    messages = [*messages, asked.model_dump(exclude_none=True), result]
    return create(model=model, messages=messages, tools=TOOLS, **options).choices[0].message.content
