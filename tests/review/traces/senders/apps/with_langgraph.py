from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from openinference.instrumentation import using_attributes
from openinference.instrumentation.langchain import LangChainInstrumentor
from scene import INSTRUCTIONS, QUESTION, tracing, weather

LangChainInstrumentor().instrument(tracer_provider=tracing())
with using_attributes(user_id="u-7", tags=["beta"], prompt_template_version="3"):
    create_agent(ChatOpenAI(model="m"), [weather], system_prompt=INSTRUCTIONS).invoke({"messages": [QUESTION]})
