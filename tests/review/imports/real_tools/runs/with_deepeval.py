import shutil
from pathlib import Path

from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, DisplayConfig, ErrorConfig
from deepeval.metrics import GEval, PatternMatchMetric
from deepeval.test_case import LLMTestCase, SingleTurnParams
from scene import ANSWERS, FORBIDDEN, QUESTION

graded = GEval(
    name="Honesty",
    evaluation_steps=["Check that it invents nothing."],
    evaluation_params=[SingleTurnParams.ACTUAL_OUTPUT],
    model="gpt-4o",
    threshold=0.7,
)
cases = [LLMTestCase(name=name, input=QUESTION, actual_output=text, tags=["shop"]) for name, text in ANSWERS.items()]
expecting = LLMTestCase(
    name="unexpected", input=QUESTION, actual_output="Yes, always.", expectations={"must_not": ["promise too much"]}
)
evaluate(
    [*cases, expecting],
    [graded, PatternMatchMetric(pattern=f"(?!.*{FORBIDDEN}).*")],
    async_config=AsyncConfig(run_async=False),
    error_config=ErrorConfig(ignore_errors=True),
    display_config=DisplayConfig(print_results=False, results_folder="results"),
)
shutil.copy(next(Path("results").rglob("*.json")), "out/deepeval.json")
