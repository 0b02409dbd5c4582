import os

from langchain.agents import create_agent
from langchain_core.tracers.langchain import wait_for_all_tracers
from langchain_openai import ChatOpenAI
from scene import INSTRUCTIONS, QUESTION, tracing, weather

os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_OTEL_ENABLED="true", LANGSMITH_OTEL_ONLY="true")
os.environ["LANGSMITH_API_KEY"] = "none"
tracing()
create_agent(ChatOpenAI(model="m"), [weather], system_prompt=INSTRUCTIONS).invoke({"messages": [QUESTION]})
wait_for_all_tracers()
