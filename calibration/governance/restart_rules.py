"""The restart checklist: facts in, each step with its state and who is next out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from calibration.stats.gates import Result

OWNERS = {"evaluation_owner": "evaluation owner", "risk_owner": "model-risk owner"}


class StepState(StrEnum):
    DONE = "done"
    OPEN = "open"
    RUNNING = "running"
    FAILED = "failed"
    LATER = "later"


@dataclass(frozen=True)
class RestartStep:
    key: str
    title: str
    state: StepState
    text: str
    who: str = ""


@dataclass(frozen=True)
class Part:
    """One half of the audit. `result` is None until it has been checked."""

    result: Result | None = None
    text: str = ""
    who: str = ""


@dataclass(frozen=True)
class RestartFacts:
    cause: str = ""
    judge_problem: str = ""
    # None where no audit that was begun after the cause is under way or has a result.
    fixed_set: Part | None = None
    blind_review: Part | None = None
    outdated: str = ""
    signed_by: Mapping[str, str] = field(default_factory=dict)
    refusal: str = ""


def checklist(facts: RestartFacts) -> list[RestartStep]:
    """Steps are taken in order, except that the two halves of the audit, and the signatures, run side by side."""
    steps = [_cause(facts)]
    caused = steps[0].state == StepState.DONE
    steps += [
        _audit_half("fixed_set", "Clean regression audit on the fixed set", facts.fixed_set, facts.outdated, caused),
        _audit_half("blind_review", "Clean blind human review", facts.blind_review, "", caused),
    ]
    ready = all(step.state == StepState.DONE for step in steps)
    return steps + [_signature(role, facts, ready) for role in OWNERS]


def ready_to_sign(steps: list[RestartStep]) -> bool:
    return all(step.state == StepState.DONE for step in steps if step.key not in OWNERS)


def _cause(facts: RestartFacts) -> RestartStep:
    title = "Recorded cause, judge and scope"
    if not facts.cause:
        return RestartStep("cause", title, StepState.OPEN, "Find out what went wrong, and record it.", "an owner")
    if facts.judge_problem:
        return RestartStep("cause", title, StepState.FAILED, facts.judge_problem, "an owner")
    return RestartStep("cause", title, StepState.DONE, facts.cause)


def _audit_half(key: str, title: str, part: Part | None, outdated: str, caused: bool) -> RestartStep:
    if not caused:
        return RestartStep(key, title, StepState.LATER, "It counts only if it is begun after the cause is recorded.")
    if part is None:
        return RestartStep(key, title, StepState.OPEN, "Start the audit for this restart.", "an owner")
    if part.result is None:
        return RestartStep(key, title, StepState.RUNNING, part.text, part.who)
    if part.result != Result.PASS or outdated:
        return RestartStep(key, title, StepState.FAILED, f"{outdated or part.text} Start another audit.", "an owner")
    return RestartStep(key, title, StepState.DONE, part.text)


def _signature(role: str, facts: RestartFacts, ready: bool) -> RestartStep:
    title = f"Signature of the {OWNERS[role]}"
    if not ready:
        return RestartStep(role, title, StepState.LATER, "Given in the browser, once the evidence is clean.")
    if facts.refusal:
        return RestartStep(role, title, StepState.FAILED, facts.refusal, "an owner, to revise the request")
    if role in facts.signed_by:
        return RestartStep(role, title, StepState.DONE, facts.signed_by[role])
    text = "The two signatures must come from two different people."
    return RestartStep(role, title, StepState.OPEN, text, f"the {OWNERS[role]}")
