"""Make a judge's waiting calls, within its limits.

Several processes may serve a judge, each within its share of the limits (`sharing.py`). Only the requests run in
threads; all database work stays on the connection whose lock shows that the process is alive.
"""

import logging
import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import timedelta
from functools import cache, partial
from typing import Any

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Min, QuerySet, Value
from django.db.models.functions import Greatest
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from judgegov.base.inbox.actions import notify
from judgegov.base.jobs.models import ACTIVE, Job
from judgegov.base.jobs.tasks import REPORT_SECONDS, Report, take_turn, work_of
from judgegov.base.tasks import wake
from review.calls.asking import Asker, CallOutcome
from review.calls.batches import SERVE
from review.calls.failures import TRANSIENT, UNHEARD, Cause, KeyRefused, NoVerdict
from review.calls.key_changes import SPARE_ATTEMPTS, is_aside, may_work_elsewhere, step_aside
from review.calls.materials import asker_for, materials_for
from review.calls.models import OPEN, STANDING, Batch, Call, Caller, Limits
from review.calls.prompts import PromptMaterial
from review.calls.queries import failures_among, settled_slots
from review.calls.results import EndedCall, give_up, store_results
from review.calls.sharing import book_departure, joined, take_share
from review.judges.models import Judge
from review.judges.queries import judges_of

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.2
STORE_SECONDS = 0.2
READY_SECONDS = 2
REFRESH_SECONDS = 2
RECONNECT_SECONDS = 60
# A worker does not hold its thread through a longer wait: the sweep brings it back.
LONGEST_IDLE = timedelta(seconds=5)
FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS, LONGEST_RETRY_AFTER = 0.25, 8, 3600


def serve(judge: Judge, until: Callable[[], bool], *, in_a_command: bool = False) -> bool:
    """Make calls until none is due soon or `until` says so. False when the judge needs no more callers."""
    turn = _turn_in_this_process(judge.pk)
    if is_aside(judge, in_a_command=in_a_command) or not turn.acquire(blocking=False):
        return False
    try:
        with joined(judge) as caller:
            if caller:
                _Runner(caller).run(until)
            return caller is not None
    finally:
        turn.release()


@cache
def _turn_in_this_process(judge_id: int) -> threading.Lock:
    """A second caller here would only compete with the first for the interpreter."""
    return threading.Lock()


class _Runner:
    def __init__(self, caller: Caller) -> None:
        self.caller, self.judge = caller, caller.judge
        self.flying: dict[Future[EndedCall | None], Call] = {}
        self.waiting: QuerySet[Call] = Call.objects.filter(judge=self.judge, state=Call.State.WAITING)
        self.running: QuerySet[Call] = Call.objects.filter(caller=caller, state=Call.State.RUNNING)
        self.results: list[EndedCall] = []
        self.throttled = threading.Event()
        self.is_stepping_aside = False
        self._refresh()
        self.threads = self.limits.concurrency
        self.next_call_at = self.limits.next_call_at or timezone.now()

    def run(self, until: Callable[[], bool]) -> None:
        self.pool = ThreadPoolExecutor(self.threads, thread_name_prefix=f"judge-{self.judge.pk}")
        try:
            self._call_until(until)
        except (InterfaceError, OperationalError):
            if not connection.in_atomic_block:
                self._save_what_was_paid_for()
            raise
        finally:
            self.pool.shutdown(wait=False, cancel_futures=True)
        if self.is_stepping_aside:
            step_aside(self.judge)

    def _call_until(self, until: Callable[[], bool]) -> None:
        stopping, store_at = False, 0.0
        while True:
            had_results = bool(self.results)
            self._collect()
            store_at = store_at if had_results else time.monotonic() + STORE_SECONDS
            is_outdated = self.share.is_surplus or self.limits.concurrency != self.threads
            stopping = stopping or until() or is_outdated or self.is_stepping_aside
            self.results += [] if stopping else self._launch()
            # Answers come in bursts. Writing them together, after their successors have left, idles no slot.
            if self.results and (not self.flying or time.monotonic() > store_at):
                store_results(self.judge, self.results, self.limits)
                self.results = []
            elif not self.flying and (stopping or not self._sleep_until_due()):
                return
            if not self.results and time.monotonic() > self.refresh_at:
                self._refresh()

    def _save_what_was_paid_for(self) -> None:
        """Once the database is back, so that the calls under way are not repeated or, if they were, count twice."""
        for future in self.flying:
            future.cancel()
        gives_up_at = time.monotonic() + RECONNECT_SECONDS
        while self.flying or self.results:
            for future in wait(self.flying, POLL_SECONDS).done:
                del self.flying[future]
                if not future.cancelled() and (result := future.result()) and _was_heard(result):
                    self.results.append(result)
            try:
                if not connection.is_usable():
                    connection.close()
                if self.results:
                    store_results(self.judge, self.results, self.limits)
                self.results = []
            except (InterfaceError, OperationalError):
                if time.monotonic() > gives_up_at:
                    raise
                time.sleep(POLL_SECONDS)

    def _refresh(self) -> None:
        self.share = take_share(self.caller, len(self.flying))
        self.judge.state.refresh_from_db()  # It may have got another criterion.
        self.key_fails_everywhere = False
        self.limits, self.spending = self.share.limits, self.share.spending
        self.refresh_at = time.monotonic() + (REFRESH_SECONDS if self.share.is_settled else POLL_SECONDS)
        if self.share.wants_help:
            wake(SERVE, self.judge.pk)

    def _collect(self) -> None:
        """Wait briefly for answers. Those that are worth another attempt go back in the queue."""
        until_next = (self.next_call_at - timezone.now()).total_seconds()
        patience = min(until_next, POLL_SECONDS) if until_next > 0 else POLL_SECONDS
        for future in wait(self.flying, patience, FIRST_COMPLETED).done if self.flying else ():
            call, result = self.flying.pop(future), future.result()
            if result is None:
                self.running.filter(pk=call.pk).update(state=Call.State.WAITING, attempts=F("attempts") - 1)
                continue
            failure, completion = result.answer.failure, result.answer.completion
            self.spending.add(self.limits.cost(completion.input_tokens, completion.output_tokens))
            if failure and failure.cause == Cause.RATE_LIMITED:  # The vendor means all calls, not only this one.
                self._hold_calls(retry_delay(failure, call.attempts))
                self.throttled.clear()
            if failure and self._is_worth_another_attempt(call, failure):
                self.running.filter(pk=call.pk).update(
                    state=Call.State.WAITING,
                    due_at=timezone.now() + retry_delay(failure, call.attempts),
                    cause=failure.cause,
                    detail=failure.detail,
                )
            else:
                self.results.append(result)

    def _is_worth_another_attempt(self, call: Call, failure: NoVerdict) -> bool:
        """A key that is refused here may have been replaced in other processes."""
        if not isinstance(failure, KeyRefused):
            return failure.cause in TRANSIENT and call.attempts < self.limits.attempts
        if not (self.is_stepping_aside or self.key_fails_everywhere):
            self.is_stepping_aside = may_work_elsewhere(self.judge)
            self.key_fails_everywhere = not self.is_stepping_aside
            if self.is_stepping_aside:
                logger.warning("Leaving the calls to %s to others for now. %s", self.judge.name, failure.detail)
        return self.is_stepping_aside and call.attempts < self.limits.attempts + SPARE_ATTEMPTS

    def _launch(self) -> list[EndedCall]:
        """Send as many calls as the limits allow. Returns those that ended without being sent."""
        if not (affordable := self.spending.calls_left(self.limits)):
            if self.share.is_alone:
                self._stop_spending()
            return []
        # A few calls stand ready, so that a free thread need not wait for the database. Under a limit on rate or
        # spend, each call is weighed just before it leaves; and with a part of the threads, it would leave at once.
        is_weighed = self.limits.calls_per_minute or self.limits.daily_spend is not None
        ready = 0 if is_weighed or self.share.threads < self.threads else self.threads // 4
        most_flying = min(self.share.threads + ready, affordable)
        room = min(most_flying - len(self.flying), 1 if self.limits.calls_per_minute else self.threads)
        calls = self._claim(room) if room > 0 and not self._is_held() else []
        if not calls:
            return []
        standing = {call.case_id for call in calls if call.kind in STANDING}
        settled = settled_slots(self.judge, standing) if standing else set()
        unsent = []
        for call, material in zip(calls, materials_for(self.judge, calls), strict=True):
            if call.kind in STANDING and (call.case_id, call.order, call.repeat) in settled:
                unsent.append(EndedCall(call, CallOutcome()))
            elif isinstance(material, NoVerdict):
                unsent.append(EndedCall(call, CallOutcome(failure=material)))
            else:
                asker, delay = asker_for(self.judge, self.limits, call), self._book()
                question = partial(_attempt, asker, call, material, self.judge.criterion)
                self.flying[self.pool.submit(self._send, question, time.monotonic(), delay)] = call
        return unsent

    def _is_held(self) -> bool:
        """By the rate limit, or because the vendor told any of the judge's callers to wait."""
        [(shared,)] = _next_call_at(self.judge)
        self.next_call_at = shared or self.next_call_at
        return timezone.now() < self.next_call_at

    def _book(self) -> float:
        """The seconds that a call must wait, since other callers took the turns before it."""
        if not self.limits.calls_per_minute:
            return 0
        gap = timedelta(minutes=1) / self.limits.calls_per_minute
        leaves_at = book_departure(self.judge, gap)
        self.next_call_at = leaves_at + gap
        return max((leaves_at - timezone.now()).total_seconds(), 0)

    def _send(self, question: Callable[[], EndedCall], readied_at: float, delay: float) -> EndedCall | None:
        """Runs in a thread. None sends the call back to the queue: the vendor said wait, or its checks are stale."""
        if time.monotonic() + delay > readied_at + READY_SECONDS:
            return None
        time.sleep(delay)
        held = not self.limits.calls_per_minute and timezone.now() < self.next_call_at
        if self.throttled.is_set() or held:
            return None
        result = question()
        if result.answer.failure and result.answer.failure.cause == Cause.RATE_LIMITED:
            self.throttled.set()
        return result

    @transaction.atomic
    def _claim(self, room: int) -> list[Call]:
        due = self.waiting.filter(due_at__lte=timezone.now()).select_related("batch__job").order_by("priority", "id")
        calls = list(due.select_for_update(of=["self"], skip_locked=True, no_key=True)[:room])
        # A call that was under way when its batch was stopped may have come back for a retry.
        if stopped := [call for call in calls if call.batch and not call.batch.job.is_active]:
            ids = any_of("id", (call.pk for call in stopped))
            self.waiting.filter(ids).exclude(batch__job__state__in=ACTIVE).update(state=Call.State.STOPPED)
            calls = [call for call in calls if call not in stopped]
        for call in calls:
            call.attempts, call.caller = call.attempts + 1, self.caller
        if calls:
            claimed = Call.objects.filter(any_of("id", (call.pk for call in calls)))
            claimed.update(state=Call.State.RUNNING, attempts=F("attempts") + 1, caller=self.caller)
        return calls

    def _hold_calls(self, delay: timedelta) -> None:
        self.next_call_at = max(self.next_call_at, timezone.now() + delay)
        Limits.objects.filter(judge=self.judge).update(next_call_at=Greatest("next_call_at", Value(self.next_call_at)))

    def _stop_spending(self) -> None:
        """Batches go on another day. Traffic can't wait for that, and goes to people."""
        if not self.waiting.exists():
            return
        text = f"{self.judge.name} has reached its daily spend limit of {self.limits.daily_spend:g}."
        for job in Job.objects.filter(batch__in=self.waiting.values("batch")):
            work_of(job).stop(text)
        self.waiting.exclude(batch=None).exclude(batch__job__state__in=ACTIVE).update(state=Call.State.STOPPED)
        give_up(SYSTEM, self.judge, self.waiting.filter(batch=None), NoVerdict(Cause.SPEND_LIMIT, text))
        key, path = f"{self.judge.pk}:{timezone.now().date()}", f"judges/{self.judge.pk}/"
        notify(self.judge.workspace, to=Ability.MANAGE, kind="spend_limit", key=key, text=text, path=path)

    def _sleep_until_due(self) -> bool:
        due_at = self.waiting.aggregate(first=Min("due_at"))["first"]
        if due_at is None or (idle := max(due_at, self.next_call_at) - timezone.now()) > LONGEST_IDLE:
            return False
        has_share = self.share.threads and self.spending.calls_left(self.limits)
        time.sleep(min(max(idle.total_seconds(), 0), POLL_SECONDS) if has_share else POLL_SECONDS)
        return True


@composed_once
def _next_call_at(judge: Judge) -> QuerySet[Any]:
    return Limits.objects.filter(judge=judge).values_list("next_call_at")


def _attempt(asker: Asker, call: Call, material: PromptMaterial, criterion: str) -> EndedCall:
    try:
        answer = asker.shorten(material) if call.kind == Call.Kind.SHORTEN else asker.judge(material, call.order)
    except Exception as error:  # One case must not block the queue. The message may quote it, so it is not logged.
        logger.error("Call %s failed with %s", call.pk, type(error).__name__)
        answer = CallOutcome(failure=NoVerdict(Cause.INTERNAL_ERROR, f"The call failed with {type(error).__name__}."))
    return EndedCall(call, answer, material, criterion)


def _was_heard(result: EndedCall) -> bool:
    return not result.answer.failure or result.answer.failure.cause not in UNHEARD


def retry_delay(failure: NoVerdict, attempts: int) -> timedelta:
    if failure.retry_after is not None:
        return timedelta(seconds=min(failure.retry_after, LONGEST_RETRY_AFTER))
    backoff = min(FIRST_BACKOFF_SECONDS * 2 ** (attempts - 1), LONGEST_BACKOFF_SECONDS)
    return timedelta(seconds=backoff * random.uniform(0.75, 1))


# For commands, which finish their work before they return: make the calls here, or watch the worker that does.


def finish(batch: Batch | None, report: Report | None = None) -> None:
    """Return when the batch is finished. `report` gets lines of progress, and why calls gave no verdict."""
    if batch is None:
        return
    _see_all_through(batch.judge.sources, batch.calls.all(), report)
    batch.job.refresh_from_db()
    if batch.run:
        batch.run.refresh_from_db()
    if not batch.job.finished_at:
        cause = batch.job.error or f"The calls to {batch.judge.name} were cancelled."
        raise Refused(f"{cause} What it has judged is kept.")


def see_through(job: Job, report: Report | None = None) -> None:
    """Return when a job has ended, with the batches and other jobs that it waits for."""
    while Job.objects.filter(pk=job.pk, state__in=ACTIVE).exists():
        for child in job.children.unfinished():
            if child.kind == "calls":
                finish(child.batch, report)
            else:
                see_through(child, report)
        take_turn(job.pk, report=report)
        if Job.objects.ready().filter(pk=job.pk).exists():  # A worker has it.
            time.sleep(POLL_SECONDS)
    job.refresh_from_db()
    if not job.finished_at:
        raise Refused(job.error or f"{job.title} was cancelled.")


def finish_traffic(workspace: Workspace, case_ids: list[int], report: Report | None = None) -> None:
    """Return when these new cases are judged and routed."""
    calls = Call.objects.filter(any_of("case_id", case_ids), batch=None)
    _see_all_through(list(judges_of(workspace).called()), calls, report)


def _see_all_through(judges: Sequence[Judge], calls: QuerySet[Call], report: Report | None) -> None:
    """One judge's answer may queue a call to another, as in a cascade."""
    while judge := next((each for each in judges if calls.filter(judge=each, state__in=OPEN).exists()), None):
        _see_through(judge, calls.filter(judge=judge), report)


def _see_through(judge: Judge, calls: QuerySet[Call], report: Report | None) -> None:
    left, total = calls.filter(state__in=OPEN), calls.count()
    checked_at = reported_at = time.monotonic()

    def done() -> bool:
        nonlocal checked_at, reported_at
        now = time.monotonic()
        if now < checked_at + POLL_SECONDS:
            return False
        checked_at = now
        if report and now > reported_at + REPORT_SECONDS:
            reported_at = now
            report(f"{judge.name}: {total - left.count():,} of {total:,} calls")
        return not left.exists()

    while left.exists():
        serve(judge, until=done, in_a_command=True)
        if left.exists() and not done():
            time.sleep(POLL_SECONDS)
    if report:
        for _, detail, count in failures_among(calls):
            report(f"{judge.name}: no verdict from {count:,} of {total:,} calls. {detail}")
