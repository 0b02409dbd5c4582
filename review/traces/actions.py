"""Take spans and events in. All is committed before the sender gets its answer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.errors import Refused
from judgegov.base.policies.queries import current
from review.cases.parsing import Problem
from review.imports.models import Arrival, Tally
from review.imports.options import Live
from review.imports.policy import IntakePolicy, trace_draw
from review.judges.queries import all_judges
from review.traces.conventions import part_of_event, part_of_span
from review.traces.dialects import problems_with
from review.traces.discarding import drop_erased
from review.traces.evaluations import (
    EVALUATION,
    Evaluation,
    evaluation_in,
    evaluations_of,
    judgment_of,
    may_be_for_a_step,
)
from review.traces.late import add_to_closed, import_what_fits
from review.traces.otlp import MOST_RECORDS, Event, Span, TooLarge
from review.traces.pieces import Arrivals, hold_passes


class Receipt(NamedTuple):
    rejected: int
    message: str  # Without any rejection, a warning.


def receive_spans(*, actor: Actor, workspace: Workspace, spans: Iterable[Span]) -> Receipt:
    policy, arrivals = _intake(actor, workspace), Arrivals()
    counts: Counter[Arrival] = Counter()
    evaluations: list[Evaluation] = []
    for span in spans:
        if not (span.trace_id and span.span_id):
            counts[Arrival.BAD_SPAN] += 1
            continue
        evaluations += evaluations_of(span)  # They may be about another trace.
        if trace_draw(span.trace_id) >= policy.trace_share:
            counts[Arrival.NOT_KEPT] += not span.parent_id
            continue
        arrivals.add(span.trace_id, part_of_span(span))
        for part in filter(None, map(part_of_event, span.events)):
            arrivals.add(span.trace_id, part)
    refusals = _take_in(actor, workspace, policy, arrivals, evaluations)
    Tally.objects.add(workspace, counts)
    bad = counts[Arrival.BAD_SPAN]
    return Receipt(bad, "A span needs a trace id of 16 bytes and a span id of 8." if bad else "".join(refusals[:1]))


def receive_events(*, actor: Actor, workspace: Workspace, events: Iterable[Event]) -> Receipt:
    """An app's other logs are passed over."""
    policy, arrivals = _intake(actor, workspace), Arrivals()
    evaluations, refusals = [], []
    for event in events:
        if event.name == EVALUATION:
            evaluations.append(evaluation_in(event))
        elif event.trace_id and trace_draw(event.trace_id) >= policy.trace_share:
            continue
        elif (part := part_of_event(event)) and event.trace_id and event.span_id:
            arrivals.add(event.trace_id, part)
        elif part:
            refusals.append("A message event needs the ids of its trace and span.")
    refusals += _take_in(actor, workspace, policy, arrivals, evaluations)
    return Receipt(len(refusals), "".join(refusals[:1]))


def _intake(actor: Actor, workspace: Workspace) -> IntakePolicy:
    require(actor, Ability.SEND_CASES, workspace)
    if workspace.is_pairwise:
        raise Refused("A trace holds one answer, and this workspace compares pairs.")
    return current(workspace, IntakePolicy)


def _take_in(
    actor: Actor, workspace: Workspace, policy: IntakePolicy, arrivals: Arrivals, evaluations: Sequence[Evaluation]
) -> list[str]:
    """Returns why each refused evaluation was. Late text and failures go in ahead of any pass that waits."""
    if len(evaluations) > MOST_RECORDS:
        raise TooLarge(f"The request holds over {MOST_RECORDS:,} evaluations. Send smaller batches.")
    arrivals.store(workspace)
    add_to_closed(workspace, list(arrivals.traces))
    kept = [each for each in evaluations if not each.trace_id or trace_draw(each.trace_id) < policy.trace_share]
    records, waiting, refusals = [], [], []
    marks = {judge.name: judge.pass_mark for judge in all_judges(workspace)} if kept else {}
    for each in kept:
        try:
            judgment = judgment_of(each, policy)
        except ValueError as error:
            refusals.append(str(Problem(f"evaluation “{str(each.name)[:60]}”", "", str(error))))
            continue
        if problems := problems_with(input="", answer="", judgments=[judgment]):
            refusals.append(str(problems[0]))
        elif may_be_for_a_step(each, judgment, marks):
            waiting.append((each.trace_id, each.span_id, judgment))
        else:
            records.append({"id": each.trace_id, "judgments": [judgment]})
    refusals += import_what_fits(actor, workspace, records, Live()).values()
    if waiting:
        hold_passes(workspace, waiting)
        add_to_closed(workspace, {trace_id for trace_id, *_ in waiting})
    drop_erased(workspace, {*arrivals.traces, *(trace_id for trace_id, *_ in waiting)})
    not_kept = len(evaluations) - len(kept)
    Tally.objects.add(workspace, {Arrival.UNCLEAR_SCORE: len(refusals), Arrival.SCORE_NOT_KEPT: not_kept})
    return refusals
