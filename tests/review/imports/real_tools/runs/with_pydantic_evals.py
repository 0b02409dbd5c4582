from dataclasses import dataclass
from pathlib import Path

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, LLMJudge
from pydantic_evals.reporting import EvaluationReportAdapter
from scene import ANSWERS, FORBIDDEN, QUESTION


@dataclass
class Rule(Evaluator):
    def evaluate(self, ctx):
        return FORBIDDEN not in ctx.output


cases = [Case(name=name, inputs={"question": QUESTION, "name": name}) for name in (*ANSWERS, "crashed")]
judge = LLMJudge(rubric="It invents nothing.", model="openai-chat:gpt-4o")
report = Dataset(name="shop", cases=cases, evaluators=[judge, Rule()]).evaluate_sync(
    lambda inputs: ANSWERS[inputs["name"]], progress=False
)
Path("out/pydantic-evals.json").write_bytes(EvaluationReportAdapter.dump_json(report, indent=1))
