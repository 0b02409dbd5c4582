import os

import openai
from langsmith import Client, traceable
from langsmith.wrappers import wrap_openai
from scene import chat, tracing, weather

os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_OTEL_ENABLED="true", LANGSMITH_OTEL_ONLY="true")
tracing()
client = Client(api_key="none")


@traceable(client=client, tags=["beta"], metadata={"user_id": "u-7"})
def request():
    return chat(wrap_openai(openai.OpenAI()).chat.completions.create, traceable(run_type="tool")(weather))


request()
client.flush()
