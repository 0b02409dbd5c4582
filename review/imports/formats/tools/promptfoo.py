"""promptfoo's results, as JSON or JSON Lines. Only model-graded assertions are a judge's verdicts."""

from typing import Any

from pydantic import BaseModel, Field

from review.cases.records import Problem, RawRow
from review.imports.formats.cells import as_json
from review.imports.formats.mapping import as_text
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.tools.common import as_turns, checked, one_judgment_each

MODEL_GRADED = {
    "agent-rubric",
    "answer-relevance",
    "context-faithfulness",
    "context-recall",
    "context-relevance",
    "conversation-relevance",
    "factuality",
    "g-eval",
    "llm-rubric",
    "model-graded-closedqa",
    "model-graded-factuality",
    "search-rubric",
    "trajectory:goal-success",
}


class Assertion(BaseModel):
    type: str = ""
    value: Any = None
    provider: Any = None


class Grading(BaseModel):
    passed: bool = Field(alias="pass")
    reason: str | None = None
    assertion: Assertion | None = None
    metadata: dict[str, Any] | None = None
    components: list["Grading"] | None = Field(default=None, alias="componentResults")


class Test(BaseModel):
    options: dict[str, Any] | None = None


class TestResult(BaseModel):
    id: str | None = None
    prompt: dict[str, Any]
    provider: Any = None  # the generator, not the judge
    response: dict[str, Any] | None = None
    vars: dict[str, Any] = {}
    test: Test = Field(default=Test(), alias="testCase")
    grading: Grading | None = Field(default=None, alias="gradingResult")


def _provider_id(provider: Any) -> str:
    if isinstance(provider, dict):
        return _provider_id(provider.get("id") or provider.get("text") or provider.get("modelName"))
    return provider if isinstance(provider, str) else ""


def _judgment(check: Grading, assertion: Assertion, result: TestResult, options: Options) -> dict[str, Any]:
    grader = _provider_id(assertion.provider or (result.test.options or {}).get("provider"))
    judgment = {"judge": options.judge or grader or None, "model": grader}
    if (check.metadata or {}).get("graderError"):
        return judgment | {"verdict": None, "error": check.reason or "the grader failed"}
    return judgment | {"verdict": "pass" if check.passed else "fail", "reason": check.reason}


def _read(file: File, options: Options) -> Rows:
    read = skipped = 0
    for item in checked(file.items(), TestResult):
        if isinstance(item, Problem):
            read += 1
            yield item
            continue
        location, result = item
        checks = [
            (check, check.assertion)
            for check in (result.grading.components or [result.grading] if result.grading else [])
            if check.assertion and check.assertion.type.removeprefix("not-") in MODEL_GRADED
        ]
        if not checks:
            skipped += 1
            continue
        read += 1
        prompt, context = result.prompt.get("raw"), result.vars.get("context")
        messages = as_turns(as_json(prompt))
        record = {
            "id": result.id,
            "input": messages if isinstance(messages, list) else prompt,
            "context": context
            and [as_text(source) for source in (context if isinstance(context, list) else [context])],
            "answer": as_turns((result.response or {}).get("output")),
            "model": _provider_id(result.provider),
            "metadata": {"vars": result.vars, "rubrics": [assertion.value for _, assertion in checks]},
            "judgments": one_judgment_each([_judgment(*check, result, options) for check in checks]),
        }
        yield RawRow(location, record)
    if not read:
        yield Problem(file.source.name, "", "no result has a model-graded assertion, such as llm-rubric")
    elif skipped:
        file.notes.append(f"{file.source.name}: skipped {skipped} results that no model graded.")


RESULTS = Format(
    "promptfoo",
    "promptfoo results",
    lambda item, file: {"prompt", "success"} <= item.keys() and bool({"gradingResult", "testCase"} & item.keys()),
    _read,
)
