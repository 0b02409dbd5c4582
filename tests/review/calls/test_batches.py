import time
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Forbidden, Refused
from judgegov.base.jobs.actions import cancel_job, resume_job
from review.calls.batches import fill_missing, start_run
from review.calls.models import Call, CallText
from review.calls.queries import spending_today
from review.calls.runner import finish, serve
from review.calls.tasks import resume_within_budget
from review.cases.models import Case
from review.judges.models import Judgment, JudgmentText
from tests import builders as b
from tests.calibration.gold.scenes import labelled
from tests.judging import called_judge, unjudged

pytestmark = pytest.mark.django_db


def scene(vendor, cases=6, **limits):
    ws = b.workspace(judge="")
    records = unjudged(*(labelled() for _ in range(cases)))
    case_ids = b.send(ws, records, gold="set", purpose="stress", rights=["gold"]).case_ids
    return called_judge(ws, vendor, mode="live", limits=limits), case_ids


def run(judge, case_ids, **options):
    return start_run(actor=OPERATOR, judge=judge, case_ids=case_ids, purpose="test", **options)


def test_a_run_is_fresh_each_time_and_missing_judgments_are_called_once(vendor):
    judge, case_ids = scene(vendor, concurrency=2)
    twins = [fill_missing(actor=OPERATOR, judge=judge, case_ids=case_ids, purpose="test") for _ in range(2)]
    for batch in twins:
        finish(batch)
    assert Judgment.objects.filter(run=None).count() == 6
    assert fill_missing(actor=OPERATOR, judge=judge, case_ids=case_ids, purpose="test") is None

    before, batch = len(vendor.requests), run(judge, case_ids, repeats=2)
    finish(batch)
    assert len(vendor.requests) - before == Judgment.objects.filter(run=batch.run).count() == 12
    assert batch.run.finished_at


def test_concurrency_is_used_and_never_exceeded(vendor):
    vendor.delay = 0.1
    finish(run(*scene(vendor, 9, concurrency=3)))
    assert vendor.most_in_flight == 3


def test_the_rate_limit_spaces_the_calls(vendor):
    batch, started = run(*scene(vendor, 4, calls_per_minute=600)), time.monotonic()
    finish(batch)
    assert time.monotonic() - started >= 0.3


def test_retry_after_holds_back_every_call_of_the_judge(vendor):
    judge, case_ids = scene(vendor, concurrency=1)
    vendor.faults, vendor.retry_after = {1: 429}, "120"
    batch = run(judge, case_ids)
    for _ in range(2):
        serve(judge, until=lambda: False)
    assert len(vendor.requests) == 1
    with time_machine.travel(timezone.now() + timedelta(seconds=121)):
        finish(batch)
    assert Judgment.objects.filter(verdict="pass").count() == 6


def test_calls_that_stand_ready_honour_retry_after_too(vendor):
    judge, case_ids = scene(vendor, concurrency=4)
    vendor.always, vendor.retry_after, vendor.delay = 429, "120", 0.05
    run(judge, case_ids)
    serve(judge, until=lambda: False)
    assert sum(Call.objects.filter(state="waiting").values_list("attempts", flat=True)) == len(vendor.requests) <= 4


def test_traffic_goes_ahead_of_a_batch(vendor):
    judge, case_ids = scene(vendor, concurrency=1)
    batch = run(judge, case_ids)
    b.send(judge.workspace, unjudged(b.record("urgent")))
    finish(batch)
    assert "urgent" in vendor.requests[0].body["messages"][1]["content"]


def test_a_cancelled_batch_keeps_what_it_has_and_resumes_with_the_rest(vendor):
    judge, case_ids = scene(vendor, concurrency=2)
    batch = run(judge, case_ids)
    serve(judge, until=lambda: Call.objects.exclude(state="waiting").exists())
    cancel_job(actor=OPERATOR, job=batch.job)
    with pytest.raises(Refused, match="cancelled"):
        finish(batch)
    assert (len(vendor.requests), batch.run.finished_at) == (2, None)
    resume_job(actor=OPERATOR, job=batch.job)
    finish(batch)
    assert len(vendor.requests) == Judgment.objects.count() == 6


def test_at_the_spend_limit_batches_stop_and_traffic_goes_to_people(vendor):
    judge, case_ids = scene(vendor, concurrency=8, output_price=1e6, daily_spend=13)
    batch = run(judge, case_ids[:4])
    with pytest.raises(Refused, match="spend limit"):
        finish(batch)
    b.send(judge.workspace, unjudged(b.record("late")))
    serve(judge, until=lambda: False)
    assert (len(vendor.requests), b.reasons(judge.workspace, "late")) == (3, ["no_verdict"])
    assert spending_today(judge).total <= 13
    resume_within_budget()
    assert not batch.calls.filter(state="waiting").exists()
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        resume_within_budget()
        finish(batch)
    assert len(vendor.requests) == 4


def test_a_reply_that_comes_after_erasure_brings_no_text_back(vendor):
    judge, case_ids = scene(vendor, 1)
    vendor.judge = lambda shown: {"verdict": "pass", "reason": "Private."}
    run(judge, case_ids)

    def erase_once_sent():
        if Call.objects.filter(state="running").exists():
            Case.objects.update(erased_at=timezone.now())
        return False

    serve(judge, until=erase_once_sent)
    assert (Judgment.objects.get().verdict, CallText.stored.count(), JudgmentText.stored.count()) == ("pass", 0, 0)


def test_the_report_names_a_rejected_setting(vendor):
    ws = b.workspace()
    case_ids = b.send(ws, [b.record()]).case_ids
    vendor.rejects, lines = ["temperature"], []
    finish(run(called_judge(ws, vendor, settings={"temperature": 0}), case_ids), lines.append)
    assert "rejects the setting temperature" in lines[-1]


def test_who_may_start_a_batch_and_on_what(vendor):
    judge, case_ids = scene(vendor, 1)
    with pytest.raises(Forbidden):
        start_run(actor=b.member(judge.workspace, "auditor"), judge=judge, case_ids=case_ids, purpose="test")
    with pytest.raises(Refused, match="own workspace"):
        run(judge, b.send(b.workspace(), [b.record()]).case_ids)
