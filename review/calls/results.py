"""Store what came of calls. A call ends, and its judgment appears, in one transaction: once, or not at all."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from judgegov.base.access.roles import SYSTEM, Ability, Actor
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of
from judgegov.base.inbox.actions import notify
from judgegov.base.rows import copy_rows
from review.authority.stops import note_served
from review.calls.asking import CallOutcome
from review.calls.awaiting import await_calls, follow_in_shadow
from review.calls.batches import ask_next_stages, count_ended
from review.calls.failures import OUTAGES, NoVerdict
from review.calls.models import OPEN, STANDING, Batch, Call, CallText, Limits
from review.calls.prompts import PromptMaterial
from review.calls.queries import settled_slots
from review.cases.models import Case, readable
from review.cases.queries import lock_cases
from review.cases.records import JudgmentRecord
from review.judges.judgments import assess
from review.judges.models import Judge, JudgeState
from review.judges.storing import HeldJudges
from review.routing.actions import mark_due, route_due
from review.routing.facts import current_lineup
from review.routing.models import Routing

GIVE_UP_AT_ONCE = 500
RESULT_FIELDS = [
    *("state", "finished_at", "judgment", "verdict", "criteria", "cause", "detail"),
    *("served_model", "fingerprint", "input_tokens", "output_tokens", "seconds", "cost"),
]


class EndedCall(NamedTuple):
    call: Call
    answer: CallOutcome
    material: PromptMaterial | None = None
    criterion: str | None = None  # What the judge answered for when the call was sent.


def store_results(judge: Judge, results: Sequence[EndedCall], limits: Limits, actor: Actor = SYSTEM) -> None:
    with transaction.atomic():
        lock_cases(result.call.case_id for result in results)
        still_open = Call.objects.filter(any_of("id", (result.call.pk for result in results)), state__in=OPEN)
        spent_on = dict(still_open.values_list("id", "cost"))
        held = HeldJudges([judge.pk])
        usable = []
        for result in results:
            if result.call.pk in spent_on and result.criterion in (None, held[judge].criterion):
                usable.append(result)
            else:
                _set_aside(result, limits)
        results = usable
        if not results:
            return
        case_ids = {result.call.case_id for result in results}
        kept = set(Case.objects.filter(any_of("id", case_ids), readable(timezone.now())).values_list("id", flat=True))
        batches = (
            Batch.objects.select_related("job")
            .order_by("id")
            .in_bulk({each.call.batch_id for each in results} - {None})
        )
        judgment_ids = _store_judgments(held, judge, results, kept, batches)
        calls = [_ended(result, spent_on[result.call.pk] + _cost(result, limits)) for result in results]
        Call.objects.bulk_create(calls, update_conflicts=True, unique_fields=["id"], update_fields=RESULT_FIELDS)
        copy_rows(CallText, [_text(each) for each in results if each.answer.exchange and each.call.case_id in kept])
        fingerprint = next((call.fingerprint for call in reversed(calls) if call.fingerprint), "")
        note_served(judge, [call.served_model for call in calls], fingerprint)
        for batch in batches.values():
            ask_next_stages(batch, [call for call in calls if call.batch_id == batch.pk])
        ready = _ready_to_route(judge, calls)
        mark_due(judge.workspace_id, ready)
        if traffic := {call.case_id for call in calls if call.batch_id is None}:
            follow_in_shadow(judge.workspace, traffic)
        record(actor, "calls.ended", judge.workspace_id, judge, calls=len(calls), judgments=to_ranges(judgment_ids))
        _alert(judge, calls)
        for batch in batches.values():
            count_ended(batch, sum(call.batch_id == batch.pk for call in calls))
    route_due(judge.workspace, ready)


def give_up(actor: Actor, judge: Judge, calls: QuerySet[Call], failure: NoVerdict) -> int:
    """End calls unmade. Each leaves a failed judgment, so that the calls that were made can't decide alone."""
    count = 0
    while some := list(calls.filter(state__in=OPEN).order_by("id")[:GIVE_UP_AT_ONCE]):
        store_results(judge, [EndedCall(call, CallOutcome(failure=failure)) for call in some], Limits(), actor)
        count += len(some)
    return count


def _cost(result: EndedCall, limits: Limits) -> float:
    return limits.cost(result.answer.completion.input_tokens, result.answer.completion.output_tokens)


def _set_aside(result: EndedCall, limits: Limits) -> None:
    """An answer that is of no use was still paid for. Its call ended meanwhile, or must ask about a new criterion."""
    call, row = result.call, Call.objects.filter(pk=result.call.pk)
    if call.finished_at and row.filter(finished_at=call.finished_at):
        return  # It was this very answer, and the connection broke only after the commit.
    row.update(cost=F("cost") + _cost(result, limits))
    row.filter(state=Call.State.RUNNING, caller=call.caller_id).update(state=Call.State.WAITING)


def _store_judgments(
    held: HeldJudges, judge: Judge, results: Sequence[EndedCall], kept: set[int], batches: dict[int, Batch]
) -> list[int]:
    standing = {result.call.case_id for result in results if result.call.kind in STANDING}
    settled = settled_slots(judge, standing) if standing else set()
    calls, judged = [], []
    for call, answer, material, _ in results:
        slot = (call.case_id, call.order, call.repeat)
        call.judgment_id = None  # An earlier try to store it may have been rolled back.
        # Two batches may have asked for the same judgment. The first answer stands.
        if not (call.kind == Call.Kind.RUN or (call.kind in STANDING and slot not in settled)):
            continue
        if answer.opinion and call.kind in STANDING:
            settled.add(slot)
        said = JudgmentRecord.model_construct(
            judge=judge.name,
            model=answer.completion.served_model,
            order="ba" if call.order == "ba" else "ab",
            repeat=call.repeat,
            confidence=answer.confidence,
            error=answer.failure.detail if answer.failure else "",
            **dict(answer.opinion or {}),
        )
        seen = material.content if material else None
        fields = assess(said, held[judge], pairwise=judge.workspace.is_pairwise, content=seen)
        run_id = batches[call.batch_id].run_id if call.batch_id else None
        fields.update(case_id=call.case_id, judge_id=judge.pk, run_id=run_id)
        if answer.failure:
            fields["failure"] = answer.failure.cause.value
        calls.append(call)
        judged.append((fields, said if call.case_id in kept else JudgmentRecord(judge="erased")))
    ids = held.store(judged)
    for call, judgment_id in zip(calls, ids, strict=True):
        call.judgment_id = judgment_id
    return ids


def _ended(result: EndedCall, cost: float) -> Call:
    call, answer, completion = result.call, result.answer, result.answer.completion
    call.state, call.finished_at, call.cost = Call.State.DONE, timezone.now(), cost
    call.cause, call.detail = (answer.failure.cause.value, answer.failure.detail) if answer.failure else ("", "")
    if answer.opinion:
        call.verdict, call.criteria = answer.opinion.verdict or "", answer.opinion.criteria
    call.served_model, call.fingerprint = completion.served_model, completion.fingerprint
    call.input_tokens, call.output_tokens = completion.input_tokens, completion.output_tokens
    call.seconds = answer.exchange.seconds if answer.exchange else None
    return call


def _text(result: EndedCall) -> dict[str, Any]:
    call, answer = result.call, result.answer
    return {
        "call_id": call.pk,
        "case_id": call.case_id,
        "request": answer.request,
        "raw_reply": answer.raw_reply,
        "result": answer.opinion.reason if answer.opinion else answer.shortened,
    }


def _alert(judge: Judge, calls: Sequence[Call]) -> None:
    """Once a day for each cause, since an outage quietly turns all traffic into people's work."""
    for cause, detail in {call.cause: call.detail for call in calls if call.kind == Call.Kind.TRAFFIC}.items():
        if cause in OUTAGES:
            notify(
                judge.workspace,
                to=Ability.MANAGE,
                kind="judge_failing",
                key=f"{judge.pk}:{cause}:{timezone.now().date()}",
                text=f"Calls to {judge.name} are failing, and their cases go to people. {detail}",
                path=f"judges/{judge.pk}/",
            )


def _ready_to_route(judge: Judge, calls: Sequence[Call]) -> list[int]:
    """New cases that wait for no more calls, and routed ones on which a judge that counts has now spoken."""
    arrived = {call.case_id for call in calls if call.kind == Call.Kind.TRAFFIC}
    ready: set[int] = set()
    unfinished = Call.objects.filter(state__in=[*OPEN, Call.State.STOPPED])
    if arrived:
        held = unfinished.filter(any_of("case_id", arrived), kind=Call.Kind.TRAFFIC)
        ready = arrived - set(held.values_list("case_id", flat=True))
        ready -= await_calls(current_lineup(judge.workspace), ready)
    if later := {call.case_id for call in calls if call.kind == Call.Kind.MISSING and call.verdict}:
        same_question = Q(judge=judge) | Q(batch__judge__kind=Judge.CASCADE)
        more = unfinished.filter(same_question, case=OuterRef("case"), kind=Call.Kind.MISSING)
        routed = Routing.objects.filter(any_of("case_id", later), ~Exists(more))
        on_panel = JudgeState.objects.filter(judge=judge, mode=JudgeState.Mode.PANEL).exists()
        concerned = routed if on_panel else routed.filter(judge__in=[judge, *Judge.objects.built_on([judge.pk])])
        ready.update(concerned.values_list("pk", flat=True))
    return sorted(ready)
