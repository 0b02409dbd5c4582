import agents
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from scene import INSTRUCTIONS, QUESTION, tracing, weather

agents.set_trace_processors([])  # Its own exporter would call OpenAI.
agents.set_default_openai_api("chat_completions")
OpenAIAgentsInstrumentor().instrument(tracer_provider=tracing())
agent = agents.Agent(name="bot", instructions=INSTRUCTIONS, model="m", tools=[agents.function_tool(weather)])
agents.Runner.run_sync(agent, QUESTION)
