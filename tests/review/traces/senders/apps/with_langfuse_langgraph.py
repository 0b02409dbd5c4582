from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langfuse import Langfuse
from langfuse.langchain import CallbackHandler
from scene import INSTRUCTIONS, QUESTION, tracing, weather

tracing()
client = Langfuse(public_key="none", secret_key="none")
agent = create_agent(ChatOpenAI(model="m"), [weather], system_prompt=INSTRUCTIONS)
agent.invoke({"messages": [QUESTION]}, {"callbacks": [CallbackHandler()]})
client.shutdown()
