"""Ask a judge about many cases. The calls are rows: a worker makes them, or `runner.finish` does."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import F, Max

from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from judgegov.base.jobs.actions import start_job
from judgegov.base.jobs.models import Job, State
from judgegov.base.jobs.tasks import Pause, Work, finish_job
from judgegov.base.rows import copy_rows
from judgegov.base.tasks import wake
from review.calls.in_turn import being_asked, next_stages, unsettled_stages
from review.calls.models import OPEN, Batch, Call
from review.calls.queries import Slot, settled_slots
from review.cases.models import Case
from review.judges.models import Judge, Run

SERVE = "review.calls.tasks.serve_judge"
PRIORITY = {Call.Kind.TRAFFIC: 0, Call.Kind.SHADOW: 1}
BATCH_PRIORITY = 2


def slots_for(
    judge: Judge, case_ids: Iterable[int], *, repeats: int | None = None, both_orders: bool | None = None
) -> list[Slot]:
    """The calls that the judge's order protocol makes on these cases, unless the caller states another."""
    both = judge.workspace.is_pairwise and (judge.both_orders if both_orders is None else both_orders)
    orders = ("ab", "ba") if both else ("ab",)
    return [
        (case, order, repeat) for case in case_ids for repeat in range(repeats or judge.repeats) for order in orders
    ]


def call_row(slot: Slot, kind: Call.Kind, variant_id: int | None = None) -> dict[str, Any]:
    case_id, order, repeat = slot
    return {"case_id": case_id, "order": order, "repeat": repeat, "kind": kind.value, "variant_id": variant_id}


def _to_sources(judge: Judge, calls: Callable[[Judge], Iterable[dict[str, Any]]]) -> list[dict[str, Any]]:
    """A judge that is made of others is asked by asking those of them that can be called."""
    return [{**call, "judge_id": each.pk} for each in judge.sources if not each.is_recorded for call in calls(each)]


def _to_stages(due: Mapping[Judge, Sequence[int]], kind: Call.Kind, repeats: int | None) -> list[dict[str, Any]]:
    return [
        {**call_row(slot, kind), "judge_id": stage.pk}
        for stage, cases in due.items()
        for slot in slots_for(stage, cases, repeats=max(repeats or 1, stage.required_repeats))
    ]


def ask_next_stages(batch: Batch, ended: Sequence[Call]) -> None:
    """A cascade's batch grows by the calls that these have shown to be needed."""
    if not batch.judge.stages:
        return
    case_ids = {call.case_id for call in ended}
    case_ids -= being_asked(batch.calls.all(), case_ids)
    own = batch.calls.filter(any_of("case_id", case_ids))
    if batch.run_id:
        due, kind = next_stages(batch.judge, case_ids, batch.run_id), Call.Kind.RUN
    else:
        tried = set(own.values_list("case_id", "judge_id"))
        due, kind = unsettled_stages(batch.judge, case_ids, tried), Call.Kind.MISSING
    calls = _to_stages(due, kind, 1 + own.aggregate(last=Max("repeat", default=0))["last"])
    Job.objects.filter(pk=batch.job_id).update(total=F("total") + len(calls))
    enqueue(batch.judge, calls, batch)


def enqueue(judge: Judge, calls: Sequence[dict[str, Any]], batch: Batch | None = None) -> None:
    common = {"judge_id": judge.pk, "batch_id": batch.pk if batch else None}
    rows = [{**common, **call, "priority": PRIORITY.get(call["kind"], BATCH_PRIORITY)} for call in calls]
    copy_rows(Call, rows)
    for judge_id in {row["judge_id"] for row in rows}:
        wake(SERVE, judge_id)


@transaction.atomic
def start_run(
    *,
    actor: Actor,
    judge: Judge,
    case_ids: Iterable[int],
    purpose: str,
    repeats: int | None = None,
    both_orders: bool | None = None,
    run: Run | None = None,
    parent: Job | None = None,
) -> Batch:
    """Judge the cases afresh, into `batch.run`. It is finished, like the batch, when every call has its judgment."""
    slots = slots_for(judge, dict.fromkeys(case_ids), repeats=repeats, both_orders=both_orders)
    run = run or Run.objects.create(judge=judge, purpose=purpose)
    if judge.stages:
        calls = _to_stages(next_stages(judge, {case for case, _, _ in slots}, run.pk), Call.Kind.RUN, repeats)
    else:
        calls = _to_sources(judge, lambda _: [call_row(slot, Call.Kind.RUN) for slot in slots])
    return start_batch(actor=actor, judge=judge, calls=calls, purpose=purpose, run=run, parent=parent)


@transaction.atomic
def fill_missing(
    *,
    actor: Actor,
    judge: Judge,
    case_ids: Iterable[int],
    purpose: str,
    repeats: int | None = None,
    parent: Job | None = None,
) -> Batch | None:
    """Call for the standing judgments that the cases lack. None when there is nothing to call."""
    cases = list(dict.fromkeys(case_ids))

    def missing(source: Judge) -> list[dict[str, Any]]:
        settled, slots = settled_slots(source, cases), slots_for(source, cases, repeats=repeats)
        return [call_row(slot, Call.Kind.MISSING) for slot in slots if slot not in settled]

    if judge.stages:
        calls = _to_stages(unsettled_stages(judge, cases), Call.Kind.MISSING, repeats)
    else:
        calls = _to_sources(judge, missing)
    return start_batch(actor=actor, judge=judge, calls=calls, purpose=purpose, parent=parent) if calls else None


@transaction.atomic
def start_batch(
    *,
    actor: Actor,
    judge: Judge,
    calls: Sequence[dict[str, Any]],
    purpose: str,
    run: Run | None = None,
    parent: Job | None = None,
) -> Batch:
    require(actor, Ability.MANAGE, judge.workspace)
    if judge.is_recorded:
        raise Refused(f"{judge.name} is a recorded judge: it has no endpoint to call.")
    if judge.parts and not all("judge_id" in call for call in calls):
        sources = ", ".join(each.name for each in judge.sources)
        raise Refused(f"{judge.name} is made of other judges ({sources}). Probe one of those.")
    case_ids = {call["case_id"] for call in calls}
    if Case.objects.filter(any_of("id", case_ids), workspace=judge.workspace).count() < len(case_ids):
        raise Refused("A judge can be asked only about cases of its own workspace.")
    title = f"Calling {judge.speaker.name} ({purpose.replace('_', ' ')})"
    job = start_job(actor, judge.workspace, "calls", title, total=len(calls), parent=parent)
    batch = Batch.objects.create(job=job, judge=judge.speaker, run=run, purpose=purpose)
    record(actor, "batch.started", judge.workspace, batch, judge=judge.pk, calls=len(calls))
    enqueue(judge, calls, batch)
    count_ended(batch, 0)
    return batch


def count_ended(batch: Batch, calls: int) -> None:
    Job.objects.filter(pk=batch.job_id).update(done=F("done") + calls)
    if not batch.calls.filter(state__in=[*OPEN, Call.State.STOPPED]).exists() and finish_job(batch.job):
        Run.objects.filter(batch=batch).update(finished_at=batch.job.finished_at)


class Calling(Work):
    """A judge's calls share its limits, so `runner.serve` makes them, and the last to end finishes the job."""

    queue = "short"

    def run(self) -> None:
        raise Pause

    def on_change(self, state: State, actor: Actor) -> None:
        """Calls that are under way are still stored."""
        batch = self.job.batch
        if state != State.QUEUED:
            batch.calls.filter(state=Call.State.WAITING).update(state=Call.State.STOPPED)
            return
        batch.calls.filter(state=Call.State.STOPPED).update(state=Call.State.WAITING)
        for source in batch.judge.sources:
            wake(SERVE, source.pk)
