import openai
from opentelemetry.instrumentation.openai import OpenAIInstrumentor
from scene import chat, tracing

tracer = tracing().get_tracer("app")
OpenAIInstrumentor().instrument()
with tracer.start_as_current_span("request"):
    chat(openai.OpenAI().chat.completions.create)
