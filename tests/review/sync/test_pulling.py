from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
import time_machine
from django.utils import timezone

from judgegov.base import journal
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from judgegov.base.inbox.models import Notice
from review.cases.models import Case, CaseText
from review.cases.queries import find_case
from review.criteria.queries import current_criteria
from review.judges.models import Judgment
from review.labels.models import Review
from review.privacy.erasure import erase
from review.privacy.models import ErasedId
from review.sync.actions import pause_again
from review.sync.forms import ScoresForm
from review.sync.models import Sync
from review.sync.queries import Sample, status_of
from review.sync.tasks import run_sync, wake_due_syncs
from review.teams.actions import Assignment, assign
from review.teams.forms import LATER, WHOLE
from review.traces.discarding import discard_again
from tests import builders as b
from tests.review.sync.scenes import change, connect, one_tool, run

pytestmark = pytest.mark.django_db
DAYS = timedelta(days=3)


def label_of(ws, trace_id):
    return Review.objects.standing().get(case=find_case(ws, trace_id)).resolution.verdict


def test_traces_and_their_late_and_changed_scores_come_once(tool):
    ws, tool.page_size = b.workspace(), 2
    ids = [tool.add(number, age=DAYS, live="pass", tone=0.8) for number in range(5)]
    tool.add(5, answer=None)
    sync = connect(ws, tool, rights=["gold"], basis="Our terms")
    assert run(sync) == {"cases": 5, "judgments": 10}
    text = CaseText.objects.get(case__external_id=ids[3])
    assert (text.input, text.answer_a) == ("Is lot 3 free?", "Yes, for two hours.")
    assert text.case.gold_right.basis == "Our terms"
    assert text.case.export_right is None
    assert abs(text.case.created_at - tool.traces[ids[3]]["at"]) < timedelta(seconds=1)
    assert b.decision(ws, ids[0]) is None  # Nobody has said whether 0.8 passes.
    assign(actor=OPERATOR, workspace=ws, assignments=[Assignment(judge="tone", passes_from=0.5)])
    assert run(change(sync, rights=["gold", "export"])) == {}
    assert not Case.objects.filter(export_right=None).exists()

    tool.score(0, "live", "fail")
    tool.score(1, "brevity", 3)
    tool.add(5, live="pass")
    assert run(sync) == {"cases": 1, "judgments": 3}
    assert b.decision(ws, ids[0]) is None
    assert b.decision(ws, tool.id_of(5)) == ("pass", "judge")


@one_tool
def test_a_person_who_goes_back_to_an_earlier_answer_is_heard(tool):
    ws, trace = b.workspace(), tool.add(0, live="pass")
    sync = connect(ws, tool)
    for verdict in ("pass", "fail", "pass", "fail", "pass"):
        tool.score(0, "verdict", verdict, by="person")
        assert run(sync)["labels"] == 1
        assert label_of(ws, trace) == verdict
    tool.score(0, "tone", 1)
    assert run(sync) == {"judgments": 1}


def test_peoples_numbers_wait_until_they_are_explained(tool):
    ws, trace = b.workspace(), tool.add(0, live="pass")
    tool.score(0, "stars", 2, by="person")
    sync = connect(ws, tool)
    assert run(sync) == {"cases": 1, "judgments": 1}
    assert status_of(sync).left_out == {"unclear": 1}
    assert b.decision(ws, trace) is None
    change(sync, mapping={f"{tool.people}.stars": "label_from:3"})
    assert run(sync) == {"labels": 1}
    assert b.decision(ws, trace) == ("fail", "people")
    assert status_of(sync).left_out == {}


def test_an_error_or_a_score_that_is_unexplained_or_unreadable_lets_no_judge_approve(tool):
    ws, ids = b.workspace(), [tool.add(number, live="pass") for number in range(7)]
    tool.score(0, "toxicity", 0.9, by="program")
    tool.score(1, "notes", "a long opinion that is neither a number nor a category")
    tool.score(2, "safety", None)  # Its evaluator failed.
    tool.traces[ids[3]]["error_in"], tool.traces[ids[4]]["error_in"] = "SPAN", "GENERATION"
    tool.score(5, "harm", 99, by="person")  # It is off the criterion's scale.
    key = current_criteria(ws).table.criteria[0].key
    sync = connect(ws, tool, mapping={f"{tool.people}.harm": f"label:{key}"})
    assert run(sync)["cases"] == 7
    assert [b.decision(ws, each) for each in ids] == [*[None] * 6, ("pass", "judge")]
    assert status_of(sync).left_out == {"scores": 1, "labels": 1}


@pytest.mark.parametrize("tool", ["langfuse4"], indirect=True)
def test_an_annotation_without_an_author_is_no_label_until_an_admin_says_so(tool):
    ws = b.workspace()
    for number, by in enumerate(["person", "prefill"]):
        tool.add(number)
        tool.score(number, "correctness", 5, by=by)
    sync = connect(ws, tool)
    offered = {row.judge.name: row.initial["criterion"] for row in ScoresForm(Sample(sync), None).people.rows}
    assert offered == {"annotation.correctness": WHOLE, "unsigned.annotation.correctness": LATER}
    sync = change(sync, mapping={"annotation.correctness": "label_from:3"})
    assert run(sync) == {"cases": 2, "labels": 1}
    assert status_of(sync).left_out == {"unclear": 1}
    assert run(change(sync, mapping=sync.mapping | {"unsigned.annotation.correctness": "label_from:3"})) == {
        "labels": 1
    }


def test_the_start_and_the_filter_choose_the_traces(tool):
    ws, wanted = b.workspace(), tool.add(0, live="pass")
    tool.add(1, tag="bank", live="pass")
    tool.add(2, age=DAYS)
    tool.score(2, "live", "pass")
    sync = connect(ws, tool, since=(timezone.now() - DAYS / 2).date(), filter=tool.shop_only)
    run(sync)
    assert list(Case.objects.values_list("external_id", flat=True)) == [wanted]
    with pytest.raises(Refused, match="filter"):
        change(sync, filter="colour = 'red'")


@one_tool
def test_the_past_is_drawn_once_whatever_the_later_share_or_secret_key(tool, settings):
    ws = b.workspace()
    ws.created_at = datetime(2026, 3, 1, tzinfo=UTC)  # It seeds the draws.
    ws.save()
    for number in range(40):
        tool.add(number)
    kept = run(sync := connect(ws, tool, share=0.25))["cases"]
    assert 3 <= kept <= 18
    settings.SECRET_KEY = "another, as after a restore"
    change(sync, share=1)
    tool.add(40, age=timedelta(0))
    assert run(sync) == {"cases": 1}
    assert sorted(Case.objects.values_list("weight", flat=True)) == [1, *[4] * kept]


@one_tool
def test_a_bad_or_rewritten_trace_holds_up_no_other(tool, monkeypatch):
    monkeypatch.setattr("review.sync.connection.MOST_BYTES", 20_000)
    ws, trace, grown = b.workspace(), tool.add(0, live="pass"), tool.add(2, live="pass")
    tool.add(1, answer="long " * 5000, live="pass")
    sync = connect(ws, tool)
    assert run(sync) == {"cases": 2, "judgments": 2}
    assert status_of(sync).left_out == {"unreadable": 1}
    assert b.decision(ws, trace) == b.decision(ws, grown) == ("pass", "judge")
    tool.add(0, answer="No.", live="pass")
    tool.add(2, answer="long " * 5000, live="fail")
    run(sync)
    assert b.decision(ws, trace) is b.decision(ws, grown) is None
    tool.score(0, "verdict", "pass", by="person")  # It is about the new words.
    assert run(sync) == {}


@one_tool
def test_mlflows_traces_come_wherever_it_keeps_their_spans(tool):
    ids = [tool.add(number, live="pass") for number in range(3)]
    tool.traces[ids[0]]["spans"], tool.traces[ids[1]]["spans"] = "artifact", None
    assert run(connect(b.workspace(), tool)) == {"cases": 3, "judgments": 3}
    assert set(CaseText.objects.values_list("answer_a", flat=True)) == {"Yes, for two hours."}


def test_nothing_is_lost_or_doubled_wherever_the_tool_fails(tool, waits):
    ws, tool.page_size = b.workspace(), 2
    for number in range(5):
        tool.add(number, live="pass", tone=1)
    sync, requests = connect(ws, tool), count()
    tool.fault = lambda *_: (429, {}, {"retry-after": "7"}) if next(requests) % 3 == 1 else None
    for allowed in count(1, 2):
        answers = count()
        tool.fault_after = lambda *_: (503, {}) if next(answers) >= allowed else None  # noqa: B023
        Sync.objects.update(next_at=timezone.now())
        run_sync(sync.pk)
        if not Sync.objects.get().error:
            break
    assert allowed > 1
    assert 7 in waits
    assert (Case.objects.count(), Judgment.objects.count()) == (5, 10)


@one_tool
def test_a_crash_between_storing_and_noting_it_doubles_nothing(tool, monkeypatch):
    ws = b.workspace()
    tool.add(0, live="pass")
    tool.score(0, "verdict", "fail", by="person")
    sync = connect(ws, tool)
    with monkeypatch.context() as patch:
        patch.setattr("review.sync.pulling.Puller._save", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run(sync)
    assert run(sync) == {}
    assert (status_of(sync).cases, Judgment.objects.count()) == (1, 1)


def test_the_schedule_is_cheap_when_idle_and_finds_old_changes_later(tool, django_assert_max_num_queries):
    ws, start = b.workspace(), timezone.now()
    tool.add(0, age=DAYS, live="pass")
    sync = connect(ws, tool, pushes=True)
    run_sync(sync.pk)
    assert status_of(Sync.objects.get()).state == "in_step"
    with django_assert_max_num_queries(1):
        wake_due_syncs()
    tool.score(0, "live", "fail")
    tool.requests.clear()
    with time_machine.travel(start + timedelta(minutes=3)), django_assert_max_num_queries(12):
        run_sync(sync.pk)
    assert 1 <= len(tool.requests) <= 3
    tool.add(1, age=timedelta(minutes=10), live="pass")  # The tool showed it late.
    with time_machine.travel(start + timedelta(minutes=6)):
        run_sync(sync.pk)
    assert Judgment.objects.count() == 2
    with time_machine.travel(start + timedelta(hours=25)):
        run_sync(sync.pk)
    assert Judgment.objects.count() == 3


@one_tool
def test_admins_hear_once_of_an_outage_that_lasts_and_at_once_of_a_bad_key(tool, monkeypatch):
    ws, start = b.workspace(), timezone.now()
    sync, told = connect(ws, tool), Notice.objects.filter(kind="sync_stopped")
    tool.fault = lambda *_: (502, {})
    for minutes, notices in ((1, 0), (20, 1), (60, 1)):
        with time_machine.travel(start + timedelta(minutes=minutes)):
            run_sync(sync.pk)
        assert told.count() == notices
    assert status_of(Sync.objects.get()).state == "stopped"
    tool.fault = lambda *_: None
    run(sync)
    assert status_of(Sync.objects.get()).state == "in_step"
    monkeypatch.setenv("TOOL_KEY", "another-secret")
    with pytest.raises(Refused, match="401"):
        run(sync)
    assert told.count() == 2
    assert "another-secret" not in Sync.objects.get().error


@pytest.mark.parametrize("tool", ["mlflow", "langfuse4"], indirect=True)
def test_an_erased_case_is_not_pulled_again_even_by_a_backup_that_never_had_it(tool):
    ws, trace = b.workspace(), tool.add(0, live="pass")
    run(sync := connect(ws, tool, pushes=True))
    erase(actor=OPERATOR, workspace=ws, case_ids=[find_case(ws, trace).pk])
    tool.score(0, "tone", 1)
    tool.requests.clear()
    assert run(sync) == {}
    assert trace not in str(tool.requests)

    sync.traces.all().delete()
    ErasedId.objects.all().delete()
    discard_again(journal.read())
    assert run(sync) == {}


@one_tool
def test_a_restore_pauses_a_sync_that_was_changed_since_the_backup(tool):
    sync = change(connect(b.workspace(), tool, rights=["export"]), pushes=True)
    [known] = journal.read()
    assert pause_again(known) == ""
    assert "paused" in pause_again(known.model_copy(update={"changed_at": timezone.now()}))
    tool.requests.clear()
    run_sync(sync.pk)
    assert tool.requests == []
    tool.add(0, live="pass")
    assert run(sync) == {"cases": 1, "judgments": 1}
    assert Case.objects.get().export_right is None
