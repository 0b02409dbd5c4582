import asyncio

import logfire
from pydantic_ai import Agent
from pydantic_evals.evaluators import LLMJudge
from pydantic_evals.online import evaluate, wait_for_evaluations
from scene import INSTRUCTIONS, QUESTION, weather

logfire.configure(send_to_logfire=False, console=False, metrics=False)
Agent.instrument_all()


@evaluate(LLMJudge(rubric="It is grounded.", model="openai-chat:judge"))
async def answer(question):
    return (await Agent("openai-chat:m", instructions=INSTRUCTIONS, tools=[weather]).run(question)).output


async def main():
    await answer(QUESTION)
    await wait_for_evaluations()


asyncio.run(main())
