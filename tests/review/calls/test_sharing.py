"""Several callers of one judge. Each thread has a connection of its own, and stands for a process."""

import threading
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial

import pytest
import time_machine
from django.db import OperationalError, connection
from django.utils import timezone

from review.calls import key_changes, runner
from review.calls.models import Call, Caller
from review.calls.queries import spending_today
from review.judges.models import Judgment
from tests import builders as b
from tests.judging import called_judge, send_and_judge, unjudged
from tests.races import at_once
from tests.review.calls.test_batches import run, scene

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def small_callers(monkeypatch):
    monkeypatch.setattr("review.calls.runner._turn_in_this_process", lambda judge_id: threading.Lock())
    monkeypatch.setattr("review.calls.runner.REFRESH_SECONDS", 0.1)
    monkeypatch.setattr("review.calls.sharing.CONCURRENCY_A_CALLER", 1)
    monkeypatch.setattr("review.calls.sharing.CALLS_A_MINUTE_A_CALLER", 1)


def work(judge):
    while Call.objects.filter(state__in=["waiting", "running"]).exists():
        runner.serve(judge, until=lambda: False)
        time.sleep(0.02)


def three_callers(judge):
    assert at_once(*[partial(work, judge)] * 3) == [None] * 3
    return Call.objects.exclude(caller=None).values("caller").distinct().count()


def test_they_share_the_concurrency_and_the_money_and_make_each_call_once(vendor):
    vendor.delay = 0.1
    judge, case_ids = scene(vendor, 45, concurrency=4, output_price=1e6, daily_spend=4 * 40 + 3)
    batch = run(judge, case_ids)
    assert three_callers(judge) >= 3
    assert vendor.most_in_flight == 4
    assert len({str(each.body) for each in vendor.requests}) == len(vendor.requests) == Judgment.objects.count() == 40
    batch.job.refresh_from_db()
    assert (spending_today(judge).total, batch.state, batch.job.done) == (160, "spend_limit", 40)


def test_they_share_the_rate_limit(vendor):
    judge, case_ids = scene(vendor, 16, concurrency=3, calls_per_minute=600)
    run(judge, case_ids)
    began = time.monotonic()
    assert three_callers(judge) >= 2
    assert time.monotonic() - began >= 15 * 0.1


def test_one_that_is_told_to_wait_holds_back_the_others(vendor):
    judge, case_ids = scene(vendor, 40, concurrency=3)
    run(judge, case_ids)
    vendor.delay, vendor.retry_after, vendor.faults = 0.1, "120", {15: 429}
    assert at_once(*[partial(runner.serve, judge, until=lambda: False)] * 3) == [True] * 3
    assert 15 <= len(vendor.requests) < 25


def test_the_calls_of_one_that_dies_go_back_and_no_others_do(vendor, monkeypatch):
    monkeypatch.setattr(runner._Runner, "_save_what_was_paid_for", lambda _: None)
    judge, case_ids = scene(vendor, 20, concurrency=2)
    batch, lost = run(judge, case_ids), []
    vendor.delay = 0.1

    def die_with_a_call_in_hand():
        def cut_off():
            if (mine := Call.objects.filter(state="running", caller=Caller.objects.earliest("id"))).exists():
                lost.extend(mine)
                connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")
            return False

        with suppress(OperationalError):
            runner.serve(judge, until=lambda: Caller.objects.count() == 2 and cut_off())

    def join_later():
        while not Caller.objects.exists():
            time.sleep(0.01)
        work(judge)

    assert at_once(die_with_a_call_in_hand, join_later) == [None, None]
    batch.job.refresh_from_db()
    assert (batch.state, Judgment.objects.count(), Caller.objects.count()) == ("finished", 20, 0)
    assert lost
    assert set(Call.objects.filter(attempts=2)) == set(lost)


def cut_the_connection():
    connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")


@pytest.mark.parametrize("cut", ["under way", "and repeated", "after the commit"])
def test_each_answer_counts_as_spend_once_when_the_connection_is_cut(vendor, monkeypatch, cut):
    judge, case_ids = scene(vendor, 2, output_price=1e6)
    batch, store, cuts = run(judge, case_ids), runner.store_results, iter([cut_the_connection])

    def store_after_another(*arguments):
        first_caller.undo()
        assert at_once(partial(work, judge)) == [None]
        store(*arguments)

    def until():
        if cut == "after the commit":
            return Judgment.objects.count() == 2
        return len(vendor.requests) == 2 and cut_the_connection()

    with monkeypatch.context() as first_caller:
        if cut == "and repeated":
            first_caller.setattr(runner, "store_results", store_after_another)
        elif cut == "after the commit":
            first_caller.setattr("review.calls.results.route_due", lambda _, ready: next(cuts, bool)())
        vendor.delay = 0.05
        [error] = at_once(partial(runner.serve, judge, until=until))
    assert isinstance(error, OperationalError)
    runner.finish(batch)
    assert (len(vendor.requests), Judgment.objects.count()) == (4 if cut == "and repeated" else 2, 2)
    assert spending_today(judge).total == 4 * len(vendor.requests)


@pytest.fixture
def keyed_judge(vendor, monkeypatch):
    """It has answered once."""
    monkeypatch.setenv("JUDGEGOV_JUDGE_KEYS", f"KEY@127.0.0.1:{vendor.server.server_port}")
    monkeypatch.setenv("KEY", "a-key-for-the-test")
    monkeypatch.setattr(key_changes, "_stepped_aside_at", {})
    ws = b.workspace(judge="")
    judge = called_judge(ws, vendor, mode="live", key_variable="KEY", limits={"attempts": 1})
    send_and_judge(ws, [b.record()])
    return judge


def test_a_command_without_the_key_does_not_wait_long_for_workers_that_are_not_there(keyed_judge, monkeypatch):
    monkeypatch.delenv("KEY")
    monkeypatch.setattr(key_changes, "COMMAND_ASIDE_FOR", timedelta(seconds=0.1))
    began = timezone.now()
    send_and_judge(keyed_judge.workspace, [b.record()])
    assert timezone.now() - began < key_changes.ASIDE_FOR
    assert Judgment.objects.latest("id").failure == "misconfigured"


@pytest.mark.parametrize("others_have_a_good_key", [True, False])
def test_one_whose_key_was_revoked_leaves_the_calls_to_others_as_long_as_they_get_answers(
    keyed_judge, vendor, monkeypatch, caplog, others_have_a_good_key
):
    judge, ws = keyed_judge, keyed_judge.workspace

    def serve_with(fault):
        vendor.always = fault
        return runner.serve(judge, until=lambda: False)

    for minutes in (0, 2):
        with time_machine.travel(timezone.now() + timedelta(minutes=minutes)):
            b.send(ws, unjudged(b.record()))
            assert serve_with(401)
            if others_have_a_good_key:
                assert not serve_with(401)
                with monkeypatch.context() as another_process:
                    another_process.setattr(key_changes, "_stepped_aside_at", {})
                    vendor.always = None
                    work(judge)
    failures = list(Judgment.objects.order_by("id").values_list("failure", flat=True))
    assert failures == ["", *["" if others_have_a_good_key else "misconfigured"] * 2]
    assert "it refused the key in KEY" in caplog.text
