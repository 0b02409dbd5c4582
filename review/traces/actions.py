"""Take spans and events in. All is committed before the sender gets its answer."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import orjson
from django.db import transaction
from django.db.models import Count, Sum

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Busy, Refused
from judgegov.base.policies.queries import current
from judgegov.base.rows import copy_rows
from review.cases.parsing import Problem
from review.imports.formats.statements import Statement, certain_target
from review.imports.models import Arrival, Tally
from review.imports.options import Live
from review.imports.policy import IntakePolicy, trace_draw
from review.traces.closing import add_to_closed, import_what_fits
from review.traces.conventions import (
    EVALUATION,
    Evaluation,
    Json,
    evaluation_in,
    evaluations_of,
    part_of_event,
    part_of_span,
)
from review.traces.models import Piece
from review.traces.otlp import Event, Span

MOST_PIECES, MOST_BYTES = 200_000, 512 * 2**20


class Receipt(NamedTuple):
    rejected: int
    message: str  # Without any rejection, a warning.


def receive_spans(*, actor: Actor, workspace: Workspace, spans: Iterable[Span]) -> Receipt:
    policy = _intake(actor, workspace)
    traces: dict[str, list[Json]] = defaultdict(list)
    counts: Counter[Arrival] = Counter()
    evaluations: list[Evaluation] = []
    for span in spans:
        if not (span.trace_id and span.span_id):
            counts[Arrival.BAD_SPAN] += 1
        elif trace_draw(span.trace_id) >= policy.trace_share:
            counts[Arrival.NOT_KEPT] += not span.parent_id
        else:
            traces[span.trace_id] += [part_of_span(span), *filter(None, map(part_of_event, span.events))]
            evaluations += evaluations_of(span)
    _buffer(workspace, traces)
    refusals = _take_scores(actor, workspace, policy, evaluations)
    Tally.objects.add(workspace, counts)
    bad = counts[Arrival.BAD_SPAN]
    return Receipt(bad, "A span needs a trace id of 16 bytes and a span id of 8." if bad else "".join(refusals[:1]))


def receive_events(*, actor: Actor, workspace: Workspace, events: Iterable[Event]) -> Receipt:
    """An app's other logs are passed over."""
    policy = _intake(actor, workspace)
    traces: dict[str, list[Json]] = defaultdict(list)
    evaluations, refusals, not_kept = [], [], 0
    for event in events:
        if event.trace_id and trace_draw(event.trace_id) >= policy.trace_share:
            not_kept += event.name == EVALUATION
        elif event.name == EVALUATION:
            evaluations.append(evaluation_in(event))
        elif (part := part_of_event(event)) and event.trace_id and event.span_id:
            traces[event.trace_id].append(part)
        elif part:
            refusals.append("A message event needs the ids of its trace and span.")
    _buffer(workspace, traces)
    refusals += _take_scores(actor, workspace, policy, evaluations)
    Tally.objects.add(workspace, {Arrival.SCORE_NOT_KEPT: not_kept})
    return Receipt(len(refusals), "".join(refusals[:1]))


def _intake(actor: Actor, workspace: Workspace) -> IntakePolicy:
    require(actor, Ability.SEND_CASES, workspace)
    if workspace.is_pairwise:
        raise Refused("A trace holds one answer, and this workspace compares pairs.")
    return current(workspace, IntakePolicy)


def _buffer(workspace: Workspace, traces: Mapping[str, Sequence[Json]]) -> None:
    if not traces:
        return
    held = workspace.trace_pieces.aggregate(rows=Count("pk"), size=Sum("size", default=0))
    if held["rows"] >= MOST_PIECES or held["size"] >= MOST_BYTES:
        raise Busy("Too many traces are still open. Check that judgegov's workers are running.")
    rows = []
    for trace_id, parts in traces.items():
        try:
            written = orjson.dumps(parts)
        except orjson.JSONEncodeError:
            raise Refused(f"The trace {trace_id} holds a value that is nested too deeply or too large.") from None
        about = {"size": len(written), "has_root": any(part.get("root") for part in parts)}
        rows.append({"workspace_id": workspace.pk, "trace_id": trace_id, "parts": written.decode(), **about})
    copy_rows(Piece, rows)
    add_to_closed(workspace, list(traces))


def _take_scores(actor: Actor, workspace: Workspace, policy: IntakePolicy, said: Sequence[Evaluation]) -> list[str]:
    """Returns why each refused one was."""
    records, refusals = [], []
    for each in said:
        try:
            records.append({"id": each.trace_id, "judgments": [_judgment(each, policy)]})
        except ValueError as error:
            refusals.append(str(Problem(f"evaluation “{str(each.name)[:60]}”", "", str(error))))
    refusals += import_what_fits(actor, workspace, records, Live()).values()
    Tally.objects.add(workspace, {Arrival.UNCLEAR_SCORE: len(refusals)})
    return refusals


def _judgment(said: Evaluation, policy: IntakePolicy) -> Json:
    """The evaluation's name is its judge's. What passes is never guessed."""
    if not said.trace_id or not said.name:
        raise ValueError("it needs a name, and the id of the trace that it judges")
    if said.by_person:
        raise ValueError("it is a person's, and only an admin or an owner imports labels")
    judgment = {"judge": said.name, "reason": said.explanation}
    if said.error:
        return judgment | {"error": str(said.error)}
    mark = next((each for each in policy.pass_marks if each.name == said.name), None)
    if mark and type(said.score) in (int, float):
        return judgment | {"verdict": "pass" if mark.passes(said.score) else "fail"}
    if said.label not in (None, "") and certain_target(Statement("judge", str(said.name), said.label)):
        return judgment | {"verdict": said.label}
    raise ValueError("give it the label pass or fail, or say which numbers pass under Policies, Live traffic")


@transaction.atomic
def discard_waiting(*, actor: Actor, workspace: Workspace) -> int:
    """Erase every open trace and early score: they are no cases yet, so no search finds a person in them."""
    require(actor, Ability.ADMINISTER, workspace)
    count = workspace.trace_pieces.values("trace_id").distinct().count() + workspace.early_scores.all().delete()[0]
    workspace.trace_pieces.all().delete()
    Tally.objects.add(workspace, {Arrival.DISCARDED: count})
    record(actor, "intake.discarded", workspace, count=count)
    return count
