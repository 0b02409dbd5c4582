"""Improve a called judge: plan, start, advance, cancel and resume a search, and test what it found."""

import random
import time
from collections.abc import Callable
from itertools import count
from math import inf
from typing import Any

from django.db import transaction
from pydantic import BaseModel, ConfigDict, Field

from calibration.gold.queries import find_version, require_unsealed, usable_cases, working_half
from calibration.runs.actions import complete, request_calibration
from calibration.runs.wording import CalibrationSummary, as_json
from calibration.tuning.models import Improvement, TrialVerdict
from calibration.tuning.search import WRITER_TOKENS, Interrupted, Search, cleared, round_cost, validation_size
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, sole_turn
from judgegov.base.errors import Conflict, Refused
from judgegov.base.ui.templatetags.ui import number
from review.calls.actions import create_judge
from review.calls.batches import slots_for, stop_batch
from review.calls.definitions import JudgeDefinition, Line
from review.calls.queries import calls_done, limits_of, mean_call_cost, settled_slots
from review.calls.runner import REPORT_SECONDS, finish
from review.cases.content import plain
from review.cases.models import Purpose
from review.judges.homework import homework_among
from review.judges.models import Judge, LearnedPrompt
from review.judges.queries import find_judge
from review.privacy.release import NO_RIGHTS, remedy

State = Improvement.State
FEWEST_CASES, MOST_CASES = 10, 300
USUAL_ROUNDS = 6
# For a judge that has made no call yet: its instructions, the criteria and a reply.
PROMPT_TOKENS, REPLY_TOKENS, CHARACTERS_A_TOKEN = 700, 200, 4


class ImproveRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    gold: Line = Field(description="An unsealed gold set.")
    writer: Line = Field("", description="The called judge whose model writes the instructions. Left out: this one.")
    max_calls: int | None = Field(None, ge=1, le=100_000, description="In all, with the held-out test.")
    name: Line = Field("", description="Of the new judge.")


class ImprovePlan(BaseModel):
    name: str
    working_cases: int
    left_out: int = Field(description="Working cases without the rights, or with personal data that is not cleared.")
    held_out_cases: int
    max_calls: int
    test_calls: int = Field(description="Of those, for the held-out test.")
    cost: float | None = Field(description="An estimate for the whole budget. Null without prices.")

    @property
    def sentence(self) -> str:
        cost = "The judge has no prices, so the cost is unknown."
        if self.cost is not None:
            cost = f"That costs about {number(self.cost, 2)}."
        return (
            f"It learns from {self.working_cases:,} cases and is tested on {self.held_out_cases:,} others,"
            f" in at most {self.max_calls:,} calls. {cost}"
        )


class ImprovementStatus(BaseModel):
    id: int
    state: State
    parent: str
    judge: str | None = Field(description="Null until, and unless, something did better on the working half.")
    calls: int
    max_calls: int
    tried: int = Field(description="Instructions written.")
    proven: bool = Field(description="Its gain's interval is above 0, and it misses no more failures.")
    conclusion: str
    held_out: CalibrationSummary | None = Field(description="The new judge against its parent.")


def plan_improvement(*, actor: Actor, judge: Judge, request: ImproveRequest) -> tuple[Improvement, ImprovePlan]:
    """Check the request and estimate its cost. The improvement is not saved."""
    workspace = judge.workspace
    require(actor, Ability.MANAGE, workspace)
    writer = find_judge(workspace, request.writer) if request.writer else judge
    for each in (judge, writer):
        if each.is_recorded or each.parts or each.has_lost_instructions:
            raise Refused(f"{each.name} is not a judge that judgegov calls with instructions of its own.")
    version = find_version(workspace, request.gold)
    require_unsealed(version.gold_set)
    labelled = set(usable_cases(version).values_list("case_id", flat=True))
    working = working_half(labelled) - set(version.cases.filter(case__sealed=True).values_list("case_id", flat=True))
    chosen = random.Random(0).sample(sorted(working), min(len(working), MOST_CASES))
    allowed = cleared([judge, writer], chosen)
    # The test is a calibration, which takes every case that shaped neither judge: unused working cases too.
    held_out = labelled - allowed.keys() - homework_among(labelled, judge)
    if min(len(allowed), len(held_out)) < FEWEST_CASES:
        rights = "the training and external rights" if judge.external or writer.external else "the training right"
        hint = f" {remedy(NO_RIGHTS, Purpose.TRAINING)}" if len(allowed) < len(chosen) else ""
        raise Refused(
            f"A search needs {FEWEST_CASES} working cases with {rights}, and {FEWEST_CASES} held-out ones;"
            f" {version} has {len(allowed)} and {len(held_out)}.{hint}",
            field="gold",
        )

    slots, orders = slots_for(judge, held_out), len(slots_for(judge, [0], repeats=1))
    test_calls = len(slots) + len(set(slots) - settled_slots(judge, held_out))
    start, a_round = test_calls + validation_size(len(allowed)) * orders, round_cost(len(allowed), orders)
    max_calls = request.max_calls or start + USUAL_ROUNDS * a_round
    if max_calls < start + a_round:
        raise Refused(f"One round and the held-out test can take {start + a_round:,} calls.", field="max_calls")
    characters = sum(len(plain(part)) for each in allowed.values() for part in each.content.parts().values())
    tokens = PROMPT_TOKENS + characters // len(allowed) // CHARACTERS_A_TOKEN
    a_call = mean_call_cost(judge) or limits_of(judge).cost(tokens, REPLY_TOKENS)
    writing = (max_calls - start) / (a_round / 4) * limits_of(writer).cost(3 * tokens, WRITER_TOKENS // 4)
    name = request.name or _free_name(judge)
    if request.name and (workspace.judges.filter(name=name).exists() or _name_is_promised(judge, name)):
        raise Conflict(f"A judge “{name}” already exists.", field="name")
    improvement = Improvement(
        workspace=workspace,
        parent=judge,
        writer=writer,
        gold_version=version,
        case_ids=[case for case in chosen if case in allowed],
        name=name,
        max_calls=max_calls,
        search_calls=max_calls - test_calls,
        created_by=actor.user,
    )
    return improvement, ImprovePlan(
        name=name,
        working_cases=len(allowed),
        left_out=len(chosen) - len(allowed),
        held_out_cases=len(held_out),
        max_calls=max_calls,
        test_calls=test_calls,
        cost=a_call * max_calls + writing if a_call else None,
    )


def _name_is_promised(judge: Judge, name: str) -> bool:
    return judge.workspace.improvements.filter(name=name, state__in=[State.RUNNING, State.STOPPED]).exists()


def _free_name(judge: Judge) -> str:
    taken = set(judge.workspace.judges.values_list("name", flat=True))
    names = (f"{judge.name[:180]}-improved{f'-{attempt}' if attempt > 1 else ''}" for attempt in count(1))
    return next(name for name in names if name not in taken and not _name_is_promised(judge, name))


@transaction.atomic
def start_improvement(*, actor: Actor, improvement: Improvement) -> Improvement:
    """For one that `plan_improvement` gave. A worker's sweep takes it up."""
    require(actor, Ability.MANAGE, improvement.workspace)
    improvement.save()
    facts: dict[str, Any] = {
        "judge": improvement.parent_id,
        "cases": len(improvement.case_ids),
        "max_calls": improvement.max_calls,
    }
    record(actor, "improvement.started", improvement.workspace, improvement, **facts)
    return improvement


@transaction.atomic
def cancel_improvement(*, actor: Actor, improvement: Improvement) -> None:
    require(actor, Ability.MANAGE, improvement.workspace)
    if not _move(improvement, [State.RUNNING, State.STOPPED], State.CANCELLED):
        raise Conflict("It has ended already.")
    for batch in improvement.test.batches.all() if improvement.test else ():
        stop_batch(actor=actor, batch=batch)
    _drop_trials(improvement)
    record(actor, "improvement.cancelled", improvement.workspace, improvement)


@transaction.atomic
def resume_improvement(*, actor: Actor, improvement: Improvement) -> None:
    require(actor, Ability.MANAGE, improvement.workspace)
    if not _move(improvement, [State.STOPPED], State.RUNNING):
        raise Conflict("Only a search that has stopped can be resumed.")
    record(actor, "improvement.resumed", improvement.workspace, improvement)


def advance(improvement: Improvement, *, seconds: float = inf, report: Callable[[str], None] | None = None) -> None:
    """Take a running improvement as far as it goes in that time, unless another process is at it."""
    ends, reported_at = time.monotonic() + seconds, time.monotonic()

    def checkpoint() -> None:
        nonlocal reported_at
        improvement.refresh_from_db(fields=["state", "calls", "tried"])
        if improvement.state != State.RUNNING or time.monotonic() > ends:
            raise Interrupted
        if report and time.monotonic() > reported_at + REPORT_SECONDS:
            reported_at = time.monotonic()
            report(f"{improvement.calls:,} calls, {improvement.tried:,} instructions tried")

    with sole_turn(Lock.IMPROVEMENT, improvement.pk) as admitted:
        improvement.refresh_from_db()
        if admitted and improvement.state == State.RUNNING and improvement.test is None:
            try:
                _test(improvement, Search(improvement, checkpoint).best())
            except Interrupted as interruption:
                if interruption.obstacle:
                    _move(improvement, [State.RUNNING], State.STOPPED, interruption.obstacle)
            except Refused as refusal:
                _move(improvement, [State.RUNNING], State.STOPPED, refusal.message)
        improvement.refresh_from_db()
        if admitted and improvement.state == State.CANCELLED:  # Answers may have come in since.
            _drop_trials(improvement)
        if improvement.test and improvement.test.calibration_id:
            _move(improvement, [State.RUNNING], State.FINISHED)


def take_up_unfinished(*, actor: Actor, judge: Judge, request: ImproveRequest) -> Improvement | None:
    """The search that this request began earlier, running again."""
    unfinished = judge.improvements.filter(state__in=[State.RUNNING, State.STOPPED], test__calibration=None)
    asked = {"max_calls": request.max_calls, "name": request.name, "writer__name": request.writer or judge.name}
    same = unfinished.filter(gold_version__gold_set__name=request.gold, **{k: v for k, v in asked.items() if v})
    if (found := same.order_by("id").last()) and found.state == State.STOPPED:
        resume_improvement(actor=actor, improvement=found)
    return found


def see_through(improvement: Improvement, report: Callable[[str], None]) -> ImprovementStatus:
    """For the command: do the work here, or watch the worker that does."""
    while status_of(improvement).state == State.RUNNING:
        advance(improvement, report=report)
        if test := improvement.test:
            for batch in test.batches.all():
                finish(batch, report)
            complete(test)
            advance(improvement)
        elif improvement.state == State.RUNNING:
            time.sleep(1)
    return status_of(improvement)


@transaction.atomic
def _test(improvement: Improvement, found: LearnedPrompt | None) -> None:
    """Make the new judge, and have it calibrated against its parent on the cases that the search never saw."""
    if not _move(improvement, [State.RUNNING], State.RUNNING if found else State.FINISHED):
        return
    if found:
        found = LearnedPrompt.objects.select_for_update().get(pk=found.pk)
        if not found.text:
            raise Refused("A case that the best instructions drew on was erased. Start a new search.")
        parent, shaped_by = improvement.parent, improvement.case_ids
        taken = improvement.workspace.judges.filter(name=improvement.name).exists()
        changes = {"name": _free_name(parent) if taken else improvement.name, "prompt": found.text}
        definition = JudgeDefinition.of(parent).model_copy(update=changes)
        improvement.judge = create_judge(
            actor=SYSTEM,
            workspace=parent.workspace,
            definition=definition,
            parent=parent,
            learned=found,
            shaped_by=shaped_by,
        )
        improvement.test = request_calibration(
            actor=SYSTEM, judge=improvement.judge, version=improvement.gold_version, baseline=parent
        )
        needed = sum(batch.total for batch in improvement.test.batches.all())
        if improvement.calls + needed > improvement.max_calls:
            raise Refused(f"The test needs {needed:,} calls, which would pass the budget. Start a new search.")
        improvement.save(update_fields=["judge", "test"])
    _drop_trials(improvement)
    record(SYSTEM, "improvement.searched", improvement.workspace, improvement, judge=improvement.judge_id)


def _move(improvement: Improvement, allowed: list[State], state: State, obstacle: str = "") -> bool:
    moved = Improvement.objects.filter(pk=improvement.pk, state__in=allowed).update(state=state, obstacle=obstacle)
    improvement.refresh_from_db()
    return bool(moved)


def _drop_trials(improvement: Improvement) -> None:
    TrialVerdict.stored.filter(improvement=improvement).delete()
    LearnedPrompt.objects.filter(pk__in=improvement.proposals.values("prompt"), judges=None).delete()


def status_of(improvement: Improvement) -> ImprovementStatus:
    test = improvement.test
    held_out = CalibrationSummary(**as_json(test.calibration)) if test and test.calibration else None
    proven, conclusion = _finding(improvement, held_out)
    return ImprovementStatus(
        id=improvement.pk,
        state=State.FINISHED if held_out else State(improvement.state),
        parent=improvement.parent.name,
        judge=improvement.judge.name if improvement.judge else None,
        calls=improvement.calls + sum(map(calls_done, test.batches.all() if test else ())),
        max_calls=improvement.max_calls,
        tried=improvement.tried,
        proven=proven,
        conclusion=conclusion,
        held_out=held_out,
    )


def _finding(improvement: Improvement, held_out: CalibrationSummary | None) -> tuple[bool, str]:
    if held_out is None:
        return False, {
            State.RUNNING: "The best instructions are being tested."
            if improvement.test
            else "The search is under way.",
            State.STOPPED: f"The search has stopped. {improvement.obstacle}",
            State.CANCELLED: "The search was cancelled.",
            State.FINISHED: "No proven gain. No rewrite did better on the working half.",
        }[State(improvement.state)]
    if held_out.gain is None or held_out.lost_to_outage:
        return False, f"No proven gain. {held_out.conclusion}"
    (low, high), measure = (
        held_out.intervals["gain"],
        "agreement" if improvement.workspace.is_pairwise else "balanced accuracy",
    )
    figure = (
        f"On {held_out.gold_set_size:,} held-out cases its {measure} differs from {improvement.parent.name}'s by"
        f" {held_out.gain * 100:+.1f} points ({low * 100:+.1f} to {high * 100:+.1f})."
    )
    if (held_out.checks or {}).get("no_more_missed_failures") == "fail":
        return False, f"No proven gain: {held_out.judge} misses more failures. {figure}"
    return (True, f"{held_out.judge} is better. {figure}") if low > 0 else (False, f"No proven gain. {figure}")
