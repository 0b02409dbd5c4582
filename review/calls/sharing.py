"""Divide a judge's limits among the processes that call it.

Each process has a `Caller` row, which says how much of the concurrency and of the day's money it may be using. It
takes only what the others' rows leave free, under the lock of the judge's `Limits` row, so the parts never add up to
more than the whole. It also holds an advisory lock that ends with its connection. A row without that lock belongs to
a process that died, and its calls go back in the queue.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from judgegov.base.db import Lock, sole_turn
from review.calls.models import Call, Caller, Limits
from review.calls.queries import Spending, limits_of, spending_today
from review.judges.models import Judge

# A caller takes a thread of its worker, so a judge gets one for each of these that its limits allow.
CONCURRENCY_A_CALLER, CALLS_A_MINUTE_A_CALLER = 8, 600


@dataclass
class Share:
    """What one caller may use until it asks again."""

    limits: Limits
    threads: int
    spending: Spending  # The money that is not this caller's counts as spent.
    is_alone: bool
    is_settled: bool  # Otherwise it is taking calls over from another caller, or handing some over.
    is_surplus: bool
    wants_help: bool


@contextmanager
def joined(judge: Judge) -> Iterator[Caller | None]:
    """None when the judge has as many callers as it can use."""
    with ExitStack() as holding:
        with transaction.atomic():
            limits = _locked_limits(judge)
            others = _living_callers(judge)
            caller = None
            if not others:  # An older release marked no call with its caller.
                _take_back_calls(judge, others)
            if not others or _has_work_for_more(limits, len(others)):
                caller = Caller.objects.create(judge=judge)
                holding.enter_context(sole_turn(Lock.SERVING, caller.lock_key))
        yield caller
        if caller:  # After an error the row stays, so that the next caller takes back its calls.
            caller.delete()


@transaction.atomic
def take_share(caller: Caller, flying: int) -> Share:
    """An equal part of the limits, as far as the others have let go of it. Store the caller's results first."""
    limits = _locked_limits(caller.judge)
    callers = _living_callers(caller.judge)
    spent = _spent(limits)
    working = callers[: _most_callers(limits, spent)]
    others = [each for each in callers if each != caller]
    fair_threads, fair_money = 0, 0.0
    left = (limits.daily_spend or 0) - spent.total
    if caller in working:
        fair_threads = len(range(working.index(caller), limits.concurrency, len(working)))
        fair_money = left / len(working)
    threads = max(min(fair_threads, limits.concurrency - sum(each.threads for each in others)), 0)
    money = max(min(fair_money, left - sum(each.money for each in others)), 0)
    # Calls that are under way can't be handed over.
    caller.threads = max(threads, min(flying, caller.threads))
    caller.money = max(money, flying * (spent.dearest or 0))
    caller.save(update_fields=["threads", "money"])
    return Share(
        limits,
        threads,
        Spending(spent.total + (left - money), spent.dearest),
        is_alone=not others,
        is_settled=caller.threads == fair_threads,
        is_surplus=caller not in working,
        wants_help=_has_work_for_more(limits, len(callers), spent),
    )


@transaction.atomic
def book_departure(judge: Judge, gap: timedelta) -> datetime:
    """When the next call may leave under the rate limit. The one after it, from any caller, leaves `gap` later."""
    limits, now = _locked_limits(judge), timezone.now()
    leaves_at = max(limits.next_call_at or now, now)
    Limits.objects.filter(judge=judge).update(next_call_at=leaves_at + gap)
    return leaves_at


def _locked_limits(judge: Judge) -> Limits:
    own = Limits.objects.select_for_update().filter(judge=judge)
    if not (limits := own.first()):
        Limits.objects.bulk_create([limits_of(judge)], ignore_conflicts=True)
        limits = own.get()
    limits.judge = judge
    return limits


def _living_callers(judge: Judge) -> list[Caller]:
    """The oldest first. Those that died are cleared away."""
    callers = list(Caller.objects.filter(judge=judge).order_by("id"))
    living = [each for each in callers if _is_alive(each)]
    if len(living) < len(callers):
        _take_back_calls(judge, living)
        Caller.objects.filter(pk__in=[each.pk for each in callers if each not in living]).delete()
    return living


def _is_alive(caller: Caller) -> bool:
    with sole_turn(Lock.SERVING, caller.lock_key) as is_free:
        return not is_free


def _take_back_calls(judge: Judge, living: list[Caller]) -> None:
    running = Call.objects.filter(judge=judge, state=Call.State.RUNNING)
    running.exclude(caller__in=living).update(state=Call.State.WAITING)


def _spent(limits: Limits) -> Spending:
    return Spending(0, None) if limits.daily_spend is None else spending_today(limits.judge)


def _most_callers(limits: Limits, spent: Spending | None = None) -> int:
    """The last of the day's money is spent by one caller, which then knows that it is gone."""
    most = limits.concurrency // CONCURRENCY_A_CALLER
    if limits.calls_per_minute:
        most = min(most, limits.calls_per_minute // CALLS_A_MINUTE_A_CALLER)
    return 1 if most < 2 or (spent and spent.calls_left(limits) < 2 * limits.concurrency) else most


def _has_work_for_more(limits: Limits, callers: int, spent: Spending | None = None) -> bool:
    """The cheapest test comes first, since every posted case wakes a worker that asks this."""
    due = Call.objects.filter(judge=limits.judge, state=Call.State.WAITING, due_at__lte=timezone.now())
    return (
        callers < _most_callers(limits)
        and due.order_by("priority", "id")[limits.concurrency :].exists()
        and callers < _most_callers(limits, spent or _spent(limits))
    )
