from pydantic_ai import Agent
from scene import INSTRUCTIONS, QUESTION, tracing, weather

tracing()
Agent.instrument_all()
Agent("openai-chat:m", instructions=INSTRUCTIONS, tools=[weather]).run_sync(QUESTION)
