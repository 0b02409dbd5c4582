"""promptfoo's results, as JSON or JSON Lines. Only model-graded assertions are a judge's word."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from review.cases.parsing import Problem
from review.imports.formats.sources import File, Format, Options, Rows
from review.imports.formats.statements import StatedRow, Statement
from review.imports.formats.tools.common import as_sources, as_turns, checked, tagged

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
# Older versions fail the assertion when its grader does, and say so only in these words.
FAILED_CALL = re.compile(r"API (call |response )?error\b|Could not perform remote grading|No output$")
UNREADABLE = re.compile(r"Could not extract JSON from|llm-rubric produced malformed response|Error parsing output")


class Assertion(BaseModel):
    type: str = ""
    value: Any = None
    metric: str | None = None
    provider: Any = None
    transform: Any = Field(default=None, alias="contextTransform")

    @property
    def is_model_graded(self) -> bool:
        return self.type.removeprefix("not-") in MODEL_GRADED


class Grading(BaseModel):
    passed: bool = Field(alias="pass")
    score: float | None = None
    reason: str | None = None
    comment: str | None = None
    assertion: Assertion | None = None
    metadata: dict[str, Any] | None = None
    components: list["Grading"] | None = Field(default=None, alias="componentResults")


class Test(BaseModel):
    assertions: list[Assertion] | None = Field(default=None, alias="assert")
    metadata: dict[str, Any] | None = None
    options: dict[str, Any] | None = None


class TestResult(BaseModel):
    id: str | None = None
    success: bool = True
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


def _checks(grading: Grading | None, configured: list[Assertion]) -> Iterator[tuple[Grading, Assertion]]:
    """A component that doesn't name its assertion is that of the test's in the same place."""
    if grading and grading.components:
        in_step = len(configured) == len(grading.components)
        for place, component in enumerate(grading.components):
            yield from _checks(component, [configured[place]] if in_step else [])
    elif grading and grading.assertion:
        yield grading, grading.assertion
    elif grading and len(configured) == 1:
        yield grading, configured[0]


def _failed(grading: Grading | None) -> Iterator[str]:
    if grading and not grading.passed:
        yield grading.reason or "a check did not pass"
    for component in (grading and grading.components) or ():
        yield from _failed(component)


def _failure(result: TestResult) -> str:
    """A set of assertions, or the test, can miss its threshold although every assertion passed."""
    return next(_failed(result.grading), "" if result.success else "its success is false")


def _statement(check: Grading, assertion: Assertion, result: TestResult, file: File) -> Statement:
    kind, reason = assertion.type, check.reason or ""
    if kind == "human":
        return Statement("person", kind, check.passed, "outcome", author="promptfoo", reason=check.comment)
    grader = _provider_id(assertion.provider or (result.test.options or {}).get("provider"))
    said = Statement("judge", kind, check.passed, "outcome", author=grader or None, model=grader, reason=reason)
    said = replace(said, evaluator=assertion.metric or kind, score=check.score)
    if not assertion.is_model_graded:
        said = replace(said, by="code", author=f"promptfoo/{kind}", model=None)
    # Negating an assertion turns its grader's failure into a pass.
    may_be_an_error = not check.passed or (kind.startswith("not-") and assertion.is_model_graded)
    if may_be_an_error and UNREADABLE.match(reason):
        return replace(said, value=None)
    if (check.metadata or {}).get("graderError") or (may_be_an_error and FAILED_CALL.match(reason)):
        return replace(said, value=None, reason=None, error=reason or "the grader failed")
    # Without a threshold, promptfoo passes whatever the grader does not expressly fail.
    if check.passed and check.score == 0 and kind in MODEL_GRADED:
        file.count("assertions that pass with a score of 0, taken as no verdict")
        return replace(said, value=None)
    return said


def _read(file: File, options: Options) -> Rows:
    read = 0
    for item in checked(file.items(), TestResult):
        if isinstance(item, Problem):
            read += 1
            yield item
            continue
        location, result = item
        checks = list(_checks(result.grading, result.test.assertions or []))
        graded = [assertion for _, assertion in checks if assertion.is_model_graded]
        if not graded:
            file.count("results that no model graded, left out")
            continue
        read += 1
        # A `contextTransform` leaves its sources with each check.
        transformed = [(check.metadata or {}).get("context") for check, one in checks if one.transform]
        references = (one.value for one in graded if one.type.endswith(("factuality", "context-recall")))
        record = {
            "id": result.id,
            "input": as_turns(result.prompt.get("raw"), file),
            "context": as_sources(*{repr(each): each for each in transformed}.values())
            or as_sources(result.vars.get("context")),
            "answer": _answer((result.response or {}).get("output"), file),
            "reference": next((each for each in references if isinstance(each, str) and "{{" not in each), None),
            "model": _provider_id(result.provider),
            "metadata": {"vars": result.vars, "rubrics": [assertion.value for assertion in graded]}
            | tagged((result.test.metadata or {}).get("tags")),
        }
        yield StatedRow(location, record, [_statement(*check, result, file) for check in checks], _failure(result))
    if not read:
        yield Problem(file.source.name, "", "no result has a model-graded assertion, such as llm-rubric")


def _answer(output: Any, file: File) -> Any:
    calls = isinstance(output, list) and output and all(isinstance(one, dict) and "function" in one for one in output)
    if calls:
        output = {"role": "assistant", "tool_calls": output}
    return output if isinstance(output, str) else as_turns(output, file)


RESULTS = Format(
    "promptfoo",
    "promptfoo results",
    lambda item, file: {"prompt", "success"} <= item.keys() and bool({"gradingResult", "testCase"} & item.keys()),
    _read,
)
