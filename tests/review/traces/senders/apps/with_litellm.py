import os
import time

import litellm
from scene import chat, tracing

tracer = tracing().get_tracer("app")
os.environ["USE_OTEL_LITELLM_REQUEST_SPAN"] = "true"  # Or each call overwrites the last on the open span.
litellm.callbacks = ["otel"]
with tracer.start_as_current_span("request"):
    chat(litellm.completion, model="openai/m", user="u-7")
    time.sleep(3)  # It logs from a thread.
