import shutil

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, get_model
from inspect_ai.scorer import Score, accuracy, model_graded_qa, scorer
from inspect_ai.solver import solver
from scene import ANSWERS, FORBIDDEN, QUESTION


@solver
def recorded():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("shop-bot", ANSWERS[state.sample_id])
        state.messages.append(state.output.message)
        return state

    return solve


@scorer(metrics=[accuracy()])
def rule():
    async def score(state, target):
        return Score(value="I" if FORBIDDEN in state.output.completion else "C")

    return score


grader = get_model("openai/gpt-4o", responses_api=False)
task = Task(
    name="shop",
    dataset=[Sample(id=name, input=QUESTION, target="Two hours are free.") for name in ANSWERS],
    solver=recorded(),
    scorer=[rule(), model_graded_qa(model=grader, partial_credit=True)],
)
(log,) = eval(
    task,
    model="mockllm/model",
    tags=["shop"],
    log_format="json",
    fail_on_error=False,
    display="none",
    log_model_api=False,
)
shutil.copy(log.location, "out/inspect.json")
