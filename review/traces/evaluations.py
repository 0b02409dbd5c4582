"""Verdicts sent as events or attributes: what each is about, and the judgment that it gives."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from review.cases.messages import Json
from review.cases.records import JudgmentRecord
from review.cases.spellings import normalise_verdict
from review.imports.formats.statements import Statement, certain_target
from review.imports.policy import IntakePolicy
from review.judges.marks import PassMark
from review.traces.conventions import kind_of
from review.traces.otlp import Event, Span
from review.traces.payloads import items

EVALUATION = "gen_ai.evaluation.result"


class Evaluation(NamedTuple):
    trace_id: str
    span_id: str  # Empty where it is about the whole trace.
    name: Any
    label: Any
    score: Any
    explanation: Any
    error: Any = None
    unusable: str = ""  # Why, whatever it says.


def evaluation_in(event: Event) -> Evaluation:
    said = (event.attributes.get(f"gen_ai.evaluation.{key}") for key in ("score.label", "score.value", "explanation"))
    label, score, explanation = said
    name, error = event.attributes.get("gen_ai.evaluation.name"), event.attributes.get("error.type")
    return Evaluation(event.trace_id, event.span_id, name, label, score, explanation, error)


def evaluations_of(span: Span) -> Iterator[Evaluation]:
    if found := [*(evaluation_in(event) for event in span.events if event.name == EVALUATION), *_annotations(span)]:
        trace_id, span_id, unclear = _subject(span)
        for each in found:
            yield each._replace(trace_id=trace_id, span_id=each.span_id and span_id, unusable=each.unusable or unclear)


def _annotations(span: Span) -> Iterator[Evaluation]:
    """OpenInference has two words for them, and three scopes."""
    if not any("evaluations." in key or "annotations." in key for key in span.attributes):
        return
    for scope in ("", "trace.", "session."):
        for noun in ("evaluation", "annotation"):
            for said in items(span.attributes, f"{scope}{noun}s", noun):
                name, label, score, explanation = map(said.get, ("name", "label", "score", "explanation"))
                unusable = "it is about a session, and a case is one trace" if scope == "session." else ""
                if said.get("annotator_kind") == "HUMAN":
                    unusable = "it is a person's, and only an admin or an owner imports labels"
                span_id = "" if scope else span.span_id
                yield Evaluation(span.trace_id, span_id, name, label, score, explanation, unusable=unusable)


def _subject(span: Span) -> tuple[str, str, str]:
    """The ids of what a span's verdicts judge, and why that is unclear. One that only carries them links to it."""
    kind = kind_of(span.attributes)
    if not span.links or kind not in ("", "evaluator"):
        return span.trace_id, span.span_id, ""
    if len(span.links) > 1:
        return span.trace_id, span.span_id, "its span has several links, so it is unclear what it judges"
    if not kind and span.attributes.get("openinference.span.kind") and span.links[0][0] != span.trace_id:
        return span.trace_id, span.span_id, "it may judge its own span or the linked one; make its span an EVALUATOR"
    return *span.links[0], ""


def judgment_of(said: Evaluation, policy: IntakePolicy) -> Json:
    """The evaluation's name is its judge's. What passes is never guessed. Raises ValueError."""
    if not said.trace_id or not said.name:
        raise ValueError("it needs a name, and the id of the trace that it judges")
    if said.unusable:
        raise ValueError(said.unusable)
    judgment = {"judge": said.name, "reason": said.explanation}
    if said.error:
        return judgment | {"error": str(said.error)}
    label = None if said.label in (None, "") else Statement("judge", str(said.name), said.label)
    is_certain = label is not None and certain_target(label)
    stated = normalise_verdict(said.label) if is_certain else None
    number = said.score if type(said.score) in (int, float) else None
    mark = next((each for each in policy.pass_marks if each.name == said.name), None)
    if mark and number is not None:
        return judgment | {"verdict": "pass" if mark.passes(number) and stated != "fail" else "fail", "score": number}
    if is_certain:
        return judgment | {"verdict": stated} | ({"score": number} if stated and number is not None else {})
    if (score := said.label if said.score is None else said.score) in (None, ""):
        raise ValueError("it needs a label or a score")
    return judgment | {"score": score}


def may_be_for_a_step(said: Evaluation, judgment: Json, marks: Mapping[str, PassMark]) -> bool:
    """Only its trace can tell. One step's failure fails the case, but one step's pass says nothing of the answer.

    A bare score may be a pass, unless its judge's mark fails it.
    """
    read = JudgmentRecord.model_validate(judgment)
    number, category = (None, read.score) if isinstance(read.score, str) else (read.score, "")
    verdicts = {read.verdict, marks.get(read.judge, PassMark()).verdict(number, category)}
    return bool(said.span_id) and "fail" not in verdicts and bool(read.verdict or read.score is not None)
