"""Improve a called judge: plan and run a search, and test what it found."""

from itertools import count
from typing import Any, Literal

from django.db import transaction
from pydantic import BaseModel, ConfigDict, Field

from calibration.gold.queries import find_version, labelled_for, require_unsealed, usable_cases, working_half
from calibration.runs.actions import request_calibration
from calibration.runs.wording import CalibrationSummary, as_json
from calibration.stats.sampling import draw
from calibration.tuning.models import Improvement, TrialVerdict
from calibration.tuning.search import WRITER_TOKENS, Search, cleared, round_cost, validation_size
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.errors import Conflict, Refused
from judgegov.base.jobs.actions import CANCELLABLE, resumable, resume_job, start_job
from judgegov.base.jobs.models import State
from judgegov.base.jobs.status import JobProgress, progress_of_job
from judgegov.base.jobs.tasks import Work
from judgegov.base.ui.templatetags.ui import number
from review.calls.actions import create_judge
from review.calls.batches import slots_for
from review.calls.definitions import JudgeDefinition, Line
from review.calls.queries import limits_of, mean_call_cost, settled_slots
from review.cases.content import plain
from review.cases.models import Purpose
from review.judges.homework import homework_among
from review.judges.models import Judge, LearnedPrompt
from review.judges.queries import find_judge
from review.privacy.release import NO_RIGHTS, remedy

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
    state: Literal["running", "stopped", "cancelled", "finished"]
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
    labelled = set(labelled_for(judge, usable_cases(version)))
    working = working_half(labelled) - set(version.cases.filter(case__sealed=True).values_list("case_id", flat=True))
    chosen = draw(working, MOST_CASES, seed=0)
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
    return judge.workspace.improvements.filter(name=name, job__state__in=CANCELLABLE).exists()


def _free_name(judge: Judge) -> str:
    taken = set(judge.workspace.judges.values_list("name", flat=True))
    names = (f"{judge.name[:180]}-improved{f'-{attempt}' if attempt > 1 else ''}" for attempt in count(1))
    return next(name for name in names if name not in taken and not _name_is_promised(judge, name))


@transaction.atomic
def start_improvement(*, actor: Actor, improvement: Improvement) -> Improvement:
    """For one that `plan_improvement` gave."""
    require(actor, Ability.MANAGE, improvement.workspace)
    title = f"Improving {improvement.parent}"
    improvement.job = start_job(actor, improvement.workspace, "improvement", title, total=improvement.max_calls)
    improvement.save()
    facts: dict[str, Any] = {
        "judge": improvement.parent_id,
        "cases": len(improvement.case_ids),
        "max_calls": improvement.max_calls,
    }
    record(actor, "improvement.started", improvement.workspace, improvement, **facts)
    return improvement


class Improving(Work):
    resumes_from = (State.STOPPED,)

    def run(self) -> None:
        improvement = self.job.improvement
        try:
            if improvement.test is None:
                _test(improvement, Search(improvement, self.checkpoint).best())
        finally:
            self.job.refresh_from_db(fields=["state"])
            self.on_change(State(self.job.state), SYSTEM)  # Answers may have come in since it was cancelled.

    def on_change(self, state: State, actor: Actor) -> None:
        if state == State.CANCELLED:
            _drop_trials(self.job.improvement)


def take_up_unfinished(*, actor: Actor, judge: Judge, request: ImproveRequest) -> Improvement | None:
    """The search that this request began earlier, running again."""
    unfinished = judge.improvements.filter(job__state__in=CANCELLABLE, test__calibration=None)
    asked = {"max_calls": request.max_calls, "name": request.name, "writer__name": request.writer or judge.name}
    same = unfinished.filter(gold_version__gold_set__name=request.gold, **{k: v for k, v in asked.items() if v})
    if (found := same.order_by("id").last()) and resumable(found.job):
        resume_job(actor=actor, job=found.job)
    return found


@transaction.atomic
def _test(improvement: Improvement, found: LearnedPrompt | None) -> None:
    """Make the new judge, and have it calibrated against its parent on the cases that the search never saw."""
    if not improvement.job.move((State.RUNNING,), State.RUNNING):  # This holds off a cancel until the test is there.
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
            actor=SYSTEM,
            judge=improvement.judge,
            version=improvement.gold_version,
            baseline=parent,
            parent=improvement.job,
        )
        needed = progress_of_job(improvement.test.job).total
        if progress_of_job(improvement.job).done + needed > improvement.max_calls:
            raise Refused(f"The test needs {needed:,} calls, which would pass the budget. Start a new search.")
        improvement.save(update_fields=["judge", "test"])
    _drop_trials(improvement)
    record(SYSTEM, "improvement.searched", improvement.workspace, improvement, judge=improvement.judge_id)


def _drop_trials(improvement: Improvement) -> None:
    TrialVerdict.stored.filter(improvement=improvement).delete()
    LearnedPrompt.objects.filter(pk__in=improvement.proposals.values("prompt"), judges=None).delete()


def status_of(improvement: Improvement) -> ImprovementStatus:
    test = improvement.test
    held_out = CalibrationSummary(**as_json(test.calibration)) if test and test.calibration else None
    progress = progress_of_job(improvement.job)
    state: Any = "finished" if held_out else "running" if progress.state == State.QUEUED else progress.state.value
    unfinished = False, _unfinished(progress, testing=test is not None)
    proven, conclusion = _finding(improvement, held_out) if state == "finished" else unfinished
    return ImprovementStatus(
        id=improvement.pk,
        state=state,
        parent=improvement.parent.name,
        judge=improvement.judge.name if improvement.judge else None,
        calls=progress.done,
        max_calls=improvement.max_calls,
        tried=improvement.tried,
        proven=proven,
        conclusion=conclusion,
        held_out=held_out,
    )


def _unfinished(progress: JobProgress, *, testing: bool) -> str:
    if progress.state == State.STOPPED:
        return f"The search has stopped. {progress.error}"
    if progress.state == State.CANCELLED:
        return "The search was cancelled."
    return "The best instructions are being tested." if testing else "The search is under way."


def _finding(improvement: Improvement, held_out: CalibrationSummary | None) -> tuple[bool, str]:
    if held_out is None:
        return False, "No proven gain. No rewrite did better on the working half."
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
