from langfuse import Langfuse, observe, propagate_attributes
from langfuse.openai import openai
from scene import chat, tracing, weather

tracing()
client = Langfuse(public_key="none", secret_key="none", release="2.1")
about = propagate_attributes(user_id="u-7", tags=["beta"], session_id="s-1")
with client.start_as_current_observation(name="request"), about:
    chat(openai.OpenAI().chat.completions.create, observe(as_type="tool")(weather))
    with client.start_as_current_observation(name="judge", as_type="evaluator"):
        openai.OpenAI().chat.completions.create(model="judge", messages=[{"role": "user", "content": "Grade it."}])
client.shutdown()
